package console

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/server/bulkvoid"
	"github.com/tickwatch/tickwatch/server/network"
	"github.com/tickwatch/tickwatch/server/objective"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	mostAffected = 10
	// No rollup has matches, so they are looked for in the newest affectedRows of the fleet.
	affectedRows = 1_000_000
	mostRegions  = 3
)

// asnPage answers "what is wrong with this ISP, and whom does it touch?".
func asnPage(v *visit) (ui.Page, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToUpper(v.request.Param("asn")), "AS"), 10, 32)
	if err != nil {
		return ui.Page{}, fault.New(fault.NotFound, "%q is not an AS number", v.request.Param("asn"))
	}
	asn, where := strconv.FormatUint(number, 10), v.filterFrom("region")
	where["asn"] = asn
	fresh, surveyed := v.freshness(telemetry.Network), v.surveyNetwork()
	charts := v.charts([]string{"loss_up_ratio", "loss_down_ratio", rttP95, clamps, "corrections_per_1k", "late_input_ratio"}, "region", where, 2)
	period := v.periodPanel(where)

	n := surveyed()
	affected, diagnoses := v.affectedPanel(n, where), v.clampNotices(n, where)
	p := ui.Page{
		Title: v.asnLabel(asn), Parent: ui.Link{Text: "Network", Href: v.link("/network")}, Ranges: v.ranges(), Live: true,
		Filters: []ui.Field{v.regionChoice(n)},
		Answer:  append(v.networkAnswer(n, where), diagnoses()...), Panels: []ui.Panel{v.standingsPanel(n, where), v.steersPanel(asn)},
	}
	if _, fixedEnd, _ := v.chosenPeriod(); number != 0 {
		p.Actions = v.bulkVoidOffer("Void matches…", bulkvoid.Selection{ASN: int64(number), Region: where["region"], From: v.window.from, To: fixedEnd, During: true})
	}
	for _, chart := range charts {
		p.Panels = append(p.Panels, chart())
	}
	p.Panels = append(p.Panels, affected(), period(), v.historyPanel("asn:"+asn))
	fresh(&p)
	return p, nil
}

// clampNotices starts finding out, wherever the ISP has too many clamped shots, whether latency or the servers are why.
func (v *visit) clampNotices(n networkView, where filter) func() []ui.Notice {
	var asked []func() (network.Diagnosis, error)
	for _, s := range n.standings(where, mostStandings) {
		level := s.Level(network.Clamps)
		troubled := slices.ContainsFunc(s.Troubles, func(t network.Trouble) bool { return t.Symptom == network.Clamps })
		if len(asked) < mostRegions && (troubled || v.objectives().Of(clamps).Judge(level.Value, uint64(level.Samples)) == objective.Missed) {
			asked = append(asked, start(func() (network.Diagnosis, error) {
				ctx, cancel := v.queryContext()
				defer cancel()
				return n.survey.ExplainClamps(ctx, v.Metrics, s)
			}))
		}
	}
	return func() (notices []ui.Notice) {
		for _, wait := range asked {
			diagnosis, err := wait()
			if err != nil {
				return append(notices, ui.Notice{Tone: ui.Thin, Text: "Why its shots are clamped cannot be told. " + v.explain(err)})
			}
			notices = append(notices, ui.Notice{Tone: ui.Info, Text: diagnosis.Sentence})
		}
		return notices
	}
}

// affectedPanel starts finding the matches where the ISP's players fare worst.
func (v *visit) affectedPanel(n networkView, where filter) func() ui.Panel {
	shown := []string{loss, "rtt_p50_ms", clamps, "corrections_per_1k", "late_input_ratio"}
	panel := ui.Panel{ID: "affected", Title: "Affected matches", Table: &ui.Table{Columns: slices.Concat(ui.Columns("Match", "Region"), metricColumns(append([]string{"players"}, shown...)...))}}
	if n.err != nil {
		panel.Error = v.explain(n.err)
		return func() ui.Panel { return panel }
	}
	request := metrics.Request{Metric: loss, By: []string{"match", "region"}, Filter: where, To: n.survey.To, Top: mostAffected}
	if worst := n.standings(where, 1); len(worst) > 0 {
		if troubles := n.troublesOf(worst[0]); len(troubles) > 0 {
			request.Metric = troubles[0].Symptom.Metric()
		}
	}
	span := min(n.survey.To.Sub(v.window.from), time.Hour)
	if minutes := affectedRows / n.survey.Rows(); minutes < span.Minutes() {
		span = time.Duration(minutes * float64(time.Minute))
	}
	span = max(span.Truncate(10*time.Second), 10*time.Second)
	request.From = request.To.Add(-span)
	measured := v.measureAs(request, append(shown, "players")...)
	return func() ui.Panel {
		b := measured()
		for _, g := range b.highestFirst(request.Metric) {
			panel.Table.Add(slices.Concat([]ui.Cell{matchCell(g[0]), ui.Text(orUnknown(g[1]))}, b.cells(g, "players"), b.cells(g, shown...))...)
		}
		panel.Note, panel.Error = "Where this ISP's players fared worst, over the last "+ui.Span(span)+" of the period", v.explain(b.err)
		if request.From.Sub(v.window.from) > span {
			panel.Note += ". Drag across a chart for an earlier time"
		}
		panel.Empty = "No match had a player of this ISP then."
		return panel
	}
}
