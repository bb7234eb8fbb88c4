package rule

import (
	"math"
	"testing"
)

func TestFiveCrashesHaltOneMap(t *testing.T) {
	s := ready()
	s.events("harbor", Crashes, 4, 0)
	// The mean of (r / (0.75 + 0.25 r))⁴ over r = 2, 4, 16, 256.
	want := Reading{Gate: Crashes, Map: "harbor", Value: (6.5536 + 27.2953 + 128.7385 + 244.3424) / 4, Line: 600}
	got := s.judge()
	if r := got.Readings[1]; got.Decision != Hold || len(got.Readings) != 8 || r.Map != want.Map || r.Line != want.Line || math.Abs(r.Value-want.Value) > 0.01 {
		t.Errorf("got %s with %+v, want a hold with %+v", got.Decision, got.Readings, want)
	}
	s.events("harbor", Crashes, 1, 0)
	s.wantHalt(t, "harbor", "harbor: 5 of 5 crashes were the canary's, where its share explains 1.25; "+
		"the evidence over all maps is 368 and the halt line 200. The build is halted on this map only.")
}

func TestAMapHaltsOnItsOwnLineWhenOthersMaskIt(t *testing.T) {
	s := ready()
	s.events("harbor", Crashes, 6, 0)
	s.events("mesa", Crashes, 0, 20)
	s.wantHalt(t, "harbor", "harbor: 6 of 6 crashes were the canary's, where its share explains 1.5; "+
		"the evidence is 1,360 and one map's halt line 600. The build is halted on this map only.")
}

func TestCrashesOnSeveralMapsHaltTheBuild(t *testing.T) {
	s := ready()
	for _, name := range []string{"harbor", "mesa", "quarry"} {
		s.events(name, Crashes, 2, 0)
	}
	s.wantHalt(t, "", "All maps: 6 of 6 crashes were the canary's, where its share explains 1.5; "+
		"the evidence is 1,360 and the halt line 200. The build is halted.")
}

func TestAStrayCrashElsewhereDoesNotCondemnTheBuild(t *testing.T) {
	s := ready()
	s.on("harbor").Events = []Event{{Gate: Crashes, Canary: true, Share: 0.05, Count: 2}}
	s.on("mesa").Events = []Event{{Gate: Crashes, Canary: true, Share: 0.05, Count: 1}}
	if got := s.judge(); got.Decision != Halt || got.Map != "harbor" {
		t.Errorf("got %s on %q: %s", got.Decision, got.Map, got.Reason)
	}
}

func TestASecondMapHaltsTheBuild(t *testing.T) {
	s := ready()
	s.on("mesa").Halted = true
	s.events("harbor", Crashes, 6, 0)
	if got := s.judge(); got.Map != "harbor" {
		t.Errorf("a map halted by hand counted against the build: %s", got.Reason)
	}
	s.on("mesa").HaltedByRule = true
	s.wantHalt(t, "", "harbor: 6 of 6 crashes were the canary's, where its share explains 1.5; "+
		"the evidence is 1,360 and one map's halt line 600. It is the second map after mesa, so the build is halted.")
	s.on("harbor").Halted, s.on("harbor").HaltedByRule = true, true
	s.wantHalt(t, "", "The build is halted on harbor and mesa, and 2 halted maps halt the build.")
}

func TestEveryMapHalted(t *testing.T) {
	s := ready()
	for m := range s.evidence.Maps {
		s.evidence.Maps[m].Halted = true
	}
	s.wantKinds(t, WaitMapHalts)
	s.on("mesa").HaltedByRule = true
	s.wantHalt(t, "", "The build is halted on mesa and has no other map left, which halts the build.")
}

func TestASharedOutageHaltsNothing(t *testing.T) {
	s := ready()
	s.events("harbor", Crashes, 100, 300)
	s.wantKinds(t, WaitMap, WaitOverall)
}

func TestAGateNeedsFiveTimesTheEvidence(t *testing.T) {
	s := ready()
	s.events("harbor", frames, 6, 0)
	s.wantKinds(t, WaitDoubt)
	s.events("harbor", frames, 1, 0)
	// The mean of 1.176⁷, 1.474⁷, 2.286⁷ and 3.368⁷.
	s.wantHalt(t, "harbor", "harbor: 7 of 7 matches that ran slow were the canary's, where its share explains 1.75; "+
		"the evidence over all maps is 1,320 and the halt line 1,000. The build is halted on this map only.")
}

func TestNothingBlocksAHalt(t *testing.T) {
	s := ready()
	s.evidence.Stale, s.evidence.MatchesPerS, s.now, s.at = "ClickHouse is down", 0, began, s.plan.Start(began)
	s.finished("harbor", 0)
	s.on("harbor").Waived = true
	s.events("harbor", Crashes, 5, 0)
	if got := s.judge(); got.Decision != Halt || got.Map != "harbor" {
		t.Errorf("got %s: %s", got.Decision, got.Reason)
	}
}

func TestEventsNotLeftToChanceAreNoEvidence(t *testing.T) {
	s := ready()
	for _, share := range []float64{0, 1, -1, math.NaN()} {
		for _, canary := range []bool{true, false} {
			s.on("harbor").Events = []Event{{Gate: Crashes, Canary: canary, Share: share, Count: 1000}}
			if got := s.judge().Readings[0].Value; got != 1 {
				t.Errorf("share %v, canary %v: the evidence is %v", share, canary, got)
			}
		}
	}
}

func TestWithoutABaselineTheLimitsAreAbsolute(t *testing.T) {
	s := ready()
	s.at.Stage = 3
	harbor := s.on("harbor")
	harbor.Canary.Alone = 100
	harbor.Events = []Event{{Gate: Crashes, Canary: true, Share: 1, Alone: true, Count: 3}}
	s.wantKinds(t, WaitDoubt, WaitOverall)
	// 16⁴ / 1.015¹⁰⁰ = 14,790 is most of the evidence.
	harbor.Events[0].Count = 4
	s.wantHalt(t, "harbor", "harbor: with no baseline to compare, 4 of 100 canary matches crashed, where the absolute limit is 10 per 10,000; "+
		"the evidence over all maps is 3,750 and the halt line 1,000. The build is halted on this map only.")
}

func TestWithoutABaselineAGateAllowsWhatTheBaselineDid(t *testing.T) {
	s := ready()
	harbor := s.on("harbor")
	harbor.Canary.Alone = 100
	harbor.Canary.Measured[frames] = Measured{Matches: 400, Past: 40, Alone: 100}
	harbor.Events = []Event{{Gate: frames, Canary: true, Share: 1, Alone: true, Count: 40}}
	s.wantHalt(t, "harbor", "harbor: with no baseline to compare, 40 of 100 canary matches ran slow, where the absolute limit is 10%; "+
		"the evidence is over a million and one map's halt line 3,000. The build is halted on this map only.")
	harbor.Baseline.Measured[frames] = Measured{Matches: 1200, Past: 480}
	s.wantAdvance(t)
}
