package dbtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/tickwatch/tickwatch/internal/embedded"
	"github.com/tickwatch/tickwatch/internal/filelock"
)

// keeperFlag makes a test binary the keeper of an engine. A keeper outlives the
// package that started it, so that the run's later packages find the engine up.
const keeperFlag = "--dbtest-keep"

const (
	watchEvery = 50 * time.Millisecond
	// idleLimit ends an unused engine even if the run's pid lives on, as a zombie's does.
	idleLimit = 2 * time.Minute
)

func runKeeperIfAsked() {
	if len(os.Args) != 5 || os.Args[1] != keeperFlag {
		return
	}
	signal.Ignore(syscall.SIGPIPE) // the test that reads our output may be gone
	dir, engine := runDir(os.Args[2]), os.Args[3]
	run, err := strconv.Atoi(os.Args[4])
	if err == nil {
		err = keep(dir, engine, run)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

func keep(dir runDir, engine string, run int) error {
	alive, err := filelock.Wait(context.Background(), dir.url())
	if err != nil {
		return err
	}
	defer alive.Close()

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	gate := make(chan *os.File, 1)
	go func() {
		gate <- awaitEnd(dir, run)
		cancel()
	}()

	start := embedded.StartPostgres
	if engine == clickHouseEngine {
		start = embedded.StartClickHouse
	}
	server, err := start(ctx, embedded.Config{Dir: string(dir), Disposable: true})
	if err != nil {
		return err
	}
	if _, err := alive.WriteString(server.URL); err != nil {
		return err
	}
	_ = os.Stdout.Close()

	select {
	case <-server.Done():
		return server.Stop() // the log stays until a later run sweeps it
	case held := <-gate:
		defer held.Close()
		return errors.Join(server.Stop(), os.RemoveAll(string(dir)), os.Remove(dir.gate()))
	}
}

// awaitEnd returns when the engine is no longer wanted. It returns the gate,
// locked, so that nobody joins an engine that is stopping.
func awaitEnd(dir runDir, run int) *os.File {
	lastUsed := time.Now()
	for {
		time.Sleep(watchEvery)
		gate, err := filelock.Try(dir.gate())
		switch {
		case err != nil && !errors.Is(err, filelock.ErrHeld):
			return nil // the cache was deleted under us
		case err != nil || isHeld(dir.users()):
			lastUsed = time.Now()
		case !isAlive(run) || time.Since(lastUsed) > idleLimit:
			return gate
		}
		_ = gate.Close()
	}
}
