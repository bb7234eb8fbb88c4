package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/pg"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/schedule"
)

func (s *site) operations() []string {
	return Must(pg.Column[string](s.Context(), s.db, `SELECT action FROM audit WHERE actor <> 'admin' ORDER BY id`))(s)
}

func TestHaltingTakesTwoClicksWithClickHouseDownAndADoubleClickActsOnce(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	s.play("m1", "1.4", "dust", "bo", matches.OutcomeCrashed)
	overview := s.get("/")
	Contains(t, overview.text(), "ClickHouse is not answering", "1.4 on dust crashed 1 of 1 ended match")
	confirm := s.click(overview, "Halt")
	Contains(t, confirm.text(), "a halt is advice", "tickwatch halt 1.4 --map dust")
	Equal(t, s.submit(confirm, "reason", " ").status, http.StatusUnprocessableEntity)
	Contains(t, s.submit(confirm, "reason", "crashes").text(), "Done. Halted 1.4 on dust.")
	Contains(t, s.submit(confirm, "reason", "crashes").text(), "nothing to change", "Halted 1.4 on dust")
	Equal(t, s.operations(), []string{"build.halt"})
}

func TestEveryActionsUndoLeadsToItsInverse(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	s.play("m1", "old", "dust", "bo", matches.OutcomeCompleted)
	for _, id := range []string{"old", "new"} {
		Must(canary.Register(t.Context(), s.db, As(actor.Admin), canary.Definition{ID: id}))(t)
	}
	for _, action := range []struct {
		path  string
		typed []string
	}{
		{"/actions/halt?build=new&map=dust", nil},
		{"/actions/share?build=new", []string{"share", "25%"}},
		{"/actions/baseline?build=new", nil},
		{"/actions/void?match=m1", nil},
		{"/actions/switch-off?kind=map&name=dust", []string{"duration_s", "15m"}},
		{"/actions/schedule?mode=ranked&version=1&schedule=%7B%7D", nil},
	} {
		done := s.submit(s.get(action.path), append(action.typed, "reason", "try")...)
		Contains(t, s.submit(s.click(done, "Undo"), "reason", "back").text(), "Done.")
	}
	Equal(t, s.operations(), []string{
		"build.halt", "build.resume", "build.share", "build.share", "build.baseline", "build.baseline",
		"match.void", "match.restore", "map.switch_off", "map.switch_on", "schedule.update", "schedule.revert",
	})
	Equal(t, Must(canary.Load(t.Context(), s.db))(t).Odds(canary.Slot{Map: "dust"}), []canary.Choice{{Build: "old", Probability: 1}})
	Equal(t, Must(schedule.Current(t.Context(), s.db, "ranked"))(t).Schedule, schedule.Default())
}

func TestTheEditorKeepsWhatWasTypedAndRefusesAStaleEdit(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	editor := s.get("/schedules/ranked")
	refused := s.edit(editor, "schedule", "rating_window[2].after_s", "5", "team_gap[1].after_s", "0", "team_gap[1].value", "80")
	Equal(t, refused.status, http.StatusUnprocessableEntity)
	Contains(t, refused.html, `id="rating_window[2].after_s-about" class="error" role="alert">5 s is not later than the step before it (10 s)`)

	mine := s.edit(refused, "schedule", "rating_window[2].after_s", "15")
	Contains(t, mine.text(), "rating_window at 15 s: no step → 200", "team_gap at 0 s: no step → 80")
	s.submit(s.edit(editor, "schedule", "latency_ms[1].value", "120"), "reason", "someone else's")
	stale := s.submit(mine, "reason", "mine")
	Equal(t, stale.status, http.StatusConflict)
	Contains(t, stale.text(), "changed it meanwhile: latency_ms at 45 s: 90 → 120")
	Contains(t, s.submit(s.edit(s.click(stale, "Back"), "schedule"), "reason", "mine").text(), "version 3")
	Contains(t, s.submit(s.click(s.get("/schedules/ranked"), "Revert to this"), "reason", "no").text(), "to version 2, as version 4")
}

func TestOnlyAnOperatorsOwnPageCanAct(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	s.play("m1", "1.4", "dust", "bo", matches.OutcomeCompleted)
	form := s.get("/actions/void?match=m1").form("reason", "x")
	Equal(t, s.do(http.MethodPost, "/actions/void", form, "Sec-Fetch-Site", "cross-site").status, http.StatusForbidden)
	Equal(t, s.post("/actions/void", url.Values{"match": {"m1"}, "reason": {"x"}}).status, http.StatusForbidden)
	Equal(t, []int{s.get("/dev").status, s.get("/actions/ship").status, s.get("/sign-in/anything").status}, []int{404, 404, 404})

	s.signIn(actor.Viewer)
	form.Set("csrf", s.get("/audit").form().Get("csrf"))
	for name := range actions(false) {
		Equal(t, s.post("/actions/"+name, form).status, http.StatusForbidden)
	}
	s.post("/sign-out", form)
	Equal(t, s.post("/actions/void", form).path, "/sign-in?next=%2F")
	Equal(t, s.operations(), []string{})
}

func TestSignInLimitsGuessesAndStaysOnThisSite(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	for _, next := range []string{"//elsewhere.invalid", `/\elsewhere.invalid`, "/\t/elsewhere.invalid", "https://elsewhere.invalid", ""} {
		Equal(t, localPath(next), "/")
	}
	var statuses []int
	for i := range 6 {
		// A forged address must not buy more guesses.
		form := url.Values{"name": {"liveops"}, "password": {"wrong"}}
		statuses = append(statuses, s.do(http.MethodPost, "/sign-in", form, "X-Forwarded-For", "127.0.0."+string(rune('2'+i))).status)
	}
	Equal(t, statuses, []int{401, 401, 401, 401, 401, 429})
}

func TestAnOutsideGamesHaltWarnsUnlessAnotherBuildServes(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	s.play("m1", "1.4", "bazaar", "bo", matches.OutcomeCrashed)
	s.play("m2", "1.3", "bazaar", "bo", matches.OutcomeCrashed)
	warns := func() bool {
		return strings.Contains(s.get("/actions/halt?build=1.4&map=bazaar").text(), "Routing has no other build")
	}
	Equal(t, warns(), true)
	Must(canary.Register(t.Context(), s.db, As(actor.Admin), canary.Definition{ID: "1.2"}))(t) // The first to be registered is the baseline.
	Equal(t, warns(), false)
}
