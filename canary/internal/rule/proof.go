package rule

import "math"

// The evidence that leaving a stage needs.
const (
	mapProof      = 20
	overallProof  = 40
	doublingProof = 40
)

// record is the bad ones among some matches. It is fractional where unknown ends are shared out.
type record struct{ bad, of float64 }

// proves reports whether the evidence A(limit), that the true ratio is under the limit, has reached the goal.
func (r record) proves(limit, goal float64) bool {
	good := max(r.of-r.bad, 0)
	// A is at most exp(good·limit/(1 − limit)), and every goal is over e².
	if good*limit < 2*(1-limit) {
		return false
	}
	tenth := -math.Ln10*r.bad + good*math.Log((1-0.1*limit)/(1-limit))
	half := -math.Ln2*r.bad + good*math.Log((1-0.5*limit)/(1-limit))
	return math.Exp(tenth)+math.Exp(half) >= 2*goal
}

// more is how many further matches prove the limit if that ratio of them is bad, or +Inf.
func (r record) more(limit, goal, ratio float64) float64 {
	enough := func(n float64) bool { return record{r.bad + n*ratio, r.of + n}.proves(limit, goal) }
	low, high := 0.0, 1.0
	for ; !enough(high); low, high = high, 2*high {
		if high > 1e12 {
			return math.Inf(1)
		}
	}
	for high-low > 1 {
		if middle := (low + high) / 2; enough(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// record counts a canary's crashes, and with them the unknown ends that the baseline does not explain.
func (j *judgement) record(canary *Tally) record {
	unexplained := j.unexplained(canary)
	return record{bad: float64(canary.FinishedCrashed) + unexplained, of: float64(canary.Finished) + unexplained}
}

// unexplained is the unknown ends beyond the baseline's rate of them and two standard deviations.
// Where the baseline loses none, that is all of them.
func (j *judgement) unexplained(canary *Tally) float64 {
	explained := 0.0
	if j.baseline.Unknown > 0 {
		weight := float64(canary.Finished+canary.Unknown) / float64(j.baseline.Finished+j.baseline.Unknown)
		expected := weight * float64(j.baseline.Unknown)
		explained = expected + 2*math.Sqrt(expected*(1+weight))
	}
	return max(float64(canary.Unknown)-explained, 0)
}

// againstDoubling is the log of the evidence that the canary crashes less than twice as often as the baseline.
func (j *judgement) againstDoubling() float64 {
	log := 0.0
	for m := range j.evidence.Maps {
		on := &j.evidence.Maps[m]
		for i := range on.Events {
			if event := &on.Events[i]; !on.Halted && event.Finished && event.compares() && event.Gate == Crashes {
				log += float64(event.Count) * math.Log(1+event.Share)
				if event.Canary {
					log -= float64(event.Count) * math.Ln2
				}
			}
		}
	}
	// An unexplained end has no share of its own, so it costs the most that a crash can.
	return log - j.unexplained(&j.canary)*math.Ln2
}

// doublingGain is what a crash adds to againstDoubling on average, when the builds are equal.
func doublingGain(share float64) float64 { return max(math.Log(1+share)-share*math.Ln2, 0) }
