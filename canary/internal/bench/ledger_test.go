package bench

import "github.com/tickwatch/tickwatch/canary/internal/rule"

// learn counts news the way that the controller counts reports.
func (f *fleet) learn(n *news) {
	on := &f.evidence.Maps[n.onMap]
	tally := &on.Baseline
	if n.canary {
		tally = &on.Canary
	}
	switch n.what {
	case crash:
		tally.Crashed += n.count
		n.event(on, rule.Crashes, false).Count += n.count
	case crashMatures:
		tally.Finished += n.count
		tally.FinishedCrashed += n.count
		n.event(on, rule.Crashes, false).Count -= n.count
		n.event(on, rule.Crashes, true).Count += n.count
	case finish:
		tally.Finished += n.count
	case unknown:
		tally.Unknown += n.count
	case sound, slow:
		measured := tally.Measured[frameGate]
		measured.Matches += n.count
		if n.share == 1 {
			measured.Alone += n.count
		}
		if n.what == slow {
			measured.Past += n.count
			n.event(on, frameGate, true).Count += n.count
		}
		tally.Measured[frameGate] = measured
	}
}

func (c cohort) event(on *rule.MapEvidence, gate string, finished bool) *rule.Event {
	for i := len(on.Events) - 1; i >= 0; i-- {
		if e := &on.Events[i]; e.Share == c.share && e.Canary == c.canary && e.Finished == finished && e.Gate == gate {
			return e
		}
	}
	on.Events = append(on.Events, rule.Event{Gate: gate, Canary: c.canary, Share: c.share, Alone: c.share == 1, Finished: finished})
	return &on.Events[len(on.Events)-1]
}
