package alerts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/pg"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/webhooks"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
	"github.com/tickwatch/tickwatch/telemetry/warehouse"
)

type fleet struct {
	*testing.T
	db         *pgxpool.Pool
	clickhouse driver.Conn
	sink       *warehouse.Sink
	watcher    *Watcher
	now        time.Time
	serial     int
}

// newFleet has a webhook, whose deliveries only queue, and only the named rules on.
func newFleet(t *testing.T, only ...string) *fleet {
	t.Parallel()
	f := &fleet{T: t, db: dbtest.Postgres(t), now: At(0)}
	f.watcher = NewWatcher(f.db, metrics.NewReader(dbtest.DownClickHouse(t)))
	Must(webhooks.Add(t.Context(), f.db, As(actor.Admin), webhooks.Destination{ID: "hook", URL: "http://127.0.0.1:9/", Events: []string{"alert.firing", "alert.resolved"}}))(t)
	for _, rule := range catalogue() {
		if len(only) > 0 && !strings.Contains(" "+strings.Join(only, " ")+" ", " "+rule.Name+" ") {
			f.edit(rule.Name, Edit{Enabled: new(false)})
		}
	}
	return f
}

func (f *fleet) withTelemetry() *fleet {
	conn := dbtest.ClickHouse(f)
	f.clickhouse = conn
	f.sink, f.watcher = warehouse.NewSink(conn, warehouse.Config{Clock: func() time.Time { return f.now }}), NewWatcher(f.db, metrics.NewReader(conn))
	return f
}

func (f *fleet) liveops() audit.Intent {
	return audit.Intent{Actor: Who(actor.LiveOps), Reason: "on it", Now: f.now}
}

func (f *fleet) edit(rule string, edit Edit) {
	Must(EditRule(f.Context(), f.db, f.liveops(), rule, edit))(f)
}

// after moves the clock and takes one step.
func (f *fleet) after(wait time.Duration) {
	f.Helper()
	f.now = f.now.Add(wait)
	Do(f, f.watcher.Step(f.Context(), f.now))
}

func (f *fleet) beat(node string, beat matches.Heartbeat) {
	Must(matches.Hear(f.Context(), f.db, Who(actor.Node), node, beat, f.now))(f)
}

func (f *fleet) pending(region string, results int) {
	f.beat("node-"+region, matches.Heartbeat{Region: region, PendingResults: make([]string, results)})
}

// play reports some matches, and ends them if there is an outcome.
func (f *fleet) play(count int, build, mapName string, outcome matches.Outcome) {
	for range count {
		f.serial++
		id, report := fmt.Sprint("m", f.serial), matches.Report{Build: build, Map: mapName, Mode: "ranked", Region: "eu", Node: "n1", Teams: [][]string{{"ann"}, {"bo"}}}
		if Must(matches.Record(f.Context(), f.db, Who(actor.Backend), id, report, f.now))(f); outcome != "" {
			Must(matches.ApplyResult(f.Context(), f.db, Who(actor.Backend), id, matches.Result{Outcome: outcome}, matches.Proof{}, f.now))(f)
		}
	}
}

func (f *fleet) send(stream telemetry.Stream, count int, row string) {
	f.Helper()
	Equal(f, Must(f.sink.Send(f.Context(), stream, "", []byte(strings.Repeat(row+"\n", count))))(f).Accepted, count)
}

// states lists the open alerts as "rule (labels) state".
func (f *fleet) states() (states []string) {
	for _, alert := range Must(Open(f.Context(), f.db))(f) {
		states = append(states, alert.name()+" "+string(alert.State))
	}
	return states
}

// sent takes the queued notifications' summaries.
func (f *fleet) sent() []string {
	return Must(pg.Column[string](f.Context(), f.db, `
		WITH taken AS (DELETE FROM webhook_deliveries RETURNING *) SELECT event->>'summary' FROM taken ORDER BY id`))(f)
}
