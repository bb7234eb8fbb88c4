package console

import (
	"cmp"
	"slices"

	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// The colours that the two builds have everywhere on a rollout's page.
const (
	baselineColour = 1
	canaryColour   = 2
)

// fewMatches is a sample whose ratio is greyed.
const fewMatches = 20

func gatesOf(r rollout.Rollout) []rollout.Gate {
	return append([]rollout.Gate{{Metric: rollout.Crashes, Words: "crashed"}}, r.Plan.Gates...)
}

func gateTitle(name string) string {
	metric, _ := metrics.Lookup(name)
	return cmp.Or(metric.Title, label(name))
}

// incidence is how many matches count against a build under one gate, out of how many.
type incidence struct{ bad, of int }

// eventsOn counts the canary's and then the baseline's, over some maps.
func eventsOn(gate string, maps ...rollout.MapEvidence) (both [2]incidence) {
	for _, on := range maps {
		for i, tally := range []rollout.Tally{on.Canary, on.Baseline} {
			seen := incidence{tally.Measured[gate].Past, tally.Measured[gate].Matches}
			if gate == rollout.Crashes {
				seen = incidence{tally.Crashed, tally.Started}
			}
			both[i] = incidence{both[i].bad + seen.bad, both[i].of + seen.of}
		}
	}
	return both
}

// nearest is the reading that has come furthest towards its line, among those that fit.
func nearest(readings []rollout.Reading, fits func(rollout.Reading) bool) (best rollout.Reading, found bool) {
	for _, reading := range readings {
		if fits(reading) && (!found || reading.Value/reading.Line > best.Value/best.Line) {
			best, found = reading, true
		}
	}
	return best, found
}

func readingCell(reading rollout.Reading) ui.Cell {
	value := ui.Decimal(reading.Value)
	if reading.Value > mostEvidence {
		value = "over a million"
	} else if reading.Value < leastEvidence {
		value = "under 0.01"
	}
	cell := ui.Cell{Text: value + ", halts at " + ui.Decimal(reading.Line), Number: &reading.Value, Tone: ui.Thin}
	if reading.Absolute {
		cell.Text += " (no baseline)"
	}
	if reading.Value >= reading.Line {
		cell.Tone = ui.Bad
	}
	return cell
}

// evidenceCell allows for a map that was halted at the line of all maps, which is lower than its own.
func evidenceCell(reading rollout.Reading, halted bool, maps int) ui.Cell {
	if pooledLine := reading.Line / float64(maps); halted && reading.Value >= pooledLine && reading.Value < reading.Line {
		reading.Line = pooledLine
	}
	cell := readingCell(reading)
	cell.Text = "Evidence " + cell.Text
	return cell
}

// evidenceGrid shows both builds on each map as one verdict saw them. Only the latest has actions.
func (v *visit) evidenceGrid(s standing, record rollout.Record) ui.Panel {
	flat := &ui.Table{Columns: append(ui.Columns("Map", "Gate", "Build"), []ui.Column{
		{Title: "Past the gate", Unit: "count"}, {Title: "Matches", Unit: "count"}, {Title: "Low", Unit: "ratio"}, {Title: "High", Unit: "ratio"},
	}...)}
	grid := &ui.Table{Columns: []ui.Column{{Title: "Map"}}, Flat: flat}
	all := record.Evidence.Maps
	for _, on := range all {
		grid.Add(v.mapCell(s, on, record.ID == s.last.ID))
	}
	running := slices.DeleteFunc(slices.Clone(all), func(on rollout.MapEvidence) bool { return on.Halted })
	if len(running) > 1 {
		grid.Add(ui.Text("All maps").Noted("that are not halted"))
	}
	for _, gate := range gatesOf(s.Rollout) {
		grid.Columns = append(grid.Columns, ui.Column{Title: "Matches that " + gate.Words, Fixed: true})
		scale := 0.0
		for row := range grid.Rows {
			name, maps := "", running
			if row < len(all) {
				name, maps = all[row].Map, all[row:row+1]
			}
			var cell ui.Cell
			for i, seen := range eventsOn(gate.Metric, maps...) {
				interval := seen.interval([]string{s.Build, s.Baseline}[i], []int{canaryColour, baselineColour}[i])
				if cell.Intervals = append(cell.Intervals, interval); !interval.Unknown {
					scale = max(scale, interval.High)
				}
				flat.Add(ui.Text(name), ui.Text(gate.Metric), ui.Text(interval.Label), ui.Whole(seen.bad), ui.Whole(seen.of), ui.Number(interval.Low, "ratio"), ui.Number(interval.High, "ratio"))
			}
			if reading, found := nearest(record.Verdict.Readings, func(r rollout.Reading) bool { return r.Gate == gate.Metric && r.Map == name }); found {
				halted := row < len(all) && (all[row].HaltedByRule || record.Verdict.Map == name)
				cell.More = []ui.Cell{evidenceCell(reading, halted, len(all))}
			}
			grid.Rows[row] = append(grid.Rows[row], cell)
		}
		for _, row := range grid.Rows {
			for i := range row[len(row)-1].Intervals {
				row[len(row)-1].Intervals[i].Scale = scale
			}
		}
	}
	return ui.Panel{
		ID: "grid", Title: "Build × map", Note: "Over the whole rollout, with 95% intervals. Crashes are out of matches started; grey is a small sample", Table: grid,
		Empty: "No match of either build has been counted yet. Those that start from now on are.",
	}
}

func (e incidence) interval(build string, colour int) ui.Interval {
	interval := ui.Interval{Label: build, Series: colour - 1, Unknown: e.of == 0, Text: ui.Text("no data").Toned(ui.Thin)}
	if interval.Low, interval.High = rollout.Interval(e.bad, e.of); e.of > 0 {
		interval.Value = float64(e.bad) / float64(e.of)
		interval.Text = ui.Text(ui.Count(e.bad) + " of " + ui.Count(e.of)).Noted(ui.Rough(100*interval.Low) + "–" + ui.Rough(100*interval.High) + "%")
	}
	if e.of < fewMatches {
		interval.Text.Tone = ui.Thin
	}
	return interval
}

func (v *visit) mapCell(s standing, on rollout.MapEvidence, latest bool) ui.Cell {
	cell := ui.Text(on.Map).To(v.link("/matches", "rollout", s.ID, "map", on.Map))
	if on.Canary.Unknown > 0 {
		cell.Note = ui.Count(on.Canary.Unknown) + " with no known end"
	}
	acts := latest && s.Active()
	if acts { // An operator's change shows before the next verdict does.
		on.Halted, on.Waived = s.build.HaltedOn(on.Map), slices.Contains(s.WaivedMaps, on.Map)
	}
	_, resting := s.Position.Resting[on.Map]
	switch {
	case on.Halted:
		cell.More = []ui.Cell{ui.Badge(ui.Warn, "Halted")}
	case on.Waived:
		cell.More = []ui.Cell{ui.Badge(ui.Thin, "Waived")}
	case resting && acts:
		cell.More = []ui.Cell{ui.Badge(ui.Thin, "Resting")}
	}
	if acts {
		cell.Actions = v.haltOffer(board{known: []string{on.Map}}, s.build, on.Map, false)
		if on.Waived {
			cell.Actions = append(cell.Actions, v.rolloutOffer(s.Rollout, ui.Link{Text: "Require proof", Label: "Require proof on " + on.Map}, "unwaive", "map", on.Map)...)
		}
	}
	return cell
}
