package console

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/server/auth"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/server/schedule"
)

const spareRows = 2

// draft is a schedule as it was typed, so that a mistake loses nothing.
type draft struct {
	version string
	ageOf   string
	// rows are by ladder, without the blank ones.
	rows map[string][][2]string
}

func stepField(ladder string, row, column int) string {
	return fmt.Sprintf("%s[%d].%s", ladder, row, []string{"after_s", "value"}[column])
}

func draftOf(version int, s schedule.Schedule) draft {
	d := draft{version: strconv.Itoa(version), ageOf: s.AgeOf, rows: map[string][][2]string{}}
	for _, named := range s.Ladders() {
		for _, step := range *named.Ladder {
			d.rows[named.Name] = append(d.rows[named.Name], [2]string{fmt.Sprint(step.AfterS), fmt.Sprint(step.Value)})
		}
	}
	return d
}

func typedDraft(form url.Values) draft {
	d := draft{version: form.Get("version"), ageOf: form.Get("age_of"), rows: map[string][][2]string{}}
	for _, named := range new(schedule.Schedule).Ladders() {
		for i := 0; form.Has(stepField(named.Name, i, 0)); i++ {
			row := [2]string{strings.TrimSpace(form.Get(stepField(named.Name, i, 0))), strings.TrimSpace(form.Get(stepField(named.Name, i, 1)))}
			if row != [2]string{} {
				d.rows[named.Name] = append(d.rows[named.Name], row)
			}
		}
	}
	return d
}

func (d draft) schedule() (schedule.Schedule, error) {
	s := schedule.Schedule{AgeOf: d.ageOf}
	for _, named := range s.Ladders() {
		*named.Ladder = schedule.Ladder{}
		for i, row := range d.rows[named.Name] {
			var numbers [2]float64
			for column, text := range row {
				var err error
				if numbers[column], err = parseNumber(stepField(named.Name, i, column), text); err != nil {
					return s, err
				}
			}
			*named.Ladder = append(*named.Ladder, schedule.Step{AfterS: numbers[0], Value: numbers[1]})
		}
	}
	return s, nil
}

func parseNumber(field, text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fault.AtField(field, "must be a number, such as 25 or 2.5")
	}
	return number, nil
}

// schedulePage edits a mode's schedule. A draft in the URL comes back from the review.
func schedulePage(v *visit) (ui.Page, error) {
	current, err := schedule.Current(v.ctx, v.DB, v.request.Param("mode"))
	if err != nil {
		return ui.Page{}, err
	}
	edited := current.Schedule
	if text := v.query.Get("draft"); text != "" {
		if edited, err = decodeSchedule(text); err != nil {
			return ui.Page{}, err
		}
	}
	return v.editorPage(current.Mode, draftOf(current.Version, edited), spareRows, nil)
}

// reviewSchedule checks what was typed, and leads on to the change's confirmation.
func reviewSchedule(v *visit) (ui.Page, error) {
	if err := v.who.Require(actor.Operate); err != nil {
		return ui.Page{}, err
	}
	mode, err := rotation.GetMode(v.ctx, v.DB, v.request.Param("mode"))
	if err != nil {
		return ui.Page{}, err
	}
	form := v.request.Request().PostForm
	typed := typedDraft(form)
	if form.Has("more") {
		return v.editorPage(mode.Name, typed, 3*spareRows, nil)
	}
	next, err := typed.schedule()
	if err == nil {
		err = next.Validate(mode.TeamSize)
	}
	if err != nil {
		v.status = http.StatusUnprocessableEntity
		return v.editorPage(mode.Name, typed, spareRows, fault.From(err))
	}
	text, err := json.Marshal(next)
	if err != nil {
		return ui.Page{}, err
	}
	return ui.Page{}, redirect(actionPath("schedule", "mode", mode.Name, "version", typed.version, "schedule", string(text)))
}

