package rule

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func randomScene(seed uint64) *scene {
	random := rand.New(rand.NewPCG(seed, 3))
	pick := func(values ...int) int { return values[random.IntN(len(values))] }
	s := ready()
	s.at.Stage, s.now = random.IntN(4), began.Add(time.Duration(pick(0, 31, 31, 90))*time.Minute)
	s.at.Pilot = s.at.Stage == 0 && random.IntN(2) == 0
	for m := range s.evidence.Maps {
		on := &s.evidence.Maps[m]
		s.finished(on.Map, pick(0, 5, 400, 5000, 5000, 1e9))
		on.Canary.Started += pick(0, 50)
		on.Canary.Unknown, on.Baseline.Unknown = pick(0, 0, 0, 3), pick(0, 9)
		on.Halted, on.Waived = random.IntN(8) == 0, random.IntN(8) == 0
		on.HaltedByRule = on.Halted && random.IntN(2) == 0
		for _, gate := range []string{Crashes, frames} {
			s.events(on.Map, gate, min(pick(0, 0, 0, 1, 3, 1e6), on.Canary.Finished), min(pick(0, 2, 9, 1e6), on.Baseline.Finished))
		}
		if random.IntN(6) == 0 {
			on.Canary.Alone = on.Canary.Started
			on.Events = append(on.Events, Event{Gate: Crashes, Canary: true, Share: 1, Alone: true, Count: pick(0, 1, 9)})
		}
	}
	return s
}

func eachScene(t *testing.T, check func(*scene, Verdict)) {
	t.Helper()
	decisions := map[Decision]int{}
	for seed := range uint64(2000) {
		s := randomScene(seed)
		verdict := s.judge()
		decisions[verdict.Decision]++
		if check(s, verdict); t.Failed() {
			t.Fatalf("seed %d: %s", seed, verdict.Reason)
		}
	}
	if len(decisions) != 3 {
		t.Errorf("the scenes led only to %v", decisions)
	}
}

func TestEveryVerdictCanBeStoredAndRead(t *testing.T) {
	sentence, garbled := regexp.MustCompile(`^\S.*\.$`), regexp.MustCompile(`NaN|Inf|∞|%!|-\d`)
	eachScene(t, func(_ *scene, verdict Verdict) {
		if _, err := json.Marshal(verdict); err != nil {
			t.Error(err)
		}
		for _, wait := range append(verdict.Waiting, Wait{Text: verdict.Reason}) {
			if !sentence.MatchString(wait.Text) || garbled.MatchString(wait.Text) || wait.EstimateS < 0 {
				t.Errorf("%+v", wait)
			}
		}
	})
}

func TestDecideIsJudgeWithoutWords(t *testing.T) {
	eachScene(t, func(s *scene, want Verdict) {
		want.Reason = ""
		for i := range want.Waiting {
			want.Waiting[i].Text, want.Waiting[i].EstimateS = "", 0
		}
		if diff := cmp.Diff(want, Decide(s.plan, s.at, s.evidence, s.now)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestStaleDataKeepsHaltsAndStopsAdvances(t *testing.T) {
	eachScene(t, func(s *scene, before Verdict) {
		s.evidence.Stale = "ClickHouse is down"
		if after := s.judge(); after.Decision == Advance || (after.Decision == Halt) != (before.Decision == Halt) || after.Map != before.Map {
			t.Errorf("%s became %s", before.Decision, after.Decision)
		}
	})
}

func TestACanaryCrashNeverHelps(t *testing.T) {
	rank := map[Decision]int{Halt: 0, Hold: 1, Advance: 2}
	eachScene(t, func(s *scene, before Verdict) {
		s.events("mesa", Crashes, 1, 0)
		if after := s.judge(); rank[after.Decision] > rank[before.Decision] {
			t.Errorf("%s became %s", before.Decision, after.Decision)
		}
	})
}

// The bound on false halts rests on this: between equal builds, the next event leaves the evidence unchanged on average.
func TestEvidenceIsAFairGame(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 200 {
		s, gate := ready(), random.IntN(2)
		name, share := []string{Crashes, frames}[gate], random.Float64()
		s.events("mesa", name, random.IntN(6), random.IntN(12))
		history := s.on("mesa").Events
		after := func(canary bool, count int) float64 {
			s.on("mesa").Events = slices.Concat(history, []Event{{Gate: name, Canary: canary, Share: share, Count: count}})
			return s.judge().Readings[4*gate].Value
		}
		if change := (share*after(true, 1) + (1-share)*after(false, 1)) / after(true, 0); change < 1-1e-9 || change > 1+1e-9 {
			t.Fatalf("%s at share %v: the evidence changes by %v on average", name, share, change)
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	s := ready()
	s.events("harbor", Crashes, 6, 20)
	s.events("mesa", frames, 8, 24)
	for name, judge := range map[string]func(Plan, Position, Evidence, time.Time) Verdict{"Judge": Judge, "Decide": Decide} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				judge(s.plan, s.at, s.evidence, s.now)
			}
		})
	}
}
