package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/matchmaking"
	"github.com/tickwatch/tickwatch/server/objective"
	"github.com/tickwatch/tickwatch/server/schedule/trial"
	"github.com/tickwatch/tickwatch/server/warroom"
	"github.com/tickwatch/tickwatch/telemetry"
)

const maxNotices = 6

// overviewPage is the war room. It answers "what is wrong, why, and what do I do?".
func overviewPage(v *visit) (ui.Page, error) {
	look := start(func() (warroom.Room, error) { return warroom.Look(v.ctx, v.DB, v.who, v.now) })
	fresh := v.freshness(telemetry.Frames)
	board := v.loadBoard(nil)
	surveyed := v.surveyNetwork()
	network := v.watchNetwork(surveyed)
	waits := v.measure(v.window, nil, []string{"mode", "band"}, objective.QueueMetrics()...)
	totals := v.measure(v.window, nil, nil, frameP99, frameOverruns, loss, clamps, waitP95)
	charts := []func() ui.Panel{v.chart(frameP99, "build"), v.chart(waitP95, "band")}

	census, err := matches.Count(v.ctx, v.DB)
	if err != nil {
		return ui.Page{}, err
	}
	backlogs, err := matchmaking.Backlogs(v.ctx, v.DB)
	if err != nil {
		return ui.Page{}, err
	}
	h, err := v.loadHosting()
	if err != nil {
		return ui.Page{}, err
	}
	// Every query is under way before the page waits for the board's.
	charts = slices.Insert(charts, 1, v.networkCharts(surveyed(), []string{loss}, nil, 3)...)
	b, err := board()
	if err != nil {
		return ui.Page{}, err
	}
	room, err := look()
	if err != nil {
		return ui.Page{}, err
	}
	total, byBand := totals(), waits()
	connections, networkErr := network()
	trials, _ := trial.List(v.ctx, v.DB, "") // The Matchmaking page says if they cannot be read.
	rollouts := append(v.rolloutNotices(b.all), v.trialNotices(trials)...)
	notices := slices.Concat(rollouts, v.untold(room, b, h, v.queueNotices(backlogs, byBand), connections), v.switchNotices())
	calm := ui.Notice{Tone: ui.Good, Text: "Nothing measured misses its objective " + v.window.words + "."}
	if total.status(frameOverruns, group{}) == objective.Thin {
		calm = ui.Notice{Tone: ui.Thin, Text: "There is too little telemetry " + v.window.words + " to say how the fleet is doing."}
	}
	if cmp.Or(total.err, byBand.err, networkErr, b.frames.err) != nil {
		notices = slices.Insert(notices, 0, ui.Notice{Tone: ui.Warn, Text: "Some measurements cannot be read, so there may be trouble that this page does not show."})
	}
	waiting := 0
	for _, backlog := range backlogs {
		waiting += backlog.Players
	}
	p := ui.Page{Title: "Overview", Ranges: v.ranges(), Live: true, Actions: []ui.Link{{Text: "Wall mode", Href: wallPath}}}
	v.showRoom(&p, room, answer(notices, calm), rollouts)
	p.Panels = []ui.Panel{{ID: "now", Title: "Now", Stats: []ui.Stat{
		{Label: "Live matches", Value: ui.Whole(census.Live).To("/matches?state=running").Noted(ui.Count(census.AwaitingResult) + " awaiting a result")},
		{Label: "Players in a match", Value: ui.Whole(census.Players).Noted(ui.Count(waiting) + " more in the queue")},
		{Label: "Crashes", Value: v.crashStat(b.total()).To(v.link("/matches", "void_cause", "crashed"))},
		total.stat(frameP99, v.link("/builds")), total.stat(loss, v.link("/network")), total.stat(clamps, v.link("/network")), total.stat(waitP95, v.link("/matchmaking")),
	}}}
	for _, chart := range charts {
		p.Panels = append(p.Panels, chart())
	}
	p.Panels[1].Hint = v.hint(telemetry.Frames)
	entries, err := audit.List(v.ctx, v.DB, audit.Filter{}, page.Request{Limit: 6})
	recent := &ui.Table{Columns: ui.Columns("When", "Who", "What")}
	for _, entry := range entries.Items {
		recent.Add(ui.When(entry.Time, v.now), ui.Text(entry.Actor), ui.Prose(entry.Summary).To(entryPath(entry.ID)))
	}
	p.Panels = append(p.Panels, ui.Panel{ID: "changes", Title: "Latest changes", Columns: 3, Table: recent, Error: v.explain(err), Empty: "Nobody has changed anything yet."})
	fresh(&p)
	return p, nil
}