func decodeSchedule(text string) (s schedule.Schedule, err error) {
	if json.Unmarshal([]byte(text), &s) != nil {
		return s, fault.New(fault.Malformed, "the schedule in this address is damaged; start again from the editor")
	}
	return s, nil
}

func (v *visit) editorPage(mode string, d draft, spare int, refused *fault.Error) (ui.Page, error) {
	history, err := schedule.History(v.ctx, v.DB, mode)
	if err != nil {
		return ui.Page{}, err
	}
	editor := ui.LadderEditor{
		Action: schedulePath(mode), CSRF: auth.CSRFToken(v.session), Hidden: url.Values{"version": {d.version}}, ReadOnly: !v.who.Can(actor.Operate),
		Fields: []ui.Field{{Name: "age_of", Label: "A step applies by the age of", Value: d.ageOf, Options: []ui.Option{
			{Value: schedule.Oldest, Text: "the match's oldest ticket"}, {Value: schedule.Newest, Text: "the match's newest ticket"},
		}}},
	}
	if refused != nil {
		editor.Error = "Nothing was saved. " + refused.Public()
	}
	if editor.ReadOnly {
		spare = 0
	}
	for _, about := range [][4]string{
		{"rating_window", "Rating window", "± rating", "A player's greatest distance from the match average."},
		{"latency_ms", "Latency limit", "RTT (ms)", "The highest RTT that any party may have to the region."},
		{"team_gap", "Team gap", "Rating", "The greatest difference between team averages."},
		{"min_team_size", "Smallest team", "Players", "Lets a match start short-handed. Teams are full until the first step."},
	} {
		ladder := ui.Ladder{Title: about[1], Help: about[3], Headings: [2]string{"After (s)", about[2]}}
		for i, typed := range append(d.rows[about[0]], make([][2]string, spare)...) {
			var row [2]ui.Field
			for column := range row {
				f := ui.Field{Name: stepField(about[0], i, column), Value: typed[column], Label: fmt.Sprintf("%s, step %d, %s", about[1], i+1, ladder.Headings[column])}
				if refused != nil && refused.Field == f.Name {
					f.Error, f.Focus = refused.Message, true
					editor.Error = fmt.Sprintf("Nothing was saved: step %d of “%s” needs correcting.", i+1, about[1])
				}
				row[column] = f
			}
			ladder.Rows = append(ladder.Rows, row)
		}
		editor.Ladders = append(editor.Ladders, ladder)
	}
	return ui.Page{
		Title: mode + " schedule", Parent: ui.Link{Text: "Matchmaking", Href: v.link("/matchmaking", "mode", mode)},
		Badges: []ui.Cell{ui.Badge(ui.Info, fmt.Sprintf("Version %d is in force", history[0].Version))},
		Panels: []ui.Panel{
			{ID: "editor", Title: "Ladders", Note: "Limits loosen as a ticket waits. Clear a row to remove it; an empty ladder sets no limit.", Form: ui.LadderForm(editor)},
			v.versionsPanel(history),
		},
	}, nil
}

func (v *visit) versionsPanel(history []schedule.Revision) ui.Panel {
	table := &ui.Table{Columns: append(ui.Columns("Version", "When", "Who", "Why", "Changes"), ui.ActionColumn())}
	for i, r := range history {
		changes, why := ui.Missing(), ui.Prose(r.Reason)
		if i+1 < len(history) {
			changes = ui.Prose(strings.Join(history[i+1].Changes(r.Schedule), "\n"))
		}
		if r.Version == 1 {
			why = ui.Text("The default")
		}
		state := ui.Badge(ui.Info, "In force")
		if i > 0 {
			state = ui.Cell{Actions: v.offer(ui.Link{Text: "Revert to this", Label: fmt.Sprintf("Revert to this: version %d", r.Version)}, "revert", "mode", r.Mode, "to_version", strconv.Itoa(r.Version))}
		}
		table.Add(ui.Whole(r.Version), ui.When(r.Time, v.now), textOrMissing(r.Actor), why, changes, state)
	}
	return ui.Panel{ID: "history", Title: "History", Table: table}
}
