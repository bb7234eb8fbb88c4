package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/filelock"
)

func TestDataInAPrivateDirectorySurvivesARestartAndAMove(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e testEngine) {
		private := t.TempDir()
		must(t, os.Chmod(private, 0o700))
		before, after := filepath.Join(private, "it's <my> data & more"), filepath.Join(private, "moved")
		server := e.mustStart(t, before)
		e.writeNote(t, server.URL, "kept")
		must(t, server.Stop())
		must(t, server.Stop())
		<-server.Done()

		must(t, os.Rename(before, after))
		wantValue(t, e.mustStart(t, after).URL, "SELECT note FROM notes", "kept")
		for _, dir := range []string{private, after} {
			if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
				t.Errorf("%s is no longer private: %v, %v", dir, info, err)
			}
		}
	})
}

func TestOnlyTheGeneratedPasswordGivesAccess(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e testEngine) {
		server := e.mustStart(t, t.TempDir())
		e.writeNote(t, server.URL, "private")
		address, err := url.Parse(server.URL)
		must(t, err)
		for _, user := range []*url.Userinfo{url.UserPassword(userName, "wrong"), url.User(userName), url.User("default"), url.User("postgres")} {
			address.User = user
			for _, statement := range []string{"SELECT note FROM notes", "DROP TABLE notes"} {
				if execute(address.String(), statement) == nil {
					t.Errorf("%s was allowed to %s", user, statement)
				}
			}
		}
		wantValue(t, server.URL, "SELECT note FROM notes", "private")
	})
}

func TestClickHouseOutlivesClientsThatFail(t *testing.T) {
	t.Parallel()
	server := engines["clickhouse"].mustStart(t, t.TempDir())
	wantError(t, execute(server.URL+"_missing", "SELECT 1"), "does not exist")
	for range 10 { // each hangs up in the middle of an endless answer
		db, err := open(server.URL)
		must(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		rows, err := db.QueryContext(ctx, "SELECT number FROM system.numbers")
		must(t, err)
		rows.Next()
		cancel()
		_, _ = rows.Close(), db.Close()
	}
	wantValue(t, server.URL, "SELECT 'alive'", "alive")
	must(t, server.Stop())
}

func TestACancelledStartLeavesAUsableDirectory(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e testEngine) {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for ctx.Err() == nil { // until the first program is being started
				if _, err := os.Stat(filepath.Join(dir, e.folder, "log")); err == nil {
					return
				}
				time.Sleep(time.Millisecond)
			}
		}()
		server, err := e.start(ctx, Config{Dir: dir, Disposable: true})
		if err == nil { // the start won the race
			must(t, server.Stop())
		} else if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a cancellation", err)
		}
		e.writeNote(t, e.mustStart(t, dir).URL, "works")
	})
}

func TestAFailedStartShowsTheEnginesLog(t *testing.T) {
	breakages := map[string]struct{ file, content, complaint string }{
		"postgres":   {"data/postgresql.conf", "no_such_setting = 1\n", "no_such_setting"},
		"clickhouse": {"config.d/broken.xml", "<clickhouse>", "broken.xml"},
	}
	forEachEngine(t, func(t *testing.T, e testEngine) {
		dir, breakage := t.TempDir(), breakages[e.folder]
		must(t, e.mustStart(t, dir).Stop())
		path := filepath.Join(dir, e.folder, breakage.file)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(breakage.content), 0o600))

		_, err := e.start(t.Context(), Config{Dir: dir})
		wantError(t, err, breakage.complaint, filepath.Join(dir, e.folder, "log"))
	})
}

func TestACrashedPostgresIsReportedAndRecovers(t *testing.T) {
	t.Parallel()
	e, dir := engines["postgres"], t.TempDir()
	server := e.mustStart(t, dir)
	e.writeNote(t, server.URL, "kept")
	content, err := os.ReadFile(filepath.Join(dir, "postgres", "data", "postmaster.pid"))
	must(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(content))[0])
	must(t, err)

	must(t, syscall.Kill(pid, syscall.SIGKILL))
	<-server.Done()
	wantError(t, server.Stop(), "postgres failed", "killed")
	wantValue(t, e.mustStart(t, dir).URL, "SELECT note FROM notes", "kept")
}

