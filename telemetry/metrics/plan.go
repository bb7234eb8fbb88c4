package metrics

import (
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/telemetry"
)

// rollup is a table that sums a stream over buckets aligned to the Unix epoch.
type rollup struct {
	suffix string
	bucket time.Duration
}

func rollupsCoarsestFirst() []rollup {
	return []rollup{{"_1h", time.Hour}, {"_10s", 10 * time.Second}}
}

// dimensionsOf returns the dimensions that a stream's rollups keep, and those
// that only its raw rows have.
func dimensionsOf(stream telemetry.Stream) (rolledUp, rawOnly []string) {
	origin := []string{"region", "build", "map", "mode"}
	client := []string{"platform", "input_device", "client_version"}
	switch stream {
	case telemetry.Network:
		return slices.Concat(origin, []string{"asn"}, client), []string{"node", "match", "player"}
	case telemetry.Shots:
		return slices.Concat(origin, []string{"band", "weapon"}, client), []string{"rewind_outcome", "node", "match", "player"}
	case telemetry.Tickets:
		return slices.Concat(origin, []string{"band", "outcome", "schedule_version"}, client), []string{"node", "match"}
	default:
		return append(origin, "node"), []string{"match"}
	}
}

// span is the time from from up to, but not including, to.
type span struct{ from, to time.Time }

// source is a table and the parts of the window that it serves.
type source struct {
	table string
	spans []span
}

// plan picks the tables for every query. Each rollup serves the whole buckets
// that coarser ones have left, and raw rows serve the rest, so the spans tile
// the window exactly. A rollup is passed over if it lacks one of the dimensions,
// or if its buckets would straddle a step.
func plan(stream telemetry.Stream, dimensions []string, window span, step time.Duration) []source {
	_, rawOnly := dimensionsOf(stream)
	needsRaw := slices.ContainsFunc(dimensions, func(name string) bool { return slices.Contains(rawOnly, name) })
	var sources []source
	left := []span{window}
	for _, candidate := range rollupsCoarsestFirst() {
		if needsRaw || step%candidate.bucket != 0 {
			continue
		}
		var served []span
		if served, left = splitAtBuckets(left, candidate.bucket); len(served) > 0 {
			sources = append(sources, source{table: string(stream) + candidate.suffix, spans: served})
		}
	}
	if len(left) > 0 {
		sources = append(sources, source{table: string(stream), spans: left})
	}
	return sources
}

func splitAtBuckets(spans []span, bucket time.Duration) (whole, edges []span) {
	for _, next := range spans {
		inner := span{from: next.from.Add(bucket - 1).Truncate(bucket), to: next.to.Truncate(bucket)}
		if !inner.from.Before(inner.to) {
			edges = append(edges, next)
			continue
		}
		whole = append(whole, inner)
		if next.from.Before(inner.from) {
			edges = append(edges, span{next.from, inner.from})
		}
		if inner.to.Before(next.to) {
			edges = append(edges, span{inner.to, next.to})
		}
	}
	return whole, edges
}
