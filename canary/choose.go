package canary

import "slices"

// Slot is everything about a match that bears on its build.
type Slot struct {
	Mode, Map, Region, ClientVersion string
}

// Choice is a build and the probability that a match gets it.
type Choice struct {
	Build       string  `json:"build"`
	Probability float64 `json:"probability"`
}

// Trial is a rollout as routing sees it.
type Trial struct {
	ID          string   `json:"id"`
	Baseline    string   `json:"baseline"`
	Share       float64  `json:"share" doc:"Of the matches that its baseline would get."`
	Regions     []string `json:"regions,omitempty" doc:"Absent for every region."`
	RestingMaps []string `json:"resting_maps,omitempty" doc:"Maps that have had their pilot, and get no match of this build for now."`
}

// Covers reports whether the rollout runs in a region.
func (t Trial) Covers(region string) bool {
	return len(t.Regions) == 0 || slices.Contains(t.Regions, region)
}

func (b Build) hosts(slot Slot) bool { return !b.HaltedOn(slot.Map) && b.Accepts(slot.ClientVersion) }

// route is the odds of a slot, with the parts that two of its builds play.
type route struct {
	odds              []Choice
	fallback          string
	canary, rolloutID string
}

func (r route) chance(build string) float64 {
	if i := slices.IndexFunc(r.odds, func(c Choice) bool { return c.Build == build }); i >= 0 {
		return r.odds[i].Probability
	}
	return 0
}

// Odds lists the builds that may host a match. The baseline, if it may, is
// listed even at probability zero, as the fallback.
func (builds Builds) Odds(slot Slot) []Choice { return builds.route(slot).odds }

func (builds Builds) route(slot Slot) (r route) {
	baseline, _ := builds.BaselineIn(slot.Region)
	if fleetWide, ok := builds.Baseline(); ok && fleetWide.hosts(slot) {
		r.fallback = fleetWide.ID
	}
	if baseline.hosts(slot) {
		r.fallback = baseline.ID
	}
	if pinned, ok := builds.pinnedTo(slot.Mode); ok {
		switch {
		case pinned.hosts(slot):
			return route{odds: []Choice{{pinned.ID, 1}}, fallback: pinned.ID}
		case pinned.HaltedOn(slot.Map) && r.fallback != "": // Halts beat pins, but a pinned mode never gets a canary.
			r.odds = []Choice{{r.fallback, 1}}
		}
		return r
	}
	claimed, share := 0.0, 0.0
	for _, build := range builds {
		trial, tried := build.trialAgainst(baseline.ID, slot.Region)
		switch {
		case !build.hosts(slot) || build.ID == r.fallback:
		case tried:
			if r.canary, r.rolloutID = build.ID, trial.ID; !slices.Contains(trial.RestingMaps, slot.Map) {
				share = trial.Share
			}
		case build.handShare() > 0:
			r.odds = append(r.odds, Choice{build.ID, build.Share})
			claimed += build.Share
		}
	}
	left := max(roundShare(1-claimed), 0)
	switch {
	case r.canary != "" && r.fallback != "":
		r.odds = append(r.odds, Choice{r.canary, left * share}, Choice{r.fallback, roundShare(left * (1 - share))})
	case r.canary != "":
		r.odds = append(r.odds, Choice{r.canary, left})
	case r.fallback != "":
		r.odds = append(r.odds, Choice{r.fallback, left})
	default:
		for i := range r.odds {
			r.odds[i].Probability /= claimed
		}
	}
	return r
}

func (b Build) trialAgainst(baseline, region string) (Trial, bool) {
	for _, trial := range b.Rollouts {
		if trial.Baseline == baseline && trial.Covers(region) {
			return trial, true
		}
	}
	return Trial{}, false
}

// Pick is the build that a match gets, and what its row must record of the draw.
type Pick struct {
	Build string
	// Intended is the build that was drawn, and Probability the chance that it had.
	Intended    string
	Probability float64
	// Rollout is the one that the match is evidence for, if any.
	Rollout string
	// CanaryShare is the chance that the match had of the rollout's build or, outside a rollout, of any but the baseline.
	CanaryShare float64
}

// Pick draws a build, given a uniform number in [0, 1) and a way to tell
// whether a build has a Ready server.
//
// A shortage never gives a build more than its share: a match falls back only
// on the baseline, and while that has a share but no server, none starts.
func (builds Builds) Pick(slot Slot, uniform float64, ready func(build string) bool) (Pick, bool) {
	r := builds.route(slot)
	if len(r.odds) == 0 || (r.chance(r.fallback) > 0 && !ready(r.fallback)) {
		return Pick{}, false
	}
	drawn := draw(r.odds, uniform)
	pick := Pick{Build: drawn.Build, Intended: drawn.Build, Probability: drawn.Probability, CanaryShare: roundShare(1 - r.chance(r.fallback))}
	if !ready(drawn.Build) {
		if r.fallback == "" || !ready(r.fallback) {
			return Pick{}, false
		}
		pick.Build = r.fallback
	}
	if r.canary != "" && (drawn.Build == r.canary || drawn.Build == r.fallback) {
		// With no canary server, no draw could have had the canary: saying so keeps the comparison fair.
		pick.Rollout, pick.CanaryShare = r.rolloutID, 0
		if chance := r.chance(r.canary); chance > 0 && ready(r.canary) {
			pick.CanaryShare = roundShare(chance / (chance + r.chance(r.fallback)))
		}
	}
	return pick, true
}

func draw(odds []Choice, uniform float64) (drawn Choice) {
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

// Serving reports whether the build can be given new matches somewhere.
func (b Build) Serving() bool {
	return (b.Baseline || b.Share > 0 || len(b.Rollouts)+len(b.BaselineRegions)+len(b.PinnedModes) > 0) && !b.HaltedOn("")
}

// ServingIn lists the builds that need Ready servers in a region.
func (builds Builds) ServingIn(region string) Builds {
	baseline, _ := builds.BaselineIn(region)
	return slices.DeleteFunc(slices.Clone(builds), func(b Build) bool {
		_, tried := b.trialAgainst(baseline.ID, region)
		standsIn := b.Baseline && len(baseline.Halts) > 0
		return b.HaltedOn("") || (b.ID != baseline.ID && !tried && !standsIn && b.handShare() == 0 && len(b.PinnedModes) == 0)
	})
}
