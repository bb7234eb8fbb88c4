package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/allocation"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/telemetry"
)

func leftItsPilot(r rollout.Rollout) bool { return !r.Position.Pilot }

func TestAPilotCanBeApprovedLongAfterItsMatches(t *testing.T) {
	g := newGame(t).withTelemetry()
	id := g.start(rollout.Request{Pilot: new(8), Approval: true})
	g.until(id, "asked", awaitsAPerson)
	g.now = g.now.Add(time.Hour)
	g.run(tick)
	Must(rollout.Approve(t.Context(), g.db, g.liveops(), id, "pilot"))(t)
	g.until(id, "left its pilot", leftItsPilot)
}

func TestAPilotWhoseMatchesWereExcludedIsPlayedAgain(t *testing.T) {
	g := newGame(t)
	id := g.start(rollout.Request{Pilot: new(8)})
	g.until(id, "filled its pilot", func(r rollout.Rollout) bool { return len(r.Position.Resting) == 3 })
	Must(rollout.Exclude(t.Context(), g.db, g.liveops(), id, At(0), g.now.Add(time.Second)))(t)
	g.until(id, "repeated its pilot", func(r rollout.Rollout) bool { return r.Position.Quota > 8 })
	g.until(id, "left its pilot", leftItsPilot)
}

func TestAMapThatOnlyTheCanaryHasIsJudgedAgainstAbsoluteLimits(t *testing.T) {
	g := newGame(t)
	g.perTick, g.fate = 30, crashing("port")
	g.outside = func() string { return map[bool]string{true: "new", false: "old"}[g.serial%3 == 2 || g.serial%4 == 0] }
	id := g.start(rollout.Request{})
	Equal(t, g.until(id, "halted a map", haltedAMap).HaltedMaps, []string{"port"})
	Contains(t, g.ask(id).Reason, "no baseline")
}

func TestTheOrderAndLatenessOfReportsDoNotMatter(t *testing.T) {
	g := newGame(t)
	id := g.start(rollout.Request{Preset: "medium"})
	post := func(build string, count, crashEvery int, started time.Time) {
		for i := range count {
			g.serial++
			report := matches.Report{Build: build, Map: "dust", Mode: "ranked", Region: "eu", Teams: [][]string{{"ann"}}, StartedAt: started}
			if m := Must(matches.Record(t.Context(), g.db, backend, fmt.Sprint(g.serial), report, g.now))(t); i%crashEvery == 0 {
				Must(matches.ApplyResults(t.Context(), g.db, backend, []matches.Delivery{delivery(m, matches.OutcomeCrashed)}, g.now))(t)
			}
		}
		g.step()
	}
	post("new", 30, 5, g.now)
	post("old", 30, 5, g.now)
	g.holds(id)
	post("old", 100, 100, g.now.Add(-12*time.Minute))
	post("new", 15, 1, g.now.Add(-12*time.Minute))
	Equal(t, g.get(id).State, rollout.Halted)
}

func TestABaselineThatSendsNoTelemetryMakesNoCanaryLookSlow(t *testing.T) {
	for every, want := range map[int]rollout.State{12: rollout.AwaitingApproval, 1: rollout.Halted} {
		t.Run(string(want), func(t *testing.T) {
			g, sent := newGame(t).withTelemetry(), 0
			g.frameUS = func(m matches.Match) int {
				if m.Build == "old" || g.now.Sub(m.StartedAt) < lifetime {
					return 0
				}
				if sent++; sent%every == 0 {
					return 2600
				}
				return 500
			}
			id := g.start(rollout.Request{Approval: true})
			g.run(8 * lifetime)
			Equal(t, []any{g.get(id).State, g.get(id).HaltedMaps}, []any{want, []string{}})
		})
	}
}

func TestABaselineThatIsOverBudgetTooHidesNoSlowerBuild(t *testing.T) {
	g := newGame(t).withTelemetry()
	Must(g.sink.Send(t.Context(), telemetry.Frames, "", []byte(`{"match":"m","build":"old","tick_rate":64,"frame_histogram":[[900,96],[3000,4]]}`)))(t)
	g.now = g.now.Add(time.Second)
	Equal(t, g.get(g.start(rollout.Request{})).Plan.Gates[0], rollout.Gate{Metric: "frame_overrun_ratio", Limit: 0.12, Words: "had frame overruns over 12%"})
}

func TestAnOutageIsNotBlamedOnTheBuildWhoseProcessesAreEmptier(t *testing.T) {
	g := newGame(t)
	g.splitOutside(0.05)
	g.perTick, g.order = 150, func(o *allocation.Order, n int) { o.Server = fmt.Sprint("node-", n%11) }
	id := g.start(rollout.Request{Preset: "medium"})
	g.run(lifetime)
	g.fate = func(matches.Match, time.Duration) matches.Outcome { return matches.OutcomeCrashed }
	g.run(tick)
	g.holds(id)
	if crashed, events := g.canaryCrashes(id); crashed < 10 || events < 18 {
		t.Errorf("%d crashed canary matches, and %d events in all", crashed, events)
	}
}

func TestAStudioThatStaysOnItsBaselineDoesNotComplete(t *testing.T) {
	g := newGame(t)
	g.splitOutside(0.7)
	id := g.start(rollout.Request{})
	g.until(id, "objected", func(rollout.Rollout) bool { return strings.Contains(g.ask(id).Reason, "send them all to new") })
	g.splitOutside(1)
	Equal(t, g.until(id, "ended", ended).State, rollout.Completed)
	Equal(t, g.start(rollout.Request{}), id)
}

func TestAStartWithAnotherPlanIsNoRepeat(t *testing.T) {
	g := newGame(t)
	id := g.start(rollout.Request{})
	_, _, err := rollout.Start(t.Context(), g.db, g.liveops(), rollout.Request{Build: "new", Preset: "small", LifetimeS: 99}, g.reader)
	Refused(t, err, fault.Conflict, "replace")
	Equal(t, g.get(g.start(rollout.Request{LifetimeS: 99, Replace: true})).Plan.LifetimeS, 99)
	Equal(t, g.get(id).State, rollout.Aborted)
}
