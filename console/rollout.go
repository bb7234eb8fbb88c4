package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/telemetry"
)

// rolloutPage answers "is this build safe to advance?". It reads sums and
// stored verdicts, so its cost grows with the crashes but not with the matches.
func rolloutPage(v *visit) (ui.Page, error) {
	s, err := v.loadStanding(v.request.Param("id"))
	if err != nil {
		return ui.Page{}, err
	}
	ranges := v.followRollout(s.Rollout)
	fresh := v.freshness(telemetry.Frames)
	frames, compared := v.frameTimesPanel(s.Rollout), v.comparisonPanel(s.Rollout)
	p := ui.Page{
		Title: s.Build + " against " + s.Baseline, Parent: ui.Link{Text: "Rollouts", Href: "/rollouts"}, Badges: []ui.Cell{rolloutState(s.Rollout)},
		Ranges: ranges, Live: true, Answer: v.rolloutAnswer(s), Actions: v.rolloutOffers(s),
	}
	p.Panels = slices.Concat(
		[]ui.Panel{v.timelinePanel(s), v.waitingPanel(s), v.evidenceGrid(s, s.last)},
		v.evidenceCharts(s), []ui.Panel{v.sharePanel(s.Rollout), v.crashAgesPanel(s), frames(), compared()},
		[]ui.Panel{v.crashesPanel("", s.ID), v.exclusionsPanel(s.Rollout), v.verdictsPanel(s.Rollout), v.historyPanel("rollout:" + s.ID)},
	)
	verdict := p.Answer
	p.Answer = nil
	fresh(&p)
	p.Answer = append(verdict, p.Answer...) // The verdict itself knows whether its data was fresh.
	return p, nil
}

// followRollout makes the page's period the rollout's whole life, unless a range was dragged.
func (v *visit) followRollout(r rollout.Rollout) []ui.Link {
	ranges := []ui.Link{{Text: "Whole rollout", Href: r.Path(), Current: v.window.preset != ""}}
	if v.window.preset == "" {
		ranges = append(ranges, v.ranges()[0])
	} else {
		v.window = window{from: r.StartedAt, to: v.now, preset: "rollout", words: "during the rollout"}
		if !r.Active() {
			v.window.preset = ""
			if drained := r.EndedAt.Add(r.Plan.Lifetime()); drained.Before(v.now) {
				v.window.to = drained
			}
		}
		v.window.to = v.window.to.Add(time.Second)
		v.window = v.window.aligned()
	}
	if w := &v.window; w.step < r.Grain() {
		w.step, w.from, w.to = r.Grain(), w.from.Truncate(r.Grain()), w.to.Add(r.Grain()-1).Truncate(r.Grain())
	}
	return ranges
}

func (v *visit) rolloutAnswer(s standing) []ui.Notice {
	notices := []ui.Notice{{Tone: s.tone(), Text: s.answer.Reason, Actions: v.answerOffers(s)}}
	add := func(tone ui.Tone, format string, values ...any) {
		notices = append(notices, ui.Notice{Tone: tone, Text: fmt.Sprintf(format, values...)})
	}
	alone := 0
	for _, on := range s.last.Evidence.Maps {
		alone += on.Canary.Alone
	}
	switch {
	case s.Active() && s.Share == 1:
		add(ui.Info, "At 100%% there is no baseline to compare with. New matches are judged against absolute limits.")
	case alone > 0:
		add(ui.Info, "There was no baseline for %s of %s, so absolute limits judge them.", ui.Plural(alone, "match", "matches"), s.Build)
	}
	if s.Active() && s.answer.Verdict == rollout.Halt && !s.build.HaltedOn("") {
		add(ui.Info, "%s hosts %s, and the rollout goes on with the other maps.", s.Baseline, strings.Join(s.answer.HaltedMaps, ", "))
	}
	if s.Active() && s.answer.Verdict == rollout.Halt && s.answer.Unjudged {
		add(ui.Bad, "The controller is not judging this rollout, so it will neither advance nor halt another map by itself.")
	}
	switch elsewhere, err := s.AllocatedElsewhere(v.ctx, v.DB); {
	case err != nil:
		add(ui.Bad, "%s", v.explain(err))
	case elsewhere:
		tone := ui.Info
		if len(s.build.Halts) > 0 {
			tone = ui.Warn
		}
		add(tone, "Someone else allocates these matches. For them the share and any halt are advice, published by webhook and in GET /v1/routing.")
	}
	return notices
}

