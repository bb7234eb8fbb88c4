package console

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/capacity/gate"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const fleetPath = "/fleet"

func regionPath(name string) string { return fleetPath + "/regions/" + url.PathEscape(name) }

// hosting is the regions, with their nodes and login gates.
type hosting struct {
	regions []capacity.Region
	nodes   []capacity.Node
	gates   map[string]gate.Status
}

func (v *visit) loadHosting() (h hosting, err error) {
	if h.regions, err = capacity.Regions(v.ctx, v.DB, v.now); err != nil {
		return hosting{}, err
	}
	if h.nodes, err = capacity.Nodes(v.ctx, v.DB, v.now); err != nil {
		return hosting{}, err
	}
	gates, err := gate.List(v.ctx, v.DB, v.now)
	h.gates = map[string]gate.Status{}
	for _, g := range gates {
		h.gates[g.Region] = g
	}
	return h, err
}

// fleetPage answers "is there a server for every match, and what does that cost?".
func fleetPage(v *visit) (ui.Page, error) {
	costs, charts := v.measure(v.window, nil, []string{"region"}, cores, egress), v.capacityCharts(nil)
	h, err := v.loadHosting()
	if err != nil {
		return ui.Page{}, err
	}
	launches, launchNotices := v.launchesPanel()
	calm := ui.Notice{Tone: ui.Thin, Text: "No node says how many servers it has Ready, so there is no telling whether they are enough."}
	if slices.ContainsFunc(h.regions, func(r capacity.Region) bool { return r.Nodes.Ready != nil }) {
		calm = ui.Notice{Tone: ui.Good, Text: "Every region whose nodes report a buffer has enough Ready servers, and nobody waits to log in."}
	}
	return ui.Page{
		Title: "Fleet", Live: true, Ranges: v.ranges(), Freshness: v.heardCell(h.nodes),
		Answer:  answer(slices.Concat(v.capacityNotices(h), launchNotices, v.nodeNotices(h.nodes), v.drainNotices(h.nodes)), calm),
		Actions: slices.Concat(v.offer(ui.Link{Text: "Plan a launch"}, "launch"), v.offer(ui.Link{Text: "Change the policy"}, "capacity-policy")),
		Panels:  slices.Concat([]ui.Panel{v.regionsPanel(h)}, charts()[:2], []ui.Panel{launches, v.costPanel(h.regions, costs()), v.nodesPanel(h.nodes)}),
	}, nil
}

func (v *visit) regionsPanel(h hosting) ui.Panel {
	count := func(title string) ui.Column { return ui.Column{Title: title, Unit: "count"} }
	table := &ui.Table{Columns: []ui.Column{
		{Title: "Region"}, count("Ready"), count("Target"), count("Starting"), {Title: "Matches a second", Unit: "times"},
		count("Playing"), count("Queueing"), count("In line"), {Title: "Login gate"}, count("Nodes"),
	}}
	for _, r := range h.regions {
		rate, playing, queued := ui.Missing(), ui.Missing(), ui.Missing()
		if r.Demand != nil {
			rate, playing, queued = ui.Number(r.Demand.AllocatedPerS, "times"), ui.Whole(r.Demand.Playing), ui.Whole(r.Demand.Queued)
		}
		nodes, inLine := ui.Whole(r.Nodes.Heard), ui.Missing()
		if r.Nodes.Draining > 0 {
			nodes.Note = ui.Count(r.Nodes.Draining) + " draining"
		}
		g, used := h.gates[r.Name]
		if used {
			inLine = lossCell(int64(g.InLine))
		}
		table.Add(v.regionCell(r.Name), readyCell(r), bufferTargetCell(r), ui.Whole(r.Nodes.Starting), rate, playing, queued, inLine, v.gateCell(g), nodes)
	}
	return ui.Panel{ID: "regions", Title: "Regions", Table: table, Empty: "A region appears when a heartbeat or a match names it.", Hint: heartbeatHint}
}

const heartbeatHint = `curl -X PUT -H "Authorization: Bearer $TICKWATCH_TOKEN" $TICKWATCH_URL/v1/nodes/n1/heartbeat \
  --json '{"region":"eu","ready":{"1.0":12},"slots":200,"cores":64}'`

func (v *visit) regionCell(name string) ui.Cell {
	if name == "" {
		return ui.Missing()
	}
	return ui.Text(name).To(v.link(regionPath(name)))
}

