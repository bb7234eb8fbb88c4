package webhooks

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/internal/porttest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/retention"
)

func TestAFailedEventIsRetriedBeforeThoseBehindIt(t *testing.T) {
	w := newWorld(t)
	r := w.listen(Destination{ID: "mm"}, status(500), status(429, "Retry-After", "90"))
	w.publish("halt", "resume")
	w.after(0)
	w.after(firstWait/2 - time.Millisecond)
	Equal(t, r.summaries(), []string{"halt"})
	w.after(firstWait)
	w.after(89 * time.Second)
	Equal(t, w.get("mm").LastError, "answered 429 Too Many Requests")
	w.after(time.Second)
	Equal(t, r.summaries(), []string{"halt", "halt", "halt", "resume"})
	Equal(t, r.requests()[2].body, r.requests()[0].body)
	Equal(t, w.get("mm").LastError, "")
	Equal(t, testutil.ToFloat64(w.sender.attempts.WithLabelValues("mm", "failed")), 2)
}

func TestAHangingWebhookDelaysNoOther(t *testing.T) {
	w := newWorld(t)
	w.sender.timeout = time.Hour
	letGo := make(chan struct{})
	defer close(letGo)
	w.listen(Destination{ID: "dead"}, stall(letGo))
	live := w.listen(Destination{ID: "live"})
	for i := range 3 {
		w.publish("a")
		Eventually(t, "the live one has it", func() bool {
			Do(t, w.sender.Step(t.Context()))
			return len(live.requests()) == i+1
		})
	}
	Equal(t, w.deliveries("dead")[0].Attempts, 0)
}

func TestReplicasSendEachEventOnceAndInOrder(t *testing.T) {
	w := newWorld(t)
	r := w.listen(Destination{ID: "mm"})
	replicas := []*Sender{w.sender, w.replica(), w.replica()}
	var want []string
	for i := range 60 {
		want = append(want, strconv.Itoa(i))
		w.publish(want[i])
		var steps sync.WaitGroup
		for _, replica := range replicas {
			steps.Go(func() { Equal(t, replica.Step(t.Context()), nil) })
		}
		steps.Wait()
	}
	for _, replica := range replicas {
		replica.Wait()
	}
	w.after(0)
	Equal(t, r.summaries(), want)
}

func TestAnotherReplicaTakesOverFromOneThatStoppedMidDelivery(t *testing.T) {
	w := newWorld(t)
	letGo := make(chan struct{})
	r := w.listen(Destination{ID: "mm"}, stall(letGo))
	w.publish("halt", "resume")
	stopped := w.replica()
	Do(t, stopped.Step(t.Context()))
	Eventually(t, "it is posting", func() bool { return len(r.requests()) == 1 })
	w.after(lease - time.Second)
	Equal(t, r.summaries(), []string{"halt"})
	w.after(time.Second)
	before := w.deliveries("mm")
	close(letGo)
	stopped.Wait()
	w.after(time.Hour)
	Equal(t, r.summaries(), []string{"halt", "halt", "resume"})
	Equal(t, w.deliveries("mm"), before)
}

func TestGivingUpIsSaidAndCanBeMadeGood(t *testing.T) {
	w := newWorld(t)
	r := w.listen(Destination{ID: "mm"}, status(503))
	w.publish("halt")
	w.after(0)
	w.elapsed.Add(int64(GiveUpAfter - time.Minute))
	Do(t, w.sender.Prune(t.Context()))
	Equal(t, w.get("mm").Pending, 1)
	w.elapsed.Add(int64(time.Hour))
	Do(t, w.sender.Prune(t.Context()))
	failed := w.deliveries("mm")[0]
	Equal(t, []any{failed.State, failed.Error, w.get("mm").Failed}, []any{Failed, "gave up after 24 hours: answered 503 Service Unavailable", 1})
	Contains(t, w.logged.String(), `"gave up delivering events" webhook=mm events=1`)
	Equal(t, testutil.ToFloat64(w.sender.givenUp.WithLabelValues("mm")), 1)

	Must(Redeliver(t.Context(), w.db, admin, "mm", failed.ID))(t)
	Equal(t, Must(Redeliver(t.Context(), w.db, admin, "mm", failed.ID))(t), 0)
	w.after(0)
	Equal(t, []any{len(r.requests()), r.requests()[1].event.ID, w.get("mm").Failed}, []any{2, failed.Event.ID, 0})

	Do(t, retention.Prune(t.Context(), w.db, w.sender.clock().Add(7*24*time.Hour)))
	Equal(t, w.deliveries("mm"), []Delivery{})
}