func (v *visit) rolloutOffer(r rollout.Rollout, link ui.Link, verb string, pairs ...string) []ui.Link {
	return v.offer(link, "rollout-"+verb, append(pairs, "rollout", r.ID)...)
}

// answerOffers are the actions that stand beside the verdict.
func (v *visit) answerOffers(s standing) (offers []ui.Link) {
	switch {
	case s.State == rollout.AwaitingApproval:
		offers = v.rolloutOffer(s.Rollout, ui.Link{Text: "Approve", Label: "Approve " + s.Build}, "approve", "stage", s.StageName())
	case s.State == rollout.Paused:
		offers = v.rolloutOffer(s.Rollout, ui.Link{Text: "Resume the rollout", Label: "Resume the rollout of " + s.Build}, "resume")
	case s.State == rollout.Completed && s.CheckRollBack(s.builds) == nil:
		return v.rolloutOffer(s.Rollout, ui.Link{Text: "Roll back", Danger: true}, "rollback")
	case !s.Active() && rollout.Candidate(s.builds, s.build):
		return v.rollOutOffer(ui.Link{Text: "Try again"}, s.Build)
	}
	if s.Active() && !s.build.HaltedOn("") {
		offers = append(offers, v.offer(ui.Link{Text: "Halt everywhere", Label: "Halt everywhere: " + s.Build, Danger: true}, "halt", "build", s.Build)...)
	}
	return offers
}

func (v *visit) rolloutOffers(s standing) []ui.Link {
	offers := []ui.Link{{Text: "Its matches", Href: v.link("/matches", "rollout", s.ID)}}
	if !s.Active() {
		return offers
	}
	exclude := ui.Link{Text: "Exclude a window"}
	if v.query.Has("from") {
		exclude.Text = "Exclude this window"
	}
	offers = append(offers, v.rolloutOffer(s.Rollout, exclude, "exclude", "from", v.query.Get("from"), "to", v.query.Get("to"))...)
	if s.State != rollout.Paused {
		offers = append(offers, v.rolloutOffer(s.Rollout, ui.Link{Text: "Pause"}, "pause")...)
	}
	if s.build.HaltedOn("") {
		offers = append(offers, v.offer(ui.Link{Text: "Lift the halt"}, "resume", "build", s.Build)...)
	}
	return append(offers, v.rolloutOffer(s.Rollout, ui.Link{Text: "Abort"}, "abort")...)
}