// bufferTargetCell is the target that a region's buffer is held to now, the same on every page.
func bufferTargetCell(r capacity.Region) ui.Cell {
	cell := ui.Whole(r.Aim())
	if r.Aim() != r.Target.Ready {
		cell.Note = "the formula gives " + ui.Count(r.Target.Ready)
	} else if r.Target.Launch != "" {
		cell.Note = "for " + r.Target.Launch
	}
	return cell
}

func readyCell(r capacity.Region) ui.Cell {
	if r.Nodes.Ready == nil {
		return ui.Missing().Noted("not reported")
	}
	cell, aim := ui.Whole(*r.Nodes.Ready), float64(max(r.Aim(), 1))
	cell.Meter = &ui.Meter{Value: *cell.Number, Mark: capacity.LowBuffer * aim, Scale: aim, Tone: ui.Good}
	if r.Short() {
		cell.Tone, cell.Meter.Tone = ui.Bad, ui.Bad
	}
	return cell
}

func (v *visit) gateCell(g gate.Status) ui.Cell {
	switch {
	case g.Region == "":
		return ui.Text("Not used").Toned(ui.Thin)
	case g.Mode != gate.Auto:
		words := map[gate.Mode]string{gate.Open: "Held open", gate.Closed: "Closed", gate.Rate: ui.Decimal(g.LimitPerS) + " a second"}[g.Mode]
		return ui.Badge(ui.Warn, words).Noted("for " + ui.Span(g.Until.Sub(v.now)) + ", by " + g.Actor)
	case g.Basis == gate.Blind:
		return ui.Badge(ui.Thin, "Open").Noted("capacity is not reported")
	case g.Basis == gate.Stale:
		return ui.Badge(ui.Warn, "At its last pace").Noted("capacity is not being sampled")
	case g.InLine > 0:
		return ui.Badge(ui.Warn, "Metering")
	}
	return ui.Badge(ui.Good, "No line")
}

// capacityNotices says which regions are short of servers, have a line, or cannot be judged.
func (v *visit) capacityNotices(h hosting) (notices []ui.Notice) {
	for _, r := range h.regions {
		say := func(tone ui.Tone, actions []ui.Link, format string, args ...any) {
			if v.request.Request().URL.EscapedPath() != regionPath(r.Name) {
				actions = append([]ui.Link{{Text: "See the region", Label: "See the region " + r.Name, Href: v.link(regionPath(r.Name))}}, actions...)
			}
			notices = append(notices, ui.Notice{Tone: tone, Text: fmt.Sprintf(format, args...), Actions: actions})
		}
		if r.Short() {
			say(ui.Bad, nil, "%s is short of servers: %s Ready against a target of %s, with %s starting.", r.Name, ui.Count(*r.Nodes.Ready), ui.Count(r.Aim()), ui.Count(r.Nodes.Starting))
		}
		if r.Nodes.Heard > 0 && r.Demand != nil && r.Demand.Stale(v.now) {
			say(ui.Warn, nil, "Demand in %s was last sampled %s ago, so its target and gate go by old figures.", r.Name, ui.Span(v.now.Sub(r.Demand.Time)))
		}
		if r.Target.Capped {
			say(ui.Warn, v.policyOffer(r.Name), "max_ready holds the target of %s down to %s.", r.Name, ui.Count(r.Target.Ready))
		}
		switch g := h.gates[r.Name]; {
		case g.InLine > 0:
			say(ui.Warn, v.gateOffer(r.Name), "The line to log in to %s has %s. %s", r.Name, ui.Plural(g.InLine, "player", "players"), newcomerWords(g))
		case g.Region != "" && g.Mode != gate.Auto:
			say(ui.Warn, v.gateOffer(r.Name), "The login gate of %s is overridden for another %s, by %s: “%s”", r.Name, ui.Span(g.Until.Sub(v.now)), g.Actor, g.Reason)
		}
		if !r.Policy.Throttle {
			say(ui.Warn, v.policyOffer(r.Name), "Throttling is off in %s, so matches form whether or not they can be hosted.", r.Name)
		}
	}
	return notices
}

func newcomerWords(g gate.Status) string {
	if g.EstimateS == nil {
		return "Newcomers get a position, but no estimate."
	}
	return "A newcomer is told " + ui.Span(time.Duration(*g.EstimateS)*time.Second) + "."
}

