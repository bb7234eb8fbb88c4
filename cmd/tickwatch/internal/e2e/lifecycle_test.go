package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tickwatch/tickwatch/internal/dbtest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
)

// parents maps each living process to its parent.
func parents(t testing.TB) map[int]int {
	all := map[int]int{}
	for line := range strings.Lines(string(Must(exec.Command("ps", "-A", "-o", "pid=,ppid=,stat=").Output())(t))) {
		var pid, parent int
		var state string
		if Must(fmt.Sscan(line, &pid, &parent, &state))(t); !strings.HasPrefix(state, "Z") {
			all[pid] = parent
		}
	}
	return all
}

// stop signals the stack, and waits until none of its descendants is left.
func (d dev) stop(signal syscall.Signal) int {
	family, all := []int{d.cmd.Process.Pid}, parents(d.TB)
	for i := 0; i < len(family); i++ {
		for pid, parent := range all {
			if parent == family[i] {
				family = append(family, pid)
			}
		}
	}
	if len(family) < 8 {
		d.Errorf("the stack has only %d processes", len(family))
	}
	code := d.signal(signal)
	Eventually(d, "every process is gone", func() bool {
		living := parents(d.TB)
		return !slices.ContainsFunc(family, func(pid int) bool { return living[pid] != 0 })
	})
	return code
}

func (d dev) awaitMatch(query string) (found matches.Match) {
	d.Helper()
	Eventually(d, "there is a match with "+query, func() bool {
		all := list[matches.Match](d, "/v1/matches?"+query)
		if len(all) > 0 {
			found = all[0]
		}
		return len(all) > 0
	})
	return found
}

func TestDevKeepsItsDataAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	dir, long := t.TempDir(), []string{"--matches", "1", "--match-duration", "10m"}
	first := startDev(t, dir, nil, long...)
	Equal(t, Must(os.Stat(filepath.Join(dir, "env")))(t).Mode(), 0o600)
	Contains(t, run(t, nil, 1, "dev", "--data", dir, "--listen", "127.0.0.1:0"), dir, "in use")
	Contains(t, run(t, nil, 1, "dev", "--data", t.TempDir(), "--listen", strings.TrimPrefix(first.URL, "http://")), "already in use")

	// Voiding a running match ends its server, and its players play again.
	voided := first.awaitMatch("state=running")
	Contains(t, run(t, nil, 0, "void", voided.ID, "--data", dir, "--reason", "test"), "Warning: The match is being played", "Voided")
	var server int
	Must(fmt.Sscanf(voided.Server, "pid-%d", &server))(t)
	Eventually(t, "its server exits", func() bool { return parents(t)[server] == 0 })
	interrupted := first.awaitMatch("state=running&player=" + voided.Teams[0][0])

	Equal(t, first.stop(syscall.SIGINT), 0)
	Contains(t, run(t, nil, 1, "build", "list", "--data", dir), "no tickwatch dev is running")

	// The shell still has the first run's variables, as after following its own hint.
	second := startDev(t, dir, first.vars, long...)
	Equal(t, second.Token, first.Token)
	Equal(t, get[matches.Match](second, "/v1/matches/"+interrupted.ID).VoidCause, matches.NodeLost)
	Contains(t, run(t, second.vars, 0, "alert", "silences"), "matches_terminated", "tickwatch dev was stopped")
	killed := second.awaitMatch("state=running")
	second.stop(syscall.SIGKILL)

	third := startDev(t, dir, nil, long...)
	Eventually(t, "the killed match is given up", func() bool {
		return get[matches.Match](third, "/v1/matches/"+killed.ID).VoidCause == matches.PresumedLost
	})
	Equal(t, len(list[matches.Match](third, "/v1/matches?void_cause=crashed")), 0)
}

func TestALocalMatchNeedsNothingRunningAndShowsUpLater(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	Contains(t, run(t, nil, 0, "gamesrv", "--bots", "10", "--duration", "3s", "--build", "mine", "--data", dir), "p99", "oss", "lamp", "Charts: run tickwatch dev")
	d := startDev(t, dir, nil, "--empty")
	Contains(t, run(t, nil, 0, "gamesrv", "--bots", "2", "--duration", "1s", "--build", "second", "--data", dir), "Charts: "+d.URL+"/matches/")
	Eventually(t, "both builds have frames", func() bool {
		return len(list[struct{ Build string }](d, "/v1/query?metric=frame_time_p99_ms&by=build")) == 2
	})
	Equal(t, len(list[matches.Match](d, "/v1/matches")), 0)
}

func TestProductionRolesStartClosedAndCarryRowsAndMetrics(t *testing.T) {
	t.Parallel()
	env := []string{"TICKWATCH_POSTGRES=" + dbtest.EmptyPostgresURL(t), "TICKWATCH_CLICKHOUSE=" + dbtest.EmptyClickHouseURL(t), "TICKWATCH_LISTEN=127.0.0.1:0"}
	Contains(t, run(t, env, 1, "serve"), "run tickwatch migrate")
	run(t, env, 0, "migrate")
	token := func(scope string) string {
		return strings.Fields(run(t, env, 0, "token", "create", scope, "--scope", scope, "--reason", "first"))[0]
	}
	d := dev{process: start(t, env, "serve")}
	d.URL, d.Token = d.await(`http://[\d.:]+`), token("admin")
	Contains(t, run(t, env, 1, "collect", "--url", d.URL, "--token", "wrong", "--spool", t.TempDir()), "collector's token")

	node := token("node")
	collector := start(t, env, "collect", "--url", d.URL, "--token", node, "--spool", t.TempDir(), "--asn", "127.9.0.0/16=AS64999").await(`http://[\d.:]+`)
	_, answer := request(t, node, http.MethodPost, collector+"/v1/telemetry/network", "{oops\n"+`{"match":"m","player":"p","ip":"127.9.0.1","up_packets":10,"up_lost":1}`)
	Contains(t, answer, `"accepted":1`, `"line":1`)
	Eventually(t, "the row can be queried", func() bool { return len(list[any](d, "/v1/query?metric=loss_ratio&asn=64999")) == 1 })
	status, answer := request(t, node, http.MethodPost, collector+"/v1/matches/m/result", `{"outcome":"crashed"}`)
	Equal(t, status, http.StatusUnprocessableEntity)
	Contains(t, answer, "Tickwatch-Signature")

	game := start(t, nil, "gamesrv", "--bots", "2", "--duration", "10m", "--telemetry", collector, "--token", node, "--metrics-listen", "127.0.0.1:0")
	for url, metric := range map[string]string{d.URL: `tickwatch_matches{state="running"} 0`, collector: "tickwatch_collector_", game.await(`http://[\d.:]+`): "tickwatch_gamesrv_"} {
		Eventually(t, url+" serves "+metric, func() bool {
			_, answer := request(t, "", http.MethodGet, url+"/metrics", "")
			return strings.Contains(answer, metric)
		})
	}
}
