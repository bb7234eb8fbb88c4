package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tickwatch/tickwatch/anticheat/cases"
	"github.com/tickwatch/tickwatch/anticheat/sanctions"
	"github.com/tickwatch/tickwatch/anticheat/standings"
	"github.com/tickwatch/tickwatch/gamesrv/replay"
	"github.com/tickwatch/tickwatch/gamesrv/replay/replaytest"
	"github.com/tickwatch/tickwatch/internal/browsertest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

// call makes a request as the admin, and checks its status.
func (d dev) call(status int, method, url, body string) string {
	d.Helper()
	got, answer := request(d.TB, d.Token, method, url, body)
	if got != status {
		d.Fatalf("%s %s: got %d, want %d: %s", method, url, got, status, answer)
	}
	return answer
}

// playSuspectMatch stores a match that p1 wins, with its replay. Each of p1's shots in that is
// reported as a hit to the head, among a crowd who shoot as people do.
func (d dev) playSuspectMatch() {
	match, chunks := d.URL+"/v1/matches/"+replaytest.Match, replaytest.Record("ranked", 40, 1)
	d.call(200, http.MethodPut, match, `{"build":"1","map":"harbor","mode":"ranked","region":"eu","teams":[["p1","p2","p3","p4","p5"],["p6","p7","p8","p9","p10"]]}`)
	for seq, chunk := range chunks {
		d.call(200, http.MethodPut, fmt.Sprint(match, "/replay/chunks/", seq), string(chunk))
	}
	d.call(200, http.MethodPost, match+"/result", `{"outcome":"completed","ranks":[1,2]}`)
	var rows []string
	shot := func(match, player string, tick int, hit, head bool) {
		rows = append(rows, fmt.Sprintf(`{"match":%q,"player":%q,"band":"mid","weapon":"rifle","tick":%d,"tick_rate":64,"hit":%t,"headshot":%t}`, match, player, tick, hit, hit && head))
	}
	reader := Must(replay.Open(bytes.NewReader(bytes.Join(chunks, nil))))(d)
	for frame, err := reader.Next(); err == nil; frame, err = reader.Next() {
		for _, s := range frame.Shots {
			if s.Shooter == 0 {
				shot(replaytest.Match, "p1", s.Tick, true, true)
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 100 * 80 {
		shot(fmt.Sprint("crowd", i/800), fmt.Sprint("honest", i/80), i%80*40, random.IntN(5) == 0, random.IntN(5) == 0)
	}
	d.call(200, http.MethodPost, d.Collector+"/v1/telemetry/shots", strings.Join(rows, "\n"))
	Eventually(d, "the shots are stored", func() bool {
		items := list[struct{ Samples int }](d, "/v1/query?metric=hit_ratio")
		return len(items) == 1 && items[0].Samples == len(rows)
	})
}

// become adds an account, and signs in to it.
func (b browser) become(d dev, name, role string) {
	_, password, _ := strings.Cut(run(b.T, d.vars, 0, "user", "add", name, "--role", role, "--reason", "test"), "Password: ")
	b.click("Sign out")
	b.fill("sign-in-name", name)
	b.fill("sign-in-password", strings.TrimSpace(password))
	b.click("Sign in")
}

func TestAFlagBecomesABanAndAnAppealRestoresEverything(t *testing.T) {
	browsertest.Chromium(t)
	t.Parallel()
	d := startShared(t, t.TempDir(), "--empty")
	d.playSuspectMatch()
	board := func() []standings.Entry { return list[standings.Entry](d, "/v1/leaderboards/ranked") }
	queue := func(status int) string {
		return d.call(status, http.MethodPost, d.URL+"/v1/parties/duo/queue", `{"mode":"ranked","players":[{"id":"p2"},{"id":"p1"}]}`)
	}
	before := board()

	t.Log("the job flags p1, whose case live-ops cannot open")
	run(t, d.vars, 0, "anticheat", "run")
	flagged := list[cases.Case](d, "/v1/review/queue")
	if len(flagged) != 1 || flagged[0].Player != "p1" || flagged[0].Origin != cases.FromDetector {
		t.Fatalf("the queue has %+v", flagged)
	}
	casePath := "/cases/" + flagged[0].ID
	b := openBrowser(t, d.URL)
	b.open(strings.TrimPrefix(d.signIn, d.URL))
	b.become(d, "olly", "liveops")
	Equal(t, strings.Contains(strings.ToLower(b.text()), "trust and safety"), false)
	for _, path := range []string{"/cases", casePath, casePath + "/replay?match=1", "/actions/open-case?player=p2"} {
		b.open(path)
		Contains(t, b.text(), "needs the role safety or admin")
	}
	token := strings.Fields(run(t, d.vars, 0, "token", "create", "ops", "--scope", "liveops", "--reason", "test"))[0]
	for method, path := range map[string]string{http.MethodGet: casePath, http.MethodPost: "/cases"} {
		status, _ := request(t, token, method, d.URL+"/v1"+path, `{"player":"p2","reason":"x"}`)
		Equal(t, status, http.StatusForbidden)
	}

	t.Log("a reviewer claims it, watches a telling shot, and gives a verdict")
	b.become(d, "kim", "safety")
	b.click("Cases")
	b.keyTo("n")
	b.see("The case is yours")
	if text := b.text(); !strings.Contains(text, "A hit to the head") {
		t.Fatalf("there is no telling shot:\n%s", text)
	}
	b.keyTo("w")
	Eventually(t, "the replay shows the shot and its aim", func() bool {
		return b.eval(`String(document.getElementById("replay-trace").checkVisibility() && document.getElementById("replay-headline").textContent.includes("p1"))`) == "true"
	})
	tick := Must(strconv.Atoi(b.eval(`new URLSearchParams(location.search).get("tick")`)))(t)
	Equal(t, tick > 0, true)
	b.open(casePath)
	b.keyTo("1")
	b.fill("verdict-reason", "every shot is to the head")
	b.click("Give the verdict")
	queue(http.StatusOK)
	Equal(t, len(list[sanctions.Notice](d, "/v1/sanctions")), 0)

	t.Log("the wave goes out, the queue refuses p1, and their match is voided")
	b.click("Waves")
	b.click("Preview the wave")
	b.checkAccessibility()
	b.click("Approve")
	b.fill("wave-approve-starts_at", "0")
	b.fill("wave-approve-reason", "checked")
	b.click("Approve the wave")
	Contains(t, queue(http.StatusForbidden), `player \"p1\" is banned until`, "players[1].id")
	ban := list[sanctions.Notice](d, "/v1/sanctions")[0]
	Contains(t, ban.Statement.Automation, "An automated system flagged")
	Equal(t, len(board()), len(before)-1)
	b.click("Go to the wave")
	b.click("Void the matches")
	b.see("points to 5 players")
	b.fill("void-matches-reason", "refund")
	b.click("Void the matches")
	Equal(t, len(board()), 0)

	t.Log("p1 appeals, and another reviewer overturns the ban")
	d.call(http.StatusOK, http.MethodPost, d.URL+"/v1/appeals", `{"player":"p1","message":"I practise a lot"}`)
	b.open("/appeals")
	b.see("someone else must hear it")
	b.become(d, "max", "safety")
	b.open("/appeals")
	b.click("Hear the next")
	b.checkAccessibility()
	b.click("Overturn")
	b.fill("appeal-overturn-reason", "one match is too little")
	b.click("Overturn the sanction")
	b.see("Done. Overturned a timed ban, restoring 1 match.")
	queue(http.StatusOK)
	Equal(t, board(), before)
	ended := list[sanctions.Notice](d, "/v1/sanctions")[0]
	Equal(t, ended.State, sanctions.Overturned)
	Equal(t, ended.Statement.Measure, "Your timed ban has been taken back.")
	Contains(t, run(t, d.vars, 0, "player", "export", "p1", "--internal", "--reason", "test"), `"label": "clean"`)
	b.open(casePath)
	b.see("An appeal overturned the verdict")
}
