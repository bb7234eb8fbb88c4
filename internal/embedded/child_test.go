package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
)

// parentVariable makes the test binary act like "tickwatch dev" for one engine.
const parentVariable = "TICKWATCH_TEST_PARENT"

// runParent prints the URL, and on Ctrl-C writes a last note before it stops.
func runParent(e testEngine, dir string) {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	go func() { // do not outlive the test
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	server, err := e.start(context.Background(), Config{Dir: dir, Disposable: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.URL)
	<-interrupted
	if err := execute(server.URL, "INSERT INTO notes SELECT 'flushed'"); err != nil {
		log.Fatal(err)
	}
	if err := server.Stop(); err != nil {
		log.Fatal(err)
	}
}

// startParent runs the parent in its own process group, as a shell would.
func startParent(t *testing.T, e testEngine, dir string) (parent *exec.Cmd, url string) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	parent = exec.CommandContext(t.Context(), self, dir)
	parent.Env = append(os.Environ(), parentVariable+"="+e.folder)
	parent.Stderr = os.Stderr
	parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = parent.StdinPipe()
	must(t, err)
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	url, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return parent, strings.TrimSpace(url)
}

func TestNothingSurvivesAKilledParent(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e testEngine) {
		dir := t.TempDir()
		parent, url := startParent(t, e, dir)
		idle, err := open(url) // a client that stays connected must not keep the engine up
		must(t, err)
		defer idle.Close()
		must(t, idle.Ping())

		must(t, parent.Process.Kill())
		wantError(t, parent.Wait(), "killed")
		e.awaitNoProcess(t, dir)
		wantError(t, execute(url, "SELECT 1"), "connection refused")
	})
}

func TestARestartStraightAfterAKillFindsTheData(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e testEngine) {
		dir := t.TempDir()
		parent, url := startParent(t, e, dir)
		e.writeNote(t, url, "kept")

		must(t, syscall.Kill(-parent.Process.Pid, syscall.SIGKILL))
		wantValue(t, e.mustStart(t, dir).URL, "SELECT note FROM notes", "kept")
		wantError(t, parent.Wait(), "killed")
	})
}

func TestCtrlCLeavesTheEngineUpUntilTheParentHasFlushed(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e testEngine) {
		dir := t.TempDir()
		parent, url := startParent(t, e, dir)
		must(t, execute(url, e.createNotes))

		must(t, syscall.Kill(-parent.Process.Pid, syscall.SIGINT))
		must(t, parent.Wait())
		e.awaitNoProcess(t, dir)
		wantValue(t, e.mustStart(t, dir).URL, "SELECT note FROM notes", "flushed")
	})
}
