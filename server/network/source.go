package network

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	playersMetric = "players"
	rowsMetric    = "network_rows"
	mostCells     = 100_000
)

// source gives a period's aggregates by region and one more dimension: asn, node or build.
type source func(ctx context.Context, by string, from, to time.Time) ([]cell, error)

// field says where a metric goes in a cell.
type field func(*readings, metrics.Item)

func fields() map[string]field {
	all := map[string]field{
		playersMetric: func(rs *readings, item metrics.Item) {
			for i := range rs {
				rs[i].players = math.Round(item.Value)
			}
		},
		rowsMetric: func(rs *readings, item metrics.Item) {
			for i := range rs {
				rs[i].rows = item.Value
			}
		},
	}
	for i, symptom := range Symptoms() {
		t := symptom.traits()
		all[t.metric] = func(rs *readings, item metrics.Item) { rs[i].value, rs[i].samples = item.Value, float64(item.Samples) }
		all[t.badRows] = func(rs *readings, item metrics.Item) { rs[i].badRows = item.Value }
		all[t.hurt] = func(rs *readings, item metrics.Item) { rs[i].hurt = math.Round(item.Value) }
		all[t.low] = func(rs *readings, item metrics.Item) { rs[i].low = item.Value }
	}
	delete(all, "")
	return all
}

func fromReader(reader *metrics.Reader) source {
	into := fields()
	var names []string
	for name := range into {
		names = append(names, name)
	}
	slices.Sort(names)
	return func(ctx context.Context, by string, from, to time.Time) ([]cell, error) {
		results, err := reader.QueryMany(ctx, metrics.Request{By: []string{"region", by}, From: from, To: to, Limit: mostCells}, names, to)
		if err != nil {
			return nil, err
		}
		cells, index := make([]cell, 0, len(results[rowsMetric].Items)), map[Place]int{}
		for _, name := range names {
			put := into[name]
			for _, item := range results[name].Items {
				place := Place{item.Dims["region"], item.Dims["asn"], item.Dims["node"], item.Dims["build"]}
				i, seen := index[place]
				if !seen {
					i, index[place], cells = len(cells), len(cells), append(cells, cell{Place: place})
				}
				put(&cells[i].readings, item)
			}
		}
		return cells, nil
	}
}
