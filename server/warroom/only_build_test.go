package warroom

import (
	"slices"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/audit"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
)

// withoutCanary leaves the baseline as the only build in play.
func (f *facts) withoutCanary() *facts {
	f.tallies = slices.DeleteFunc(f.tallies, func(t matches.Tally) bool { return t.Build == "new" })
	f.seats = slices.DeleteFunc(f.seats, func(s seats) bool { return s.Build == "new" })
	return f
}

func (f *facts) slow(maps ...string) {
	for _, name := range maps {
		f.fire("frame_time", "build", "old", "map", name)
	}
}

func (f *facts) changed(ago time.Duration, action, target string) {
	f.changes = []audit.Entry{{Time: At(-ago), Action: action, Target: target, Detail: map[string]string{"build": "old", "baseline": "older"}}}
}

func TestTheOnlyBuildIsBlamedForSlowFramesOnlyIfSomethingPointsAtIt(t *testing.T) {
	const machines, build = "40,000 | Frames run slow | unknown | 3 alerts, 0 changes | Compare the nodes", "40,000 | old runs slow | build | 3 alerts, 0 changes | Halt old"
	canaryHas := func(started, live int) func(*facts) {
		return func(f *facts) {
			f.tallies = append(f.tallies, matches.Tally{Build: "new", Map: "dust", Started: started, Live: live})
		}
	}
	for name, scene := range map[string]struct {
		also func(*facts)
		want string
	}{
		"nothing":                      {func(*facts) {}, machines},
		"a canary that has just begun": {canaryHas(300, 281), machines},
		"a canary that runs well":      {canaryHas(300, 280), build},
		"an old rollout":               {func(f *facts) { f.changed(47*time.Minute, "rollout.complete", "rollout:r0") }, machines},
		"a halt that was undone":       {func(f *facts) { f.changed(5*time.Minute, "build.resume", "build:old") }, machines},
		"a drain": {func(f *facts) { f.changed(5*time.Minute, "node.drain", "node:eu1") },
			"40,000 | Frames run slow | unknown | 3 alerts, 1 changes | Compare the nodes"},
		"a rollout just before": {func(f *facts) { f.changed(45*time.Minute, "rollout.complete", "rollout:r0") },
			"40,000 | old runs slow | build | 3 alerts, 1 changes | Roll back to older"},
		"a verdict": {func(f *facts) {
			f.builds[1].Halts = []canary.HaltInfo{{Map: "dust", Actor: controllerName, Time: f.now}}
		}, build},
		"crashes": {func(f *facts) { f.crash("old", "dust", 15) }, "150 | old crashes | build | 4 alerts, 0 changes | Halt old"},
	} {
		t.Run(name, func(t *testing.T) {
			f := calm().withoutCanary()
			f.slow("dust", "mill", "isle")
			scene.also(f)
			Equal(t, f.verdicts(), []string{scene.want})
			Equal(t, slices.Contains(explain(*f)[0].Notes, "A halt of old stops new matches, unless another build can take them."), name != "a canary that runs well")
		})
	}
}

func TestTheOnlyBuildIsBlamedOnHalfOfTheMapsWithACaveat(t *testing.T) {
	f := calm().withoutCanary()
	f.slow("dust", "mill")
	Equal(t, f.verdicts(), []string{"20,000 | old runs slow on dust and mill | build | 2 alerts, 0 changes | Halt old on dust"})
	Equal(t, explain(*f)[0].Cause.Evidence, []string{"Other builds have too few matches there to show whether they would be slow too."})
}

func TestNodesAreComparedByTheMetricThatAlerts(t *testing.T) {
	for rule, metric := range map[string]string{"frame_time": "frame_time_p99_ms", "frame_overruns": "frame_overrun_ratio", "failed_starts": "start_failed_ratio", "time_to_ready": "time_to_ready_p95_s"} {
		f := calm().withoutCanary()
		f.fire(rule, "build", "old")
		Contains(t, explain(*f)[0].Remedies[0].Href, "/explore?by=node&", "&metric="+metric)
	}
}

func TestSlowFramesKeepTheirCauseAsAlertsResolve(t *testing.T) {
	f := calm().withoutCanary()
	f.slow("dust", "mill", "isle")
	Equal(t, f.step(t, 0), "unknown unattended")
	f.firing = f.firing[:1]
	Equal(t, f.step(t, time.Minute), "unknown unattended")

	f = calm().withoutCanary()
	f.changed(time.Hour, "rollout.complete", "rollout:r0")
	f.slow("port", "dust", "mill", "isle")
	f.firing[0].StartedAt = At(-20 * time.Minute)
	Equal(t, f.step(t, 0), "build unattended")
	f.firing = f.firing[1:]
	Equal(t, f.step(t, time.Minute), "build unattended")
}

func TestTheOnlyBuildsBadStartsLeadToTheNodes(t *testing.T) {
	const machines = "unknown | Servers start badly in eu | unknown | 1 alerts, 0 changes | Compare the nodes"
	for name, scene := range map[string]struct {
		build string
		also  func(*facts)
		want  string
	}{
		"by themselves":         {"old", func(*facts) {}, machines},
		"when no match is left": {"old", func(f *facts) { f.tallies = nil }, machines},
		"in a shortage": {"old", func(f *facts) { f.fire("ready_buffer", "region", "eu") },
			"700 | Too few servers in eu | region | 2 alerts, 0 changes | Compare the nodes"},
		"in a surge": {"old", func(f *facts) { f.demand["eu"] = demand{Before: 33, Peak: 110}; f.fire("ready_buffer", "region", "eu") },
			"700 | More players than servers in eu | demand | 2 alerts, 0 changes | Compare the nodes"},
		"but not those of a canary with no match yet": {"new", func(f *facts) { f.tallies = nil; f.changes = nil },
			"unknown | Servers of new start badly in eu | build | 1 alerts, 0 changes | Halt new"},
	} {
		t.Run(name, func(t *testing.T) {
			f := calm().withoutCanary()
			f.fire("failed_starts", "build", scene.build, "region", "eu")
			scene.also(f)
			Equal(t, f.verdicts(), []string{scene.want})
		})
	}
}
