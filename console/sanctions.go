package console

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/anticheat/cases"
	"github.com/tickwatch/tickwatch/anticheat/sanctions"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/matches"
)

const (
	sanctionsPath = "/sanctions"
	wavesPath     = "/waves"
	appealsPath   = "/appeals"
)

func sanctionPath(id string) string {
	if sanctions.Target(id) == sanctions.PolicyTarget {
		return sanctionsPath
	}
	return sanctionsPath + "/" + url.PathEscape(id)
}

func sanctionPages() map[string]func(*visit) (ui.Page, error) {
	return map[string]func(*visit) (ui.Page, error){
		sanctionsPath: sanctionsPage, sanctionsPath + "/:id": sanctionPage, wavesPath: wavesPage, wavesPath + "/:id": wavePage,
		appealsPath: appealsPage, appealsPath + "/:id": appealPage, privacyPath: privacyPage,
	}
}

func (v *visit) office() sanctions.Office { return cases.Office(v.DB, matches.Refunds{}) }

// sanctionsPage answers "who is sanctioned, and on what terms?".
func sanctionsPage(v *visit) (ui.Page, error) {
	where := sanctions.Filter{Player: strings.TrimSpace(v.query.Get("player")), State: sanctions.State(v.query.Get("state")), Measure: sanctions.Measure(v.query.Get("measure"))}
	policy, err := sanctions.GetPolicy(v.ctx, v.DB, v.who)
	return ui.Page{
		Title: "Sanctions", Live: true, Actions: append(clearFilters(where != sanctions.Filter{}, sanctionsPath), v.offer(ui.Link{Text: "Change the policy"}, "sanction-policy")...),
		Filters: []ui.Field{
			{Name: "player", Label: "Player id", Value: where.Player},
			v.choice("state", "State", ui.Options("Any", sanctions.States())), v.choice("measure", "Measure", ui.Options("Any", sanctions.Measures())),
		},
		Panels: []ui.Panel{v.sanctionList("", where), {ID: "policy", Title: "Policy", Error: v.explain(err), Facts: []ui.Fact{
			{Label: "A wave starts", Value: ui.Text(ui.Plural(policy.WaveDelayH, "hour", "hours") + " after its approval")},
			{Label: "Appeals are open for", Value: ui.Text(ui.Plural(policy.AppealDays, "day", "days"))},
			{Label: "A ranked restriction closes", Value: ui.Text(strings.Join(policy.RankedModes, ", "))},
			{Label: "Usual rule", Value: ui.Prose(policy.Rule)}, {Label: "How to appeal", Value: ui.Prose(policy.HowToAppeal)},
		}}},
	}, nil
}

func (v *visit) sanctionList(wave string, where sanctions.Filter) ui.Panel {
	found, cursor, err := paged(v, func(request page.Request) (page.Of[sanctions.Sanction], error) {
		return sanctions.List(v.ctx, v.DB, v.who, wave, where, request)
	})
	table := v.sanctionTable(found)
	table.Cursor = cursor
	return ui.Panel{ID: "sanctions", Title: "Sanctions", Table: table, Error: v.explain(err), Empty: "No sanction fits. Each comes from a verdict of cheating on a case."}
}

// sanctionsPanel is a player's record.
func (v *visit) sanctionsPanel(player string) ui.Panel {
	found, err := sanctions.Of(v.ctx, v.DB, v.who, player)
	return ui.Panel{ID: "sanctions", Title: "Sanctions", Table: v.sanctionTable(found), Error: v.explain(err), Hidden: err == nil && len(found) == 0}
}

func (v *visit) sanctionTable(all []sanctions.Sanction) *ui.Table {
	table := &ui.Table{Columns: append(ui.Columns("Decided", "Player", "Measure", "State", "Ends", "Case", "Reviewers"), ui.ActionColumn())}
	for _, s := range all {
		var withdraw []ui.Link
		if s.State == sanctions.Pending {
			withdraw = v.offer(ui.Link{Text: "Withdraw", Label: "Withdraw " + s.ID}, "sanction-revoke", "id", s.ID)
		}
		table.Add(ui.When(s.DecidedAt, v.now), namedPlayerCell(s.Player, s.PlayerName), ui.Text(label(s.Describe())).To(sanctionPath(s.ID)), sanctionState(s),
			v.whenIfAny(s.EndsAt), sanctionCase(s), ui.Text(strings.Join(s.Reviewers, ", ")), ui.Cell{Actions: withdraw})
	}
	return table
}

func (v *visit) whenIfAny(t *time.Time) ui.Cell { return ui.When(*cmp.Or(t, &time.Time{}), v.now) }

func sanctionCase(s sanctions.Sanction) ui.Cell {
	if s.Case == "" {
		return ui.Missing()
	}
	return ui.Cell{Text: s.Case, Href: casePath(s.Case), Mono: true}
}

func sanctionState(s sanctions.Sanction) ui.Cell {
	switch s.State {
	case sanctions.Pending:
		return ui.Badge(ui.Info, "Waits for its wave")
	case sanctions.Active:
		return ui.Badge(ui.Warn, "In force")
	}
	return ui.Badge(ui.Thin, label(string(s.State)))
}

