package rule

import (
	"fmt"
	"math"
	"time"
)

// rareEvents is a share of matches past a gate's limit that is too small to hold a stage over.
const rareEvents = 0.01

func (p Plan) last() Stage { return p.Stages[len(p.Stages)-1] }

// stageTime is a lifetime, and a margin in which the stage's own matches finish and are reported.
func (p Plan) stageTime() time.Duration {
	return p.Lifetime() + min(max(p.Lifetime()/5, 15*time.Second), 10*time.Minute)
}

// checkStage holds until the stage has shown what it must.
func (j *judgement) checkStage() {
	if left := j.at.Since.Add(j.plan.stageTime()).Sub(j.now); left > 0 {
		j.wait(WaitTime, "", func() (string, float64) {
			return fmt.Sprintf("The stage must last %s, a match lifetime and a margin; %s left.", span(j.plan.stageTime()), span(left)), left.Seconds()
		})
	}
	if j.running == 0 {
		return
	}
	j.checkDoubts()
	for _, gate := range j.plan.Gates {
		j.checkMeasured(gate)
	}
	for m := range j.evidence.Maps {
		j.checkMap(&j.evidence.Maps[m])
	}
	j.checkOverall()
}

func (j *judgement) checkMap(on *MapEvidence) {
	switch limit := j.stage().MapLimit; {
	case on.Halted && j.lastStage():
		j.wait(WaitMapHalts, on.Map, func() (string, float64) {
			return fmt.Sprintf("%s: the build is halted here, so the baseline must go on hosting this map and the rollout cannot finish. "+
				"Roll out a mended build, or lift the halt.", on.Map), 0
		})
	case on.Halted || on.Waived:
	case !j.record(&on.Canary).proves(limit, mapProof):
		j.wait(WaitMap, on.Map, func() (string, float64) {
			seen := j.record(&on.Canary)
			more := seen.more(limit, mapProof, j.likelyRatio(seen, limit))
			return j.describeProof(on.Map, &on.Canary, limit, more), j.secondsFor(more, &on.Canary, j.popularity(on))
		})
	}
}

func (j *judgement) checkOverall() {
	seen, limit := j.record(&j.canary), j.stage().AllLimit
	inside := seen.of > 0 && seen.bad <= limit*seen.of
	if seen.proves(limit, overallProof) || inside && j.againstDoubling() >= math.Log(doublingProof) {
		return
	}
	j.wait(WaitOverall, "", func() (string, float64) {
		likely, share := j.likelyRatio(seen, limit), j.stage().Share
		more := seen.more(limit, overallProof, likely)
		if gain := likely * doublingGain(share) / share; likely < limit && gain > 0 && !j.lastStage() {
			toDoubling := (math.Log(doublingProof) - j.againstDoubling()) / gain
			toInside := (seen.bad - limit*seen.of) / (limit - likely)
			more = min(more, max(toDoubling, toInside, 1))
		}
		return j.describeProof("", &j.canary, limit, more), j.secondsFor(more, &j.canary, 1)
	})
}

// checkDoubts holds while evidence mounts, since a larger share would only hurt more players.
func (j *judgement) checkDoubts() {
	last := j.plan.last()
	for i := range j.trials {
		t := &j.trials[i]
		if j.lastStage() && !t.absolute {
			continue // With no baseline, nothing could ever settle a comparison's doubt.
		}
		named := false
		for m := range t.maps {
			if on := &j.evidence.Maps[m]; !on.Halted && t.maps[m].value >= doubtLine && !j.harmless(t, m, last.MapLimit) {
				named = true
				j.doubt(t, on.Map, &t.maps[m], "one map's", t.mapLine())
			}
		}
		if !named && t.pool.value >= doubtLine && !j.harmless(t, -1, last.AllLimit) {
			j.doubt(t, "", &t.pool, "the", t.line)
		}
	}
}

// harmless ends a doubt, on map m or on all if negative, once the canary's events are proved rare.
// Only the baseline's events lower a reading, so beside a flawless one the doubt would last for ever.
func (j *judgement) harmless(t *trial, m int, crashLimit float64) bool {
	if t.absolute {
		return false
	}
	var seen record
	for i := range j.evidence.Maps {
		on := &j.evidence.Maps[i]
		if on.Halted || m >= 0 && i != m {
			continue
		}
		bad, of := on.Canary.Crashed, on.Canary.Finished
		if t.gate.Metric != Crashes {
			measured := on.Canary.Measured[t.gate.Metric]
			bad, of = measured.Past, measured.Matches
		}
		seen.bad += float64(bad)
		seen.of += float64(of)
	}
	if t.gate.Metric != Crashes {
		return seen.proves(max(rareEvents, crashLimit), mapProof)
	}
	return seen.proves(crashLimit, mapProof)
}

func (j *judgement) doubt(t *trial, name string, s *score, whose string, line float64) {
	j.wait(WaitDoubt, name, func() (string, float64) {
		return fmt.Sprintf("%s: %s; the evidence is %s, short of %s halt line %s, and the stage holds while it is over %d.",
			place(name), t.facts(s), figure(s.value), whose, decimal(line), doubtLine), 0
	})
}
