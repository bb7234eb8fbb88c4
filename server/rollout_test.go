package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/allocation"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/telemetry"
)

func TestAHealthyBuildTakesTheBaselinesPlaceAndCanBeRolledBack(t *testing.T) {
	g, ctx := newGame(t).withTelemetry(), t.Context()
	id := g.start(rollout.Request{})
	g.until(id, "reached 50%", func(r rollout.Rollout) bool { return r.Share == 0.5 })
	Equal(t, Must(rollout.Ask(ctx, g.db, id, 0.25, g.now))(t).Verdict, rollout.Advance)
	Equal(t, Must(rollout.Ask(ctx, g.db, id, 0.5, g.now))(t).Verdict, rollout.Hold)
	g.until(id, "ended", ended)
	Equal(t, g.decisions(), []string{"Advanced new from 25% to 50%", "Advanced new from 50% to 100%", "Completed the rollout of new in place of old"})
	Equal(t, g.ask(id).Verdict, rollout.Advance)
	Contains(t, g.ask(id).Reason, "no baseline")
	Equal(t, g.next("true"), []string{"new"})

	Refused(t, Err(rollout.Abort(ctx, g.db, g.liveops(), id)), fault.Conflict, "roll it back")
	Must(rollout.RollBack(ctx, g.db, g.liveops(), id))(t)
	Equal(t, Must(rollout.RollBack(ctx, g.db, g.liveops(), id))(t), 0)
	Equal(t, g.next("true"), []string{"old"})
	Equal(t, g.ask(id).Verdict, rollout.Halt)
}

func TestAMapThatCrashesIsHaltedAloneAndTheBaselineKeepsIt(t *testing.T) {
	g := newGame(t)
	g.fate = crashing("mill")
	id := g.start(rollout.Request{})
	g.until(id, "halted a map", haltedAMap)
	answer := g.ask(id)
	Equal(t, []any{answer.Verdict, answer.HaltedMaps, g.decisions()}, []any{rollout.Halt, []string{"mill"}, []string{"Halted new on mill"}})
	Contains(t, answer.Reason, "mill: ", "were the canary's", "halt line")
	Equal(t, g.next("map = 'mill'"), []string{"old"})
	Equal(t, g.next("map <> 'mill'"), []string{"new", "old"})

	g.until(id, "reached 100%", func(r rollout.Rollout) bool { return r.Share == 1 })
	g.run(4 * lifetime)
	Equal(t, g.get(id).State, rollout.Running)
	Equal(t, g.next("map = 'mill'"), []string{"old"})
}

func TestASecondBadMapHaltsTheBuild(t *testing.T) {
	g := newGame(t)
	g.fate = crashing("mill")
	id := g.start(rollout.Request{Approval: true})
	g.until(id, "halted a map", haltedAMap)
	g.fate = crashing("mill", "port")
	Equal(t, g.until(id, "ended", ended).State, rollout.Halted)
	Equal(t, g.decisions(), []string{"Halted new on mill", "Halted new", "Ended the rollout of new at 25%"})
	Equal(t, g.next("true"), []string{"old"})
}

func TestAResumedMapIsJudgedOnNewMatchesOnly(t *testing.T) {
	g := newGame(t)
	g.fate = crashing("mill")
	id := g.start(rollout.Request{Approval: true})
	g.until(id, "halted a map", haltedAMap)
	g.run(tick)
	g.fate = sound
	Must(canary.Resume(t.Context(), g.db, g.liveops(), "new", "mill"))(t)
	g.run(lifetime)
	g.holds(id)
	g.fate = crashing("mill")
	g.until(id, "halted it again", haltedAMap)
}

func TestASlowBuildIsHaltedOnItsMap(t *testing.T) {
	g := newGame(t).withTelemetry()
	g.frameUS = func(m matches.Match) int {
		if m.Build == "new" && m.Map == "port" {
			return 2600
		}
		return 2400
	}
	id := g.start(rollout.Request{})
	Equal(t, g.until(id, "halted a map", haltedAMap).HaltedMaps, []string{"port"})
	Contains(t, g.ask(id).Reason, "had a frame time p99 over budget")
}

