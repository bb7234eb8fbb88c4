package gamesrv

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/gamesrv/bot"
	"github.com/tickwatch/tickwatch/telemetry"
)

// recorder is a sink that keeps what it is sent.
type recorder struct {
	mu      sync.Mutex
	batches map[telemetry.Stream][]byte
}

func (r *recorder) Send(_ context.Context, stream telemetry.Stream, _ string, ndjson []byte) (telemetry.Receipt, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.batches == nil {
		r.batches = map[telemetry.Stream][]byte{}
	}
	r.batches[stream] = append(r.batches[stream], ndjson...)
	return telemetry.Receipt{Accepted: bytes.Count(ndjson, []byte("\n"))}, nil
}

func rows[R any](t *testing.T, r *recorder, stream telemetry.Stream) (all []R) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for line := range bytes.Lines(r.batches[stream]) {
		var row R
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
	return all
}

// fleet is the other end of one managed server. Use it inside synctest: the
// sockets are real, but nothing blocks on them, so the clock can be virtual.
type fleet struct {
	t        *testing.T
	commands *io.PipeWriter
	events   *json.Decoder
	address  netip.AddrPort
	sink     recorder
	results  string

	exited   chan struct{}
	err      error
	panicked any
}

func startServer(ctx context.Context, t *testing.T, change func(*ManagedConfig)) *fleet {
	t.Helper()
	in, commands := io.Pipe()
	events, out := io.Pipe()
	f := &fleet{t: t, commands: commands, events: json.NewDecoder(events), results: t.TempDir(), exited: make(chan struct{})}
	config := ManagedConfig{In: in, Out: out, Build: "b1", Node: "n1", Region: "eu", Sink: &f.sink, ResultDir: f.results, Window: 2 * time.Second}
	if change != nil {
		change(&config)
	}
	go func() {
		defer close(f.exited)
		defer func() { f.panicked, _, _ = recover(), out.Close(), in.Close() }()
		f.err = RunManaged(ctx, config)
	}()
	f.address = netip.MustParseAddrPort(f.expect(assignment.EventReady).Address)
	return f
}

func (f *fleet) expect(name string) (event assignment.Event) {
	f.t.Helper()
	if err := f.events.Decode(&event); err != nil || event.Event != name {
		f.t.Fatalf("got event %+v and error %v, want %s; the server returned %v", event, err, name, f.err)
	}
	return event
}

func (f *fleet) send(command string, a *assignment.Assignment) {
	f.t.Helper()
	if err := json.NewEncoder(f.commands).Encode(assignment.Command{Command: command, Assignment: a}); err != nil {
		f.t.Fatal(err)
	}
}

func threeVersusTwo() assignment.Assignment {
	return assignment.Assignment{
		Match: "m-1", Mode: "ranked", Map: "quarry", DurationS: 15, Key: bytes.Repeat([]byte{7}, 32), Seed: 1,
		Teams: [][]assignment.Player{{{ID: "ana", ASN: 64514, Band: "gold"}, {ID: "bo"}, {ID: "cy"}}, {{ID: "di"}, {ID: "ed"}}},
	}
}

// play starts a match with a bot for each player, and returns a function that
// waits for the bots and gives their errors.
func (f *fleet) play(a assignment.Assignment, link func() bot.Link) func() []error {
	f.t.Helper()
	f.send(assignment.CommandPlay, &a)
	var bots sync.WaitGroup
	var mu sync.Mutex
	var errs []error
	for _, team := range a.Teams {
		for _, player := range team {
			token, err := assignment.ConnectToken(a.Key, a.Match, player.ID, f.address, time.Now())
			if err != nil {
				f.t.Fatal(err)
			}
			bots.Go(func() {
				if err := bot.Play(f.t.Context(), bot.Config{Token: token, Player: player.ID, ISP: bot.ISPs()[2], Link: link, Skill: 0.5}); err != nil {
					mu.Lock()
					defer mu.Unlock()
					errs = append(errs, err)
				}
			})
		}
	}
	f.expect(assignment.EventRunning)
	return func() []error {
		bots.Wait()
		<-f.exited
		return errs
	}
}

func (f *fleet) spool() *telemetry.ResultSpool {
	f.t.Helper()
	spool, err := telemetry.OpenResultSpool(f.results)
	if err != nil {
		f.t.Fatal(err)
	}
	return spool
}

func (f *fleet) wantResults(want int) {
	f.t.Helper()
	if pending, err := f.spool().Pending(); err != nil || len(pending) != want {
		f.t.Errorf("results = %v, error = %v; want %d", pending, err, want)
	}
}
