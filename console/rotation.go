package console

import (
	"fmt"
	"strings"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/rotation"
)

// rotationPage answers "what can be played, and where?".
func rotationPage(v *visit) (ui.Page, error) {
	switches, err := rotation.LoadSwitches(v.ctx, v.DB, v.now)
	if err != nil {
		return ui.Page{}, err
	}
	builds, err := canary.Load(v.ctx, v.DB)
	if err != nil {
		return ui.Page{}, err
	}
	nodes, nodesErr := matches.Nodes(v.ctx, v.DB)
	p := ui.Page{Title: "Rotation", Live: true, Answer: append(v.nodeNotices(nodes), v.switchNotices()...)}
	if len(switches) == 0 {
		p.Answer = append(p.Answer, ui.Notice{Tone: ui.Info, Text: "Every map, mode and region is switched on."})
	}
	for _, kind := range []rotation.Kind{rotation.KindMap, rotation.KindMode, rotation.KindRegion} {
		title := strings.ToUpper(string(kind[:1])) + string(kind[1:])
		table := &ui.Table{Columns: append(ui.Columns(title, "State"), ui.ActionColumn())}
		names, err := rotation.Names(v.ctx, v.DB, kind)
		for _, name := range names {
			state, offer := ui.Badge(ui.Good, "On"), v.offer(ui.Link{Text: "Switch off", Label: "Switch off " + name}, "switch-off", "kind", string(kind), "name", name)
			if s, off := switches.Find(kind, name); off {
				state, offer = ui.Badge(ui.Warn, "Off for "+ui.Span(s.Until.Sub(v.now))), v.switchOnOffer(s)
			}
			if kind == rotation.KindMode {
				state, offer = v.withPin(builds, name, state, offer)
			}
			table.Add(ui.Text(name).To(v.link("/matches", string(kind), name)), state, ui.Cell{Actions: offer})
		}
		p.Panels = append(p.Panels, ui.Panel{
			ID: string(kind) + "s", Title: title + "s", Columns: 2, Table: table, Error: v.explain(err),
			Empty: "None yet. One appears when a match names it.",
		})
	}
	table := &ui.Table{Columns: append(ui.Columns("Node", "Region", "Last heard"),
		ui.Column{Title: "Live matches", Unit: "count"}, ui.Column{Title: "Ready servers", Unit: "count"}, ui.Column{Title: "Results pending", Unit: "count"})}
	for _, node := range nodes {
		heard, ready := ui.When(node.LastSeen, v.now), 0
		if node.Silent(v.now) {
			heard.Tone = ui.Bad
		}
		for _, count := range node.Ready {
			ready += count
		}
		table.Add(ui.Text(node.ID).To(v.link("/matches", "node", node.ID)), textOrMissing(node.Region), heard, ui.Whole(node.Live), ui.Whole(ready), ui.Whole(node.PendingResults))
	}
	p.Panels = append(p.Panels, ui.Panel{
		ID: "nodes", Title: "Nodes", Note: "As of each one's last heartbeat", Table: table, Error: v.explain(nodesErr),
		Empty: "No node has sent a heartbeat. Your own can, with PUT /v1/nodes/{id}/heartbeat.",
	})
	return p, nil
}

func (v *visit) switchOnOffer(s rotation.Switch) []ui.Link {
	return v.offer(ui.Link{Text: "Switch on", Label: "Switch on " + s.Name}, "switch-on", "kind", string(s.Kind), "name", s.Name)
}

func (v *visit) switchNotices() (notices []ui.Notice) {
	switches, err := rotation.LoadSwitches(v.ctx, v.DB, v.now)
	if err != nil {
		return []ui.Notice{{Tone: ui.Bad, Text: v.explain(err)}}
	}
	for _, s := range switches {
		text := fmt.Sprintf("The %s %s is off for another %s, by %s: “%s”", s.Kind, s.Name, ui.Span(s.Until.Sub(v.now)), s.Actor, s.Reason)
		notices = append(notices, ui.Notice{Tone: ui.Info, Text: text, Actions: v.switchOnOffer(s)})
	}
	return notices
}

// nodeNotices leaves out a node that was empty when it went quiet: it was retired, not lost.
func (v *visit) nodeNotices(nodes []matches.Node) (notices []ui.Notice) {
	for _, node := range nodes {
		if node.Silent(v.now) && node.Live+node.PendingResults > 0 && node.LastSeen.After(v.window.from) {
			notices = append(notices, ui.Notice{
				Tone: ui.Bad, Actions: []ui.Link{{Text: "Its matches", Label: "Its matches: " + node.ID, Href: v.link("/matches", "node", node.ID)}},
				Text: fmt.Sprintf("Node %s has been silent for %s. It had %s and %s.", node.ID, ui.Span(v.now.Sub(node.LastSeen)),
					ui.Plural(node.Live, "live match", "live matches"), ui.Plural(node.PendingResults, "pending result", "pending results")),
			})
		}
	}
	return notices
}
