package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/server/bulkvoid"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/retention"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// clockMargin allows for a game server's clock, and for rows stamped on arrival.
const clockMargin = 10 * time.Minute

// matchPage answers "what happened in this match, and does it count?".
func matchPage(v *visit) (ui.Page, error) {
	id := v.request.Param("id")
	match, err := matches.Get(v.ctx, v.DB, id)
	if fault.Is(err, fault.NotFound) {
		return v.unrecordedMatchPage(id)
	}
	if err != nil {
		return ui.Page{}, err
	}
	w := window{from: match.StartedAt.Add(-clockMargin), to: cmp.Or(match.EndedAt, &v.now).Add(clockMargin)}
	frames, phases, lateness := v.framePanels(id, w)
	roster := v.rosterPanel(id, w)
	participants, err := matches.Participants(v.ctx, v.DB, match)
	if err != nil {
		return ui.Page{}, err
	}
	players, complaints := roster(match, participants)
	p := ui.Page{
		Title: id, Parent: ui.Link{Text: "Matches", Href: "/matches"}, Badges: []ui.Cell{matchState(match)}, Live: true,
		Answer: append([]ui.Notice{matchAnswer(match, participants)}, complaints...),
		Panels: []ui.Panel{v.matchFacts(match), crashPanel(match), frames(), phases(), lateness(), players, v.historyPanel("match:" + id)},
	}
	if slices.ContainsFunc(participants, func(p matches.Participant) bool { return p.Simulated }) {
		p.Badges = append(p.Badges, ui.Badge(ui.Thin, "Played by bots"))
	}
	if forgiven := len(slices.DeleteFunc(slices.Clone(participants), func(p matches.Participant) bool { return p.ForgivenS == nil })); forgiven > 0 {
		p.Answer = append(p.Answer, ui.Notice{Tone: ui.Info, Text: ui.Plural(forgiven, "player was", "players were") + " forgiven the defeat, because of packet loss."})
	}
	p.Answer = append(p.Answer, v.tournamentNotice(id)...)
	if match.VoidPending {
		p.Answer = append(p.Answer, ui.Notice{Tone: ui.Warn, Text: "Pending: the studio rates this mode, and has yet to acknowledge the change."})
	}
	for _, holder := range match.BulkVoids {
		p.Answer = append(p.Answer, ui.Notice{Tone: ui.Info, Text: "It is part of the bulk void " + holder + ".", Actions: []ui.Link{{Text: "Open the bulk void", Href: bulkvoid.Path(holder)}}})
	}
	kept, err := retention.Load(v.ctx, v.DB)
	switch {
	case err != nil:
		return ui.Page{}, err
	case match.VoidCause == matches.ByOperator && match.CheckRestore(kept, v.now) == nil:
		p.Actions = v.offer(ui.Link{Text: "Restore"}, "restore", "match", id)
	case match.VoidCause != matches.ByOperator && match.Outcome != matches.OutcomeCrashed && match.CheckVoid(kept, v.now) == nil:
		p.Actions = v.offer(ui.Link{Text: "Void", Danger: true}, "void", "match", id)
	}
	p.Actions = append(v.replayOffer(id, match.ReplayURL), p.Actions...)
	return p, nil
}

// unrecordedMatchPage shows a match that only sent telemetry, as an engineer's local one does.
func (v *visit) unrecordedMatchPage(id string) (ui.Page, error) {
	const step = 10 * time.Minute
	where := filter{"match": id}
	request := metrics.Request{Metric: frameP99, By: []string{"build", "map", "mode"}, Filter: where, From: v.now.Add(-14 * day), To: v.now.Add(time.Hour), Step: step}
	seen, err := v.ask(request)()
	if err == nil && len(seen.Items) == 0 { // The network pages link to matches that sent nothing else.
		request.Metric = "players"
		seen, err = v.ask(request)()
	}
	if err != nil || len(seen.Items) == 0 {
		return ui.Page{}, cmp.Or[error](err, fault.New(fault.NotFound, "there is no match %q", id))
	}
	first := seen.Items[0]
	w := window{from: first.Time.Add(-clockMargin), to: seen.Items[len(seen.Items)-1].Time.Add(step + clockMargin)}
	if !w.to.After(w.from) {
		w.to = v.now
	}
	frames, phases, lateness := v.framePanels(id, w)
	players, complaints := v.rosterPanel(id, w)(matches.Match{}, nil)
	return ui.Page{
		Title: id, Parent: ui.Link{Text: "Matches", Href: "/matches"}, Badges: []ui.Cell{ui.Badge(ui.Thin, "Telemetry only")}, Live: true, Actions: v.replayOffer(id, ""),
		Answer: append([]ui.Notice{{Tone: ui.Info, Text: "This match sent telemetry but was never allocated or reported, so it changes no rating."}}, complaints...),
		Panels: []ui.Panel{{ID: "facts", Title: "Match", Facts: []ui.Fact{
			{Label: "Build", Value: v.buildCell(first.Dims["build"])}, {Label: "Map", Value: textOrMissing(first.Dims["map"])}, {Label: "Mode", Value: textOrMissing(first.Dims["mode"])},
		}}, frames(), phases(), lateness(), players},
	}, nil
}

