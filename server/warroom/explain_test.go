package warroom

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/capacity/gate"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/matchmaking"
	"github.com/tickwatch/tickwatch/server/schedule"
	"github.com/tickwatch/tickwatch/server/schedule/trial"
)

// calm is a fleet of ten nodes in each of eu and us, with a baseline on four maps and a canary that began ten minutes ago.
func calm() *facts {
	f := &facts{
		now: At(0), demand: map[string]demand{},
		builds:    canary.Builds{{Definition: canary.Definition{ID: "new"}}, {Definition: canary.Definition{ID: "old"}, Baseline: true}},
		plan:      capacity.Plan{Samples: map[string]capacity.Sample{}},
		schedules: map[string]versions{"ranked": {inForce: schedule.Revision{Version: 3}, standing: schedule.Revision{Version: 3}, former: 2, newest: 3}},
		changes:   []audit.Entry{{Time: At(-10 * time.Minute), Action: "rollout.start", Target: "rollout:r1", Summary: "Started", Detail: map[string]string{"build": "new"}}},
	}
	for _, name := range []string{"dust", "mill", "isle", "port"} {
		f.tallies = append(f.tallies, matches.Tally{Build: "new", Map: name, Started: 50}, matches.Tally{Build: "old", Map: name, Started: 1000})
		f.seats = append(f.seats, seats{Build: "new", Map: name, Playing: 500}, seats{Build: "old", Map: name, Playing: 10_000})
	}
	for region, live := range map[string]int{"eu": 150, "us": 270} {
		f.plan.Samples[region] = capacity.Sample{Time: f.now, Live: 10 * live, Playing: 100 * live, Queued: 700}
		for n := range 10 {
			f.nodes = append(f.nodes, capacity.Node{State: capacity.Active, Node: matches.Node{ID: fmt.Sprint(region, n), Region: region, LastSeen: f.now, Live: live}})
		}
	}
	return f
}

// fire adds an alert that began a minute ago, with labels in pairs.
func (f *facts) fire(rule string, pairs ...string) *alerts.Alert {
	a := alerts.Alert{ID: int64(len(f.firing) + 1), Rule: rule, Labels: alerts.Labels{}, Severity: alerts.Warning, StartedAt: f.now.Add(-time.Minute), Value: 1, Limit: 10, Link: "/explore"}
	for i := 0; i < len(pairs); i += 2 {
		a.Labels[pairs[i]] = pairs[i+1]
	}
	f.firing = append(f.firing, a)
	return &f.firing[len(f.firing)-1]
}

// crash spreads some crashes over nodes.
func (f *facts) crash(build, mapName string, count int, nodes ...string) {
	if nodes == nil {
		nodes = []string{"eu1", "us1", "us2"}
	}
	for n := range count {
		node := nodes[n%len(nodes)]
		f.losses = append(f.losses, loss{Cause: matches.Crashed, Build: build, Map: mapName, Region: node[:2], Node: node, Minute: f.now.Add(-time.Minute), Matches: 1, Players: 10})
	}
	for i, t := range f.tallies {
		if t.Build == build && t.Map == mapName {
			f.tallies[i].Crashed += count
		}
	}
	f.fire("crashes", "build", build, "map", mapName)
}

func (f *facts) kill(nodes ...string) {
	for _, id := range nodes {
		for i := range f.nodes {
			if f.nodes[i].ID == id {
				f.nodes[i].LastSeen, f.nodes[i].State = f.now.Add(-2*time.Minute), capacity.Silent
			}
		}
		f.losses = append(f.losses, loss{Cause: matches.NodeLost, Build: "new", Map: "dust", Region: id[:2], Node: id, Minute: f.now.Add(-time.Minute), Matches: 20, Players: 200})
		f.fire("matches_terminated", "region", id[:2], "node", id)
	}
}

func (f *facts) verdicts() (all []string) {
	for _, found := range explain(*f) {
		all = append(all, fmt.Sprintf("%s | %s | %s | %d alerts, %d changes | %s", found.Players, found.Title, found.Cause.Kind, len(found.Signs), len(found.Cause.Changes), found.Remedies[0].Text))
	}
	return all
}

