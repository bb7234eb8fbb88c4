package e2e

import (
	"context"
	"flag"
	"maps"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/embedded"
	"github.com/tickwatch/tickwatch/internal/pg"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/auth"
)

var (
	failoverRounds = flag.Int("failover.rounds", 6, "how often BenchmarkFailover causes each fault")
	failoverSeed   = flag.Uint64("failover.seed", 2, "the order and timing of its faults")
)

// resumed waits until every controller has a leader that is not the one given,
// and since then a match was made and lost matches were swept. It returns how long after a time that was.
func (l *load) resumed(controllers int, without string, since time.Time) time.Duration {
	l.until("control resumes", `
		SELECT FROM (SELECT count(*) AS n FROM leaders JOIN replicas r ON r.id = replica WHERE replica <> $2 AND seen_at > $3) led WHERE n = $1
		AND (SELECT count(DISTINCT what) FROM witness WHERE what IN ('made', 'swept') AND replica <> $2 AND time > $3) = 2`, controllers, without, since)
	return time.Since(since)
}

// A fault returns how long control took to resume, and leaves two replicas running.
type fault func(l *load, controllers int) time.Duration

func kill(l *load, controllers int) time.Duration {
	i := l.leader()
	at := time.Now()
	l.replica(i).signal(syscall.SIGKILL)
	defer l.launch(i)
	return l.resumed(controllers, l.replica(i).id, at)
}

func (l *load) freeze(r replica) (at time.Time, thaw func()) {
	Do(l, r.cmd.Process.Signal(syscall.SIGSTOP))
	return time.Now(), func() {
		Do(l, r.cmd.Process.Signal(syscall.SIGCONT))
		l.until("it joins again", `SELECT FROM replicas WHERE id = $1`, r.id)
	}
}

func freeze(l *load, controllers int) time.Duration {
	leader := l.replica(l.leader())
	at, thaw := l.freeze(leader)
	defer thaw()
	return l.resumed(controllers, leader.id, at)
}

// freezeMidAllocation stops the leader while it holds the build's lock, with a match that it has yet to commit. Then it halts that build.
func freezeMidAllocation(l *load, controllers int) time.Duration {
	i := l.leader()
	leader, spare := l.replica(i), l.replica(1-i)
	trap := Must(l.db.Begin(l.Context()))(l)
	defer func() { _ = trap.Rollback(context.WithoutCancel(l.Context())) }()
	Must(trap.Exec(l.Context(), `SELECT pg_advisory_xact_lock(7)`))(l)
	l.until("the leader is in its transaction", `SELECT FROM pg_locks WHERE locktype = 'advisory' AND classid = 0 AND objid = 7 AND NOT granted`)
	at, thaw := l.freeze(leader)
	Do(l, trap.Rollback(l.Context()))
	halting, cancel := context.WithTimeout(l.Context(), time.Minute)
	defer cancel()
	if status, answer := l.post(halting, spare, "builds/b2/halt", `{"reason":"test"}`); status != http.StatusOK {
		l.Fatalf("the frozen leader held up a halt: %d %s", status, answer)
	}
	defer thaw()
	return l.resumed(controllers, leader.id, at)
}

// restartPostgres counts from when it answers again.
func restartPostgres(l *load, controllers int) time.Duration {
	Do(l, l.postgres.Stop())
	pause(l.Context(), time.Duration(l.random.IntN(l.outageMS+1))*time.Millisecond)
	l.postgres = Must(embedded.StartPostgres(l.Context(), l.engine))(l)
	return l.resumed(controllers, "", time.Now())
}

// crashPostgres kills one of its processes, after which it ends the rest and recovers from its log.
func crashPostgres(l *load, controllers int) time.Duration {
	var pid int
	Eventually(l, "PostgreSQL answers", func() bool {
		return l.db.QueryRow(l.Context(), `SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'`).Scan(&pid) == nil
	})
	at := time.Now()
	Do(l, syscall.Kill(pid, syscall.SIGKILL))
	l.until("it has recovered", `SELECT FROM pg_stat_activity WHERE backend_type = 'checkpointer' AND pid <> $1`, pid)
	recovered := time.Now()
	return recovered.Sub(at) + l.resumed(controllers, "", recovered)
}

