package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/network"
	"github.com/tickwatch/tickwatch/server/network/steering"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const mostStandings = 25

// networkView is the detector's survey, and what operators have done about it.
type networkView struct {
	survey *network.Survey
	steers []steering.Steer
	// regions is those that can be acted on. Telemetry may name others.
	regions []string
	err     error
}

// surveyNetwork starts judging the last minute of the page's period.
func (v *visit) surveyNetwork() func() networkView {
	limits, limitsErr := alerts.NetworkLimits(v.ctx, v.DB)
	surveyed := start(func() (*network.Survey, error) {
		if limitsErr != nil {
			return nil, limitsErr
		}
		ctx, cancel := v.queryContext()
		defer cancel()
		return v.Detector.Survey(ctx, limits, v.window.to, v.now)
	})
	return func() networkView {
		steers, _ := steering.List(v.ctx, v.DB, v.now)                 // The panel of steers says why they cannot be read.
		regions, _ := rotation.Names(v.ctx, v.DB, rotation.KindRegion) // Without them no action is offered.
		survey, err := surveyed()
		return networkView{survey, steers, regions, err}
	}
}

// minuteWords names the minute that was judged.
func (v *visit) minuteWords() string {
	if v.window.to.Before(v.now) {
		return "in the last minute of the period"
	}
	return "in the last minute"
}

// networkPage answers "who is hurt, and whose fault is it?".
func networkPage(v *visit) (ui.Page, error) {
	where := v.filterFrom("region")
	p := ui.Page{Title: "Network", Ranges: v.ranges(), Live: true}
	for _, cause := range []network.Cause{network.Build, network.Node} {
		if name := v.query.Get(string(cause)); name != "" {
			p.Filters = []ui.Field{v.placeChoice(rotation.KindRegion, "Region")}
			return v.suspectPage(p, cause, name, where), nil
		}
	}
	fresh, period := v.freshness(telemetry.Network), v.periodPanel(where)
	n := v.surveyNetwork()()
	p.Filters = []ui.Field{v.regionChoice(n)}
	charts := v.networkCharts(n, v.chartedSymptoms(), where, 2)

	p.Answer = v.networkAnswer(n, where)
	for _, chart := range charts {
		p.Panels = append(p.Panels, chart())
	}
	p.Panels = append(p.Panels, v.steersPanel(""), v.standingsPanel(n, where), period(), v.forgivenessPanel())
	fresh(&p)
	return p, nil
}

// regionChoice also offers the regions that only telemetry names.
func (v *visit) regionChoice(n networkView) ui.Field {
	names := map[string]bool{v.query.Get("region"): true}
	for _, name := range n.regions {
		names[name] = true
	}
	if n.err == nil {
		for _, s := range n.survey.Standings() {
			names[s.Region] = true
		}
	}
	delete(names, "")
	return v.choice("region", "Region", ui.Options("Any", slices.Sorted(maps.Keys(names))))
}

// chartedSymptoms leads with the symptom that the address names.
func (v *visit) chartedSymptoms() []string {
	switch symptom := network.Symptom(v.query.Get("symptom")); symptom {
	case network.RTT:
		return []string{rttP95, loss, clamps}
	case network.Clamps, network.LateInputs, network.Corrections:
		return []string{symptom.Metric(), loss, rttP95}
	default:
		return []string{loss, rttP95, clamps}
	}
}

// networkCharts draws, of many ISPs, those whose players are hurt most. The highest values would all be of tiny ones.
func (v *visit) networkCharts(n networkView, names []string, where filter, columns int) (panels []func() ui.Panel) {
	const by = "asn"
	worst := n.standings(where, maxLines)
	if len(worst) == 0 || n.survey.Networks() <= fewNetworks {
		return v.charts(names, by, where, columns)
	}
	request := metrics.Request{By: []string{by}, Filter: where, Among: map[string][]string{}, From: v.window.from, To: v.window.to, Step: v.window.step}
	for _, s := range worst {
		request.Among[by] = append(request.Among[by], s.ASN)
	}
	lines := v.readLinesAs(request, names)
	for _, name := range names {
		panels = append(panels, func() ui.Panel {
			panel := v.drawLines(name, lines)
			panel.Columns, panel.Note = columns, "Those with the most players hurt"
			return panel
		})
	}
	return panels
}

// fits reports whether a place is among those that a page shows. A region's or a build's trouble touches every ISP.
func fits(where filter, region, asn string) bool {
	return (where["region"] == "" || region == "" || region == where["region"]) && (where["asn"] == "" || asn == "" || asn == where["asn"])
}

