package doctor

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/porttest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/pipeline"
	"github.com/tickwatch/tickwatch/server/webhooks"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

// troubles gives the fix of each finding with that status. It fails on one that has none, or shows a password.
func troubles(t *testing.T, config Config, status Status) map[string]string {
	t.Helper()
	fixes := map[string]string{}
	for _, f := range Examine(t.Context(), config) {
		if (f.Status == OK) != (f.Fix == "") || strings.Contains(f.Found, "hunter2") {
			t.Errorf("%+v", f)
		}
		if f.Status == status {
			fixes[f.Part+": "+f.Check] = f.Found + "; " + f.Fix
		}
	}
	return fixes
}

func TestWhatCannotBeReachedFailsAloneAndShowsNoPassword(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer other.Close()
	at := "://user:hunter2@" + porttest.SpareAddress() + "/db"
	found := troubles(t, Config{
		PostgresURL: "postgres" + at, ClickHouseURL: "clickhouse" + at, ClickHouseReadURL: "mysql" + at, URL: "http" + at, CollectorURL: other.URL,
	}, Failed)
	Equal(t, len(found), 5)
	Contains(t, found["PostgreSQL: connection"], "refused", "--postgres")
	Contains(t, found["ClickHouse: connection"], "refused", "--clickhouse")
	Contains(t, found["Read-only user: connection"], "bad ClickHouse URL")
	Contains(t, found["API: ready"], "start tickwatch serve")
	Contains(t, found["Collector: ready"], "other than Tickwatch")
}

func TestEmptyDatabasesAreToldToMigrateAndLeftEmpty(t *testing.T) {
	config := Config{PostgresURL: dbtest.EmptyPostgresURL(t), ClickHouseURL: dbtest.EmptyClickHouseURL(t)}
	for range 2 {
		found := troubles(t, config, Failed)
		Contains(t, found["PostgreSQL: schema"], "none of Tickwatch's tables", "tickwatch migrate")
		Contains(t, found["ClickHouse: schema"], "none of Tickwatch's tables", "tickwatch migrate")
	}
}

func TestUnsafeSettingsAndMissingPartsAreNamed(t *testing.T) {
	ctx, config := t.Context(), Config{PostgresURL: dbtest.PostgresURL(t) + "&synchronous_commit=off", ClickHouseURL: dbtest.ClickHouseURL(t)}
	config.ClickHouseReadURL = config.ClickHouseURL
	db, conn := Must(database.OpenPostgres(ctx, config.PostgresURL))(t), Must(database.OpenClickHouse(config.ClickHouseURL))(t)
	defer db.Close()
	defer conn.Close()
	Do(t, conn.Exec(ctx, "ALTER TABLE shots_rollup MODIFY SETTING non_replicated_deduplication_window = 200"))
	for _, id := range []string{"node-1", "node-2"} {
		Do(t, pipeline.Hear(ctx, db, Who(actor.Node), id, status.Report{State: status.State{SpoolLimitBytes: 1}}, time.Now().Add(-10*time.Minute)))
	}

	hook := webhooks.Destination{ID: "ends", URL: "http://127.0.0.1/unused", Events: []string{"alert.resolved"}}
	Must(webhooks.Add(ctx, db, As(actor.Admin), hook))(t)

	failures, warnings := troubles(t, config, Failed), troubles(t, config, Warning)
	Equal(t, len(failures), 4)
	Contains(t, failures["PostgreSQL: durability"], "turn both on")
	Contains(t, failures["ClickHouse: retries"], "remember 200 inserts, and 260 are needed")
	Contains(t, failures["Deployment: replicas"], "start tickwatch serve")
	Contains(t, failures["Deployment: collectors"], "2 of 2 in trouble: node-1")
	Contains(t, warnings["Read-only user: writes"], "it can insert")
	Contains(t, warnings["Deployment: admin"], "0 admins")
	Contains(t, warnings["Deployment: alerts"], "0 destinations")
}

func TestOnlyAVerifiedOrLocalConnectionPasses(t *testing.T) {
	var e exam
	for _, host := range []string{"::1", "/run/postgresql", "db.example.com"} {
		e.encryption(host, false, "fix")
	}
	e.encryption("db.example.com", true, "fix")
	e.clock(At(0), At(time.Minute), At(time.Minute+time.Second))
	e.clock(At(30*time.Second), At(0), At(time.Minute))
	var got []Status
	for _, f := range e.findings {
		got = append(got, f.Status)
	}
	Equal(t, got, []Status{OK, OK, Warning, OK, Warning, OK})
}
