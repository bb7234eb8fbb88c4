package rule

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAProvedStageAdvances(t *testing.T) {
	s := ready()
	got := s.wantAdvance(t)
	got.Readings = nil
	want := Verdict{Decision: Advance, Next: Position{Stage: 2, Since: s.now}, Reason: "0 of 1,200 finished canary matches crashed, " +
		"which shows a crash ratio under 5% on each map and under 50 per 10,000 overall. Next is 50% of new matches."}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStageLastsALifetimeAndAMargin(t *testing.T) {
	s := ready()
	s.now = began.Add(20 * time.Minute)
	s.wantHold(t, Wait{Kind: WaitTime, Text: "The stage must last 30 min, a match lifetime and a margin; 10 min left.", EstimateS: 600})
	s.plan.LifetimeS, s.now = 30, began.Add(44*time.Second)
	s.wantHold(t, Wait{Kind: WaitTime, Text: "The stage must last 45 s, a match lifetime and a margin; 1 s left.", EstimateS: 1})
}

func TestARareMapIsNamedAndCanBeWaived(t *testing.T) {
	s := ready()
	s.finished("harbor", 600)
	// (0.995/0.95)ⁿ + (0.975/0.95)ⁿ passes 40 at n = 76.
	s.finished("quarry", 76)
	s.wantAdvance(t)
	s.finished("quarry", 75)
	s.wantKinds(t, WaitMap)
	s.finished("quarry", 10)
	got := s.judge()
	want := "quarry: 0 of 10 finished canary matches crashed; showing a ratio under 5% needs about 66 more finished matches. " +
		"Only quarry holds this stage; it can be waived."
	// It has 1 in 101 of 3 canary starts a second, and each takes 1,500 s to finish.
	if eta := got.Waiting[0].EstimateS; got.Reason != want || eta < 3722 || eta > 3723 {
		t.Errorf("got %q in %v s", got.Reason, eta)
	}
	s.on("quarry").Waived = true
	s.wantAdvance(t)
}

func TestRulingOutADoublingServesInsideTheLimit(t *testing.T) {
	s := ready()
	s.events("harbor", Crashes, 6, 29)
	s.finished("mesa", 401)
	// 1.25³⁵ / 2⁶ = 38.5.
	s.wantKinds(t, WaitOverall)
	s.events("harbor", Crashes, 0, 1)
	if got := s.wantAdvance(t); !strings.Contains(got.Reason, "under twice the baseline's") {
		t.Error(got.Reason)
	}
	s.events("harbor", Crashes, 1, 100)
	s.wantHold(t, Wait{Kind: WaitOverall, Text: "All maps: 7 of 1,201 finished canary matches crashed; at this rate more matches will not show " +
		"a ratio under 50 per 10,000. The baseline crashes 3.61%; if an incident hit both builds, exclude its window."})
}

func TestMissingDataHolds(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*scene)
		want   []WaitKind
	}{
		"stale":          {func(s *scene) { s.evidence.Stale = "ClickHouse is down" }, []WaitKind{WaitData}},
		"empty":          {func(s *scene) { s.evidence = Evidence{} }, []WaitKind{WaitData}},
		"a quiet night":  {func(s *scene) { s.evidence.MatchesPerS = 0 }, []WaitKind{WaitData}},
		"a blind map":    {func(s *scene) { s.on("mesa").Canary.Measured = nil }, []WaitKind{WaitData}},
		"a blind gate":   {func(s *scene) { s.plan.Gates[0].Metric = "hit_rate" }, []WaitKind{WaitData}},
		"too few drawn":  {func(s *scene) { s.on("mesa").Draws.Canary = 250 }, []WaitKind{WaitShare}},
		"too many drawn": {func(s *scene) { s.on("mesa").Draws.Canary = 480 }, []WaitKind{WaitShare}},
	} {
		t.Run(name, func(t *testing.T) {
			s := ready()
			test.change(s)
			s.wantKinds(t, test.want...)
		})
	}
}