func (n networkView) standings(where filter, most int) (shown []network.Standing) {
	if n.err != nil {
		return nil
	}
	for _, s := range n.survey.Standings() {
		if cmp.Or(where["region"], s.Region) == s.Region && cmp.Or(where["asn"], s.ASN) == s.ASN {
			if shown = append(shown, s); len(shown) == most {
				break
			}
		}
	}
	return shown
}

func (v *visit) networkAnswer(n networkView, where filter) []ui.Notice {
	if n.err != nil {
		return []ui.Notice{{Tone: ui.Thin, Text: "The networks cannot be judged. " + v.explain(n.err)}}
	}
	calm := ui.Notice{Tone: ui.Thin, Text: "Too few players sent network telemetry " + v.minuteWords() + " to tell an ISP's fault from their own wifi."}
	if len(n.survey.Judged()) == 0 {
		calm.Text = "No symptom is judged, because every network alert rule is off."
	} else if n.survey.Conclusive(where["region"], where["asn"]) {
		calm = ui.Notice{Tone: ui.Good, Text: "No ISP, region, node or build is worse than usual " + v.minuteWords() + "."}
		if where["asn"] != "" {
			calm.Text = "This ISP is no worse than usual " + v.minuteWords() + "."
		}
	}
	return answer(v.troubleNotices(n, where), calm)
}

func (v *visit) troubleNotices(n networkView, where filter) (notices []ui.Notice) {
	suspect := where["node"] != "" || where["build"] != ""
	shown := slices.DeleteFunc(slices.Clone(n.survey.Troubles), func(t network.Trouble) bool {
		return !fits(where, t.Region, t.ASN) || (suspect && (t.Node != where["node"] || t.Build != where["build"]))
	})
	v.nameASNs(len(shown), func(i int) string { return shown[i].ASN })
	for i, t := range shown {
		samePlace := func(other network.Trouble) bool { return other.Place() == t.Place() }
		if slices.ContainsFunc(shown[:i], samePlace) {
			continue
		}
		notice := ui.Notice{Tone: ui.Bad, Text: t.Sentence}
		if t.Cause == network.ISP {
			notice.Text = v.asnLabel(t.ASN) + t.Sentence[len("AS"+t.ASN):]
		}
		for _, other := range shown[i+1:] {
			if samePlace(other) {
				notice.Text += " It also has " + other.Symptom.Describe(other.Value) + "."
			}
		}
		if !suspect && (where["asn"] == "" || t.Cause != network.ISP) {
			notice.Actions = []ui.Link{{Text: "Evidence", Label: "Evidence: " + notice.Text, Href: v.link(t.Link)}}
		}
		notice.Actions = append(notice.Actions, v.remedy(n, t)...)
		if t.Cause == network.ISP && n.steered(t.Region, t.ASN) {
			notice.Tone, notice.Text = ui.Warn, notice.Text+" It is being steered away; running matches play on."
		}
		notices = append(notices, notice)
	}
	return notices
}

func (n networkView) steered(region, asn string) bool {
	return slices.ContainsFunc(n.steers, func(s steering.Steer) bool { return s.Region == region && fmt.Sprint(s.ASN) == asn })
}

// remedy is the action that fits a trouble's cause.
func (v *visit) remedy(n networkView, t network.Trouble) []ui.Link {
	switch {
	case t.Cause == network.Build && !v.canSpare(t.Build):
		return nil
	case t.Cause == network.Build:
		return v.offer(ui.Link{Text: "Halt", Label: "Halt " + t.Build, Danger: true}, "halt", "build", t.Build)
	case t.Cause == network.Node:
		return []ui.Link{{Text: "Its matches", Label: "Matches on " + t.Node, Href: v.link("/matches", "node", t.Node)}}
	case t.Cause == network.Region && slices.Contains(n.regions, t.Region):
		return v.offer(ui.Link{Text: "Switch off", Label: "Switch off " + t.Region, Danger: true}, "switch-off", "kind", "region", "name", t.Region)
	}
	return v.steerOffer(n, t.Region, t.ASN)
}

// canSpare reports whether a build can be halted and leave another to serve.
func (v *visit) canSpare(id string) bool {
	builds, err := canary.Load(v.ctx, v.DB)
	if err != nil {
		return false
	}
	build, err := builds.Find(id)
	if err != nil || build.HaltedOn("") {
		return false
	}
	return !build.Serving() || slices.ContainsFunc(builds, func(b canary.Build) bool { return b.ID != id && b.Serving() })
}

func (v *visit) steerOffer(n networkView, region, asn string) []ui.Link {
	if _, err := steering.ParseASN(asn); err != nil || !slices.Contains(n.regions, region) || n.steered(region, asn) {
		return nil
	}
	return v.offer(ui.Link{Text: "Steer", Label: "Steer AS" + asn + " away from " + region}, "steer", "asn", asn, "region", region)
}