func TestEachTroubleIsLaidToWhatBestExplainsIt(t *testing.T) {
	for name, scene := range map[string]struct {
		happen func(*facts)
		want   []string
	}{
		"a canary crashes on one map, and its voids follow": {func(f *facts) {
			f.crash("new", "dust", 15)
			f.fire("voided_matches", "region", "us")
		}, []string{"150 | new crashes on dust | build | 2 alerts, 1 changes | Halt new on dust"}},
		"a canary crashes on most maps": {func(f *facts) {
			for _, name := range []string{"dust", "mill", "isle"} {
				f.crash("new", name, 10)
			}
		}, []string{"300 | new crashes | build | 3 alerts, 1 changes | Halt new"}},
		"a spike that begins with a canary, and that the baseline shares, is the map's": {func(f *facts) {
			f.crash("new", "dust", 6)
			f.crash("old", "dust", 90)
		}, []string{"960 | Matches crash on dust | map | 2 alerts, 0 changes | Switch off dust"}},
		"on every map it is nobody's": {func(f *facts) {
			for _, name := range []string{"dust", "mill", "isle", "port"} {
				f.crash("new", name, 5)
				f.crash("old", name, 100)
			}
		}, []string{"4,200 | Matches crash on every build | unknown | 8 alerts, 0 changes | Compare the builds"}},
		"a canary far worse than a baseline that is bad too is still its own incident": {func(f *facts) {
			f.crash("new", "dust", 25)
			f.crash("old", "dust", 10)
		}, []string{"100 | Matches crash on dust | map | 1 alerts, 0 changes | Switch off dust", "250 | new crashes on dust | build | 1 alerts, 1 changes | Halt new on dust"}},
		"crashes that gather on a node": {func(f *facts) {
			f.crash("old", "dust", 12, "eu3")
			f.crash("old", "mill", 12, "eu3")
		}, []string{"240 | Matches crash on node eu3 | node | 2 alerts, 0 changes | Drain eu3"}},
		"crashes that gather in a region":   {func(f *facts) { f.crash("old", "dust", 30, "eu1", "eu2", "eu3") }, []string{"300 | Matches crash in eu | region | 1 alerts, 0 changes | Switch off eu"}},
		"a canary's one node is not blamed": {func(f *facts) { f.crash("new", "dust", 15, "eu3") }, []string{"150 | new crashes on dust | build | 1 alerts, 1 changes | Halt new on dust"}},
		"a halt with no alert": {func(f *facts) {
			f.builds[0].Halts = []canary.HaltInfo{{Map: "mill", Actor: controllerName, Reason: "Slow frames.", Time: f.now}, {Map: "isle", Actor: "ann", Time: f.now}}
		}, []string{"500 | The rollout of new was stopped on mill | build | 0 alerts, 1 changes | Halt new on mill"}},
		"slow frames on one build, and on one map": {func(f *facts) {
			f.fire("frame_time", "build", "new", "map", "dust")
			f.fire("frame_overruns", "build", "new", "map", "mill")
			f.fire("frame_overruns", "build", "old", "map", "mill")
		}, []string{"10,500 | Frames run slow on mill | map | 2 alerts, 0 changes | Switch off mill", "500 | new runs slow on dust | build | 1 alerts, 1 changes | Halt new on dust"}},
		"killed nodes that ran the canary, in two regions": {func(f *facts) {
			f.kill("eu1", "eu2", "us1")
			f.fire("voided_matches", "region", "eu")
			f.fire("ready_buffer", "region", "eu")
			f.fire("wait", "mode", "ranked", "band", "mid")
		}, []string{"600 | 3 nodes went down in eu and us | node | 6 alerts, 0 changes | Drain eu1"}},
		"most of a region's nodes": {func(f *facts) { f.kill("eu0", "eu1", "eu2", "eu3", "eu4", "eu5", "eu6") },
			[]string{"1,400 | Most nodes of eu are down | region | 7 alerts, 0 changes | Switch off eu"}},
		"a surge in two regions, with all that follows": {func(f *facts) {
			for _, region := range []string{"eu", "us"} {
				f.demand[region] = demand{Before: 33, Peak: 110}
				f.fire("ready_buffer", "region", region)
			}
			f.fire("time_to_ready", "region", "eu", "build", "old")
			f.fire("rating_spread", "mode", "ranked", "band", "top")
			f.fire("ticket_churn", "mode", "ranked", "band", "mid")
		}, []string{"1,400 | More players than servers in eu and us | demand | 5 alerts, 0 changes | Raise the buffer of eu"}},
		"a fleet that went quiet, whose queue grows as in a surge": {func(f *facts) {
			for i := range f.nodes {
				f.nodes[i].LastSeen, f.nodes[i].State, f.nodes[i].TellsReady = At(-5*time.Minute), capacity.Gone, true
			}
			f.demand["eu"] = demand{Before: 3, Peak: 9}
			f.fire("ready_buffer", "region", "eu")
		}, []string{"700 | Too few servers in eu | region | 1 alerts, 0 changes | See its nodes"}},
		"a small studio's busy minute is no surge": {func(f *facts) {
			f.demand["eu"] = demand{Before: 0.1, Peak: 0.2}
			f.fire("ready_buffer", "region", "eu")
		}, []string{"700 | Too few servers in eu | region | 1 alerts, 0 changes | Raise the buffer of eu"}},
		"a gate left closed": {func(f *facts) {
			f.gates = []gate.Status{{InLine: 50, Gate: gate.Gate{Region: "eu", Override: gate.Override{Mode: gate.Closed, Actor: "ann"}}}}
			f.fire("login_line", "region", "eu")
		}, []string{"750 | Players wait to log in to eu | change | 1 alerts, 0 changes | Set the gate back to auto"}},
		"too many drains": {func(f *facts) {
			for i := range f.nodes {
				f.nodes[i].State, f.nodes[i].Drain = capacity.Draining, &capacity.Drain{}
			}
			f.fire("ready_buffer", "region", "eu")
		}, []string{"700 | Too few servers in eu | change | 1 alerts, 0 changes | Undrain eu0"}},
		"a version on trial is stopped, not reverted": {func(f *facts) {
			f.schedules["ranked"] = versions{onTrial: &trial.Trial{ID: "ranked-v4", Version: 4}, newest: 4}
			f.fire("rating_spread", "mode", "ranked", "band", "low").Suspect = &alerts.Suspect{Version: "4", Former: "3"}
		}, []string{"unknown | Uneven matches in ranked, low band | change | 1 alerts, 0 changes | Stop the trial of version 4"}},
		"a schedule changed just before, with nothing to compare it to": {func(f *facts) {
			f.changes = []audit.Entry{{Time: At(-5 * time.Minute), Action: "schedule.update", Target: "schedule:ranked", Detail: map[string]string{"version": "3"}}}
			f.fire("rating_spread", "mode", "ranked", "band", "low").Samples = 80
		}, []string{"80+ | Uneven matches in ranked, low band | change | 1 alerts, 1 changes | Revert to version 2"}},
		"a queue held up by a switch": {func(f *facts) {
			f.backlogs = []matchmaking.Backlog{{Mode: "ranked", WaitingFor: "a map to be switched on", Players: 90}}
			f.fire("matchmaker_stalled", "mode", "ranked").Players = 90
		}, []string{"90 | matchmaker_stalled in ranked | change | 1 alerts, 0 changes | See what is switched off"}},
		"sampled network rows are scaled to all who play": {func(f *facts) {
			a := f.fire("network_loss", "cause", "isp", "region", "eu", "asn", "64500")
			a.Players, a.Samples = 31, 150
		}, []string{"~3,100 | Packet loss for AS64500 in eu | asn | 1 alerts, 0 changes | Steer AS64500"}},
		"one platform's drops are not the crashes'": {func(f *facts) {
			f.crash("new", "dust", 15)
			f.fire("disconnects", "platform", "console", "client_version", "7").Samples = 40
		}, []string{"150 | new crashes on dust | build | 1 alerts, 1 changes | Halt new on dust", "40 | disconnects on console 7 | client | 1 alerts, 0 changes | Compare platforms and versions"}},
		"ClickHouse down, with all that goes blind": {func(f *facts) {
			f.fire("collector", "collector", "c1")
			f.fire("clickhouse_down")
			f.fire("detector_failing")
		}, []string{"unknown | ClickHouse is down | pipeline | 3 alerts, 0 changes | Check the pipeline"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := calm()
			scene.happen(f)
			Equal(t, f.verdicts(), scene.want)
		})
	}
}

