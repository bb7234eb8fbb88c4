package rule

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const frames = "frame_p99_ms"

var began = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// scene is the arguments of Judge.
type scene struct {
	plan     Plan
	at       Position
	evidence Evidence
	now      time.Time
}

// ready is a rollout at 25% that has shown all it must, on the maps harbor, mesa and quarry.
func ready() *scene {
	s := &scene{
		plan: Plan{Stages: Presets()[0].Stages, Pilot: 30, LifetimeS: 1500, Gates: []Gate{{Metric: frames, Limit: 2.5, Words: "ran slow"}}},
		at:   Position{Stage: 1, Since: began}, now: began.Add(30 * time.Minute), evidence: Evidence{MatchesPerS: 12},
	}
	for _, name := range []string{"harbor", "mesa", "quarry"} {
		s.evidence.Maps = append(s.evidence.Maps, MapEvidence{Map: name})
		s.finished(name, 400)
	}
	return s
}

func (s *scene) on(name string) *MapEvidence {
	return &s.evidence.Maps[slices.IndexFunc(s.evidence.Maps, func(on MapEvidence) bool { return on.Map == name })]
}

// finished gives a map that many sound canary matches, and three times as many of the baseline.
func (s *scene) finished(name string, n int) {
	tally := func(n int) Tally {
		return Tally{Started: n, Finished: n, Measured: map[string]Measured{frames: {Matches: n}}}
	}
	on := s.on(name)
	on.Canary, on.Baseline, on.Draws = tally(n), tally(3*n), Draws{Canary: n, Expected: float64(n), Variance: 0.75 * float64(n)}
}

// events are of finished matches at 25%.
func (s *scene) events(name, gate string, canary, baseline int) {
	on := s.on(name)
	on.Events = append(on.Events,
		Event{Gate: gate, Canary: true, Share: 0.25, Finished: true, Count: canary},
		Event{Gate: gate, Share: 0.25, Finished: true, Count: baseline})
	for tally, count := range map[*Tally]int{&on.Canary: canary, &on.Baseline: baseline} {
		if gate == Crashes {
			tally.Crashed += count
			tally.FinishedCrashed += count
		} else {
			measured := tally.Measured[gate]
			measured.Past += count
			tally.Measured[gate] = measured
		}
	}
}

func (s *scene) judge() Verdict { return Judge(s.plan, s.at, s.evidence, s.now) }

func (s *scene) wantHalt(t *testing.T, name, reason string) {
	t.Helper()
	if got := s.judge(); got.Decision != Halt || got.Map != name || got.Reason != reason {
		t.Errorf("got %s on %q: %s\nwant halt on %q: %s", got.Decision, got.Map, got.Reason, name, reason)
	}
}

func (s *scene) wantAdvance(t *testing.T) Verdict {
	t.Helper()
	got := s.judge()
	if got.Decision != Advance {
		t.Errorf("got %s: %s %+v", got.Decision, got.Reason, got.Waiting)
	}
	return got
}

func (s *scene) wantHold(t *testing.T, waits ...Wait) {
	t.Helper()
	got := s.judge()
	if diff := cmp.Diff(waits, got.Waiting); diff != "" || got.Decision != Hold {
		t.Errorf("got %s: %s\n%s", got.Decision, got.Reason, diff)
	}
}

func (s *scene) wantKinds(t *testing.T, want ...WaitKind) {
	t.Helper()
	got := s.judge()
	var kinds []WaitKind
	for _, wait := range got.Waiting {
		kinds = append(kinds, wait.Kind)
	}
	if got.Decision != Hold || !slices.Equal(kinds, want) {
		t.Errorf("got %s for %v, want a hold for %v: %s", got.Decision, kinds, want, got.Reason)
	}
}
