package console

import (
	"slices"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/server/network"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// suspectPage answers "how does this node or build differ from the others?".
func (v *visit) suspectPage(p ui.Page, cause network.Cause, name string, where filter) ui.Page {
	by := string(cause)
	p.Title, p.Parent, p.Filters = label(by)+" "+name+" against the others", ui.Link{Text: "Network", Href: v.link("/network", "region", where["region"])}, nil
	fresh, charts := v.freshness(telemetry.Network), v.charts(v.chartedSymptoms(), by, where, 2)
	n := v.surveyNetwork()()
	if n.err != nil {
		p.Answer = v.networkAnswer(n, where)
	} else {
		calm := ui.Notice{Tone: ui.Info, Text: "No trouble is blamed on " + by + " " + name + " " + v.minuteWords() + ". The charts go further back."}
		p.Answer = answer(v.troubleNotices(n, filter{"region": where["region"], by: name}), calm)
		p.Panels = []ui.Panel{v.suspectPanel(n, cause, name, where)}
	}
	for _, chart := range charts {
		p.Panels = append(p.Panels, chart())
	}
	fresh(&p)
	return p
}

// suspectPanel lists the nodes or builds of the minute that was judged, the suspect first.
func (v *visit) suspectPanel(n networkView, cause network.Cause, name string, where filter) ui.Panel {
	by, shown := string(cause), []string{"players"}
	for _, symptom := range network.Symptoms() {
		if string(symptom) == v.query.Get("symptom") { // First, so that a phone shows it.
			shown = slices.Insert(shown, 0, symptom.Metric())
		} else {
			shown = append(shown, symptom.Metric())
		}
	}
	b := v.measureAs(metrics.Request{By: []string{by, "region"}, Filter: where, From: n.survey.From, To: n.survey.To}, shown...)()
	var own, others [][]ui.Cell
	for _, g := range b.groups() {
		who := ui.Text(orUnknown(g[0]))
		if cause == network.Build {
			who = v.buildCell(g[0])
		}
		if row := append([]ui.Cell{who, ui.Text(orUnknown(g[1]))}, b.cells(g, shown...)...); g[0] == name {
			own = append(own, row)
		} else {
			others = append(others, row)
		}
	}
	return ui.Panel{
		ID: "suspect", Title: label(by) + " × region", Note: label(v.minuteWords()), Error: v.explain(b.err), Empty: "No network telemetry " + v.minuteWords() + ".",
		Table: &ui.Table{Columns: slices.Concat(ui.Columns(label(by), "Region"), metricColumns(shown...)), Rows: slices.Concat(own, others)},
	}
}