func TestUnknownEndsCountAsFarAsTheBaselineDoesNotExplainThem(t *testing.T) {
	s := ready()
	s.on("harbor").Canary.Unknown = 12
	if got := s.judge(); got.Decision != Hold || !strings.Contains(got.Reason, "12 with no known end count as crashed") {
		t.Errorf("got %s: %s", got.Decision, got.Reason)
	}
	s.on("mesa").Baseline.Unknown, s.on("mesa").Canary.Unknown, s.on("harbor").Canary.Unknown = 36, 6, 6
	s.wantAdvance(t)
	for m := range s.evidence.Maps {
		s.evidence.Maps[m].Canary.Unknown, s.evidence.Maps[m].Baseline.Unknown = 100, 300
	}
	s.wantHold(t, Wait{Kind: WaitUnknown, Text: "300 of 1,500 canary matches that should be over have no known end (20%); " +
		"the limit is 5%. Check that its servers report their ends."})
}

func TestDoubtHoldsUntilTheEventsAreProvedRare(t *testing.T) {
	s := ready()
	s.events("harbor", frames, 3, 0)
	s.wantHold(t, Wait{Kind: WaitDoubt, Map: "harbor", Text: "harbor: 3 of 3 matches that ran slow were the canary's, where its share explains 0.75; " +
		"the evidence is 13.7, short of one map's halt line 3,000, and the stage holds while it is over 10."})
	s.on("harbor").Canary.Measured[frames] = Measured{Matches: 1200, Past: 3}
	s.wantAdvance(t)
}

func TestAHaltedMapHoldsOnlyTheLastStage(t *testing.T) {
	s := ready()
	s.finished("mesa", 3000)
	s.finished("quarry", 3000)
	s.at.Stage = 3
	if got := s.wantAdvance(t); !got.Done {
		t.Errorf("not done: %s", got.Reason)
	}
	s.events("harbor", Crashes, 50, 0)
	s.on("harbor").Halted, s.on("harbor").HaltedByRule = true, true
	s.wantKinds(t, WaitMapHalts)
	s.at.Stage = 2
	s.wantAdvance(t)
}

func TestAHoldSaysWhenThereIsNoBaseline(t *testing.T) {
	s := ready()
	s.now, s.on("mesa").Canary.Alone = began, 7
	if got := s.judge().Reason; !strings.Contains(got, "no baseline for 7 of the canary's matches") {
		t.Error(got)
	}
	s.at.Stage = 3
	if got := s.judge().Reason; !strings.Contains(got, "At 100% there is no baseline") {
		t.Error(got)
	}
}

func TestThePilotRestsEachMapAndEndsAfterTheLast(t *testing.T) {
	s := ready()
	s.at, s.now = s.plan.Start(began), began.Add(time.Minute)
	s.finished("harbor", 31)
	s.finished("mesa", 30)
	s.finished("quarry", 29)
	s.wantKinds(t, WaitPilot)
	s.at = s.judge().Next
	first := s.now
	s.finished("quarry", 30)
	s.now = began.Add(2 * time.Minute)
	next := s.judge().Next
	if diff := cmp.Diff(map[string]time.Time{"harbor": first, "mesa": first, "quarry": s.now}, next.Resting); diff != "" || len(s.at.Resting) != 2 {
		t.Errorf("%s\nand the position given now has %v", diff, s.at.Resting)
	}
	s.at, s.now = next, began.Add(31*time.Minute)
	s.wantHold(t, Wait{Kind: WaitPilot, Text: "The pilot's 91 matches are being played out, for another 60 s.", EstimateS: 60})
	s.now = began.Add(32 * time.Minute)
	if diff := cmp.Diff(Position{Since: s.now}, s.wantAdvance(t).Next); diff != "" {
		t.Error(diff)
	}
}

func TestARareMapHoldsThePilotForOneLifetime(t *testing.T) {
	s := ready()
	s.at = Position{Pilot: true, Since: began, Resting: map[string]time.Time{"harbor": began, "mesa": began}}
	s.finished("quarry", 1)
	s.now = began.Add(5 * time.Minute)
	s.wantHold(t, Wait{Kind: WaitPilot, Map: "quarry", EstimateS: 50 * 60,
		Text: "quarry: the pilot has started 1 of its 30 matches. It waits another 20 min for this map."})
	s.now = began.Add(54 * time.Minute)
	s.wantKinds(t, WaitPilot)
	s.now = began.Add(55 * time.Minute)
	s.wantAdvance(t)
}