func TestAChangeOfSettingsIsGatedOnClampsAndHits(t *testing.T) {
	g := newGame(t).withTelemetry()
	send := func(stream telemetry.Stream, lines ...string) {
		Equal(t, Must(g.sink.Send(t.Context(), stream, "", []byte(strings.Join(lines, "\n"))))(t).Rejected, []telemetry.Rejection{})
	}
	send(telemetry.Network, `{"match":"m","build":"old","shots":100,"shots_clamped":1}`)
	send(telemetry.Shots, `{"match":"m","build":"old","hit":true}`, `{"match":"m","build":"old","hit":false}`)
	g.now = g.now.Add(time.Second)
	g.register(canary.Definition{ID: "cap-120", Settings: map[string]any{"rewind_cap_ms": 120}})
	id := g.start(rollout.Request{Build: "cap-120"})
	Equal(t, g.get(id).Plan.Gates, []rollout.Gate{
		{Metric: "frame_overrun_ratio", Limit: 0.01, Words: "had a frame time p99 over budget"},
		{Metric: "rewind_clamped_ratio", Limit: 0.05, Words: "had rewind clamps over 5%"},
		{Metric: "hit_ratio", Limit: 0.4, Below: true, Words: "had hits under 40%"},
	})
	g.until(id, "ended", func(r rollout.Rollout) bool {
		var rows []string
		for _, m := range g.live {
			rows = append(rows, fmt.Sprintf(`{"match":%q,"shots":100,"shots_clamped":%d}`, m.ID, map[string]int{"old": 1, "cap-120": 9}[m.Build]))
		}
		send(telemetry.Network, rows...)
		return ended(r)
	})
	Contains(t, g.ask(id).Reason, "had rewind clamps over 5%", "The build is halted.")
}

func TestAPilotGivesEachMapItsMatchesAndThenRests(t *testing.T) {
	g := newGame(t)
	id := g.start(rollout.Request{Pilot: new(8)})
	g.until(id, "filled its pilot", func(r rollout.Rollout) bool { return len(r.Position.Resting) == 3 })
	Equal(t, Must(canary.Get(t.Context(), g.db, "new"))(t).Rollouts[0].RestingMaps, []string{"dust", "mill", "port"})
	Equal(t, g.next("true"), []string{"old"})
	g.until(id, "left its pilot", func(r rollout.Rollout) bool { return !r.Position.Pilot })
	Equal(t, g.decisions(), []string{"Advanced new from pilot to 25%"})
	Equal(t, g.next("true"), []string{"new", "old"})
}

func TestOnApprovalEachStageWaitsForAPerson(t *testing.T) {
	g, ctx := newGame(t), t.Context()
	id := g.start(rollout.Request{Approval: true})
	Refused(t, Err(rollout.Approve(ctx, g.db, g.liveops(), id, "")), fault.Conflict, "not waiting")
	g.until(id, "asked", awaitsAPerson)
	g.run(lifetime)
	g.holds(id, "Waiting for approval")
	Refused(t, Err(rollout.Approve(ctx, g.db, As(actor.Viewer), id, "")), fault.Forbidden, "viewer")
	Must(rollout.Approve(ctx, g.db, g.liveops(), id, "25%"))(t)
	Equal(t, Must(rollout.Approve(ctx, g.db, g.liveops(), id, "25%"))(t), 0)
	Equal(t, g.until(id, "asked again", awaitsAPerson).Share, 0.5)
	Refused(t, Err(rollout.Approve(ctx, g.db, g.liveops(), id, "25%")), fault.Conflict, "now at 50%")
}

func TestARegionalRolloutLeavesOtherRegionsAlone(t *testing.T) {
	g := newGame(t)
	g.perTick, g.order = 120, func(o *allocation.Order, n int) { o.Regions = g.Regions()[n%2:][:1] }
	g.until(g.start(rollout.Request{Regions: []string{"us"}}), "ended", ended)
	Equal(t, g.column(`SELECT DISTINCT build || rollout FROM matches WHERE region = 'eu'`), []string{"old"})
	Equal(t, g.next("region = 'us'"), []string{"new"})

	g.until(g.start(rollout.Request{}), "ended", ended)
	build := Must(canary.Get(t.Context(), g.db, "new"))(t)
	Equal(t, []any{build.Baseline, build.BaselineRegions}, []any{true, []string(nil)})
}