func (v *visit) timelinePanel(s standing) ui.Panel {
	legs, err := s.Timeline(v.ctx, v.DB)
	advance, judged := "By itself", ui.Text("Not yet")
	if s.Approval {
		advance = "On approval"
	}
	if s.JudgedAt != nil {
		judged = ui.When(*s.JudgedAt, v.now)
	}
	panel := ui.Panel{ID: "stages", Title: "Stages", Note: s.Plan.Proves(), Error: v.explain(err), Facts: []ui.Fact{
		{Label: "Build", Value: v.buildCell(s.Build)}, {Label: "Baseline", Value: v.buildCell(s.Baseline)}, {Label: "Regions", Value: ui.Text(regionsText(s.Rollout))},
		{Label: "Preset", Value: ui.Text(s.Preset).Noted("a match lasts " + ui.Span(s.Plan.Lifetime()))}, {Label: "Advances", Value: ui.Text(advance)},
		{Label: "Started", Value: ui.When(s.StartedAt, v.now).Noted("by " + s.Actor)}, {Label: "Last judged", Value: judged},
	}}
	for i, leg := range legs {
		step := ui.Step{
			Title: ui.Quantity(leg.Share, "ratio"),
			Note:  fmt.Sprintf("Crashes under %s a map, %s in all", ui.Quantity(leg.MapLimit, "ratio"), ui.Quantity(leg.AllLimit, "ratio")),
		}
		if leg.Pilot {
			step.Title, step.Note = "Pilot", fmt.Sprintf("%d matches a map, then a rest", s.Plan.Pilot)
		}
		switch reachedNext := i+1 < len(legs) && !legs[i+1].Since.IsZero(); {
		case leg.Since.IsZero() && s.Active():
			step.State = ui.Text("To come")
		case leg.Since.IsZero():
			step.State = ui.Text("Not reached")
		case reachedNext || s.State == rollout.Completed:
			step.Tone, step.State = ui.Good, ui.Text("Passed in "+ui.Span(leg.Until.Sub(leg.Since)))
		case s.Active():
			step.Tone, step.Current, step.State = ui.Info, true, ui.Text("Here for "+ui.Span(v.now.Sub(leg.Since)))
		default:
			step.Tone, step.State = s.tone(), ui.Text(label(string(s.State))+" after "+ui.Span(leg.Until.Sub(leg.Since)))
		}
		panel.Steps = append(panel.Steps, step)
	}
	return panel
}

func (v *visit) waitingPanel(s standing) ui.Panel {
	table := &ui.Table{Columns: []ui.Column{{Title: "Condition"}, {Title: "Estimate", Unit: "s"}, ui.ActionColumn()}}
	longest, known := 0.0, true
	for _, wait := range s.answer.Waiting {
		estimate, offers := ui.Text("none").Toned(ui.Thin), []ui.Link(nil)
		if wait.EstimateS > 0 {
			estimate = ui.Cell{Text: "about " + spanOf(wait.EstimateS), Number: &wait.EstimateS}
		}
		if wait.Kind == rollout.WaitMap && !s.crashedOn(wait.Map) && !slices.Contains(s.WaivedMaps, wait.Map) {
			offers = v.rolloutOffer(s.Rollout, ui.Link{Text: "Waive", Label: "Waive " + wait.Map}, "waive", "map", wait.Map)
		}
		longest, known = max(longest, wait.EstimateS), known && wait.EstimateS > 0
		table.Add(ui.Prose(wait.Text), estimate, ui.Cell{Actions: offers})
	}
	note := "All must hold before it advances; time alone may not be enough"
	if known {
		note = "All must hold before it advances, in about " + spanOf(longest)
	}
	return ui.Panel{ID: "waiting", Title: "Waiting for", Note: note, Table: table, Hidden: len(table.Rows) == 0}
}

func spanOf(seconds float64) string {
	const century = 100 * 365 * 24 * 3600
	return ui.Span(time.Duration(min(max(seconds, 1), century)) * time.Second)
}

func (v *visit) exclusionsPanel(r rollout.Rollout) ui.Panel {
	excluded, err := rollout.Exclusions(v.ctx, v.DB, r.ID)
	table := &ui.Table{Columns: append(ui.Columns("Window", "Length", "Who", "Why"), ui.ActionColumn())}
	for _, x := range excluded {
		var undo []ui.Link
		if r.Active() {
			undo = v.rolloutOffer(r, ui.Link{Text: "Put back", Label: "Put back " + x.String()}, "include", "exclusion", strconv.FormatInt(x.ID, 10))
		}
		table.Add(ui.Cell{Text: x.String(), Time: x.Since}, ui.Text(ui.Span(x.Until.Sub(x.Since))), ui.Text(x.Actor), ui.Prose(x.Reason), ui.Cell{Actions: undo})
	}
	return ui.Panel{
		ID: "exclusions", Title: "Excluded windows", Note: "Left out of both builds' evidence", Table: table,
		Error: v.explain(err), Hidden: err == nil && len(excluded) == 0,
	}
}
