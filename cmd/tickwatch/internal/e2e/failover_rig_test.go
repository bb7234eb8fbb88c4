package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/embedded"
	"github.com/tickwatch/tickwatch/internal/porttest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/auth"
	"github.com/tickwatch/tickwatch/server/fleet/agones/agonestest"
	"github.com/tickwatch/tickwatch/server/rotation"
)

// witness has PostgreSQL note what was true as each transaction committed. It
// also lets a fault stop the matchmaker inside its transaction, by taking lock 7.
const witness = `
	CREATE TABLE witness (time timestamptz DEFAULT clock_timestamp(), what text, id text, replica text DEFAULT current_setting('application_name'));
	CREATE INDEX ON witness (what, time);
	CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO witness (what, id) VALUES (TG_NAME, to_jsonb(NEW) ->> 'id');
		IF TG_NARGS > 0 AND NOT EXISTS (SELECT FROM leaders WHERE controller = TG_ARGV[0] AND replica = current_setting('application_name')) THEN
			INSERT INTO witness (what, id) VALUES ('deposed', TG_ARGV[0]);
		END IF;
		IF TG_NAME IN ('made', 'routed') AND EXISTS (SELECT FROM halts WHERE build = to_jsonb(NEW) ->> 'build') THEN
			INSERT INTO witness (what, id) VALUES ('against_halt', to_jsonb(NEW) ->> 'id');
		END IF;
		RETURN NULL;
	END $$;
	CREATE CONSTRAINT TRIGGER made AFTER INSERT ON matches INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.origin = 'allocated') EXECUTE FUNCTION witness('matchmaker');
	CREATE CONSTRAINT TRIGGER routed AFTER INSERT ON matches INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.origin = 'routed') EXECUTE FUNCTION witness();
	CREATE CONSTRAINT TRIGGER voided AFTER UPDATE ON matches INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.state = 'voided') EXECUTE FUNCTION witness();
	CREATE CONSTRAINT TRIGGER matched AFTER UPDATE ON tickets INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.match <> OLD.match) EXECUTE FUNCTION witness();
	CREATE CONSTRAINT TRIGGER swept AFTER UPDATE ON listening INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION witness('lost_matches');
	CREATE FUNCTION trap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NULL; END $$;
	CREATE TRIGGER trap AFTER INSERT ON matches FOR EACH ROW WHEN (NEW.origin = 'allocated' AND NEW.build = 'b2') EXECUTE FUNCTION trap()`

// twins is two serve processes on a PostgreSQL of their own, sharing a mock Agones cluster.
type twins struct {
	testing.TB
	random     *rand.Rand
	engine     embedded.Config
	postgres   *embedded.Server
	db         *pgxpool.Pool
	clickhouse driver.Conn
	k8s        *agonestest.Cluster
	env        []string
	token      string

	mu       sync.Mutex
	replicas [2]replica
}

type replica struct {
	*process
	url, id string
}

func newTwins(t testing.TB, seed uint64) *twins {
	ctx, admin := t.Context(), As(actor.Admin)
	w := &twins{TB: t, random: rand.New(rand.NewPCG(seed, 0)), engine: embedded.Config{Dir: t.TempDir(), Disposable: true, PostgresPort: porttest.Spare()}, k8s: agonestest.New(t, "eu-1")}
	w.postgres = Must(embedded.StartPostgres(ctx, w.engine))(t)
	t.Cleanup(func() { Do(t, w.postgres.Stop()) })
	Do(t, database.MigratePostgres(ctx, w.postgres.URL))
	w.db = Must(database.OpenPostgres(ctx, w.postgres.URL))(t)
	t.Cleanup(w.db.Close)
	clickhouse := dbtest.ClickHouseURL(t)
	w.clickhouse = Must(database.OpenClickHouse(clickhouse))(t)
	t.Cleanup(func() { _ = w.clickhouse.Close() })

	admin.Now = time.Now()
	Must(w.db.Exec(ctx, witness))(t)
	Must(rotation.SaveMode(ctx, w.db, admin, rotation.Mode{Name: "ranked", Rules: rotation.Rules{TeamSize: 2, DurationS: 1800, LongestS: 3600, Maps: []string{"dust"}}}))(t)
	for _, build := range []string{"b1", "b2"} {
		Must(canary.Register(ctx, w.db, admin, canary.Definition{ID: build}))(t)
		w.k8s.AddFleet(build, 60)
	}
	w.token = Must(auth.CreateToken(ctx, w.db, admin, "test", actor.Admin))(t).Secret
	w.env = []string{"TICKWATCH_POSTGRES=" + w.postgres.URL, "TICKWATCH_CLICKHOUSE=" + clickhouse, "TICKWATCH_AGONES=" + agonestest.Settings(t, w.k8s.Entry("eu", true))}
	w.launch(0)
	w.launch(1)
	w.call(ctx, "builds/b2/share", `{"share":0.5,"reason":"test"}`)
	return w
}

func (w *twins) launch(i int) {
	name := fmt.Sprint("replica-", w.random.Uint32())
	r := replica{process: start(w.TB, w.env, "serve", "--listen", "127.0.0.1:0", "--replica", name, "--drain-delay", "1s")}
	w.Cleanup(func() { _ = r.cmd.Process.Signal(syscall.SIGCONT) })
	r.url = r.await(`http://[\d.:]+`)
	Eventually(w, name+" has joined", func() bool {
		return w.db.QueryRow(w.Context(), `SELECT id FROM replicas WHERE name = $1`, name).Scan(&r.id) == nil
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.replicas[i] = r
}

func (w *twins) replica(i int) replica {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.replicas[i]
}

// until waits for a query to give a row, through any outage of PostgreSQL.
func (w *twins) until(what, sql string, args ...any) {
	w.Helper()
	Eventually(w, what, func() bool { return w.holds(sql, args...) })
}

func (w *twins) holds(sql string, args ...any) bool {
	ctx, cancel := context.WithTimeout(w.Context(), 10*time.Second)
	defer cancel()
	found, err := w.db.Exec(ctx, sql, args...)
	return err == nil && found.RowsAffected() > 0
}

func (w *twins) count(from string) (n int) {
	w.Helper()
	Do(w, w.db.QueryRow(w.Context(), `SELECT count(*) FROM `+from).Scan(&n))
	return n
}

// leader is the index of the replica that leads the matchmaker, once both are there.
func (w *twins) leader() (i int) {
	Eventually(w, "the matchmaker has a leader and a spare", func() bool {
		i = 1 - i
		return w.holds(`SELECT FROM leaders WHERE controller = 'matchmaker' AND replica = $1 AND (SELECT count(*) FROM replicas) = 2`, w.replica(i).id)
	})
	return i
}