func TestAnEventThatIsRefusedDoesNotHoldUpTheQueueForLong(t *testing.T) {
	w := newWorld(t)
	r := w.listen(Destination{ID: "mm"}, slices.Repeat([]http.HandlerFunc{status(400)}, maxRefusals)...)
	w.publish("odd", "halt")
	for range maxRefusals {
		w.after(16 * time.Second)
	}
	Equal(t, r.summaries(), []string{"odd", "odd", "odd", "odd", "odd", "halt"})
	Equal(t, w.deliveries("mm")[0].Error, "gave up: answered 400 Bad Request")
}

func TestGonePausesAndResumingSendsWhatQueued(t *testing.T) {
	w := newWorld(t)
	r := w.listen(Destination{ID: "mm"}, status(410))
	w.publish("halt")
	w.after(0)
	w.publish("resume")
	w.after(time.Hour)
	Equal(t, len(r.requests()), 1)
	Equal(t, Must(audit.List(t.Context(), w.db, audit.Filter{Action: "webhook.pause"}, page.Request{}))(t).Items[0].Reason, "It answered 410 Gone.")
	Must(Resume(t.Context(), w.db, admin, "mm"))(t)
	w.after(0)
	Equal(t, r.summaries(), []string{"halt", "halt", "resume"})
}

func TestARemovedWebhooksQueueNeverReachesItsNamesake(t *testing.T) {
	w := newWorld(t)
	old := w.listen(Destination{ID: "mm"})
	w.publish("halt")
	Must(Remove(t.Context(), w.db, admin, "mm"))(t)
	namesake := w.listen(Destination{ID: "mm", Events: []string{"build.halt"}})
	Must(Test(t.Context(), w.db, admin, "mm"))(t)
	w.after(0)
	Equal(t, [][]string{old.summaries(), namesake.summaries()}, [][]string{nil, {"A test of webhook mm"}})
	Do(t, w.sender.Prune(t.Context()))
	Equal(t, Must(pg.Column[string](t.Context(), w.db, `SELECT event->>'type' FROM webhook_deliveries`))(t), []string{testType})
}

func TestEveryFailureIsNamedWithoutTheURL(t *testing.T) {
	w := newWorld(t)
	redirected := w.listen(Destination{ID: "redirect"}, status(307, "Location", secretPath+"/moved"))
	w.listen(Destination{ID: "missing"}, status(404))
	w.listen(Destination{ID: "echo"}, func(response http.ResponseWriter, request *http.Request) {
		if conn, _, err := http.NewResponseController(response).Hijack(); err == nil {
			_, _ = fmt.Fprintf(conn, "%s\r\n\r\n", request.URL.Path)
			_ = conn.Close()
		}
	})
	w.listen(Destination{ID: "endless"}, func(response http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = response.Write(make([]byte, 1<<16))
		}
	})
	closed := porttest.SpareAddress()
	Must(Add(t.Context(), w.db, admin, Destination{ID: "closed", URL: "http://user:hunter2@" + closed + secretPath}))(t)
	w.publish("halt")
	w.after(0)
	w.listen(Destination{ID: "slow"}, stall(nil))
	w.sender.timeout = 50 * time.Millisecond
	Must(Test(t.Context(), w.db, admin, "slow"))(t)
	w.after(0)

	all, problems := Must(List(t.Context(), w.db, admin.Actor))(t), map[string]string{}
	for _, hook := range all {
		problems[hook.ID] = hook.LastError
	}
	Equal(t, problems, map[string]string{
		"redirect": "answered 307 Temporary Redirect; redirects are not followed", "missing": "answered 404 Not Found",
		"echo": "the connection ended without a valid HTTP answer", "endless": "", "slow": "no answer within 50ms",
		"closed": "dial tcp " + closed + ": connect: connection refused",
	})
	Equal(t, len(redirected.requests()), 1)
	shown := fmt.Sprint(all, w.get("echo"), w.logged.String(), Must(audit.List(t.Context(), w.db, audit.Filter{}, page.Request{}))(t))
	if strings.Contains(shown, "hunter2") || strings.Contains(shown, redirected.secret) {
		t.Errorf("a secret shows in %s", shown)
	}
}

func TestWaitsDoubleToALimitAndRespectRetryAfter(t *testing.T) {
	var waits []time.Duration
	for _, attempt := range []int{1, 2, 8, 9, 1000} {
		_, wait := judge(answer{problem: "down"}, attempt, 0)
		waits = append(waits, wait)
	}
	_, jittered := judge(answer{problem: "down"}, 1000, 1)
	Equal(t, append(waits, jittered), []time.Duration{2 * time.Second, 4 * time.Second, 256 * time.Second, longestWait, longestWait, longestWait / 2})
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-3": 0, "NaN": 0, "1.5": 1500 * time.Millisecond, "1e300": time.Hour, At(time.Minute).Format(http.TimeFormat): time.Minute,
	} {
		Equal(t, retryAfter(header, At(0)), want)
	}
}
