package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/matches"
)

// standing is a rollout with what its answer is made from.
type standing struct {
	rollout.Rollout
	builds canary.Builds
	build  canary.Build
	last   rollout.Record
	answer rollout.Answer
}

func (v *visit) standingOf(r rollout.Rollout, builds canary.Builds) (s standing, err error) {
	s = standing{Rollout: r, builds: builds}
	if s.build, err = builds.Find(r.Build); err != nil {
		return s, err
	}
	s.last, err = rollout.Latest(v.ctx, v.DB, r.ID)
	s.answer = r.Answer(s.build, s.last, 0, v.now)
	return s, err
}

func (v *visit) loadStanding(id string) (standing, error) {
	r, err := rollout.Get(v.ctx, v.DB, id)
	if err != nil {
		return standing{}, err
	}
	builds, err := canary.Load(v.ctx, v.DB)
	if err != nil {
		return standing{}, err
	}
	return v.standingOf(r, builds)
}

func (v *visit) underWay(builds canary.Builds) ([]standing, error) {
	active, err := rollout.UnderWay(v.ctx, v.DB)
	all := make([]standing, len(active))
	for i := 0; i < len(active) && err == nil; i++ {
		all[i], err = v.standingOf(active[i], builds)
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

// crashedOn tells a map that lacks proof because of crashes from one that is only seldom played.
func (s standing) crashedOn(mapName string) bool {
	return slices.ContainsFunc(s.last.Evidence.Maps, func(on rollout.MapEvidence) bool { return on.Map == mapName && on.Canary.Crashed > 0 })
}

// tone is good only for a rollout that has completed: a hold has proved nothing yet.
func (s standing) tone() ui.Tone {
	worrying := slices.ContainsFunc(s.answer.Waiting, func(w rollout.Wait) bool {
		return w.Kind == rollout.WaitDoubt || (w.Kind == rollout.WaitMap && w.EstimateS == 0 && s.crashedOn(w.Map))
	})
	switch {
	case !s.Active():
		return rolloutState(s.Rollout).Tone
	case s.answer.Verdict == rollout.Halt, s.answer.Unjudged:
		return ui.Bad
	case worrying, s.Stalled, s.last.Evidence.Stale != "", s.State == rollout.AwaitingApproval:
		return ui.Warn
	}
	return ui.Info
}

func rolloutState(r rollout.Rollout) ui.Cell {
	tone := map[rollout.State]ui.Tone{
		rollout.Running: ui.Info, rollout.Completed: ui.Good, rollout.Halted: ui.Bad, rollout.Failed: ui.Bad, rollout.Aborted: ui.Thin,
	}[r.State]
	return ui.Badge(cmp.Or(tone, ui.Warn), label(string(r.State)))
}

// label makes a heading of a name in snake case.
func label(name string) string {
	if name == "asn" {
		return "ASN"
	}
	return strings.TrimSuffix(sentence(strings.ReplaceAll(name, "_", " ")), ".")
}

func regionsText(r rollout.Rollout) string {
	return cmp.Or(strings.Join(r.Regions, ", "), "every region")
}

// rolloutsPage answers "what is being rolled out, and how did the others end?".
func rolloutsPage(v *visit) (ui.Page, error) {
	builds, err := canary.Load(v.ctx, v.DB)
	if err != nil {
		return ui.Page{}, err
	}
	active, err := v.underWay(builds)
	if err != nil {
		return ui.Page{}, err
	}
	p := ui.Page{Title: "Rollouts", Live: true, Actions: v.rollOutOffer(ui.Link{Text: "Start a rollout"}, "")}
	table := &ui.Table{Columns: append(ui.Columns("Rollout", "Build", "Against", "Regions", "State", "Stage", "Started", "Verdict"), ui.ActionColumn())}
	for _, s := range active {
		table.Add(rolloutCell(s.ID), v.buildCell(s.Build), v.buildCell(s.Baseline), ui.Text(regionsText(s.Rollout)), rolloutState(s.Rollout), ui.Text(s.StageName()),
			ui.When(s.StartedAt, v.now), verdictCell(s), ui.Cell{Actions: v.answerOffers(s)})
	}
	p.Panels = []ui.Panel{{
		ID: "under-way", Title: "Under way", Table: table, Hint: "tickwatch rollout start BUILD --wait --reason 'release'",
		Empty: "No rollout is under way. One gives a build a rising share of new matches, and halts it by itself where it is worse than the baseline.",
	}, v.drainingPanel(builds), v.pastRolloutsPanel("")}
	return p, nil
}

func verdictCell(s standing) ui.Cell {
	if tone := s.tone(); tone != ui.Info {
		return ui.Prose(s.answer.Reason).Toned(tone)
	}
	return ui.Prose(s.answer.Reason)
}

func (v *visit) drainingPanel(builds canary.Builds) ui.Panel {
	live, err := matches.LiveByBuild(v.ctx, v.DB)
	table := &ui.Table{Columns: append(ui.Columns("Build", "State"), ui.Column{Title: "Live matches", Unit: "count"})}
	for _, build := range builds {
		if live[build.ID] > 0 && !build.Serving() {
			table.Add(v.buildCell(build.ID), buildState(build), ui.Whole(live[build.ID]).To(v.link("/matches", "build", build.ID)))
		}
	}
	return ui.Panel{
		ID: "draining", Title: "Draining", Note: "Tickwatch gives them no new matches, and these play on", Table: table,
		Error: v.explain(err), Hidden: err == nil && len(table.Rows) == 0,
	}
}

// pastRolloutsPanel lists every rollout of one build or, with none named, all that have ended.
func (v *visit) pastRolloutsPanel(build string) ui.Panel {
	found, cursor, err := paged(v, func(request page.Request) (page.Of[rollout.Rollout], error) {
		return rollout.List(v.ctx, v.DB, build, request)
	})
	table := &ui.Table{Columns: ui.Columns("Started", "Rollout", "Build", "Against", "Regions", "State", "Reached", "Took", "Why it ended"), Cursor: cursor}
	for _, r := range found {
		if build != "" || !r.Active() {
			table.Add(ui.When(r.StartedAt, v.now), rolloutCell(r.ID), v.buildCell(r.Build), v.buildCell(r.Baseline), ui.Text(regionsText(r)), rolloutState(r),
				ui.Text(r.StageName()), ui.Text(ui.Span(cmp.Or(r.EndedAt, &v.now).Sub(r.StartedAt))), ui.Prose(r.Outcome))
		}
	}
	if build != "" {
		return ui.Panel{ID: "rollouts", Title: "Rollouts", Table: table, Error: v.explain(err), Hidden: err == nil && len(found) == 0}
	}
	return ui.Panel{ID: "ended", Title: "History", Table: table, Error: v.explain(err), Empty: "No rollout has ended yet."}
}

// rolloutNotices has one for each rollout that is under way, or came to a bad end within a day and was not tried again.
func (v *visit) rolloutNotices(builds canary.Builds) (notices []ui.Notice) {
	active, activeErr := v.underWay(builds)
	newest, err := rollout.List(v.ctx, v.DB, "", page.Request{Limit: 20})
	if err := cmp.Or(activeErr, err); err != nil {
		return []ui.Notice{{Tone: ui.Bad, Text: v.explain(err)}}
	}
	add := func(r rollout.Rollout, tone ui.Tone, text string) {
		notices = append(notices, ui.Notice{Tone: tone, Text: text, Actions: []ui.Link{{Text: "Open the rollout", Label: "Open the rollout of " + r.Build, Href: r.Path()}}})
	}
	for _, s := range active {
		reason := s.answer.Reason
		if s.answer.Verdict == rollout.Halt { // The halt has a notice of its own, with its reason.
			reason = "It is halted on " + cmp.Or(strings.Join(s.answer.HaltedMaps, ", "), "every map") + "."
		}
		add(s.Rollout, s.tone(), fmt.Sprintf("%s is being rolled out in %s, at %s. %s", s.Build, regionsText(s.Rollout), stageWords(s.Rollout), reason))
	}
	for i, r := range newest.Items {
		retried := slices.ContainsFunc(newest.Items[:i], func(later rollout.Rollout) bool {
			return later.Baseline == r.Baseline && slices.Equal(later.Regions, r.Regions)
		})
		if (r.State == rollout.Halted || r.State == rollout.Failed) && v.now.Sub(*r.EndedAt) < day && !retried {
			add(r, ui.Warn, fmt.Sprintf("The rollout of %s %s at %s, %s.", r.Build, r.State, stageWords(r), ui.When(*r.EndedAt, v.now).Text))
		}
	}
	return notices
}

func stageWords(r rollout.Rollout) string {
	if r.Position.Pilot {
		return "its pilot"
	}
	return r.StageName()
}
