package bench

import (
	"math"
	"testing"
)

// These are the benchmark's cases with few runs, and bounds wide enough for that few.

func TestHealthyBuildsAreRarelyHalted(t *testing.T) {
	for name, change := range map[string]change{"plain": plain, "early crashes": earlyCrashes, "outage": outage, "rough": rough} {
		if got := simulate(studio(133).with(change), 50).part(outcome.halted); got > 0.04 {
			t.Errorf("%s: %s of healthy builds were halted", name, percent(got))
		}
	}
}

func TestABadBuildIsHaltedOnItsMapInThePilot(t *testing.T) {
	all := simulate(studio(33).with(badBuild), 60)
	at, crashed, alone := all.quantile(0.9, haltedAt), all.quantile(0.9, damage), all.part(onlyFirstMap)
	if at > 14.5*60 || crashed > 16 || alone < 0.93 {
		t.Errorf("halted by %s, after %v crashes, and on that map only in %s", duration(at), crashed, percent(alone))
	}
}

func TestAWorseBuildDoesNotReachEveryMatch(t *testing.T) {
	if got := simulate(studio(33).with(tripled), 50).part(outcome.full); got > 0.02 {
		t.Errorf("%s reached 100%%", percent(got))
	}
}

func TestVanishingMatchesNeitherAdvanceNorHalt(t *testing.T) {
	for _, w := range []world{studio(33), studio(0.5), laptop()} {
		all := simulate(w.with(lostReports, vanishes), 5)
		if all.part(advanced) > 0 || all.part(outcome.halted) > 0 {
			t.Errorf("at %v a second: %s advanced and %s were halted", w.perS, percent(all.part(advanced)), percent(all.part(outcome.halted)))
		}
	}
}

func TestLostReportsAndSamplingDoNotStallARollout(t *testing.T) {
	if got := simulate(studio(133).with(lostReports, sampled), 30).quantile(0.5, fullAt); got > 125*60 {
		t.Errorf("the median rollout took %s", duration(got))
	}
}

func TestTheSmallPresetServesALaptop(t *testing.T) {
	for name, test := range map[string]struct {
		change  change
		minutes float64
	}{"crashing": {alwaysCrashes, 10}, "slow on one map": {slowOnOneMap, 15}, "slow on all": {slowOnAllMaps, 15}} {
		all := simulate(laptop().with(test.change), 200)
		if at := all.quantile(0.99, haltedAt); at > test.minutes*60 || all.part(advanced) > 0 {
			t.Errorf("%s: halted by %s, and %s left the stage first", name, duration(at), percent(all.part(advanced)))
		}
	}
	if at := simulate(laptop(), 100).quantile(0.95, fullAt); at > 3600 {
		t.Errorf("a healthy build took %s", duration(at))
	}
}

func TestExpectAgreesWithTheSimulation(t *testing.T) {
	for _, w := range []world{studio(133), studio(33), studio(3), studio(0.5), laptop()} {
		w.horizon = 72 * 3600
		all := simulate(w, 60)
		size, toFull := w.plan().Expect(w.perS, len(w.popularity))
		gotSize, gotTime := all.quantile(0.5, matches), all.quantile(0.5, fullAt)
		if math.Abs(float64(size)/gotSize-1) > 0.25 || math.Abs(toFull.Seconds()/gotTime-1) > 0.25 {
			t.Errorf("at %v a second: expected %d matches in %s, and simulated %v in %s", w.perS, size, toFull, gotSize, duration(gotTime))
		}
	}
}