// capacityCharts starts reading the samples of some regions, or of all, and returns what draws the buffer, the players and the rates.
func (v *visit) capacityCharts(regions []string) func() []ui.Panel {
	history := func(w window) func() ([]capacity.Period, error) {
		return start(func() ([]capacity.Period, error) { return capacity.History(v.ctx, v.DB, regions, w.from, w.to, w.step) })
	}
	current, previous := history(v.window), func() ([]capacity.Period, error) { return nil, nil }
	if v.window.compare {
		previous = history(v.window.previous())
	}
	return func() []ui.Panel {
		periods, currentErr := current()
		earlier, previousErr := previous()
		err := cmp.Or(currentErr, previousErr)
		type lines map[string]*float64
		chart := func(id, title, unit string, values func(capacity.Period) lines, labels ...string) ui.Panel {
			c := v.timeChart(unit)
			line := func(label string, periods []capacity.Period, w window) []*float64 {
				points := make([]*float64, len(c.Times))
				for _, period := range periods {
					points[period.Start.Sub(w.from)/w.step] = values(period)[label]
				}
				if !slices.ContainsFunc(points, func(value *float64) bool { return value != nil }) {
					return nil
				}
				return points
			}
			for i, label := range labels {
				if points := line(label, periods, v.window); points != nil {
					c.Series = append(c.Series, ui.Series{Label: label, Values: points, Previous: line(label, earlier, v.window.previous()), Planned: label == "Target", Colour: i + 1})
				}
			}
			return ui.Panel{ID: id, Title: title, Columns: 3, Chart: c, Error: v.explain(err), Empty: "Nothing was sampled " + v.window.words + "."}
		}
		return []ui.Panel{
			chart("buffer", "Ready servers against the target", "count", func(p capacity.Period) lines { return lines{"Ready": p.Ready, "Target": &p.Target} }, "Ready", "Target"),
			chart("players", "Players", "count", func(p capacity.Period) lines {
				return lines{"Playing": &p.Playing, "Queueing": &p.Queued, "In line": &p.InLine}
			}, "Playing", "Queueing", "In line"),
			chart("rates", "Matches a second", "times", func(p capacity.Period) lines {
				return lines{"Started": &p.AllocatedPerS, "Sized for": &p.RatePerS}
			}, "Started", "Sized for"),
		}
	}
}

func (v *visit) prices() *metrics.Prices { return cmp.Or(v.Prices, new(metrics.DefaultPrices())) }

// costCell is what a player-hour's frames and traffic cost.
func (v *visit) costCell(b breakdown, g group) ui.Cell {
	busy, sent := b.cell(cores, g).Number, b.cell(egress, g).Number
	switch {
	case busy == nil:
		return ui.Missing()
	case sent == nil:
		return ui.Number(v.prices().Compute(*busy), "usd").Noted("cores alone")
	}
	return ui.Number(v.prices().Compute(*busy)+v.prices().Egress(*sent), "usd")
}

// costPanel sets what the matches need beside what the nodes cost, buffer and idle slots included.
func (v *visit) costPanel(regions []capacity.Region, b breakdown) ui.Panel {
	table := &ui.Table{Columns: slices.Concat(ui.Columns("Region"), metricColumns(cores, egress), []ui.Column{
		{Title: "By frame time", Unit: "usd"}, {Title: "Cores held", Unit: "count"}, {Title: "By cores held", Unit: "usd"},
	})}
	for _, r := range regions {
		g, held, paid := group{r.Name}, ui.Missing(), ui.Missing()
		if r.Nodes.Cores > 0 {
			held = ui.Number(r.Nodes.Cores, "times")
		}
		if r.Nodes.Cores > 0 && r.Demand != nil && r.Demand.Playing > 0 {
			cost := v.prices().Held(r.Nodes.Cores / float64(r.Demand.Playing))
			if paid = ui.Number(cost, "usd").Noted("cores alone"); b.cell(egress, g).Number != nil {
				paid = ui.Number(cost+v.prices().Egress(*b.cell(egress, g).Number), "usd")
			}
		}
		if needed := v.costCell(b, g); needed.Number != nil || held.Number != nil {
			table.Add(v.regionCell(r.Name), b.cell(cores, g), b.cell(egress, g), needed, held, paid)
		}
	}
	return ui.Panel{
		ID: "cost", Title: "Cost per player-hour", Table: table, Error: v.explain(b.err), Empty: "It needs frames rows " + v.window.words + ", or heartbeats with cores.",
		Note: fmt.Sprintf("At $%.4g a core-month and $%.4g a GB. Frame time is %s, at 80%% load; cores held are now, and include the buffer", v.prices().CoreMonth, v.prices().GB, v.window.words),
	}
}