func TestWaitsThatOutlastAShortageAreNotLaidToTheSchedule(t *testing.T) {
	f := calm()
	f.demand["eu"] = demand{Before: 33, Peak: 110}
	f.fire("wait", "mode", "ranked", "band", "mid").Suspect = &alerts.Suspect{Version: "3", Former: "2"}
	f.fire("ready_buffer", "region", "eu")
	f.step(t, 0)
	f.firing = f.firing[:1]
	Equal(t, []string{f.step(t, 5*time.Minute), f.step(t, 6*time.Minute)}, []string{"demand recovering", "change unattended"})
}

// step takes one without a database, and says how the only incident stands.
func (f *facts) step(t *testing.T, wait time.Duration) string {
	t.Helper()
	f.now = f.now.Add(wait)
	f.open = reconcile(f.open, explain(*f), measures{}, f.now)
	Equal(t, len(f.open), 1)
	i := f.open[0].incident()
	if i.State != Ended {
		measures{}.settle(&i)
	}
	return fmt.Sprint(i.Cause.Kind, " ", i.State)
}

func TestTheDelayThatShowsAfterAnOutageOfResultsIsTheSameIncident(t *testing.T) {
	f := calm()
	pending := *f.fire("results_pending", "region", "eu")
	delay := *f.fire("result_delay", "region", "eu")
	var states []string
	for _, firing := range [][]alerts.Alert{{pending}, nil, {delay}, nil} {
		f.firing = firing
		states = append(states, f.step(t, 2*time.Minute))
	}
	Equal(t, states, []string{"results_path unattended", "results_path recovering", "results_path recovering", "results_path ended"})
}

