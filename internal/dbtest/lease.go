package dbtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tickwatch/tickwatch/internal/filelock"
	"github.com/tickwatch/tickwatch/internal/npmpack"
)

const (
	postgresEngine   = "postgres"
	clickHouseEngine = "clickhouse"
)

// runDir is where the test binaries of one run meet to share one engine. It is
// named PID-ENGINE, after the process that stands for the run.
type runDir string

// gate is held while the engine is joined, started or stopped.
func (d runDir) gate() string { return string(d) + ".gate" }

// users is share-locked by each test binary until it exits.
func (d runDir) users() string { return filepath.Join(string(d), "users") }

// url holds the engine's URL, and is locked for as long as its keeper lives.
func (d runDir) url() string { return filepath.Join(string(d), "url") }

// lease keeps an engine running until this process exits.
type lease struct {
	url  string
	lock *os.File // nil for a server that the environment named
}

func serverURL(t testing.TB, server func() (*lease, error)) *url.URL {
	t.Helper()
	leased, err := server()
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := url.Parse(leased.url)
	if err != nil || parsed.Scheme == "" {
		t.Fatal("TICKWATCH_TEST_POSTGRES and TICKWATCH_TEST_CLICKHOUSE must be URLs: scheme://user:password@host:port/database")
	}
	return parsed
}

func leaseEngine(engine string) (*lease, error) {
	if given := os.Getenv("TICKWATCH_TEST_" + strings.ToUpper(engine)); given != "" {
		return &lease{url: given}, nil
	}
	cache, err := npmpack.CacheDir()
	if err != nil {
		return nil, err
	}
	runs := filepath.Join(cache, "test")
	sweep(runs)
	run := runPID()
	return join(runDir(filepath.Join(runs, fmt.Sprintf("%d-%s", run, engine))), engine, run)
}

// runPID returns the go command's pid, or ours if this binary was run by hand.
func runPID() int {
	if slices.Contains(os.Args, "-test.paniconexit0") { // go test always passes it
		return os.Getppid()
	}
	return os.Getpid()
}

func join(dir runDir, engine string, run int) (*lease, error) {
	if err := os.MkdirAll(filepath.Dir(string(dir)), 0o700); err != nil {
		return nil, err
	}
	gate, err := filelock.Wait(context.Background(), dir.gate())
	if err != nil {
		return nil, err
	}
	defer gate.Close()

	running := isHeld(dir.url())
	if !running {
		if err := errors.Join(os.RemoveAll(string(dir)), os.Mkdir(string(dir), 0o700)); err != nil {
			return nil, err
		}
	}
	lock, err := filelock.TryShared(dir.users())
	if err != nil {
		return nil, err
	}
	if !running {
		if err := startKeeper(dir, engine, run); err != nil {
			return nil, errors.Join(err, lock.Close())
		}
	}
	address, err := os.ReadFile(dir.url())
	return &lease{url: string(address), lock: lock}, err
}

// startKeeper returns once the keeper closes its output: silently, if all is well.
func startKeeper(dir runDir, engine string, run int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	keeper := exec.Command(self, keeperFlag, string(dir), engine, strconv.Itoa(run))
	keeper.Stdout = input
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that it can tidy up after Ctrl-C
	if err := errors.Join(keeper.Start(), input.Close()); err != nil {
		return err
	}
	go func() { _ = keeper.Wait() }()
	complaint, err := io.ReadAll(output)
	if err == nil && (len(complaint) > 0 || !isHeld(dir.url())) {
		err = fmt.Errorf("the %s for tests did not start: %s", engine, complaint)
	}
	return err
}

// sweep removes what was left by runs whose keeper was killed.
func sweep(runs string) {
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		prefix, _, _ := strings.Cut(entry.Name(), "-")
		run, err := strconv.Atoi(prefix)
		dir := runDir(filepath.Join(runs, strings.TrimSuffix(entry.Name(), ".gate")))
		if err == nil && !isAlive(run) && !isHeld(dir.url()) {
			_ = os.RemoveAll(filepath.Join(runs, entry.Name()))
		}
	}
}

func isHeld(path string) bool {
	lock, err := filelock.Try(path)
	if err == nil {
		_ = lock.Close()
	}
	return errors.Is(err, filelock.ErrHeld)
}

func isAlive(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
