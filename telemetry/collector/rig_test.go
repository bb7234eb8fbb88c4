package collector

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/web"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

// flakyClickHouse is a real ClickHouse behind a link that the test can break.
type flakyClickHouse struct {
	driver.Conn
	down, losesReplies    atomic.Bool
	lostReplies, prepared atomic.Int32
}

func (c *flakyClickHouse) PrepareBatch(ctx context.Context, query string, options ...driver.PrepareBatchOption) (driver.Batch, error) {
	if c.prepared.Add(1); c.down.Load() {
		return nil, errors.New("connection refused")
	}
	batch, err := c.Conn.PrepareBatch(ctx, query, options...)
	return flakyBatch{Batch: batch, link: c}, err
}

func (c *flakyClickHouse) Select(ctx context.Context, into any, query string, args ...any) error {
	if c.down.Load() {
		return errors.New("connection refused")
	}
	if c.losesReplies.Load() {
		c.lostReplies.Add(1)
		return io.ErrUnexpectedEOF
	}
	return c.Conn.Select(ctx, into, query, args...)
}

type flakyBatch struct {
	driver.Batch
	link *flakyClickHouse
}

func (b flakyBatch) Send() error {
	err := b.Batch.Send()
	if err == nil && b.link.losesReplies.Load() {
		b.link.lostReplies.Add(1)
		return io.ErrUnexpectedEOF
	}
	return err
}

// controlPlane knows the tokens "server" and "viewer", and records results.
type controlPlane struct {
	url           string
	down, revoked atomic.Bool
	checks        atomic.Int32
	expires       atomic.Pointer[time.Time]
	results       chan string
	report        atomic.Pointer[status.Report]
}

func newControlPlane(t *testing.T) *controlPlane {
	plane := &controlPlane{results: make(chan string, 10)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/whoami", func(w http.ResponseWriter, r *http.Request) {
		plane.checks.Add(1)
		permissions, ok := map[string][]string{"Bearer server": {"telemetry", "results"}, "Bearer viewer": {"read"}}[r.Header.Get("Authorization")]
		if !ok || plane.revoked.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"permissions": permissions, "expires_at": plane.expires.Load()})
	})
	mux.HandleFunc("POST /v1/matches/{id}/result", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(telemetry.SignatureHeader) == "v1=wrong" {
			fault.WriteProblem(w, fault.New(fault.Forbidden, "the signature is wrong"))
			return
		}
		body, _ := io.ReadAll(r.Body)
		plane.results <- strings.Join([]string{r.PathValue("id"), r.Header.Get("Authorization"), r.Header.Get(telemetry.SignatureHeader), string(body)}, "|")
	})
	mux.HandleFunc("PUT /v1/collectors/{id}/status", func(_ http.ResponseWriter, r *http.Request) {
		var report status.Report
		if json.NewDecoder(r.Body).Decode(&report) == nil && r.PathValue("id") == "eu/1" {
			plane.report.Store(&report)
		}
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if plane.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	plane.url = server.URL
	return plane
}

// rig is a running collector that can be restarted on its spool.
type rig struct {
	*Collector
	t          *testing.T
	config     Config
	clickHouse *flakyClickHouse
	plane      *controlPlane
	registry   *prometheus.Registry
	url        string
	stop       func()
}

func newRig(t *testing.T) *rig {
	t.Parallel() // Batches are sealed, and retried, in real time.
	r := &rig{t: t, clickHouse: &flakyClickHouse{Conn: dbtest.ClickHouse(t)}, plane: newControlPlane(t), stop: func() {}}
	r.config = Config{
		SpoolDir: t.TempDir(), ClickHouse: r.clickHouse, ControlPlaneURL: r.plane.url, Token: "collector",
		ASN: []telemetry.ASNRange{{Prefix: netip.MustParsePrefix("127.9.0.0/16"), ASN: 64512}},
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	r.restart()
	t.Cleanup(func() { r.stop() })
	return r
}

// restart drains nothing, and so leaves the spool as a killed process would.
func (r *rig) restart() {
	r.t.Helper()
	r.stop()
	r.registry = prometheus.NewRegistry()
	r.config.Registerer = r.registry
	collector, err := New(r.config)
	if err != nil {
		r.t.Fatal(err)
	}
	server := httptest.NewServer(routerOf(collector))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = collector.Run(ctx) })
	r.Collector, r.url = collector, server.URL
	r.stop = func() {
		server.Close()
		cancel()
		running.Wait()
		if err := collector.Close(); err != nil {
			r.t.Error(err)
		}
	}
}

func routerOf(collector *Collector) *web.Router {
	router := web.New(web.Config{Registry: prometheus.NewRegistry(), Ready: collector.Ready, Log: collector.log})
	collector.Routes(router)
	return router
}

// serve gives a collector that is not Run an address.
func serve(t *testing.T, collector *Collector) string {
	server := httptest.NewServer(routerOf(collector))
	t.Cleanup(server.Close)
	return server.URL
}

// answer holds a response's body, or the detail of its problem.
type answer struct {
	Status int
	Text   string
	// Retry is whether it has a Retry-After, whose value is jittered.
	Retry bool
}

func (r *rig) post(path string, body io.Reader, headers ...string) answer {
	r.t.Helper()
	request, _ := http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.url+path, body)
	request.Header.Set("Authorization", "Bearer server")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		refusal := fault.FromResponse(response)
		return answer{response.StatusCode, refusal.Message, refusal.RetryAfter > 0}
	}
	text, _ := io.ReadAll(response.Body)
	return answer{Status: response.StatusCode, Text: strings.TrimSpace(string(text))}
}

func (r *rig) postShots(key string, count int) answer {
	r.t.Helper()
	return r.post("/v1/telemetry/shots", strings.NewReader(strings.Repeat(`{"match":"m"}`+"\n", count)), "Idempotency-Key", key)
}

func (r *rig) mustPostShots(key string, count int) {
	r.t.Helper()
	if got := r.postShots(key, count); got.Status != http.StatusOK {
		r.t.Fatalf("%+v", got)
	}
}

func (r *rig) number(sql string) uint64 {
	r.t.Helper()
	var number uint64
	if err := r.clickHouse.QueryRow(r.t.Context(), sql).Scan(&number); err != nil {
		r.t.Fatal(err)
	}
	return number
}

// wantShots drains the spool, then checks the raw table and every rollup.
func (r *rig) wantShots(want uint64) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	if err := r.Drain(ctx); err != nil {
		r.t.Fatal(err)
	}
	sources := []string{"shots"}
	for _, rollup := range metrics.Rollups(telemetry.Shots) {
		sources = append(sources, rollup.Source())
	}
	for _, name := range sources {
		if got := r.number("SELECT toUInt64(sum(shot_count)) FROM " + name); got != want {
			r.t.Errorf("%s has %d shots, want %d", name, got, want)
		}
	}
}

// counters returns the counters that are not zero, as "name label...".
func (r *rig) counters() map[string]float64 {
	families, _ := r.registry.Gather()
	counters := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), meterPrefix)
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			if value := metric.GetCounter().GetValue(); value > 0 {
				counters[name] = value
			}
		}
	}
	return counters
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