func TestAPinnedModeTakesNoPartUnlessItsBuildIsHalted(t *testing.T) {
	g, ctx := newGame(t), t.Context()
	g.register(canary.Definition{ID: "cup"})
	Must(canary.Pin(ctx, g.db, g.liveops(), "casual", "cup"))(t)
	g.order = func(o *allocation.Order, n int) { o.Mode = []string{"ranked", "casual"}[n%2] }
	g.start(rollout.Request{})
	Equal(t, g.next("mode = 'casual'"), []string{"cup"})
	Must(canary.Halt(ctx, g.db, g.liveops(), "cup", "dust"))(t)
	Equal(t, g.next("mode = 'casual' AND map = 'dust'"), []string{"old"})
	Equal(t, g.column(`SELECT DISTINCT rollout FROM matches WHERE mode = 'casual'`), []string{""})
	Must(canary.Pin(ctx, g.db, g.liveops(), "casual", ""))(t)
	Equal(t, g.next("mode = 'casual'"), []string{"new", "old"})
}

func TestClientsThatOnlyTheCanaryAcceptsAreJudgedAgainstAbsoluteLimits(t *testing.T) {
	g := newGame(t)
	Must(g.db.Exec(t.Context(), `UPDATE builds SET client_versions = CASE id WHEN 'old' THEN '{1}' ELSE '{2}' END::text[]`))(t)
	g.order = func(o *allocation.Order, n int) { o.ClientVersion = fmt.Sprint(1 + n%2) }
	g.fate = crashing("dust")
	id := g.start(rollout.Request{})
	Equal(t, g.until(id, "halted a map", haltedAMap).HaltedMaps, []string{"dust"})
	Contains(t, g.ask(id).Reason, "no baseline")
	Equal(t, g.column(`SELECT DISTINCT client_version || ' ' || build FROM matches ORDER BY 1`), []string{"1 old", "2 new"})
	Contains(t, fmt.Sprint(g.get(id).RetreatWarnings(Must(canary.Load(t.Context(), g.db))(t))), "unable to play")
}

func TestARolloutDoesNotCompleteWhileOldClientsNeedTheBaseline(t *testing.T) {
	g := newGame(t)
	Must(g.db.Exec(t.Context(), `UPDATE builds SET client_versions = '{2}' WHERE id = 'new'`))(t)
	g.order = func(o *allocation.Order, n int) { o.ClientVersion = fmt.Sprint(1 + min(n%10, 1)) }
	id := g.start(rollout.Request{})
	g.until(id, "waited for clients", func(rollout.Rollout) bool {
		return strings.Contains(g.ask(id).Reason, "client version 1 can join only old")
	})
	g.order = func(o *allocation.Order, _ int) { o.ClientVersion = "2" }
	Equal(t, g.until(id, "ended", ended).State, rollout.Completed)
}

func (g *game) splitOutside(share float64) {
	g.perTick, g.outside = 30, func() string {
		if g.random.Float64() < share {
			return "new"
		}
		return "old"
	}
}

func TestMatchesThatAreOnlyReportedAreJudgedToo(t *testing.T) {
	g := newGame(t)
	g.splitOutside(0.2)
	g.fate = crashing("port")
	id := g.start(rollout.Request{})
	Equal(t, g.until(id, "halted a map", haltedAMap).HaltedMaps, []string{"port"})
	Contains(t, g.ask(id).Reason, "were the canary's")
}

// By the rollout's 25%, or by the fraction of all matches so far, these crashes would be the canary's fault.
func TestAStudioThatRaisesItsOwnShareIsNotBlamedForEarlyCrashes(t *testing.T) {
	g := newGame(t)
	g.splitOutside(0)
	id := g.start(rollout.Request{})
	g.run(2 * lifetime)
	g.splitOutside(0.8)
	g.run(lifetime)
	g.fate = func(m matches.Match, age time.Duration) matches.Outcome {
		if age == tick && g.random.Float64() < 0.5 {
			return matches.OutcomeCrashed
		}
		return sound(m, age)
	}
	g.run(2 * lifetime)
	g.holds(id)
	crashes := 0
	for _, m := range g.latest(id).Evidence.Maps {
		crashes += m.Canary.Crashed
	}
	if crashes < 50 {
		t.Errorf("the evidence has only %d crashes", crashes)
	}
}