func rated(participants []matches.Participant) (count int) {
	for _, p := range participants {
		if p.RatingChange != nil {
			count++
		}
	}
	return count
}

func matchAnswer(m matches.Match, participants []matches.Participant) ui.Notice {
	requeued := ""
	if m.Origin == matches.FromMatchmaker {
		requeued = " Its players were put at the front of the queue."
	}
	switch {
	case m.State == matches.Completed:
		text := "It was a draw."
		if best := slices.Min(m.Ranks); slices.Max(m.Ranks) > best {
			text = fmt.Sprintf("Team %d won.", slices.Index(m.Ranks, best)+1)
		}
		if m.RatingSource == rotation.RatedByTickwatch {
			text += " It changed " + ui.Plural(rated(participants), "rating", "ratings") + "."
		}
		return ui.Notice{Tone: ui.Good, Text: text}
	case m.State == matches.AwaitingResult:
		return ui.Notice{Tone: ui.Info, Text: "It has finished, and its result is on the way from the node."}
	case m.State.Live():
		return ui.Notice{Tone: ui.Info, Text: "It is being played."}
	case m.VoidCause == matches.ByOperator && rated(participants) > 0:
		return ui.Notice{Tone: ui.Warn, Text: "An operator voided it, and its " + ui.Plural(rated(participants), "rating change was", "rating changes were") + " taken back."}
	case m.VoidCause == matches.ByOperator:
		return ui.Notice{Tone: ui.Warn, Text: "An operator voided it, so it changes no rating."}
	case m.VoidCause == matches.Crashed:
		return ui.Notice{Tone: ui.Bad, Text: "The server crashed, so it changes no rating." + requeued}
	case m.VoidCause == matches.Unplayed:
		return ui.Notice{Tone: ui.Warn, Text: "Nobody joined it, so it changes no rating." + requeued}
	case m.VoidCause == matches.NodeLost:
		return ui.Notice{Tone: ui.Warn, Text: "Its node was lost, so it changes no rating. The build is not to blame."}
	}
	return ui.Notice{Tone: ui.Warn, Text: "Nothing was heard of its end, so it changes no rating. If its result still arrives, it will count."}
}

func (v *visit) matchFacts(m matches.Match) ui.Panel {
	build := v.buildCell(m.Build)
	switch {
	case m.AgainstHalt:
		build.Note = "started against a halt"
	case m.IntendedBuild != m.Build:
		build.Note = m.IntendedBuild + " was drawn, but had no Ready server"
	case m.BuildProbability != nil:
		build.Note = "drawn at " + ui.Quantity(*m.BuildProbability, "ratio")
	}
	facts := []ui.Fact{
		{Label: "Build", Value: build}, {Label: "Map", Value: ui.Text(m.Map)}, {Label: "Mode", Value: ui.Text(m.Mode)}, {Label: "Region", Value: ui.Text(m.Region)},
		{Label: "Started", Value: ui.When(m.StartedAt, v.now)}, {Label: "Length", Value: v.matchLength(m)}, {Label: "Node", Value: v.nodeCell(m.Node).Noted(m.Server)},
	}
	if m.Rollout != "" {
		facts = append(facts, ui.Fact{Label: "Evidence for rollout", Value: rolloutCell(m.Rollout)})
	}
	if m.ScheduleVersion > 0 {
		facts = append(facts, ui.Fact{Label: "Schedule", Value: ui.Text("Version " + strconv.Itoa(m.ScheduleVersion)).To(schedulePath(m.Mode))})
	}
	if m.ClientVersion != "" {
		facts = append(facts, ui.Fact{Label: "Client version", Value: ui.Text(m.ClientVersion)})
	}
	return ui.Panel{ID: "facts", Title: "Match", Facts: facts}
}

func crashPanel(m matches.Match) ui.Panel {
	panel := ui.Panel{ID: "crash", Title: "Crash", Hidden: m.Crash == nil}
	if crash := m.Crash; crash != nil {
		panel.Code = crash.Output
		panel.Facts = []ui.Fact{{Label: "Signature", Value: ui.Cell{Text: orUnknown(crash.Signature), Prose: true, Mono: true, Note: crash.ExitStatus}}}
		if crash.LogURL != "" {
			panel.Facts = append(panel.Facts, ui.Fact{Label: "Log", Value: ui.Text("Open").To(crash.LogURL)})
		}
	}
	return panel
}
