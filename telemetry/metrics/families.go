package metrics

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/telemetry"
)

// finestKept is how long the rollups keep their ten-second buckets. Every other
// span outlasts the raw rows.
const finestKept = 2 * day

// RawKept is how long raw rows are kept, and with them all that is known of one match or player.
const RawKept = 14 * day

// family is a few dimensions that a stream's rollup keeps together, named as in
// its migration.
type family string

// familiesOf returns a stream's families, the one with the fewest rows first,
// and the dimensions that only its raw rows have.
func familiesOf(stream telemetry.Stream) (families []family, rawOnly []string) {
	const client = "platform,input_device,client_version"
	switch stream {
	case telemetry.Frames:
		return []family{"build,map", "region,build,map,mode", "region,node"}, []string{"match"}
	case telemetry.Network:
		return []family{"region,build", "build,map,mode," + client, "region,node,build", "region,asn"}, []string{"match", "player"}
	case telemetry.Shots:
		return []family{"build,band," + client, "build,band,weapon,rewind_outcome", "region,build,map,mode"}, []string{"node", "match", "player"}
	case telemetry.Tickets:
		return []family{"mode,band,outcome,schedule_version", "region,mode,band,outcome", "mode,outcome,build,map," + client}, []string{"node", "match"}
	case telemetry.Outcomes:
		return []family{"build,map", "region,build,map,mode", "region,node,build"}, []string{"match"}
	case telemetry.Events:
		return []family{"region,build,mode,kind,outcome", "region,build,platform,client_version"}, []string{"map", "node", "match"}
	}
	return nil, nil
}

func (f family) dimensions() []string { return strings.Split(string(f), ",") }

// spans are the lengths of its buckets, the longest first. Nodes are many and
// each reports a wide histogram, so they get fewer.
func (f family) spans() []time.Duration {
	if slices.Contains(f.dimensions(), "node") {
		return []time.Duration{time.Hour, time.Minute, finestSpan}
	}
	return []time.Duration{day, time.Hour, 10 * time.Minute, time.Minute, finestSpan}
}

// familyWith returns the smallest family that has all the dimensions.
func familyWith(stream telemetry.Stream, dimensions []string) (family, bool) {
	families, _ := familiesOf(stream)
	for _, candidate := range families {
		if !slices.ContainsFunc(dimensions, func(name string) bool { return !slices.Contains(candidate.dimensions(), name) }) {
			return candidate, true
		}
	}
	return "", false
}

// dimensionsOf lists every dimension of a stream, those that all streams share first.
func dimensionsOf(stream telemetry.Stream) []string {
	families, rawOnly := familiesOf(stream)
	var all []string
	for _, next := range families {
		all = append(all, next.dimensions()...)
	}
	shared := slices.DeleteFunc([]string{"region", "build", "map", "mode"}, func(name string) bool { return !slices.Contains(all, name) })
	var listed []string
	for _, name := range slices.Concat(shared, all, rawOnly) {
		if !slices.Contains(listed, name) {
			listed = append(listed, name)
		}
	}
	return listed
}

// Rollup is a stream summed by some dimensions over buckets of one length. Each
// counts every row of the stream once.
type Rollup struct {
	Stream     telemetry.Stream
	Dimensions []string
	Span       time.Duration
}

// Rollups lists every rollup of a stream.
func Rollups(stream telemetry.Stream) (all []Rollup) {
	families, _ := familiesOf(stream)
	for _, next := range families {
		for _, span := range next.spans() {
			all = append(all, Rollup{Stream: stream, Dimensions: next.dimensions(), Span: span})
		}
	}
	return all
}

// Source is the rollup's rows, as SQL to put after FROM.
func (r Rollup) Source() string {
	return fmt.Sprintf("(SELECT * FROM %s WHERE family = '%s' AND span = %d)", rollupTable(r.Stream), strings.Join(r.Dimensions, ","), r.Span/time.Second)
}

func rollupTable(stream telemetry.Stream) string { return string(stream) + "_rollup" }

// bucketsInBlock holds for every span but the finest, whose block is one bucket.
const bucketsInBlock = 6

// sortedByBlock is true of a rollup whose queries should bound its column block; see the network migration.
func sortedByBlock(stream telemetry.Stream) bool { return stream == telemetry.Network }