func TestAnExcludedIncidentNeitherHaltsNorProves(t *testing.T) {
	g, ctx := newGame(t), t.Context()
	id := g.start(rollout.Request{})
	g.run(lifetime)
	from := g.now.Add(time.Second)
	g.fate = crashing("dust", "mill", "port")
	g.play()
	g.fate = sound
	Refused(t, Err(rollout.Exclude(ctx, g.db, g.liveops(), id, from, g.now.Add(2*time.Hour))), fault.Invalid, "time zone")
	Must(rollout.Exclude(ctx, g.db, g.liveops(), id, from, g.now.Add(time.Second)))(t)
	g.run(lifetime)
	g.holds(id)
	for _, m := range g.latest(id).Evidence.Maps {
		Equal(t, []int{m.Canary.Crashed, m.Canary.Finished, m.Baseline.Finished}, []int{0, 0, 0})
	}
	Must(rollout.Include(ctx, g.db, g.liveops(), id, Must(rollout.Exclusions(ctx, g.db, id))(t)[0].ID))(t)
	g.step()
	Equal(t, g.get(id).State, rollout.Halted)
}

func TestARareMapIsNamedAndCanBeWaived(t *testing.T) {
	g := newGame(t)
	g.order = func(o *allocation.Order, n int) {
		if n%300 == 1 {
			o.Map = "attic"
		}
	}
	Must(g.db.Exec(t.Context(), `INSERT INTO maps VALUES ('attic'); UPDATE modes SET maps = maps || '{attic}'`))(t)
	id := g.start(rollout.Request{})
	g.until(id, "stalled", func(r rollout.Rollout) bool { return r.Stalled })
	g.holds(id, "attic")
	Refused(t, Err(rollout.Waive(t.Context(), g.db, g.liveops(), id, "atic", true)), fault.Invalid, "attic, dust")
	Must(rollout.Waive(t.Context(), g.db, g.liveops(), id, "attic", true))(t)
	Equal(t, g.until(id, "advanced", func(r rollout.Rollout) bool { return r.Share > 0.25 }).Stalled, false)
}

func TestAStartIsCheckedAndARepeatChangesNothing(t *testing.T) {
	g, ctx := newGame(t), t.Context()
	refused := func(request rollout.Request, kind fault.Kind, words string) {
		t.Helper()
		_, _, err := rollout.Start(ctx, g.db, g.liveops(), request, g.reader)
		Refused(t, err, kind, words)
	}
	refused(rollout.Request{Build: "old"}, fault.Invalid, "baseline already")
	refused(rollout.Request{Build: "new", Preset: "huge"}, fault.Invalid, "large, medium, small")
	refused(rollout.Request{Build: "new", Regions: []string{"ue"}}, fault.Invalid, "the regions are eu, us")
	refused(rollout.Request{Build: "new", Gates: &[]rollout.Gate{{Metric: "wait_p95_s"}}}, fault.Invalid, "gates[0].metric")
	refused(rollout.Request{Build: "new", Stages: []rollout.Stage{{Share: 0.5, MapLimit: 0.1, AllLimit: 0.1}}}, fault.Invalid, "stages")
	id := g.start(rollout.Request{})
	Equal(t, g.start(rollout.Request{}), id)
	refused(rollout.Request{Build: "newer"}, fault.Conflict, id)
	Refused(t, Err(canary.SetShare(ctx, g.db, g.liveops(), "new", 0.9)), fault.Conflict, id)
	Refused(t, Err(canary.MakeBaseline(ctx, g.db, g.liveops(), "new")), fault.Conflict, id)
	Equal(t, g.column(`SELECT action FROM audit WHERE action LIKE 'rollout.%'`), []string{"rollout.start"})
}
