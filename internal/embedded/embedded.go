// Package embedded runs a private ClickHouse and a private PostgreSQL, for
// "tickwatch dev" and for tests.
//
// Each engine listens on a free loopback port behind a generated password, and
// keeps everything in its own folder of the data directory. It runs under a
// supervisor that holds a pipe from this process: a terminal's Ctrl-C does not
// reach it, and it stops when this process ends, even by SIGKILL.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"
)

// The names of the database and of its owner, in both engines.
const (
	databaseName = "tickwatch"
	userName     = "tickwatch"
)

const (
	// startTimeout leaves room for crash recovery on a busy machine.
	startTimeout = 3 * time.Minute
	// portAttempts bounds the retries when another program takes a free port first.
	portAttempts = 3
	// portTaken is what either engine logs when that happens.
	portTaken = "Address already in use"
)

var errPortTaken = errors.New("the address is already in use")

// Config says where an engine keeps its data and reports its progress.
type Config struct {
	// Dir is the data directory. The engines use its folders "clickhouse" and
	// "postgres", so both can be given the same one.
	Dir string
	// Progress, if set, is told about a first run's downloads and set-up.
	Progress io.Writer
	// Log, if set, is told which engine was started.
	Log *slog.Logger
	// Disposable gives up crash safety for speed, for data that is thrown away.
	Disposable bool
	// PostgresSettings, each name=value, replace those that suit a laptop.
	PostgresSettings []string
	// PostgresPort, if set, is used instead of a free one, so that clients find it again after a restart.
	PostgresPort int
}

func (c Config) withDefaults() Config {
	if c.Progress == nil {
		c.Progress = io.Discard
	}
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	return c
}

// Server is a running engine.
type Server struct {
	// URL names the database "tickwatch", and includes the password.
	URL string

	process *process
}

// Stop shuts the engine down and waits for it. If the engine had failed, the
// error shows the end of its log. Stop may be called more than once.
func (s *Server) Stop() error { return s.process.stop() }

// Done is closed when the engine has exited, whether stopped or failed.
func (s *Server) Done() <-chan struct{} { return s.process.done }

// engine is what differs between the two databases once their files are in place.
type engine interface {
	// command returns how to run the engine on a port.
	command(port int) (command, error)
	// prepare signs in and creates the database if it is missing.
	prepare(ctx context.Context, port int) error
	url(port int) string
}

// serve starts the engine on a free port, and returns once it answers.
func serve(ctx context.Context, home *home, e engine) (*Server, error) {
	for attempt := 1; ; attempt++ {
		port, err := freePort()
		if err != nil {
			return nil, err
		}
		server, err := serveOn(ctx, home, e, port)
		if err == nil || attempt == portAttempts || !errors.Is(err, errPortTaken) {
			return server, err
		}
	}
}

func serveOn(ctx context.Context, home *home, e engine, port int) (*Server, error) {
	cmd, err := e.command(port)
	if err != nil {
		return nil, err
	}
	process, err := startProcess(home, cmd)
	if err != nil {
		return nil, err
	}
	if err = awaitReady(ctx, process, e, port); err == nil {
		return &Server{URL: e.url(port), process: process}, nil
	}
	_ = process.stop()
	if ctx.Err() == nil && logged(process.logPath, portTaken) {
		err = process.withLog(fmt.Errorf("listen on port %d: %w", port, errPortTaken))
	}
	return nil, err
}

func awaitReady(ctx context.Context, process *process, e engine, port int) error {
	deadline := time.After(startTimeout)
	for {
		refusal := e.prepare(ctx, port)
		if refusal == nil || logged(process.logPath, portTaken) { // ClickHouse stays up without its port
			return refusal
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-process.done:
			if process.err != nil {
				return process.err
			}
			return process.withLog(errors.New("it exited before it was ready"))
		case <-deadline:
			return process.withLog(fmt.Errorf("not ready after %s: %w", startTimeout, refusal))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
