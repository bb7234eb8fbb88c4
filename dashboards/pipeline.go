package dashboards

import "strings"

// scrape is a chart of Prometheus metrics.
type scrape struct {
	title, about, unit, legend, expr string
	// limit is that of the chart's rule, or 0.
	limit float64
}

func pipelineBoard() board {
	return board{
		name: "pipeline", title: "Pipeline", about: "Whether telemetry and results get through, and whether the control plane keeps up.", scraped: true,
		sections: []section{
			{"Collectors", []view{
				scrape{"Rows", "Rows that collectors accepted, rejected and inserted.", "rowsps", "{{stream}} {{state}}",
					`sum by (stream, state) (rate(tickwatch_collector_rows_total{COLLECTOR}[$__rate_interval]))`, 0},
				scrape{"Lag", "How long the oldest spooled rows have waited, on the ten worst collectors.", "s", "{{instance}}",
					`topk(10, max by (instance) (tickwatch_collector_lag_seconds{COLLECTOR}))`, 60},
				scrape{"Spool", "Share of the spool in use, on the ten fullest collectors. A full one refuses telemetry.", "percentunit", "{{instance}}",
					`topk(10, tickwatch_collector_spool_bytes{COLLECTOR} / tickwatch_collector_spool_limit_bytes)`, 0.5},
				scrape{"Results pending", "Results that wait on a collector's disk for the control plane.", "short", "{{instance}}",
					`topk(10, tickwatch_collector_results_pending{COLLECTOR})`, 0},
				scrape{"Insert time p95", "Time that a successful insert into ClickHouse takes.", "s", "{{stream}}",
					`histogram_quantile(0.95, sum by (stream, le) (rate(tickwatch_collector_insert_seconds_bucket{COLLECTOR}[$__rate_interval])))`, 0},
				scrape{"Failed inserts", "Attempts to store a batch that will be retried.", "ops", "{{stream}}",
					`sum by (stream) (rate(tickwatch_collector_insert_failures_total{COLLECTOR}[$__rate_interval]))`, 0},
				scrape{"Refused batches", "Requests refused as a whole, by HTTP status.", "reqps", "{{status}}",
					`sum by (status) (rate(tickwatch_collector_refused_requests_total{COLLECTOR}[$__rate_interval]))`, 0},
				scrape{"Dropped rows", "Rows that game servers say they lost before a collector had them.", "rowsps", "{{reason}}",
					`sum by (reason) (rate(tickwatch_collector_emitter_dropped_rows_total{COLLECTOR}[$__rate_interval]))`, 0},
			}},
			{"In ClickHouse", []view{series("network_rows", "region"), series("result_delay_p95_s", "region")}},
			{"Control plane", []view{
				scrape{"Controller step p95", "Time that a controller's step takes. The matchmaker has one second.", "s", "{{controller}}",
					`histogram_quantile(0.95, sum by (controller, le) (rate(tickwatch_controller_step_seconds_bucket[$__rate_interval])))`, 0},
				scrape{"Controller steps", "Steps finished, by whether they were ok or failed.", "ops", "{{controller}} {{result}}",
					`sum by (controller, result) (rate(tickwatch_controller_step_seconds_count[$__rate_interval]))`, 0},
				scrape{"Outbox", "The control plane's own telemetry that has yet to reach ClickHouse.", "short", "{{stream}}",
					`max by (stream) (tickwatch_outbox_rows)`, 0},
				scrape{"Webhook attempts", "Attempts to deliver an alert or event.", "reqps", "{{webhook}} {{result}}",
					`sum by (webhook, result) (rate(tickwatch_webhook_attempts_total[$__rate_interval]))`, 0},
			}},
		},
	}
}

func (s scrape) panel(board, Objectives) (panel, error) {
	p := newTimeSeries(s.title, s.about, s.unit, prometheusSource())
	p.Targets = []object{{
		"refId": "A", "datasource": p.Datasource, "editorMode": "code", "range": true, "legendFormat": s.legend,
		"expr": strings.ReplaceAll(s.expr, "COLLECTOR", `instance=~"$collector"`),
	}}
	if s.limit > 0 {
		p.drawLimit(s.limit)
	}
	return p, nil
}

func collectorVariable() object {
	v := newQueryVariable("collector", prometheusSource(), "label_values(tickwatch_collector_spool_bytes, instance)")
	v["allValue"] = ".*"
	return v
}
