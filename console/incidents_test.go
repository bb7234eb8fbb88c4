package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/warroom"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// checkIncidents has the controllers of alerts and incidents take a step.
func (s *site) checkIncidents(at time.Duration) {
	Do(s, alerts.NewWatcher(s.db, metrics.NewReader(s.clickhouse)).Step(s.Context(), At(at)))
	Do(s, warroom.Step(s.Context(), s.db, At(at)))
}

func (s *site) crashThrice(build string) {
	for _, id := range []string{"m1", "m2", "m3"} {
		s.play(id, build, "dust", "bo", matches.OutcomeCrashed)
	}
	s.checkIncidents(time.Minute)
}

func TestAnIncidentIsTakenAndContainedFromTheOverviewWithClickHouseDown(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	s.crashThrice("1.4")
	overview := s.get("/")
	Contains(t, overview.text(), "1 open incident, 1 with nobody on it", "6 players affected Players in the 3 matches that crashed.", "Likely cause The build 1.4 on dust.")
	Contains(t, s.click(overview, "Runbook").text(), "Runbook: crashes", "tickwatch halt")

	taken := s.submit(s.click(overview, "Take it"), "reason", "mine")
	Contains(t, s.get("/").text(), "Taken by liveops")
	Contains(t, s.get("/alerts").text(), "Acknowledged by liveops")
	s.submit(s.click(taken, "Undo"), "reason", "not mine")
	Equal(t, strings.Contains(s.get("/alerts").text(), "Acknowledged by"), false)

	Contains(t, s.submit(s.click(overview, "Halt 1.4 on dust"), "reason", "it crashes").text(), "Done. Halted 1.4 on dust.")
	for _, path := range []string{"/", wallPath, "/incidents/1"} {
		Contains(t, s.get(path).text(), "Contained", "Halted 1.4 on dust")
	}
	Contains(t, s.get(timelinePath+"?incident=1").text(), "Incident 1 opened", "Alert fired", "Halted 1.4 on dust “it crashes” liveops")
	Contains(t, s.click(s.get(timelinePath), "Export a report").html, "# Incident report", "Environment: production.", "| liveops | Halted 1.4 on dust | it crashes |")
}

func TestASlowNodeUnderTheOnlyBuildIsDrainedFromTheOverviewOrExplore(t *testing.T) {
	s := newSite(t)
	for node, micros := range map[string]int{"n1": 1000, "n2": 30_000, "n3": 1000} {
		report := matches.Report{Build: "1.0", Map: "bazaar", Mode: "ranked", Region: "eu", Node: node, Teams: [][]string{{"a" + node}, {"b" + node}}}
		Must(matches.Record(t.Context(), s.db, Who(actor.Backend), "m"+node, report, At(0)))(t)
		Must(matches.Hear(t.Context(), s.db, Who(actor.Node), node, matches.Heartbeat{Region: "eu"}, At(0)))(t)
		s.send(telemetry.Frames, -time.Minute, fmt.Sprintf(`{"match":"m%s","region":"eu","node":%[1]q,"build":"1.0","map":"bazaar","tick_rate":64,"frame_histogram":[[%d,6000]]}`, node, micros))
	}
	Contains(t, s.get("/").text(), "1.0 on bazaar is slow")
	Contains(t, s.click(s.get("/"), "Halt").text(), "Routing has no other build for these matches.")
	s.checkIncidents(-40 * time.Second)
	s.checkIncidents(20 * time.Second)

	overview := s.get("/")
	Contains(t, overview.text(), "2 players affected", "Frames run slow on 1 node", "on 1 of 3 nodes")
	Equal(t, strings.Contains(overview.text(), "1.0 on bazaar is slow"), false)
	Contains(t, s.click(overview, "Drain n2").text(), "a drain is advice", "tickwatch node drain n2")
	compared := s.get("/explore?by=node&metric=frame_time_p99_ms")
	Contains(t, s.click(compared, "Its page").text(), "It takes matches, and has 1 live match")
	Contains(t, s.submit(s.click(compared, "Drain"), "reason", "slow").text(), "Drained node n2, with 1 match left to finish")
	Contains(t, s.get("/").text(), "Contained")
}

func TestAViewerIsToldTheRemedyButLedToNoForm(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	const odd = `<img src=x> "q" 100%/=試?#`
	s.crashThrice(odd)
	Equal(t, s.click(s.get("/"), "Halt "+odd+" on dust").status, http.StatusOK)
	s.signIn(actor.Viewer)
	Contains(t, s.get("/").text(), "For live-ops: Halt "+odd+" on dust")
	for _, path := range []string{"/", wallPath, "/incidents/1", timelinePath} {
		page := s.get(path)
		Contains(t, page.text(), odd+" crashes on dust")
		Equal(t, []bool{strings.Contains(page.html, "/actions/"), strings.Contains(page.html, "<img src=x")}, []bool{false, false})
	}
}

func TestTheWallShowsNoCaseWhoeverSignedItIn(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	Must(s.db.Exec(t.Context(), `
		WITH flagged AS (INSERT INTO players (id) VALUES ('a'), ('b'), ('c') RETURNING key)
		INSERT INTO cases (id, player_key, origin, opened_at, flagged) SELECT 'c' || key, key, 'detector', $1, true FROM flagged`, At(0)))(t)
	s.checkIncidents(time.Minute)
	telling := func() (paths []string) {
		for _, path := range []string{"/", wallPath, timelinePath, reportPath, "/incidents/1000001"} {
			if strings.Contains(s.get(path).html, "wave of cheating") {
				paths = append(paths, path)
			}
		}
		return paths
	}
	Equal(t, telling(), nil)
	s.signIn(actor.Admin)
	Equal(t, telling(), []string{"/", timelinePath, reportPath, "/incidents/1000001"})
}

func TestAWallThatNobodyChecksSaysSoAndIsNotGreen(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	s.checkIncidents(-4 * time.Minute)
	wall := s.get(wallPath)
	Contains(t, wall.text(), "last checked 5 min ago", "No incident is known")
	Equal(t, []bool{strings.Contains(wall.html, "good"), strings.Contains(wall.html, "<nav")}, []bool{false, false})
}

func TestNeitherOverviewNorWallIsCalmWhileARuleIsBlind(t *testing.T) {
	s := newSite(t)
	s.checkIncidents(0)
	Must(s.db.Exec(s.Context(), `UPDATE alert_checks SET error = 'out of memory' WHERE rule = 'wait'`))(t)
	for _, path := range []string{"/", "/wall"} {
		Contains(t, s.get(path).text(), "1 alert rule cannot judge")
	}
}
