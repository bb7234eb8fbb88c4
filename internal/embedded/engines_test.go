package embedded

import (
	"context"
	"database/sql"
	"os"
	"strings"
	"testing"
	"time"

	_ "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/google/go-cmp/cmp"
	_ "github.com/jackc/pgx/v5/stdlib"
)

func TestMain(m *testing.M) {
	RunChildIfAsked()
	if name := os.Getenv(parentVariable); name != "" {
		runParent(engines[name], os.Args[1])
		return
	}
	m.Run()
}

// testEngine lets one scenario run against both databases.
type testEngine struct {
	folder      string
	start       func(context.Context, Config) (*Server, error)
	createNotes string
}

var engines = map[string]testEngine{
	"postgres":   {"postgres", StartPostgres, "CREATE TABLE notes (note text)"},
	"clickhouse": {"clickhouse", StartClickHouse, "CREATE TABLE notes (note String) ENGINE = MergeTree ORDER BY note"},
}

func forEachEngine(t *testing.T, scenario func(*testing.T, testEngine)) {
	t.Parallel()
	for name, e := range engines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, e)
		})
	}
}

func (e testEngine) mustStart(t *testing.T, dir string) *Server {
	t.Helper()
	server, err := e.start(t.Context(), Config{Dir: dir, Disposable: true})
	must(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func (e testEngine) writeNote(t *testing.T, url, note string) {
	t.Helper()
	must(t, execute(url, e.createNotes))
	must(t, execute(url, "INSERT INTO notes SELECT '"+note+"'"))
}

func open(url string) (*sql.DB, error) {
	if strings.HasPrefix(url, "postgres") {
		return sql.Open("pgx", url)
	}
	return sql.Open("clickhouse", url)
}

func execute(url, statement string) error {
	db, err := open(url)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

func wantValue(t *testing.T, url, query, want string) {
	t.Helper()
	db, err := open(url)
	must(t, err)
	defer db.Close()
	var got string
	must(t, db.QueryRow(query).Scan(&got))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one that says %q", err, part)
		}
	}
}

func patientContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}
