package bench

import (
	"math"
	"slices"

	"github.com/tickwatch/tickwatch/canary/internal/rule"
)

// The rivals are models of other tools' default rules, not the tools. They watch crashes only.
var rivalNames = [...]string{"Argo-style", "Flagger-style", "Kayenta-style", "Tuned threshold"}

const (
	rivalStageMinutes = 30
	rivalLimit        = 0.001
)

type counts struct{ started, crashed int }

func (c counts) since(before counts) counts {
	return counts{c.started - before.started, c.crashed - before.crashed}
}

func (c counts) ratio() float64 { return float64(c.crashed) / float64(max(c.started, 1)) }

// minute is the totals at a minute's end.
type minute struct {
	canary, baseline counts
	maps             [8]counts
}

func (f *fleet) minute() (now minute) {
	for m := range f.evidence.Maps {
		on := &f.evidence.Maps[m]
		now.maps[m] = counts{on.Canary.Started, on.Canary.Crashed}
		now.canary = counts{now.canary.started + on.Canary.Started, now.canary.crashed + on.Canary.Crashed}
		now.baseline = counts{now.baseline.started + on.Baseline.Started, now.baseline.crashed + on.Baseline.Crashed}
	}
	return now
}

// rollRivals judges one rollout by every rival, each up to its first halt: until then their shares are the same.
func rollRivals(f *fleet) (results [len(rivalNames)]outcome) {
	for i := range results {
		results[i] = nothingYet()
	}
	history, failures := make([]minute, 1, 1+3*rivalStageMinutes), 0
	for _, share := range []float64{0.05, 0.25, 0.5} {
		for age := 1; age <= rivalStageMinutes; age++ {
			f.play(60, func(*rule.MapEvidence) float64 { return share })
			history = append(history, f.minute())
			last := len(history) - 1
			now, fiveAgo := &history[last], &history[max(last-5, 0)]
			if now.canary.since(history[last-1].canary).ratio() > rivalLimit {
				failures++
			}
			tunedHalts, tunedOnlyFirst := tuned(now, fiveAgo)
			for i, halts := range [...]bool{
				now.canary.since(fiveAgo.canary).ratio() > rivalLimit,
				failures >= 5,
				age == rivalStageMinutes && kayenta(history[last-rivalStageMinutes:]),
				tunedHalts,
			} {
				if halts && !results[i].halted() {
					results[i].halt(f, i == len(results)-1 && tunedOnlyFirst)
				}
			}
		}
	}
	for i := range results {
		if !results[i].halted() {
			results[i].reachFull(f)
		}
	}
	return results
}

// tuned prefers halting a map to halting the build.
func tuned(now, before *minute) (halts, onlyFirstMap bool) {
	over := func(c counts) bool { return c.crashed >= 3 && c.ratio() > 0.01 }
	for m := len(now.maps) - 1; m >= 0; m-- {
		if over(now.maps[m].since(before.maps[m])) {
			return true, m == 0
		}
	}
	return over(now.canary.since(before.canary)), false
}

// kayenta fails a stage whose 98% interval for the shift in crash ratio lies above a quarter of its estimate.
func kayenta(stage []minute) bool {
	var canary, baseline, shifts []float64
	for i := 1; i < len(stage); i++ {
		canary = append(canary, stage[i].canary.since(stage[i-1].canary).ratio())
		baseline = append(baseline, stage[i].baseline.since(stage[i-1].baseline).ratio())
	}
	if !higher(canary, baseline, 0) {
		return false
	}
	for _, c := range canary {
		for _, b := range baseline {
			shifts = append(shifts, c-b)
		}
	}
	slices.Sort(shifts)
	estimate := shifts[len(shifts)/2]
	return estimate > 0 && higher(canary, baseline, 0.25*estimate)
}

// higher is the Mann-Whitney test, with ties corrected, that a is above b by more than shift.
func higher(a, b []float64, shift float64) bool {
	u, all := 0.0, slices.Clone(b)
	for _, x := range a {
		all = append(all, x-shift)
		for _, y := range b {
			if x-shift > y {
				u++
			} else if x-shift == y {
				u += 0.5
			}
		}
	}
	slices.Sort(all)
	ties := 0.0
	for from, to := 0, 0; from < len(all); from = to {
		for to < len(all) && all[to] == all[from] {
			to++
		}
		size := float64(to - from)
		ties += size*size*size - size
	}
	pairs, n := float64(len(a)*len(b)), float64(len(all))
	return u-pairs/2-0.5 > 2.326*math.Sqrt(max(pairs/12*(n+1-ties/(n*(n-1))), 0))
}

func simulateRivals(w world, runs int) (each [len(rivalNames)]outcomes) {
	for _, results := range repeat(w, runs, rollRivals) {
		for i, o := range results {
			each[i] = append(each[i], o)
		}
	}
	return each
}