// sanctionPage answers "what was this player told, and what can still be done?".
func sanctionPage(v *visit) (ui.Page, error) {
	s, err := sanctions.Get(v.ctx, v.DB, v.who, v.request.Param("id"))
	if err != nil {
		return ui.Page{}, err
	}
	appeals, appealsErr := sanctions.Appeals(v.ctx, v.DB, v.who, sanctions.AppealFilter{Sanction: s.ID}, page.Request{})
	ids, voidsErr := sanctions.VoidedMatches(v.ctx, v.DB, s)
	voided, findErr := matches.Find(v.ctx, v.DB, ids)
	p := ui.Page{
		Title: label(s.Describe()) + " for " + cmp.Or(s.PlayerName, s.Player, "an erased player"), Parent: ui.Link{Text: "Sanctions", Href: sanctionsPath}, Live: true,
		Badges: []ui.Cell{sanctionState(s), {Text: s.ID, Mono: true, Tone: ui.Thin}},
		Panels: []ui.Panel{
			v.recordPanel(s), statementPanel(s),
			{ID: "appeals", Title: "Appeals", Table: v.appealTable(appeals.Items), Error: v.explain(appealsErr), Hidden: appealsErr == nil && len(appeals.Items) == 0},
			{ID: "voided", Title: "Matches voided for it", Table: v.matchTable(voided), Error: v.explain(cmp.Or(voidsErr, findErr)), Hidden: s.Voided == 0},
			v.historyPanel(sanctions.Target(s.ID)),
		},
	}
	offer := func(text, action string, danger bool) {
		p.Actions = append(p.Actions, v.offer(ui.Link{Text: text, Danger: danger}, action, "id", s.ID)...)
	}
	switch {
	case s.State == sanctions.Pending:
		p.Answer = []ui.Notice{{Tone: ui.Info, Text: "The player knows nothing yet, and can still play.", Actions: []ui.Link{{Text: "Go to the wave", Href: wavePath(s.Wave)}}}}
		offer("Withdraw", "sanction-revoke", false)
		offer("Start now", "sanction-start", true)
	case s.State.Stands():
		p.Answer = v.refundOffer(sanctions.Refund{Sanction: s.ID})
		if s.Voided > 0 {
			p.Actions = v.offer(ui.Link{Text: "Restore the matches"}, "restore-matches", "sanction", s.ID)
		}
		offer("File an appeal", "appeal-file", false)
		offer("Revoke", "sanction-revoke", false)
	case s.Reissuable():
		offer("Issue again", "sanction-reissue", false)
	case s.ReissuedAs != "":
		p.Answer = []ui.Notice{{Tone: ui.Info, Text: "It was issued again.", Actions: []ui.Link{{Text: "Go to the copy", Href: sanctionPath(s.ReissuedAs)}}}}
	}
	return p, nil
}

// refundOffer invites a void of the matches that still count. For anything but a ban that stands, there is none.
func (v *visit) refundOffer(refund sanctions.Refund) []ui.Notice {
	preview, err := v.office().PreviewRefund(v.ctx, v.who, refund, v.now)
	if err != nil || preview.Matches == 0 {
		return nil
	}
	return []ui.Notice{{
		Tone: ui.Info, Text: ui.Plural(preview.Matches+preview.Left, "match with a banned player still counts.", "matches with a banned player still count."),
		Actions: v.offer(ui.Link{Text: "Void the matches"}, "void-matches", "sanction", refund.Sanction, "wave", refund.Wave),
	}}
}

func (v *visit) recordPanel(s sanctions.Sanction) ui.Panel {
	wave, flagged := ui.Text("None: applied at once"), "No"
	if s.Wave != "" {
		wave = ui.Cell{Text: s.Wave, Href: wavePath(s.Wave), Mono: true}
	}
	if s.Detected {
		flagged = "Yes"
	}
	ends := "Ends"
	if s.EndsAt != nil && !s.EndsAt.After(v.now) {
		ends = "Ended"
	}
	if !s.State.Stands() {
		s.AppealUntil = nil
	}
	return ui.Panel{ID: "record", Title: "Record", Note: "Internal", Columns: 3, Facts: []ui.Fact{
		{Label: "Player", Value: namedPlayerCell(s.Player, s.PlayerName)}, {Label: "Evidence", Value: sanctionCase(s)},
		{Label: "Reviewers", Value: ui.Text(strings.Join(s.Reviewers, ", "))}, {Label: "Flagged by the detector", Value: ui.Text(flagged)},
		{Label: "Wave", Value: wave}, {Label: "Decided", Value: ui.When(s.DecidedAt, v.now)},
		{Label: "Started", Value: v.whenIfAny(s.StartedAt)}, {Label: ends, Value: v.whenIfAny(s.EndsAt)}, {Label: "Appeals close", Value: v.whenIfAny(s.AppealUntil)},
	}}
}

func statementPanel(s sanctions.Sanction) ui.Panel {
	told, note := s.Statement(), "As published"
	if s.StartedAt == nil {
		note, told.HowToAppeal = "A draft; it is sent when the sanction starts", "From the policy, when it starts."
	}
	if s.State == sanctions.Withdrawn {
		note = "A draft that was never sent"
	}
	return ui.Panel{ID: "statement", Title: "The player's statement", Note: note, Columns: 3, Facts: []ui.Fact{
		{Label: "Measure", Value: ui.Prose(told.Measure)}, {Label: "Facts", Value: ui.Prose(told.Facts)}, {Label: "Automation", Value: ui.Prose(told.Automation)},
		{Label: "Rule", Value: ui.Prose(told.Rule)}, {Label: "How to appeal", Value: ui.Prose(told.HowToAppeal)},
	}}
}
