package embedded

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// The first argument with which this binary runs itself as a child. They look
// like flags so that a binary which forgot RunChildIfAsked refuses them.
const (
	superviseFlag = "--embedded-supervise"
	engineFlag    = "--embedded-clickhouse"
)

// homeFD is where a supervisor and its program find their locked folder.
const homeFD = 3

// longestGrace is the most that any program is given to stop.
const longestGrace = 10 * time.Second

// RunChildIfAsked must be called first in main. It returns at once, unless this
// process was started as a supervisor or as the ClickHouse engine: then it does
// that job and exits.
func RunChildIfAsked() {
	if len(os.Args) < 3 {
		return
	}
	var err error
	switch os.Args[1] {
	case superviseFlag:
		err = supervise()
	case engineFlag:
		err = runChDB(os.Args[2], os.Args[3:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// supervise reads a command from standard input, and runs it until it exits or
// standard input closes.
func supervise() error {
	// The program's parent-death signal is tied to the thread that starts it.
	runtime.LockOSThread()

	var c command
	if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return fmt.Errorf("read the command to supervise: %w", err)
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop <- syscall.SIGHUP
	}()

	program := exec.Command(c.Args[0], c.Args[1:]...)
	program.Env, program.Dir = c.Env, c.Dir
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	program.ExtraFiles = []*os.File{os.NewFile(homeFD, "home")}
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: c.User}
	signalIfOrphaned(program.SysProcAttr, c.StopSignal)
	stdin, err := connectStdin(program, c.Terminal)
	if err != nil {
		return err
	}
	if err := program.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		err = program.Wait()
	}()

	select {
	case <-exited:
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		return nil
	case <-stop:
	}
	group := -program.Process.Pid
	_ = stdin.Close()
	if c.StopSignal != 0 {
		_ = syscall.Kill(group, c.StopSignal)
	}
	select {
	case <-exited:
	case <-time.After(c.Grace):
		fmt.Fprintf(os.Stderr, "killing %s, which has not stopped after %s\n", c.Name, c.Grace)
		_ = syscall.Kill(group, syscall.SIGKILL)
		<-exited
	}
	return nil // whatever its status: it was asked to stop, and both engines recover from a kill
}

// connectStdin returns our end of the program's standard input.
func connectStdin(program *exec.Cmd, terminal bool) (io.Closer, error) {
	if !terminal {
		return program.StdinPipe()
	}
	ours, theirs, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	program.Stdin = theirs
	return ours, nil
}