func TestAShortageAfterDrainsAndDeathsStaysWithTheNodes(t *testing.T) {
	f := calm()
	for i := range f.nodes {
		if f.nodes[i].ID == "eu9" {
			f.nodes[i].State, f.nodes[i].Drain = capacity.Draining, &capacity.Drain{}
		}
	}
	f.fire("ready_buffer", "region", "eu")
	f.kill("eu1")
	Equal(t, f.step(t, 0), "node unattended")
	f.firing = f.firing[:1]
	Equal(t, f.step(t, 30*time.Second), "node recovering")
}

func TestEveryFiringAlertIsInExactlyOneIncidentWithARemedy(t *testing.T) {
	SeedProperties()
	rules := Must(alerts.Rules(t.Context(), dbtest.Postgres(t)))(t)
	values := map[string][]string{
		"build": {"new", "old", "stray"}, "map": {"dust", "mill"}, "region": {"eu", "us"}, "node": {"eu1", "us1", "stray"}, "asn": {"1", "2"},
		"cause": {"isp", "region", "node", "build"}, "mode": {"ranked", "stray"},
	}
	rapid.Check(t, func(rt *rapid.T) {
		f := calm()
		if rapid.Bool().Draw(rt, "one build") {
			f.withoutCanary()
		}
		for range 3 { // Each step starts from the incidents of the one before.
			f.firing = f.firing[:rapid.IntRange(0, len(f.firing)).Draw(rt, "kept")]
			for _, rule := range rapid.SliceOfN(rapid.SampledFrom(rules), 0, 25).Draw(rt, "rules") {
				a := f.fire(rule.Name)
				if ofRule(frameRules()...)(*a) && rapid.Bool().Draw(rt, "names a node") {
					a.Suspect = &alerts.Suspect{Nodes: []string{rapid.SampledFrom(values["node"]).Draw(rt, "suspect")}}
				}
				for _, name := range rule.Labels {
					if value := rapid.SampledFrom(append(values[name], "", "x")).Draw(rt, name); value != "" {
						a.Labels[name] = value
					}
				}
			}
			found, told, subjects := explain(*f), map[int64]int{}, map[string]bool{}
			for _, one := range found {
				for _, sign := range one.Signs {
					told[sign.AlertID]++
				}
				if one.Title == "" || one.Kind == "" || one.Cause.Kind == "" || one.Players.How == "" || len(one.Remedies) == 0 || one.Runbook == "" || subjects[one.subject] {
					rt.Fatalf("incomplete or repeated: %+v", *one)
				}
				subjects[one.subject] = true
			}
			for _, a := range f.firing {
				if told[a.ID] != 1 {
					rt.Fatalf("%s %v is in %d incidents", a.Rule, a.Labels, told[a.ID])
				}
			}
			records := reconcile(f.open, found, measures{}, f.now)
			f.open = records[len(records)-len(found):]
		}
	})
}
