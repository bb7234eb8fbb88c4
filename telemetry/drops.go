package telemetry

import (
	"log/slog"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tickwatch/tickwatch/telemetry/internal/wire"
)

// dropReason is a position in wire.DropReasons.
type dropReason int

const (
	dropQueueFull   dropReason = iota // rows came faster than they could be sealed
	dropBacklogFull                   // the sink was away for longer than memory allows
	dropUnencodable                   // the row holds a NaN or an infinity, which JSON cannot
	dropRejected                      // the sink refused the row
	dropRefused                       // the sink refused the row's whole batch
	dropUndelivered                   // Close gave up waiting for the sink
	dropClosed                        // the row came after Close
	dropReasons
)

func (r dropReason) String() string { return wire.DropReasons()[r] }

// drops counts lost rows by reason.
type drops [dropReasons]atomic.Uint64

func (d *drops) add(reason dropReason, rows int) { d[reason].Add(uint64(rows)) }

// dropCounts is drops at one moment.
type dropCounts [dropReasons]uint64

func (d *drops) snapshot() (counts dropCounts) {
	for reason := range dropReasons {
		counts[reason] = d[reason].Load()
	}
	return counts
}

func (d *drops) byReason() map[string]uint64 { return d.snapshot().since(dropCounts{}) }

func (c dropCounts) since(earlier dropCounts) map[string]uint64 {
	counts := map[string]uint64{}
	for reason := range dropReasons {
		if rows := c[reason] - earlier[reason]; rows > 0 {
			counts[reason.String()] = rows
		}
	}
	return counts
}

func (d *drops) register(registerer prometheus.Registerer, log *slog.Logger) {
	for reason := range dropReasons {
		counter := prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name:        "tickwatch_emitter_dropped_rows_total",
			Help:        "Telemetry rows that were emitted but not acknowledged.",
			ConstLabels: prometheus.Labels{"reason": reason.String()},
		}, func() float64 { return float64(d[reason].Load()) })
		if err := registerer.Register(counter); err != nil {
			log.Warn("the emitter's drops are not exported", "error", err)
			return
		}
	}
}
