package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/browsertest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestADesignerImportsTicketsAndTunesByKeyboard(t *testing.T) {
	browsertest.Chromium(t)
	t.Parallel()
	d := startShared(t, t.TempDir(), "--empty")
	save := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		Do(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	// Every 2 s two duellists arrive who are 180 apart, which a window of 90 allows.
	tickets, first := "mode,match,created_at,rating,outcome,wait_s\n", time.Now().Add(-time.Hour)
	for i := range 1000 {
		tickets += fmt.Sprintf("duel,m%d,%s,%d,matched,%d\n", i/2, first.Add(time.Duration(i)*time.Second).Format(time.RFC3339), 1000*(i/2%20)+180*(i%2), 1-i%2)
	}
	run(t, d.vars, 0, "import", "tickets", save("tickets.csv", tickets))

	rules := save("rules.json", `{"teams": [{"name": "a", "minPlayers": 1, "maxPlayers": 1, "quantity": 2}], // duels
		"rules": [{"name": "Near", "type": "batchDistance", "batchAttribute": "skill", "maxDistance": 100}],
		"expansions": [{"target": "rules[Near].maxDistance", "steps": [{"waitTimeSeconds": 20, "value": 200}]}]}`)
	printed := run(t, nil, 0, "schedule", "import", rules)
	Contains(t, printed, "Approximated: rule Near (line 2): rating_window is 50, 100 from 20 s")
	file := save("schedule.json", printed[strings.Index(printed, "{"):strings.LastIndex(printed, "}")+1])
	Contains(t, run(t, nil, 0, "schedule", "export", file), `"waitTimeSeconds": 20`)
	Contains(t, run(t, d.vars, 0, "schedule", "export", "ranked"), `"maxLatency": 60`)
	Eventually(t, "the tickets are stored", func() bool {
		return len(list[map[string]any](d, "/v1/query?metric=tickets")) > 0
	})
	previewed := run(t, d.vars, 0, "schedule", "preview", "duel", file)
	Contains(t, previewed, "Pays: band top", "wait p95 1 s → 21 s")
	if !regexp.MustCompile(`(?m)^top.* recorded .*\n +now .*\n +proposed .*\n +its range `).MatchString(previewed) {
		t.Errorf("a band does not have its four lines:\n%s", previewed)
	}

	b := openBrowser(t, d.URL)
	b.open(strings.TrimPrefix(d.signIn, d.URL))
	b.open("/schedules/duel")
	b.await(".handle")
	b.eval(`String(document.querySelector(".handle").dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowDown", shiftKey: true, bubbles: true})))`)
	Equal(t, b.eval(`document.getElementById("rating_window[0].value").value`), "50")
	b.see("wait p95 1 s → 10 s")
	b.checkAccessibility()
}
