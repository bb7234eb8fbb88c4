package collector

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

const meterPrefix = "tickwatch_collector_"

// meters are the collector's Prometheus metrics.
type meters struct {
	rows, ignored, duplicates   *prometheus.CounterVec
	insertFailures, quarantined *prometheus.CounterVec
	refused, capped, dropped    *prometheus.CounterVec
	insertSeconds               *prometheus.HistogramVec
	resultsForwarded            prometheus.Counter
}

// streamMeters are the meters of one stream.
type streamMeters struct {
	accepted, rejected, inserted prometheus.Counter
	ignored, duplicates          prometheus.Counter
	insertFailures, quarantined  prometheus.Counter
	insertSeconds                prometheus.Observer
	capped, dropped              *prometheus.CounterVec
}

func newMeters() *meters {
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: meterPrefix + name, Help: help}, labels)
	}
	return &meters{
		rows:           counters("rows_total", "Rows accepted, rejected, and inserted into ClickHouse.", "stream", "state"),
		ignored:        counters("unknown_fields_total", "Fields of accepted rows that their stream does not have.", "stream"),
		duplicates:     counters("duplicate_batches_total", "Batches that were sent again under the same key.", "stream"),
		insertFailures: counters("insert_failures_total", "Attempts to store a batch that will be retried.", "stream"),
		quarantined:    counters("quarantined_batches_total", "Batches set aside because they cannot be stored.", "stream"),
		refused:        counters("refused_requests_total", "Requests refused as a whole.", "status"),
		capped:         counters("capped_values_total", "Values stored under the overflow label.", "field"),
		dropped:        counters("emitter_dropped_rows_total", "Rows that emitters say they lost.", "reason"),
		insertSeconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: meterPrefix + "insert_seconds", Help: "Time that a successful insert took.",
		}, []string{"stream"}),
		resultsForwarded: prometheus.NewCounter(prometheus.CounterOpts{
			Name: meterPrefix + "results_forwarded_total", Help: "Results that the control plane acknowledged.",
		}),
	}
}

func (m *meters) of(stream telemetry.Stream) streamMeters {
	name := string(stream)
	return streamMeters{
		accepted:       m.rows.WithLabelValues(name, "accepted"),
		rejected:       m.rows.WithLabelValues(name, "rejected"),
		inserted:       m.rows.WithLabelValues(name, "inserted"),
		ignored:        m.ignored.WithLabelValues(name),
		duplicates:     m.duplicates.WithLabelValues(name),
		insertFailures: m.insertFailures.WithLabelValues(name),
		quarantined:    m.quarantined.WithLabelValues(name),
		insertSeconds:  m.insertSeconds.WithLabelValues(name),
		capped:         m.capped,
		dropped:        m.dropped,
	}
}

// of returns the counter of one of a batch's findings.
func (m streamMeters) of(found status.Finding) prometheus.Counter {
	switch found.Kind {
	case status.Capped:
		return m.capped.WithLabelValues(found.Reason)
	case status.Dropped:
		return m.dropped.WithLabelValues(found.Reason)
	case status.Ignored:
		return m.ignored
	default:
		return m.rejected
	}
}

func (c *Collector) register(registerer prometheus.Registerer) error {
	gauge := func(name, help string, labels prometheus.Labels, read func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: meterPrefix + name, Help: help, ConstLabels: labels}, read)
	}
	m := c.meters
	all := []prometheus.Collector{
		m.rows, m.ignored, m.duplicates, m.insertFailures, m.quarantined, m.refused, m.capped, m.dropped, m.insertSeconds, m.resultsForwarded,
		gauge("spool_bytes", "Telemetry on disk, waiting or in quarantine.", nil, func() float64 { return float64(c.quota.Used()) }),
		gauge("spool_limit_bytes", "The size at which the spool is full.", nil, func() float64 { return float64(c.quota.Limit) }),
		gauge("results_pending", "Results that wait for the control plane.", nil, func() float64 { return float64(c.relay.pending.Load()) }),
	}
	for name, stream := range c.pipelines {
		all = append(all, gauge("lag_seconds", "How long the oldest spooled rows have waited.",
			prometheus.Labels{"stream": string(name)}, func() float64 { return stream.spool.Lag().Seconds() }))
	}
	for _, meter := range all {
		if err := registerer.Register(meter); err != nil {
			return fmt.Errorf("register the collector's metrics: %w", err)
		}
	}
	return nil
}
