package bench

import (
	"time"

	"github.com/tickwatch/tickwatch/canary/internal/rule"
)

const frameGate = "frame_p99_ms"

// length is how long some part of all matches lasts.
type length struct{ seconds, part float64 }

// world is a fleet, its two builds and the plan of a rollout. Times are in seconds.
type world struct {
	perS       float64
	preset     string
	lifetime   float64
	popularity []float64
	lengths    []length
	// stride is the time between verdicts while no reading is near its line; horizon ends a stalled run.
	stride, horizon float64

	// Both builds have these ratios of crashes, slow matches, measured matches and lost reports.
	crashes, slow, measured, lost float64
	// early is the part of crashes that come in a match's first minute.
	early float64
	// An outage comes at random before outageBy, or outageAtFull after reaching 100%.
	outageBy, outageAtFull float64

	// The canary crashes worse times as often, and loses vanishing of its reports.
	worse, vanishing float64
	// On the first map, the canary crashes broken of its matches at the age brokenAt.
	broken, brokenAt float64
	// On the first slowMaps maps, every match of the canary is slow.
	slowMaps int
}

// studio is a healthy fleet of 25-minute matches on eight maps.
func studio(perS float64) world {
	w := world{
		perS: perS, preset: "large", lifetime: 1500, stride: 60, horizon: 6 * 3600,
		popularity: []float64{1, 1, 1, 1, 1, 1, 1, 1}, lengths: []length{{1500, 1}},
		crashes: 0.0005, slow: 0.02, measured: 1, worse: 1,
	}
	if perS < 1 {
		w.preset, w.stride, w.horizon = "medium", 600, 72*3600
	}
	return w
}

// laptop is the fleet of tickwatch dev.
func laptop() world {
	return world{
		perS: 16.0 / 60, preset: "small", lifetime: 30, stride: tick, horizon: 3 * 3600,
		popularity: []float64{1, 1, 1}, lengths: []length{{30, 1}},
		crashes: 0.0005, slow: 0.02, measured: 1, worse: 1,
	}
}

func (w world) plan() rule.Plan {
	for _, preset := range rule.Presets() {
		if preset.Name == w.preset {
			return rule.Plan{Stages: preset.Stages, Pilot: preset.Pilot, LifetimeS: int(w.lifetime), Gates: []rule.Gate{{Metric: frameGate, Limit: 2.5}}}
		}
	}
	panic("no preset is named " + w.preset)
}

// change makes a case out of a healthy world.
type change func(*world)

func (w world) with(changes ...change) world {
	for _, change := range changes {
		change(&w)
	}
	return w
}

func plain(*world)           {}
func earlyCrashes(w *world)  { w.crashes, w.early = 0.0009, 0.7 }
func badBuild(w *world)      { w.broken, w.brokenAt = 0.3, 12*60 }
func tripled(w *world)       { w.worse = 3 }
func lostReports(w *world)   { w.lost = 0.01 }
func vanishes(w *world)      { w.vanishing = 1 }
func sampled(w *world)       { w.measured = 0.05 }
func outageAtFull(w *world)  { w.outageAtFull = 600 }
func alwaysCrashes(w *world) { w.broken, w.brokenAt = 1, w.lifetime }
func slowOnOneMap(w *world)  { w.slowMaps = 1 }
func slowOnAllMaps(w *world) { w.slowMaps = len(w.popularity) }

func outage(w *world) {
	w.outageBy = (2 * time.Hour).Seconds()
	if w.perS < 1 {
		w.outageBy = (24 * time.Hour).Seconds()
	}
}

// unequalMaps follows Zipf's law. The first map, which a bad build breaks, is the rarest.
func unequalMaps(w *world) {
	w.popularity = make([]float64, len(w.popularity))
	for m := range w.popularity {
		w.popularity[m] = 1 / float64(len(w.popularity)-m)
	}
}

func unevenLengths(w *world) { w.lengths = []length{{900, 0.25}, {1500, 0.5}, {2100, 0.25}} }

func rough(w *world) { *w = w.with(unequalMaps, unevenLengths, lostReports) }
