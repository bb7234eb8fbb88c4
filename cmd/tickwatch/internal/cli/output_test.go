package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func against(t *testing.T, plane http.HandlerFunc, args ...string) string {
	server := httptest.NewServer(plane)
	defer server.Close()
	var printed strings.Builder
	Run(t.Context(), append(args, "--url", server.URL, "--token", "t"), Streams{Stdout: &printed, Stderr: &printed})
	return printed.String()
}

func TestUsersTextCannotSteerTheTerminal(t *testing.T) {
	got := against(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"disabled": [{"kind": "map", "name": "試合\u202e\u001b[2J\nx", "until": "2030-01-01T02:00:00+02:00", "actor": "a"}]}`))
	}, "switch", "list")
	Contains(t, got, `試合\u202e\u001b[2J x  2030-01-01T00:00:00Z`)

	got = against(t, func(w http.ResponseWriter, _ *http.Request) {
		fault.WriteProblem(w, fault.New(fault.NotFound, "no map \u202e"))
	}, "switch", "list")
	Equal(t, got, `tickwatch: no map \u202e`+"\n")
}

func TestARefusedFieldIsNamedByItsFlag(t *testing.T) {
	for field, want := range map[string]string{"reason": "--reason", "map": "--map", "build": "build", "url": "url"} {
		got := against(t, func(w http.ResponseWriter, _ *http.Request) {
			fault.WriteProblem(w, fault.AtField(field, "is too long"))
		}, "halt", "1.1", "--reason", "r")
		Equal(t, got, "tickwatch: "+want+": is too long\n")
	}
}

func TestATakenAddressIsNamedWithItsFlag(t *testing.T) {
	other := httptest.NewServer(nil)
	defer other.Close()
	address := other.Listener.Addr().String()
	for want, args := range map[string][]string{
		"--listen or TICKWATCH_LISTEN":                 {"dev", "--data", t.TempDir(), "--listen", address},
		"--metrics-listen or TICKWATCH_METRICS_LISTEN": {"gamesrv", "--data", t.TempDir(), "--telemetry", other.URL, "--token", "t", "--metrics-listen", address},
	} {
		var printed strings.Builder
		Equal(t, Run(t.Context(), args, Streams{Stdout: &printed, Stderr: &printed}), exitFailure)
		Contains(t, printed.String(), "the address "+address+" is already in use; stop what is listening there, or choose another with "+want+"\n")
	}
}

func TestMistakesInACommandAreNamedBeforeAnyRequest(t *testing.T) {
	for line, want := range map[string]string{
		"sanction,show,":                                  "<sanction> is empty",
		"player,export,,-r,x":                             "<player> is empty",
		"case,decide,c,cheating,-r,x":                     "needs --measure",
		"case,decide,c,cheating,-r,x,--measure,ban":       "needs --measure",
		"case,decide,c,cheating,-r,x,--measure,timed_ban": "needs --for",
		"case,decide,c,clean,-r,x,--at-once":              "only with cheating",
	} {
		Contains(t, against(t, func(http.ResponseWriter, *http.Request) { t.Error(line, "made a request") }, strings.Split(line, ",")...), want)
	}
}
