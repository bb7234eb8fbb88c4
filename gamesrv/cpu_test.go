package gamesrv

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/gamesrv/bot"
	"github.com/tickwatch/tickwatch/telemetry"
)

// serveArgument turns the test binary into a managed server: it is followed by
// a collector's URL and a result directory.
const serveArgument = "serve-one-match"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == serveArgument {
		sink := telemetry.NewCollectorSink(os.Args[2], "token")
		config := ManagedConfig{In: os.Stdin, Out: os.Stdout, Sink: sink, ResultDir: os.Args[3], Window: 2 * time.Second}
		if err := RunManaged(context.Background(), config); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// BenchmarkSixMatches measures the CPU time of six server processes, and of
// their 60 bots in this one, over 15 seconds of play on the real clock.
func BenchmarkSixMatches(b *testing.B) {
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, "{}")
	}))
	defer collector.Close()
	results := b.TempDir()

	bots, servers := cpuSeconds(b, syscall.RUSAGE_SELF), cpuSeconds(b, syscall.RUSAGE_CHILDREN)
	for b.Loop() {
		var matches errgroup.Group
		for n := range 6 {
			matches.Go(func() error { return playOnChildServer(b.Context(), n, collector.URL, results) })
		}
		if err := matches.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((cpuSeconds(b, syscall.RUSAGE_SELF)-bots)/b.Elapsed().Seconds(), "bot-cores")
	b.ReportMetric((cpuSeconds(b, syscall.RUSAGE_CHILDREN)-servers)/b.Elapsed().Seconds(), "server-cores")
}

func cpuSeconds(b *testing.B, who int) float64 {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(who, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func playOnChildServer(ctx context.Context, n int, collector, results string) error {
	server := exec.CommandContext(ctx, os.Args[0], serveArgument, collector, results)
	server.Env, server.Stderr = append(os.Environ(), "GOMAXPROCS=1"), os.Stderr
	commands, _ := server.StdinPipe() // without a pipe, the reads and writes below fail
	events, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		return err
	}
	var ready assignment.Event
	if err := json.NewDecoder(events).Decode(&ready); err != nil {
		return err
	}

	a, bots, err := planLocal(LocalConfig{Duration: 15 * time.Second, Seed: uint64(n)})
	if err != nil {
		return err
	}
	var all errgroup.Group
	all.Go(server.Wait)
	all.Go(func() error {
		return json.NewEncoder(commands).Encode(assignment.Command{Command: assignment.CommandPlay, Assignment: &a})
	})
	for _, config := range bots {
		all.Go(func() (err error) {
			if config.Token, err = assignment.ConnectToken(a.Key, a.Match, config.Player, netip.MustParseAddrPort(ready.Address), time.Now()); err != nil {
				return fmt.Errorf("token: %w", err)
			}
			return bot.Play(ctx, config)
		})
	}
	return all.Wait()
}
