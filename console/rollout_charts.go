package console

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/console/internal/ui"
)

const (
	// Evidence has no bounds, so it is drawn within these.
	leastEvidence, mostEvidence = 0.01, 1e6
	// steadyStarts is how many matches a point of the achieved share looks back over, where its own step has fewer.
	steadyStarts = 50
	maxAgeSteps  = 60
)

// evidenceCharts has two panels for each gate. That for matches with no baseline is hidden until there are some.
func (v *visit) evidenceCharts(s standing) (panels []ui.Panel) {
	looks, err := s.LooksOver(v.ctx, v.DB, v.window.from, v.window.to, v.window.step)
	// A silent controller leaves a gap.
	all := []rollout.Look{{Time: v.window.from.Add(-time.Second)}}
	for _, look := range looks {
		if before := all[len(all)-1].Time; look.Time.Sub(before) > 3*v.window.step {
			all = append(all, rollout.Look{Time: before.Add(v.window.step)})
		}
		all = append(all, look)
	}
	all = append(all, rollout.Look{Time: v.window.to})
	for _, absolute := range []bool{false, true} {
		for i, gate := range gatesOf(s.Rollout) {
			chart := evidenceChart(all, gate.Metric, absolute)
			chart.Marks = v.chartMarks()
			panel := ui.Panel{
				ID: fmt.Sprintf("evidence-%d", i), Title: "Evidence: " + gateTitle(gate.Metric), Note: "Starts at 1, and grows if the canary is worse", Columns: 3,
				Chart: chart, Error: v.explain(err), Empty: "No verdict " + v.window.words + ".",
			}
			if absolute {
				panel.ID, panel.Note, panel.Hidden = panel.ID+"-absolute", "With no baseline, against the absolute limits", len(chart.Series) == 0
			}
			panels = append(panels, panel)
		}
	}
	return panels
}

func evidenceChart(looks []rollout.Look, gate string, absolute bool) *ui.Chart {
	chart := &ui.Chart{Unit: "times", Log: true, Zooms: true}
	lines := map[string][]*float64{}
	var mapLine, pooledLine float64
	for i, look := range looks {
		chart.Times = append(chart.Times, look.Time.Unix())
		for _, reading := range look.Readings {
			if reading.Gate != gate || reading.Absolute != absolute {
				continue
			}
			if lines[reading.Map] == nil {
				lines[reading.Map] = make([]*float64, len(looks))
			}
			lines[reading.Map][i] = new(min(max(reading.Value, leastEvidence), mostEvidence))
			if reading.Map == "" {
				pooledLine = reading.Line
			} else {
				mapLine = reading.Line
			}
		}
	}
	if len(lines) == 0 {
		return chart
	}
	chart.Series = []ui.Series{{Label: "All maps", Values: lines[""]}}
	delete(lines, "")
	for _, name := range highest(lines, maxLines-1) {
		chart.Series = append(chart.Series, ui.Series{Label: name, Values: lines[name]})
	}
	chart.Limit = &ui.Limit{Value: pooledLine, Label: "all maps halt at " + ui.Decimal(pooledLine)}
	if mapLine > pooledLine {
		chart.Limit, chart.Further = &ui.Limit{Value: mapLine, Label: "one map halts at " + ui.Decimal(mapLine)}, []ui.Limit{*chart.Limit}
	}
	return chart
}

func (v *visit) sharePanel(r rollout.Rollout) ui.Panel {
	w := v.window
	starts, err := r.StartsOver(v.ctx, v.DB, w.from, w.to, w.step)
	legs, legsErr := r.Timeline(v.ctx, v.DB)
	chart := v.timeChart("ratio")
	line := func() []*float64 { return make([]*float64, len(chart.Times)) }
	target, chance, achieved, fellBack := line(), line(), line(), line()
	legAt := func(step time.Time) int {
		return slices.IndexFunc(legs, func(leg rollout.Leg) bool {
			middle := step.Add(w.step / 2)
			return !leg.Since.IsZero() && leg.Since.Before(step.Add(w.step)) && (leg.Until.IsZero() || leg.Until.After(middle))
		})
	}
	for i, t := range chart.Times {
		if leg := legAt(time.Unix(t, 0)); leg >= 0 {
			target[i] = &legs[leg].Share
		}
	}
	narrowed, fallbacks := false, 0
	for i, step := range starts {
		sum, at := step, step.Time.Sub(w.from)/w.step
		for j := i - 1; j >= 0 && sum.Started < steadyStarts && legAt(starts[j].Time) == legAt(step.Time); j-- {
			sum.Started, sum.Canary, sum.FellBack = sum.Started+starts[j].Started, sum.Canary+starts[j].Canary, sum.FellBack+starts[j].FellBack
		}
		achieved[at], fellBack[at] = new(float64(sum.Canary)/float64(sum.Started)), new(float64(sum.FellBack)/float64(sum.Started))
		if fallbacks += step.FellBack; step.Drawn > 0 {
			chance[at] = new(step.Expected / float64(step.Drawn))
			narrowed = narrowed || (target[at] != nil && math.Abs(*chance[at]-*target[at]) > 0.001)
		}
	}
	chart.Series = []ui.Series{{Label: "Target", Values: target, Planned: true, Colour: 5}, {Label: "Achieved", Values: achieved, Colour: canaryColour}}
	if narrowed {
		chart.Series = append(chart.Series, ui.Series{Label: "Chance given", Values: chance, Colour: 3})
	}
	note := fmt.Sprintf("Over a step, or the stage's last %d matches", steadyStarts)
	if fallbacks > 0 {
		chart.Series = append(chart.Series, ui.Series{Label: "Fell back", Values: fellBack, Colour: 4})
		note += "; " + ui.Count(fallbacks) + " found no Ready server"
	}
	return ui.Panel{ID: "share", Title: "Share of new matches", Note: note, Columns: 3, Chart: chart, Error: v.explain(cmp.Or(err, legsErr))}
}

func (v *visit) crashAgesPanel(s standing) ui.Panel {
	step, unit := time.Minute, "minute"
	switch lifetime := s.Plan.Lifetime(); {
	case lifetime <= time.Minute:
		step, unit = 2*time.Second, "second"
	case lifetime <= 5*time.Minute:
		step, unit = 10*time.Second, "second"
	case lifetime > maxAgeSteps*time.Minute:
		step = (lifetime / maxAgeSteps).Truncate(time.Minute) + time.Minute
	}
	last := max(int(s.Plan.Lifetime()/step), 1)
	ages, err := s.CrashAges(v.ctx, v.DB, step, last)
	chart := &ui.Chart{Unit: "ratio", Across: ui.Ages}
	for i := range last + 1 {
		chart.Times = append(chart.Times, int64(i)*int64(step/time.Second))
	}
	started := eventsOn(rollout.Crashes, s.last.Evidence.Maps...)
	for i, series := range []ui.Series{{Label: s.Build, Colour: canaryColour}, {Label: s.Baseline, Colour: baselineColour}} {
		series.Values = make([]*float64, last+1)
		for _, age := range ages {
			if age.Canary == (i == 0) {
				series.Values[age.Step] = new(float64(age.Crashes) / float64(max(started[i].of, age.Crashes)))
			}
		}
		if len(ages) > 0 {
			chart.Series = append(chart.Series, series)
		}
	}
	return ui.Panel{
		ID: "crash-ages", Title: "Crashes by " + unit + " of the match", Note: "Out of each build's matches, over the whole rollout", Columns: 3, Chart: chart,
		Error: v.explain(err), Empty: "No match of either build has crashed.",
	}
}
