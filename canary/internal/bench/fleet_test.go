package bench

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/tickwatch/tickwatch/canary/internal/rule"
)

const (
	// tick is the controller's interval in seconds.
	tick = 5
	// wheelTicks is longer than any match and stride together.
	wheelTicks = 1024
	// outageKills is the part of live matches that an outage crashes.
	outageKills = 0.01
)

// cohort is the matches of one build that started on one map in one step.
type cohort struct {
	onMap  int
	canary bool
	share  float64
}

type happening uint8

const (
	crash happening = iota
	crashMatures
	sound
	slow
	finish
	unknown
)

// news is something that becomes known of some matches of a cohort.
type news struct {
	cohort
	what  happening
	count int
}

// fleet plays matches and keeps the evidence. Starts are a Poisson process, so the numbers of
// matches with each fate are independent Poisson counts.
type fleet struct {
	world
	random   *rand.Rand
	now      float64
	outageAt float64
	wheel    [wheelTicks][]news
	evidence rule.Evidence
	// doomed is the canary matches so far that have crashed or will.
	doomed int
}

// reset keeps only the wheel's memory.
func (f *fleet) reset(w world, seed uint64) {
	f.world, f.random, f.now, f.doomed = w, rand.New(rand.NewPCG(seed, 0x7469636b)), 0, 0
	for i := range f.wheel {
		f.wheel[i] = f.wheel[i][:0]
	}
	f.outageAt = math.Inf(1)
	if w.outageBy > 0 {
		f.outageAt = f.random.Float64() * w.outageBy
	}
	f.evidence = rule.Evidence{MatchesPerS: w.perS, Maps: make([]rule.MapEvidence, len(w.popularity))}
	for m := range f.evidence.Maps {
		on := &f.evidence.Maps[m]
		on.Map = fmt.Sprint("map", m)
		on.Canary.Measured, on.Baseline.Measured = map[string]rule.Measured{}, map[string]rule.Measured{}
	}
}

// play runs for some seconds, a whole number of ticks, with a share for each map.
func (f *fleet) play(seconds float64, share func(*rule.MapEvidence) float64) {
	total := 0.0
	for _, popularity := range f.popularity {
		total += popularity
	}
	for m := range f.evidence.Maps {
		on := &f.evidence.Maps[m]
		s, mean := share(on), f.perS*seconds*f.popularity[m]/total
		canary, baseline := 0, 0
		for _, length := range f.lengths {
			canary += f.start(cohort{m, true, s}, mean*length.part*s, seconds, length.seconds)
			baseline += f.start(cohort{m, false, s}, mean*length.part*(1-s), seconds, length.seconds)
		}
		on.Canary.Started += canary
		on.Baseline.Started += baseline
		if s == 1 {
			on.Canary.Alone += canary
		}
		on.Draws.Canary += canary
		on.Draws.Expected += s * float64(canary+baseline)
		on.Draws.Variance += s * (1 - s) * float64(canary+baseline)
	}
	for range int(seconds / tick) {
		f.now += tick
		due := &f.wheel[int(f.now/tick)%wheelTicks]
		for i := range *due {
			f.learn(&(*due)[i])
		}
		*due = (*due)[:0]
	}
}

// start draws a cohort's fates and returns its size. All but its crashes are timed from its last start.
func (f *fleet) start(c cohort, mean, seconds, length float64) (started int) {
	if mean == 0 {
		return 0
	}
	crashes, slowRatio, lost := f.crashes, f.slow, f.lost
	if c.canary {
		crashes, lost = crashes*f.worse, max(lost, f.vanishing)
		if c.onMap < f.slowMaps {
			slowRatio = 1
		}
	}
	last := f.now + seconds
	// take draws the matches that meet a fate, of those that have met none yet.
	take := func(ratio float64) int {
		count := poisson(f.random, mean*ratio)
		mean *= 1 - ratio
		started += count
		return count
	}
	crashAt := func(at float64) {
		if c.canary {
			f.doomed++
		}
		if lost > 0 && f.random.Float64() < lost {
			f.schedule(last+max(length, f.lifetime), news{c, unknown, 1})
			return
		}
		f.schedule(at, news{c, crash, 1})
		f.schedule(max(at, last+f.lifetime), news{c, crashMatures, 1})
	}
	if c.canary && c.onMap == 0 {
		for range take(f.broken) {
			crashAt(f.now + f.random.Float64()*seconds + f.brokenAt)
		}
	}
	for range take(crashes) {
		crashAt(f.now + f.random.Float64()*seconds + f.crashAge(length))
	}
	if live := min(last, f.outageAt) - max(f.now, f.outageAt-length); live > 0 {
		for range take(outageKills * live / seconds) {
			crashAt(f.outageAt)
		}
	}
	due := last + max(length, f.lifetime)
	f.schedule(due, news{c, unknown, take(lost)})
	unmeasured, slowOnes := take(1-f.measured), take(slowRatio)
	soundOnes := take(1)
	f.schedule(last+length, news{c, slow, slowOnes})
	f.schedule(last+length, news{c, sound, soundOnes})
	f.schedule(due, news{c, finish, unmeasured + slowOnes + soundOnes})
	return started
}

func (f *fleet) crashAge(length float64) float64 {
	switch {
	case f.early == 0:
		return f.random.Float64() * length
	case f.random.Float64() < f.early:
		return f.random.Float64() * 60
	}
	return 60 + f.random.Float64()*(length-60)
}

func (f *fleet) schedule(at float64, n news) {
	if n.count > 0 {
		due := &f.wheel[int(math.Ceil(max(at, f.now+tick)/tick))%wheelTicks]
		*due = append(*due, n)
	}
}