func TestClickHouseWorksQuietlyWithItsSmallPools(t *testing.T) {
	t.Parallel()
	e, dir := engines["clickhouse"], t.TempDir()
	server := e.mustStart(t, dir)
	e.writeNote(t, server.URL, "gone")
	must(t, execute(server.URL, "DELETE FROM notes WHERE note = 'gone'"))
	must(t, execute(server.URL, "OPTIMIZE TABLE notes FINAL"))
	wantValue(t, server.URL, "SELECT toString(count()) FROM notes", "0")
	wantValue(t, server.URL, "SELECT value FROM system.server_settings WHERE name = 'background_pool_size'", "4")
	if log, err := os.ReadFile(filepath.Join(dir, "clickhouse", "log")); err != nil || strings.Contains(string(log), "<Debug>") {
		t.Errorf("the log would grow with every query (error: %v):\n%s", err, log)
	}
}

// squatted is an engine whose first port is taken just before it starts.
type squatted struct {
	engine
	squatter net.Listener
}

func (s *squatted) command(port int) (_ command, err error) {
	if s.squatter == nil {
		if s.squatter, err = net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", port)); err != nil {
			return command{}, err
		}
	}
	return s.engine.command(port)
}

func TestATakenPortIsExchangedForAnother(t *testing.T) {
	t.Parallel()
	ctx := patientContext(t)
	home, err := openHome(ctx, t.TempDir(), "clickhouse")
	must(t, err)
	defer home.close()
	source, err := findClickHouse(ctx, database.Release{}, nil)
	must(t, err)
	e := &squatted{engine: clickHouse{home: home, source: source, password: "secret"}}
	server, err := serve(ctx, home, e)
	must(t, err)
	wantValue(t, server.URL, "SELECT 'alive'", "alive")
	must(t, errors.Join(server.Stop(), e.squatter.Close()))
}

// scripted is an engine that never answers.
type scripted struct {
	engine
	script string
	starts int
}

func (s *scripted) command(int) (command, error) {
	s.starts++
	return command{Name: "engine", Args: []string{"sh", "-c", s.script}, Env: os.Environ(), Grace: time.Second}, nil
}

func (*scripted) prepare(context.Context, int) error { return errors.New("refused") }

func TestATakenPortIsNoticedWhateverIsLoggedAfterIt(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"cat", "exit 1"} {
		ctx := patientContext(t)
		home, err := openHome(ctx, t.TempDir(), "engine")
		must(t, err)
		e := &scripted{script: "printf '%s\\n' 'Address already in use' $(seq 5000); " + ending}
		_, err = serve(ctx, home, e)
		home.close()
		wantError(t, err, "listen on port", "the address is already in use")
		if e.starts != 3 {
			t.Errorf("with %q it tried %d ports, want 3", ending, e.starts)
		}
	}
}

func TestALockedDirectoryNamesItselfAndItsHolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	release, err := LockDir(dir)
	must(t, err)
	_, err = LockDir(dir)
	wantError(t, err, dir, fmt.Sprintf("pid %d", os.Getpid()))
	if !errors.Is(err, ErrLocked) {
		t.Errorf("%v is not ErrLocked", err)
	}
	release()
	release, err = LockDir(dir)
	must(t, err)
	release()
}

// awaitNoProcess returns once every process of the engine has gone, since each
// of them holds the lock on its folder.
func (e testEngine) awaitNoProcess(t *testing.T, dir string) {
	t.Helper()
	lock, err := filelock.Wait(patientContext(t), filepath.Join(dir, e.folder))
	must(t, err)
	must(t, lock.Close())
}
