package network

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
)

const day = 24 * time.Hour

var quietSeed = flag.Uint64("seed", 1, "of the quiet week")

// watch judges every minute of the first part of each day, and returns the first sentence of every trouble that it found even once.
func watch(t testing.TB, w *quietWorld, part time.Duration) []string {
	detector, found := newDetector(w.read), map[troubleKey]string{}
	for at := time.Duration(0); at < weekDays*day; at += Window {
		if at%day >= part {
			continue
		}
		now := At(at + Window)
		for _, trouble := range Must(detector.Troubles(t.Context(), DefaultLimits(), now))(t) {
			if key := (troubleKey{trouble.Symptom, trouble.Place()}); found[key] == "" {
				found[key] = trouble.Sentence
			}
		}
	}
	return slices.Sorted(maps.Values(found))
}

func quietWeeks() map[string]*quietWorld {
	return map[string]*quietWorld{
		"the first week":                         newQuietWorld(*quietSeed, 2000, At(0), false),
		"a later week with chronically bad ISPs": newQuietWorld(*quietSeed, 2000, At(-weekDays*day), true),
	}
}

// The benchmark judges every minute. This judges half an hour of each day, when regions are at every stage of theirs.
func TestAQuietWeekRaisesAtMostOneAlert(t *testing.T) {
	for name, w := range quietWeeks() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if found := watch(t, w, 30*time.Minute); len(found) > 1 {
				t.Errorf("found %q", found)
			}
		})
	}
}

func BenchmarkQuietWeek(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(quietWeeks())) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				found := watch(b, quietWeeks()[name], day)
				if b.ReportMetric(float64(len(found)), "alerts"); len(found) > 1 {
					b.Errorf("found %q", found)
				}
			}
		})
	}
}

func TestInThatNoiseALossyISPOfAFewDozenPlayersIsNamed(t *testing.T) {
	w := newQuietWorld(1, 2000, At(-weekDays*day), true)
	large, small := w.routes[2*3].Place, w.routes[2*200].Place // At their quietest they have 5,000 and 30 players.
	w.spoil = func(place Place, at time.Time) float64 {
		if (place == large || place == small) && !at.Before(At(0)) {
			return 0.04
		}
		return 0
	}
	var named []Place
	for _, trouble := range Must(newDetector(w.read).Troubles(t.Context(), DefaultLimits(), At(time.Minute)))(t) {
		named = append(named, trouble.Place())
	}
	Equal(t, named, []Place{large, small})
}

// BenchmarkJudge is every one of 2,000 ISPs in each of 12 regions.
func BenchmarkJudge(b *testing.B) {
	w := newQuietWorld(1, 12_000, At(0), false)
	for i := range w.routes {
		w.routes[i].peak += 80
	}
	s := scene{isps: w.draw(At(0), 1), week: weekOf([][]cell{w.draw(At(0), 2), w.draw(At(0), 2), w.draw(At(0), 2)})}
	for b.Loop() {
		judge(s, DefaultLimits(), nil)
	}
}
