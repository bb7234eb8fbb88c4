package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/server/matchmaking"
	"github.com/tickwatch/tickwatch/server/objective"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/server/schedule"
	"github.com/tickwatch/tickwatch/telemetry"
)

// heldUpAfter keeps the moment between two Ready servers off the page.
const heldUpAfter = 5 * time.Second

// matchmakingPage answers "who waits too long, and how fair are their matches?".
func matchmakingPage(v *visit) (ui.Page, error) {
	where := v.filterFrom("mode")
	shown := []string{"tickets", "wait_p50_s", waitP95, "rating_spread_p50", spreadP95, "ticket_abandoned_ratio"}
	fresh := v.freshness(telemetry.Tickets)
	byBand := v.measure(v.window, where, []string{"mode", "band"}, shown...)
	byVersion := v.measure(v.window, where, []string{"mode", "schedule_version"}, shown...)
	charts := v.charts([]string{waitP95, spreadP95}, "band", where, 3)

	backlogs, backlogErr := matchmaking.Backlogs(v.ctx, v.DB)
	bands, bandsErr := rotation.LoadBands(v.ctx, v.DB)
	if err := cmp.Or(backlogErr, bandsErr); err != nil {
		return ui.Page{}, err
	}
	backlogs = slices.DeleteFunc(backlogs, func(b matchmaking.Backlog) bool { return where["mode"] != "" && b.Mode != where["mode"] })
	b, versions := byBand(), byVersion()
	calm := ui.Notice{Tone: ui.Thin, Text: "Too few tickets finished " + v.window.words + " to judge any band."}
	bandTable := &ui.Table{Columns: append(ui.Columns("Mode", "Band"), metricColumns(shown...)...)}
	rank := func(g group) int {
		return slices.IndexFunc(bands, func(band rotation.Band) bool { return band.Name == g[1] })
	}
	groups := b.groups()
	slices.SortStableFunc(groups, func(x, y group) int { return cmp.Or(cmp.Compare(x[0], y[0]), rank(x)-rank(y)) })
	for _, g := range groups {
		bandTable.Add(append([]ui.Cell{ui.Text(orUnknown(g[0])), ui.Text(orUnknown(g[1]))}, b.cells(g, shown...)...)...)
		if b.status(waitP95, g) == objective.Met {
			calm = ui.Notice{Tone: ui.Good, Text: fmt.Sprintf("Every band with enough tickets has a wait p95 within %s %s.", ui.Quantity(objective.Of(waitP95).Limit, "s"), v.window.words)}
		}
	}
	versionTable := &ui.Table{Columns: append(ui.Columns("Mode", "Schedule"), metricColumns(shown...)...)}
	for _, g := range versions.groups() {
		version := ui.Text("unknown")
		if number, err := strconv.ParseFloat(g[1], 64); err == nil {
			version = ui.Cell{Text: "Version " + g[1], Number: &number}
		}
		versionTable.Add(append([]ui.Cell{ui.Text(orUnknown(g[0])), version}, versions.cells(g, shown...)...)...)
	}
	none := "No ticket finished " + v.window.words + "."
	p := ui.Page{
		Title: "Matchmaking", Ranges: v.ranges(), Live: true, Filters: []ui.Field{v.placeChoice(rotation.KindMode, "Mode")},
		Answer: answer(v.queueNotices(backlogs, b), calm),
		Panels: []ui.Panel{
			charts[0](), charts[1](),
			{ID: "bands", Title: "Wait and spread by band", Note: "Spread is a match's highest rating minus its lowest", Table: bandTable, Error: v.explain(b.err),
				Empty: none + " Your own matchmaker can send its tickets:", Hint: v.hint(telemetry.Tickets)},
			v.schedulesPanel(where["mode"]), v.backlogPanel(backlogs),
			{ID: "versions", Title: "By schedule version", Table: versionTable, Error: v.explain(versions.err), Empty: none},
		},
	}
	fresh(&p)
	return p, nil
}

func (v *visit) schedulesPanel(only string) ui.Panel {
	table := &ui.Table{Columns: append(ui.Columns("Mode", "In force", "Changed"), ui.ActionColumn())}
	verb := map[bool]string{true: "Edit", false: "View"}[v.who.Can(actor.Operate)]
	modes, err := rotation.Modes(v.ctx, v.DB)
	for _, mode := range modes {
		if err != nil || (only != "" && mode.Name != only) {
			continue
		}
		var current schedule.Revision
		current, err = schedule.Current(v.ctx, v.DB, mode.Name)
		open := ui.Link{Text: verb, Label: verb + " the " + mode.Name + " schedule", Href: schedulePath(mode.Name)}
		table.Add(ui.Text(mode.Name), ui.Text("Version "+strconv.Itoa(current.Version)), ui.When(current.Time, v.now).Noted(current.Actor), ui.Cell{Actions: []ui.Link{open}})
	}
	return ui.Panel{ID: "schedules", Title: "Expansion schedules", Columns: 3, Table: table, Error: v.explain(err), Empty: "There is no such mode."}
}

func (v *visit) backlogPanel(backlogs []matchmaking.Backlog) ui.Panel {
	table := &ui.Table{Columns: append(ui.Columns("Mode", "Band"), ui.Column{Title: "Players", Unit: "count"}, ui.Column{Title: "Oldest"}, ui.Column{Title: "Waiting for"})}
	for _, b := range backlogs {
		reason := ui.Text("players within the limits")
		if b.WaitingFor != "" {
			reason = ui.Prose(b.WaitingFor).Toned(ui.Warn)
		}
		table.Add(ui.Text(b.Mode), ui.Text(b.Band), ui.Whole(b.Players), ui.When(b.Oldest, v.now), reason)
	}
	return ui.Panel{ID: "queue", Title: "In the queue now", Columns: 3, Table: table, Empty: "Nobody is waiting."}
}

func (v *visit) queueNotices(backlogs []matchmaking.Backlog, waits breakdown) (notices []ui.Notice) {
	held := map[group]int{}
	var order []group
	for _, b := range backlogs {
		if g := (group{b.Mode, b.WaitingFor}); b.WaitingFor != "" && v.now.Sub(b.Oldest) > heldUpAfter {
			if held[g] == 0 {
				order = append(order, g)
			}
			held[g] += b.Players
		}
	}
	for _, g := range order {
		notices = append(notices, ui.Notice{Tone: ui.Bad, Text: fmt.Sprintf("In %s, %s for %s.", g[0], ui.Plural(held[g], "player waits", "players wait"), g[1])})
	}
	for _, g := range waits.groups() {
		if waits.status(waitP95, g) != objective.Missed {
			continue
		}
		notice := ui.Notice{Tone: ui.Bad, Text: fmt.Sprintf("The %s band of %s waits %s at p95. The objective is %s.",
			orUnknown(g[1]), orUnknown(g[0]), waits.cell(waitP95, g).Text, ui.Quantity(objective.Of(waitP95).Limit, "s"))}
		if g[0] != "" {
			notice.Actions = []ui.Link{{Text: "Schedule", Label: "Schedule of " + g[0], Href: schedulePath(g[0])}}
		}
		notices = append(notices, notice)
	}
	return notices
}
