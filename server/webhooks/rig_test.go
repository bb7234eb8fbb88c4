package webhooks

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/events"
	"github.com/tickwatch/tickwatch/internal/page"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

const secretPath = "/services/T0/hunter2"

var admin = As(actor.Admin)

// world has a wall clock that only the test moves.
type world struct {
	*testing.T
	db      *pgxpool.Pool
	start   time.Time
	elapsed atomic.Int64
	log     *slog.Logger
	logged  strings.Builder
	sender  *Sender
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, db: dbtest.Postgres(t), start: time.Now()}
	w.log = slog.New(slog.NewTextHandler(&w.logged, nil))
	w.sender = w.replica()
	return w
}

func (w *world) replica() *Sender {
	sender := NewSender(Config{DB: w.db, PublicURL: "https://tickwatch.example.com/", Registerer: prometheus.NewRegistry(), Log: w.log})
	sender.clock = func() time.Time { return w.start.Add(time.Duration(w.elapsed.Load())) }
	w.Cleanup(sender.Wait)
	return sender
}

// after moves the clock on, and sends all that is due.
func (w *world) after(d time.Duration) {
	w.elapsed.Add(int64(d))
	Do(w, w.sender.Step(w.Context()))
	w.sender.Wait()
}

func (w *world) publish(summaries ...string) {
	for _, summary := range summaries {
		Do(w, events.Publish(w.Context(), w.db, events.Event{Type: "rollout.stalled", Time: At(0), Summary: summary, Link: "/rollouts/r1"}))
	}
}

func (w *world) get(id string) Webhook { return Must(Get(w.Context(), w.db, admin.Actor, id))(w) }

func (w *world) deliveries(id string) []Delivery {
	return Must(Deliveries(w.Context(), w.db, admin.Actor, id, "", page.Request{OldestFirst: true}))(w).Items
}

type received struct {
	*http.Request
	body  []byte
	event events.Event
}

// receiver is an outside system on loopback.
type receiver struct {
	*httptest.Server
	secret string
	mu     sync.Mutex
	seen   []received
}

// listen adds a webhook whose receiver gives these answers in turn, and then 200.
func (w *world) listen(d Destination, answers ...http.HandlerFunc) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		got := received{Request: request}
		got.body, _ = io.ReadAll(request.Body)
		_ = json.Unmarshal(got.body, &got.event)
		r.mu.Lock()
		turn := len(r.seen)
		r.seen = append(r.seen, got)
		r.mu.Unlock()
		if turn < len(answers) {
			answers[turn](response, request)
		}
	}))
	w.Cleanup(r.Close)
	d.URL = strings.Replace(r.URL, "//", "//user:hunter2@", 1) + secretPath
	r.secret = Must(Add(w.Context(), w.db, admin, d))(w).Secret
	return r
}

func (r *receiver) requests() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.seen)
}

func (r *receiver) summaries() (all []string) {
	for _, got := range r.requests() {
		all = append(all, got.event.Summary)
	}
	return all
}

// status answers as many servers do, with the path in the body.
func status(code int, headers ...string) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			response.Header().Set(pair[0], pair[1])
		}
		http.Error(response, "Cannot POST "+request.URL.Path, code)
	}
}

// stall answers 500 once it is let go, if the sender is still there.
func stall(letGo <-chan struct{}) http.HandlerFunc {
	return func(response http.ResponseWriter, request *http.Request) {
		select {
		case <-letGo:
			response.WriteHeader(http.StatusInternalServerError)
		case <-request.Context().Done():
		}
	}
}
