package bench

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/tickwatch/tickwatch/canary/internal/rule"
)

// outcome is how one rollout went. What never happened has the value +Inf.
type outcome struct {
	// haltedAt is the first halt. By then, seen canary matches had crashed, and damage had or would.
	haltedAt, seen, damage float64
	// onlyFirstMap says that the first map was halted, and nothing else to the end.
	onlyFirstMap bool
	// fullAt is reaching 100%, after that many canary matches.
	fullAt, matches float64
	// advanced is out of a pilot or a stage, before any halt.
	advanced bool
}

func nothingYet() outcome {
	never := math.Inf(1)
	return outcome{haltedAt: never, seen: never, damage: never, fullAt: never, matches: never}
}

func (o outcome) halted() bool { return !math.IsInf(o.haltedAt, 1) }
func (o outcome) full() bool   { return !math.IsInf(o.fullAt, 1) }

func (o *outcome) halt(f *fleet, onlyFirstMap bool) {
	if o.halted() {
		o.onlyFirstMap = false
		return
	}
	o.haltedAt, o.seen, o.damage, o.onlyFirstMap = f.now, 0, float64(f.doomed), onlyFirstMap
	for m := range f.evidence.Maps {
		o.seen += float64(f.evidence.Maps[m].Canary.Crashed)
	}
}

func (o *outcome) reachFull(f *fleet) {
	o.fullAt, o.matches = f.now, 0
	for m := range f.evidence.Maps {
		o.matches += float64(f.evidence.Maps[m].Canary.Started)
	}
}

// roll does what the controller does with each verdict, until the rollout ends or the horizon comes.
func roll(f *fleet) outcome {
	plan, began := f.plan(), time.Unix(1_800_000_000, 0)
	at, o := plan.Start(began), nothingYet()
	share := func(on *rule.MapEvidence) float64 {
		if _, resting := at.Resting[on.Map]; resting || on.Halted {
			return 0
		}
		return plan.Stages[at.Stage].Share
	}
	for step := float64(tick); f.now < f.horizon; {
		f.play(step, share)
		verdict := rule.Decide(plan, at, f.evidence, began.Add(time.Duration(f.now)*time.Second))
		at = verdict.Next
		switch verdict.Decision {
		case rule.Halt:
			m := f.index(verdict.Map)
			o.halt(f, m == 0)
			if m < 0 {
				return o
			}
			f.evidence.Maps[m].Halted, f.evidence.Maps[m].HaltedByRule = true, true
		case rule.Advance:
			o.advanced = o.advanced || !o.halted()
			if verdict.Done {
				return o
			}
			if at.Stage == len(plan.Stages)-1 {
				o.reachFull(f)
				if f.outageAtFull > 0 {
					f.outageAt = f.now + f.outageAtFull
				}
			}
		case rule.Hold:
			if len(verdict.Waiting) == 1 && verdict.Waiting[0].Kind == rule.WaitMapHalts {
				return o
			}
		}
		step = f.stride
		if at.Pilot && len(at.Resting) < len(f.popularity) && f.now < f.lifetime || f.broken > 0 && !o.halted() || f.near(verdict.Readings) {
			step = tick
		}
	}
	return o
}

func (f *fleet) index(name string) int {
	return slices.IndexFunc(f.evidence.Maps, func(on rule.MapEvidence) bool { return on.Map == name })
}

// near is a reading within a tenth of its line, where every look could be the one that halts.
func (f *fleet) near(readings []rule.Reading) bool {
	for i := range readings {
		if r := &readings[i]; r.Value >= r.Line/10 && (r.Map == "" || !f.evidence.Maps[f.index(r.Map)].Halted) {
			return true
		}
	}
	return false
}

// repeat plays a world with the seeds 0 to runs − 1.
func repeat[T any](w world, runs int, play func(*fleet) T) []T {
	results := make([]T, runs)
	workers := runtime.GOMAXPROCS(0)
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			f := new(fleet)
			for seed := worker; seed < runs; seed += workers {
				f.reset(w, uint64(seed))
				results[seed] = play(f)
			}
		})
	}
	group.Wait()
	return results
}

type outcomes []outcome

func simulate(w world, runs int) outcomes { return repeat(w, runs, roll) }

func (all outcomes) part(holds func(outcome) bool) float64 {
	count := 0
	for _, o := range all {
		if holds(o) {
			count++
		}
	}
	return float64(count) / float64(len(all))
}

func (all outcomes) quantile(q float64, of func(outcome) float64) float64 {
	values := make([]float64, len(all))
	for i, o := range all {
		values[i] = of(o)
	}
	slices.Sort(values)
	return values[int(math.Ceil(q*float64(len(values))))-1]
}

func haltedAt(o outcome) float64  { return o.haltedAt }
func seen(o outcome) float64      { return o.seen }
func damage(o outcome) float64    { return o.damage }
func fullAt(o outcome) float64    { return o.fullAt }
func matches(o outcome) float64   { return o.matches }
func onlyFirstMap(o outcome) bool { return o.onlyFirstMap }
func advanced(o outcome) bool     { return o.advanced }