// showRoom opens the page with the incidents or, with none, with whatever else was noticed.
func (v *visit) showRoom(p *ui.Page, room warroom.Room, notices, rollouts []ui.Notice) {
	for _, notice := range rollouts { // No table here shows them, so none is cut.
		if !slices.ContainsFunc(notices, func(shown ui.Notice) bool { return shown.Text == notice.Text }) {
			notices = append(notices, notice)
		}
	}
	if room.Stale || room.Blind > 0 || len(room.Incidents) > 0 {
		notices = slices.DeleteFunc(notices, func(n ui.Notice) bool { return n.Tone == ui.Good })
	}
	var body ui.Room
	for _, i := range room.Incidents {
		body.Incidents = append(body.Incidents, v.incidentCard(i, cardBrevity()))
	}
	if p.Answer = v.staleRoom(room); len(room.Incidents) == 0 {
		p.Answer = append(p.Answer, notices...)
	} else {
		headline := roomHeadline(room)
		p.Badges, body.Also = []ui.Cell{ui.Badge(headline.Tone, headline.Text)}, notices
	}
	p.Body = ui.RoomBody(body)
}

// untold is the notices of other pages, less those of what an incident already tells. They show trouble that no alert has fired for yet.
func (v *visit) untold(room warroom.Room, b board, h hosting, queues, connections []ui.Notice) []ui.Notice {
	var firing []ui.Notice
	if room.Stale {
		firing = v.firingNotice()
	}
	nodes := b.nodes
	for _, i := range room.Incidents {
		b.builds = slices.DeleteFunc(slices.Clone(b.builds), func(build canary.Build) bool { return build.ID == i.Cause.Build })
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(node capacity.Node) bool { return slices.Contains(i.Cause.Nodes, node.ID) })
		switch i.Kind {
		case warroom.Capacity:
			h.regions = slices.DeleteFunc(slices.Clone(h.regions), func(r capacity.Region) bool { return slices.Contains(i.Cause.Regions, r.Name) })
			queues = nil
		case warroom.Matchmaking:
			queues = nil
		case warroom.Loss, warroom.Latency:
			connections = nil
		case warroom.Servers:
			if strings.HasPrefix(i.Runbook, "frame_") && (i.Cause.Kind == warroom.ByNode || i.Cause.Kind == warroom.Unexplained) { // They would blame a build that the incident does not.
				b.frames.items = nil
			}
		default:
		}
	}
	return slices.Concat(firing, v.buildNotices(b), queues, connections, v.capacityNotices(h), v.nodeNotices(nodes))
}

// answer puts the worst first and keeps the list short. With nothing wrong it opens with calm.
func answer(notices []ui.Notice, calm ui.Notice) []ui.Notice {
	severity := func(n ui.Notice) int { return slices.Index([]ui.Tone{ui.Warn, ui.Bad}, n.Tone) }
	slices.SortStableFunc(notices, func(a, b ui.Notice) int { return severity(b) - severity(a) })
	if len(notices) == 0 || severity(notices[0]) < 0 {
		notices = slices.Insert(notices, 0, calm)
	}
	if more := len(notices) - maxNotices; more > 1 {
		return append(notices[:maxNotices], ui.Notice{Tone: ui.Thin, Text: fmt.Sprintf("And %d more that matter less.", more)})
	}
	return notices
}

func (v *visit) crashStat(tally matches.Tally) ui.Cell {
	if tally.Ended() == 0 {
		return ui.Missing().Noted("no match has ended")
	}
	return ui.Whole(tally.Crashed).Toned(toneOf(v.objectives().JudgeCrashes(tally))).Noted("of " + ui.Plural(tally.Ended(), "ended match", "ended matches"))
}
