package telemetry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickwatch/tickwatch/internal/fault"
)

func spoolWith(t *testing.T, matches ...string) *ResultSpool {
	t.Helper()
	spool, err := OpenResultSpool(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range matches {
		if err := spool.Put(match, []byte("{}"), ""); err != nil {
			t.Fatal(err)
		}
	}
	return spool
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/matches/{id}/result", handle)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

type spoolState struct{ Pending, Refusals []string }

func wantState(t *testing.T, spool *ResultSpool, want spoolState) {
	t.Helper()
	pending, err := spool.Pending()
	if err != nil {
		t.Fatal(err)
	}
	got := spoolState{Pending: pending}
	refused, _ := (&ResultSpool{dir: filepath.Join(spool.dir, refusedDir)}).load()
	for _, result := range refused {
		got.Refusals = append(got.Refusals, result.Refusal)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestASignatureBindsKeyMatchAndBody(t *testing.T) {
	key, body := []byte("key"), []byte("{}")
	// printf 'm-1\n{}' | openssl dgst -sha256 -hmac key
	const signature = "v1=e10124c82bcb54c8d7a278fc83f1ed707033db9f3882cde94a256ce179b1409f"
	got := []bool{
		VerifyResult(key, "m-1", body, signature),
		VerifyResult([]byte("other"), "m-1", body, signature),
		VerifyResult(key, "m-2", body, signature),
		VerifyResult(key, "m-1", []byte("{ }"), signature),
		VerifyResult(nil, "m-1", body, SignResult(nil, "m-1", body)),
	}
	if diff := cmp.Diff([]bool{true, false, false, false, false}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAForgedResultDoesNotDisplaceTheRealOne(t *testing.T) {
	const match = "../eu/m 1?%"
	key, genuine := []byte("key"), []byte(`{"outcome": "completed"}`)
	spool := spoolWith(t, match)
	for range 2 {
		if err := spool.Put(match, genuine, SignResult(key, match, genuine)); err != nil {
			t.Fatal(err)
		}
	}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Authorization") != "Bearer token" || !VerifyResult(key, r.PathValue("id"), body, r.Header.Get(SignatureHeader)) {
			fault.WriteProblem(w, fault.New(fault.Forbidden, "the signature is wrong"))
		}
	})
	wantState(t, spool, spoolState{Pending: []string{match}})
	if delivered, err := spool.Forward(t.Context(), url, "token"); delivered != 1 || !fault.Is(err, fault.Forbidden) {
		t.Errorf("delivered %d: %v", delivered, err)
	}
	wantState(t, spool, spoolState{Refusals: []string{"403: the signature is wrong"}})
}

func TestOnlyARefusalOfTheResultItselfEndsItsRetries(t *testing.T) {
	kept := spoolState{Pending: []string{"m"}}
	for status, want := range map[fault.Kind]spoolState{
		200: {}, 400: {Refusals: []string{"400: no"}}, 409: {Refusals: []string{"409: no"}}, 422: {Refusals: []string{"422: no"}},
		302: kept, 401: kept, 403: kept, 404: kept, 429: kept, 500: kept, 503: kept,
	} {
		t.Run(http.StatusText(int(status)), func(t *testing.T) {
			spool := spoolWith(t, "m")
			_, _ = spool.Forward(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/")
				fault.WriteProblem(w, fault.New(status, "no"))
			}), "token")
			wantState(t, spool, want)
		})
	}
}

func TestOneTroubledResultHoldsUpNoOther(t *testing.T) {
	spool := spoolWith(t, "trips", "unknown", "fine")
	stale := spooledResult{Match: "unknown-for-long", SpooledAt: time.Now().Add(-25 * time.Hour)}
	if err := writeResult(filepath.Join(spool.dir, "stale.json"), stale); err != nil {
		t.Fatal(err)
	}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.PathValue("id") == "trips" {
			w.WriteHeader(http.StatusInternalServerError)
		} else if strings.HasPrefix(r.PathValue("id"), "unknown") {
			fault.WriteProblem(w, fault.New(fault.NotFound, "no such match"))
		}
	})
	if delivered, _ := spool.Forward(t.Context(), url, "token"); delivered != 1 {
		t.Errorf("delivered %d", delivered)
	}
	wantState(t, spool, spoolState{Pending: []string{"trips", "unknown"}, Refusals: []string{"404: no such match"}})
}

func TestADamagedResultFileIsSetAside(t *testing.T) {
	spool := spoolWith(t, "m")
	if err := os.WriteFile(filepath.Join(spool.dir, "torn.json"), []byte(`{"match": "x`), 0o600); err != nil {
		t.Fatal(err)
	}
	pending, err := spool.Pending()
	_, missing := os.Stat(filepath.Join(spool.dir, refusedDir, "torn.json"))
	if err != nil || missing != nil || !cmp.Equal(pending, []string{"m"}) {
		t.Errorf("pending %v (%v); set aside: %v", pending, err, missing)
	}
}
