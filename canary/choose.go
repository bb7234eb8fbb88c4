package canary

// Choice is a build and the probability that a match gets it.
type Choice struct {
	Build       string  `json:"build"`
	Probability float64 `json:"probability"`
}

// Odds lists the builds that may host a match on a map for a client version.
// The baseline, if it may, is listed even at probability zero, as the fallback.
// Without it the other builds divide the matches in proportion to their shares.
func (builds Builds) Odds(mapName, clientVersion string) []Choice {
	var odds []Choice
	claimed, baseline := 0.0, ""
	for _, build := range builds {
		switch {
		case build.HaltedOn(mapName) || !build.Accepts(clientVersion):
		case build.Baseline:
			baseline = build.ID
		case build.Share > 0:
			odds = append(odds, Choice{build.ID, build.Share})
			claimed += build.Share
		}
	}
	if baseline != "" {
		return append(odds, Choice{baseline, max(roundShare(1-claimed), 0)})
	}
	for i := range odds {
		odds[i].Probability /= claimed
	}
	return odds
}

// Draw picks from odds that are not empty, given a uniform number in [0, 1).
func Draw(odds []Choice, uniform float64) (drawn Choice) {
	for _, choice := range odds {
		if choice.Probability == 0 {
			continue
		}
		drawn = choice
		if uniform -= choice.Probability; uniform < 0 {
			break
		}
	}
	return drawn
}

// Fallback returns the baseline's place in the odds, if it has one.
func (builds Builds) Fallback(odds []Choice) (Choice, bool) {
	baseline, _ := builds.Baseline()
	last := odds[len(odds)-1]
	return last, last.Build == baseline.ID
}

// Serving reports whether the build can be given new matches on some map.
func (b Build) Serving() bool {
	return (b.Baseline || b.Share > 0) && !b.HaltedOn("")
}

// CanaryShare is the chance, under these odds, of any build but the baseline.
func (builds Builds) CanaryShare(odds []Choice) (share float64) {
	baseline, _ := builds.Baseline()
	for _, choice := range odds {
		if choice.Build != baseline.ID {
			share += choice.Probability
		}
	}
	return roundShare(share)
}
