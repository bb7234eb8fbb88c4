package rule

import (
	"math"
	"time"
)

// healthyRatio is the crash ratio that Expect assumes of both builds, unless a limit is near it.
const healthyRatio = 0.0005

// Expect is how many canary matches a healthy rollout typically starts before it reaches 100%, and
// how long that takes, on equally popular maps. Both are 0 if nothing is being played.
func (p Plan) Expect(matchesPerS float64, maps int) (canaryMatches int, toFull time.Duration) {
	if !(matchesPerS > 0) || len(p.Stages) == 0 {
		return 0, 0
	}
	lifetime, least := p.Lifetime().Seconds(), p.stageTime().Seconds()
	var started, seconds, doubling float64
	if p.Pilot > 0 && len(p.Stages) > 1 {
		seconds = onEveryMap(float64(p.Pilot), maps)/(matchesPerS*p.Stages[0].Share) + least
		started = float64(p.Pilot * max(maps, 1))
	}
	for _, stage := range p.Stages[:len(p.Stages)-1] {
		crashes := min(healthyRatio, stage.AllLimit/2, stage.MapLimit/2)
		gain := crashes * doublingGain(stage.Share) / stage.Share
		overall := min(typical(stage.AllLimit, overallProof, crashes), started+(math.Log(doublingProof)-doubling)/gain)
		need := max(overall, onEveryMap(typical(stage.MapLimit, mapProof, crashes), maps))
		if len(p.Gates) > 0 {
			need = max(need, minMeasured)
		}
		rate := matchesPerS * stage.Share
		lasts := max(least, lifetime+(need-started)/rate)
		seconds += lasts
		started += lasts * rate
		doubling += lasts * rate * gain
	}
	const century = 100 * 365 * 24 * 3600
	return int(min(started, math.MaxInt32)), time.Duration(min(seconds, century)) * time.Second
}

// typical is the median number of matches that proves a limit. It is under the number that the
// mean rate of crashes needs, since a lucky stretch ends the wait and an unlucky one can be made up.
func typical(limit, goal, crashes float64) float64 {
	const luck = 0.87
	return record{}.more(limit, goal, luck*crashes)
}

// onEveryMap is about how many matches it takes until the least lucky map has had n.
func onEveryMap(n float64, maps int) float64 {
	count := float64(max(maps, 1))
	return count * (n + math.Sqrt(n*math.Log(count)))
}