func freezeAndRestartPostgres(l *load, controllers int) time.Duration {
	leader := l.replica(l.leader())
	_, thaw := l.freeze(leader)
	defer thaw()
	Do(l, l.postgres.Stop())
	l.postgres = Must(embedded.StartPostgres(l.Context(), l.engine))(l)
	return l.resumed(controllers, leader.id, time.Now())
}

// roll restarts the leader as a deployment does.
func roll(l *load, controllers int) time.Duration {
	i := l.leader()
	leader, at := l.replica(i), time.Now()
	Do(l, leader.cmd.Process.Signal(syscall.SIGTERM))
	took := l.resumed(controllers, leader.id, at)
	Equal(l, leader.wait(), 0)
	Equal(l, l.holds(`SELECT FROM replicas WHERE id = $1`, leader.id), false)
	l.launch(i)
	return took
}

// begin returns how many controllers there are, once matches flow.
func (l *load) begin() int {
	l.until("matches are made and completed", `SELECT FROM matches WHERE state = 'completed' AND origin = 'allocated'`)
	return l.count(`leaders`)
}

// settle lets everything finish, and checks what PostgreSQL witnessed. On a starved
// machine a server may not be told its match in time. That match is unplayed, and rightly voided.
func (l *load) settle() (matches, unplayed int) {
	l.end()
	l.callers.Wait()
	l.until("the queue has emptied", `SELECT WHERE (SELECT count(*) FROM tickets WHERE state = 'waiting') < 4`)
	Eventually(l, "every match has ended", func() bool {
		reported := l.reported.Load()
		return l.holds(`SELECT WHERE NOT EXISTS (SELECT FROM matches WHERE ended_at IS NULL) AND NOT EXISTS (TABLE telemetry_outbox)`) && reported == l.played.Load()
	})
	voided := Must(pg.Column[string](l.Context(), l.db, `SELECT DISTINCT id FROM witness WHERE what = 'voided'`))(l)
	for _, id := range voided {
		if _, begun := l.begun.Load(id); begun {
			l.Errorf("the healthy match %s was voided", id)
		}
	}
	matches, unplayed = l.count(`matches`)-len(voided), len(voided)
	var outcomes uint64
	Do(l, l.clickhouse.QueryRow(l.Context(), `SELECT count() FROM outcomes`).Scan(&outcomes))
	var repeated string
	Do(l, l.clickhouse.QueryRow(l.Context(), `
		SELECT arrayStringConcat(groupArray(formatRow('JSONEachRow', *))) FROM outcomes WHERE match IN (SELECT match FROM outcomes GROUP BY match HAVING count() > 1)`).Scan(&repeated))
	if repeated != "" {
		l.Log("matches with several outcomes:\n" + repeated)
	}
	Equal(l, map[string]int{
		"played": int(l.played.Load()), "completed": l.count(`matches WHERE state = 'completed'`), "rated": l.count(`rating_postings`), "in ClickHouse": int(outcomes),
		"games in ratings": l.count(`ratings, generate_series(1, games)`) / 4,
	}, map[string]int{"played": matches, "completed": matches, "rated": matches, "in ClickHouse": matches + unplayed, "games in ratings": matches})
	for wrong, from := range map[string]string{
		"commits by a deposed leader":           `witness WHERE what = 'deposed'`,
		"allocations that committed after halt": `witness WHERE what = 'against_halt'`,
		"tickets matched twice":                 `(SELECT FROM witness WHERE what = 'matched' GROUP BY id HAVING count(*) > 1) t`,
		"matches without their four tickets":    `matches m WHERE origin = 'allocated' AND (SELECT count(*) FROM tickets WHERE match = m.id) <> 4`,
		"ratings that differ from the ledger":   `ratings r JOIN (SELECT player_key, sum(mu_delta) FROM rating_ledger GROUP BY 1) l USING (player_key) WHERE mu <> checkpoint_mu + sum`,
	} {
		if n := l.count(from); n > 0 {
			l.Errorf("%s: %d", wrong, n)
		}
	}
	if l.count(`audit WHERE action = 'build.halt'`) == 0 || l.count(`matches WHERE build = 'b2'`) == 0 || l.count(`witness WHERE what = 'matched'`) == 0 {
		l.Error("the load made no halts, no matches on the halted build or no tickets")
	}
	return matches, unplayed
}

