package console

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/page"
)

const verdictsPerPage = 10

func decisionBadge(record rollout.Record) ui.Cell {
	switch decision := record.Verdict.Decision; decision {
	case rollout.Halt:
		return ui.Badge(ui.Bad, "Halt "+cmp.Or(record.Verdict.Map, "the build"))
	case rollout.Advance:
		return ui.Badge(ui.Good, "Advance")
	default:
		return ui.Badge(ui.Thin, label(string(decision)))
	}
}

func stageOf(r rollout.Rollout, record rollout.Record) string {
	r.Position, r.Share = record.Position, r.Plan.Stages[record.Position.Stage].Share
	return r.StageName()
}

func (v *visit) verdictsPanel(r rollout.Rollout) ui.Panel {
	records, cursor, err := paged(v, func(request page.Request) (page.Of[rollout.Record], error) {
		request.Limit = cmp.Or(request.Limit, verdictsPerPage)
		return rollout.Records(v.ctx, v.DB, r.ID, request)
	})
	table := &ui.Table{Columns: ui.Columns("When", "Stage", "Verdict", "Why", "Canary crashed", "Baseline crashed", "Nearest to a halt"), Cursor: cursor}
	for _, record := range records {
		row := []ui.Cell{
			ui.When(record.Time, v.now).To(r.Path() + "/verdicts/" + strconv.FormatInt(record.ID, 10)), ui.Text(stageOf(r, record)), decisionBadge(record), ui.Prose(record.Verdict.Reason),
		}
		for _, seen := range eventsOn(rollout.Crashes, record.Evidence.Maps...) {
			row = append(row, ui.Text(ui.Count(seen.bad)+" of "+ui.Count(seen.of)))
		}
		closest := ui.Missing()
		running := func(reading rollout.Reading) bool {
			return !slices.ContainsFunc(record.Evidence.Maps, func(on rollout.MapEvidence) bool { return on.Halted && on.Map == reading.Map })
		}
		if reading, found := nearest(record.Verdict.Readings, running); found {
			closest = readingCell(reading).Noted(gateTitle(reading.Gate) + " on " + cmp.Or(reading.Map, "all maps"))
		}
		table.Add(append(row, closest)...)
	}
	return ui.Panel{ID: "verdicts", Title: "Verdicts", Note: "Each one's time leads to its inputs", Table: table, Error: v.explain(err), Empty: "The controller has not judged this rollout yet."}
}

// verdictPage answers "why was this decided?".
func verdictPage(v *visit) (ui.Page, error) {
	s, err := v.loadStanding(v.request.Param("id"))
	if err != nil {
		return ui.Page{}, err
	}
	id, err := strconv.ParseInt(v.request.Param("verdict"), 10, 64)
	if err != nil {
		return ui.Page{}, fault.New(fault.NotFound, "there is no verdict %q", v.request.Param("verdict"))
	}
	record, err := rollout.RecordOf(v.ctx, v.DB, s.ID, id)
	if err != nil {
		return ui.Page{}, err
	}
	inputs, err := json.MarshalIndent(map[string]any{"time": record.Time, "plan": s.Plan, "position": record.Position, "evidence": record.Evidence}, "", "  ")
	badge := decisionBadge(record)
	facts := []ui.Fact{
		{Label: "When", Value: ui.When(record.Time, v.now).Noted(record.Time.UTC().Format("2006-01-02 15:04:05 UTC"))}, {Label: "Stage", Value: ui.Text(stageOf(s.Rollout, record))},
		{Label: "Matches a second", Value: ui.Text(ui.Decimal(record.Evidence.MatchesPerS))},
	}
	for _, wait := range record.Verdict.Waiting {
		facts = append(facts, ui.Fact{Label: "Waiting for", Value: ui.Prose(wait.Text)})
	}
	grid := v.evidenceGrid(s, record)
	grid.Note = "As they stood then, with 95% intervals"
	return ui.Page{
		Title: "Verdict " + ui.Count(id), Parent: ui.Link{Text: s.Build + " against " + s.Baseline, Href: s.Path()}, Badges: []ui.Cell{badge},
		Answer: []ui.Notice{{Tone: badge.Tone, Text: record.Verdict.Reason}},
		Panels: []ui.Panel{{ID: "verdict", Title: "Verdict", Facts: facts}, grid, {ID: "inputs", Title: "Inputs", Note: "All that the rule was given", Code: string(inputs)}},
	}, err
}