func TestTwoReplicasLoseNothingToFrozenKilledAndRestartedParts(t *testing.T) {
	t.Parallel()
	l := newTwins(t, 1).startLoad(4)
	controllers := l.begin()
	for _, cause := range []fault{freezeMidAllocation, restartPostgres, kill, roll} {
		t.Log("control resumed after", cause(l, controllers))
	}
	if matches, unplayed := l.settle(); unplayed > matches/10 {
		t.Errorf("%d matches were played, and %d were not", matches, unplayed)
	}
}

func BenchmarkFailover(b *testing.B) {
	const target = 10 * time.Second
	faults := map[string]fault{
		"kill": kill, "freeze": freeze, "freeze-mid-allocation": freezeMidAllocation, "roll": roll,
		"postgres-restart": restartPostgres, "postgres-crash": crashPostgres, "freeze-and-postgres-restart": freezeAndRestartPostgres,
	}
	l := newTwins(b, *failoverSeed).startLoad(20)
	l.outageMS = 8000
	controllers, took := l.begin(), map[string][]time.Duration{}
	names := slices.Sorted(maps.Keys(faults))
	turns := slices.Repeat(names, *failoverRounds)
	l.random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
	for _, name := range turns {
		pause(b.Context(), time.Duration(l.random.IntN(2000))*time.Millisecond)
		took[name] = append(took[name], faults[name](l, controllers))
	}
	matches, unplayed := l.settle()
	Equal(b, unplayed, 0)
	b.ReportMetric(float64(matches), "matches")
	b.ReportMetric(float64(l.count(`audit WHERE action = 'build.halt'`)), "halts")
	b.ReportMetric(0, "ns/op")
	for _, name := range names {
		slices.Sort(took[name])
		median, worst := took[name][len(took[name])/2], slices.Max(took[name])
		b.Logf("%-28s median %.1f s, worst %.1f s", name, median.Seconds(), worst.Seconds())
		if worst > target {
			b.Errorf("after %s, control took %s to resume; the target is %s", name, worst, target)
		}
	}
}

func TestAStoppingReplicaIsUnreadyFirstAndFinishesItsRequests(t *testing.T) {
	t.Parallel()
	url := dbtest.PostgresURL(t)
	db := Must(database.OpenPostgres(t.Context(), url))(t)
	defer db.Close()
	token := Must(auth.CreateToken(t.Context(), db, As(actor.Admin), "test", actor.Admin))(t).Secret
	Must(canary.Register(t.Context(), db, As(actor.Admin), canary.Definition{ID: "b1"}))(t)
	env := []string{"TICKWATCH_POSTGRES=" + url, "TICKWATCH_CLICKHOUSE=" + dbtest.ClickHouseURL(t), "TICKWATCH_LISTEN=127.0.0.1:0"}
	serve := func(name, delay string) replica {
		r := replica{process: start(t, env, "serve", "--replica", name, "--drain-delay", delay)}
		r.url = r.await(`http://[\d.:]+`)
		return r
	}
	w := &twins{TB: t, db: db, token: token}
	patient := serve("patient", "1h")
	w.until("it leads", `SELECT FROM leaders WHERE controller = 'matchmaker'`)
	brief := serve("brief", "1ms")
	Do(t, patient.cmd.Process.Signal(syscall.SIGTERM))
	Eventually(t, "the other leads", func() bool {
		_, metrics := request(t, "", http.MethodGet, brief.url+"/metrics", "")
		return strings.Contains(metrics, `tickwatch_controller_leader{controller="matchmaker"} 1`)
	})
	status, _ := request(t, "", http.MethodGet, patient.url+"/readyz", "")
	Equal(t, status, http.StatusServiceUnavailable)
	Contains(t, strings.Join(strings.Fields(run(t, nil, 0, "replicas", "--url", patient.url, "--token", token)), " "), "patient draining", "brief serving")

	blocker := Must(db.Begin(t.Context()))(t)
	Do(t, pg.Lock(t.Context(), blocker, "build:b1"))
	answered := make(chan int)
	go func() {
		status, _ := w.post(t.Context(), brief, "builds/b1/halt", `{"reason":"test"}`)
		answered <- status
	}()
	w.until("the halt waits", `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)
	Do(t, brief.cmd.Process.Signal(syscall.SIGTERM))
	Eventually(t, "it stops listening", func() bool { status, _ := w.post(t.Context(), brief, "nothing", ""); return status == 0 })
	Do(t, blocker.Rollback(t.Context()))
	Equal(t, []int{<-answered, brief.wait()}, []int{http.StatusOK, 0})
}
