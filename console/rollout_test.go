package console

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/actor"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/telemetry"
)

func (s *site) register(builds ...canary.Definition) {
	for _, build := range builds {
		Must(canary.Register(s.Context(), s.db, As(actor.Admin), build))(s)
	}
}

// rollOut starts a rollout against "old", on crashes alone, with matches that last 40 s.
func (s *site) rollOut(request rollout.Request) rollout.Rollout {
	s.register(canary.Definition{ID: "old"})
	request.Preset, request.LifetimeS, request.Gates = "small", 40, &[]rollout.Gate{}
	r, _, err := rollout.Start(s.Context(), s.db, As(actor.Admin), request, nil)
	Do(s, err)
	return r
}

// host reports matches that were drawn at 25% and ended after 30 s.
func (s *site) host(n int, build, mapName string, outcome matches.Outcome) {
	for i := range n {
		id := fmt.Sprint(build[:2], mapName[:2], outcome, i)
		report := matches.Report{Build: build, Map: mapName, Mode: "casual", Region: "eu", Teams: [][]string{{"ann"}, {"bo"}}, CanaryShare: new(0.25)}
		Must(matches.Record(s.Context(), s.db, Who(actor.Backend), id, report, At(0)))(s)
		result := matches.Result{Outcome: outcome, Ranks: []int{1, 2}, Crash: &matches.Crash{Signature: build, ExitStatus: "signal 11", Output: "early\n" + strings.Repeat("…\n", 20) + mapName}}
		Must(matches.ApplyResult(s.Context(), s.db, Who(actor.Backend), id, result, matches.Proof{}, At(30*time.Second)))(s)
	}
}

func (s *site) judge(at time.Duration) { Do(s, rollout.Judge(s.Context(), s.db, At(at))) }

func (s *site) chartOf(on view, panel string) (chart ui.Chart) {
	found := regexp.MustCompile(`(?s)<section id="` + panel + `".*?data-chart="([^"]*)"`).FindStringSubmatch(on.html)
	Do(s, json.Unmarshal([]byte(html.UnescapeString(found[1])), &chart))
	return chart
}

func TestARolloutShowsWhyItHaltedOneMapWithClickHouseDown(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	r := s.rollOut(rollout.Request{Build: "new"})
	Contains(t, s.get(r.Path()).text(), "The rollout has just started.", "25% Here for 60 s", "100% To come")
	s.host(8, "new", "dust", matches.OutcomeCrashed)
	s.host(2, "new", "isle", matches.OutcomeCompleted)
	s.host(15, "old", "dust", matches.OutcomeCompleted)
	s.host(15, "old", "isle", matches.OutcomeCompleted)
	s.judge(40 * time.Second)
	s.judge(55 * time.Second)

	page := s.click(s.get("/"), "Open the rollout")
	Contains(t, page.text(), "8 of 8 crashes were the canary's", "old hosts dust", "any halt are advice", "ClickHouse did not answer",
		"new 8 of 8 68–100% old 0 of 15 0–20%", "halts at 400", "new new dust signal 11 8", "… dust", "about 4 min Waive")
	Equal(t, strings.Contains(page.text(), "early"), false)
	Equal(t, lastWords("ready\npanic: x"+strings.Repeat("\nframe", 20), "panic: x")[:8], "panic: x")
	Contains(t, s.get(r.Path()+"?csv=grid").html, "isle,crashes,old,0,15,0,0.20")

	evidence := s.chartOf(page, "evidence-0")
	Equal(t, []any{evidence.Log, evidence.Limit.Value, evidence.Further[0].Value, evidence.Series[1].Label}, []any{true, 400.0, 200.0, "dust"})
	Equal(t, *evidence.Series[1].Values[len(evidence.Times)-2] > 400, true)
	share := s.chartOf(page, "share")
	Equal(t, [][]*float64{share.Series[0].Values[:2], share.Series[1].Values[:2]}, [][]*float64{{new(0.25), new(0.25)}, {new(0.25), nil}})
	ages := s.chartOf(page, "crash-ages")
	Equal(t, []any{ages.Times[15], *ages.Series[0].Values[15]}, []any{int64(30), 0.8})

	Contains(t, s.get(r.Path()+"/verdicts/1").text(), "Halt dust", `"lifetime_s": 40`)
	Equal(t, []int{s.get(r.Path() + "/verdicts/99").status, s.get("/rollouts/none").status}, []int{404, 404})
	Contains(t, s.submit(s.click(page, "Halt everywhere"), "reason", "enough").text(), "Done. Halted new.")
}

func TestARolloutComparesWhatBothBuildsCost(t *testing.T) {
	s := newSite(t)
	r := s.rollOut(rollout.Request{Build: "new"})
	s.send(telemetry.Frames, 50*time.Second, `
		{"match":"a","build":"old","tick_rate":64,"players":10,"frame_histogram":[[1000,640]],"bytes_sent":1600000}
		{"match":"b","build":"new","tick_rate":64,"players":10,"frame_histogram":[[3000,640]],"bytes_sent":1600000}`)
	s.send(telemetry.Network, 50*time.Second, `
		{"match":"a","build":"old","shots":100,"shots_clamped":2}
		{"match":"b","build":"new","shots":100,"shots_clamped":3}`)
	page := s.get(r.Path())
	Contains(t, page.text(), "Rewind clamps 3% 2% +50%", "Egress 16 kB/s 16 kB/s same", "$0.015 a GB $0.00189", "$0.00120")
	Contains(t, page.text(), "Most often: new at 2.89 ms, old at 0.97 ms")
}

func TestStartingARolloutSaysWhatItTakesAndProves(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	s.register(canary.Definition{ID: "old", ClientVersions: []string{"1"}}, canary.Definition{ID: "new"})
	s.host(6, "old", "dust", matches.OutcomeCompleted)
	form := s.click(s.get("/builds"), "Roll out")
	Equal(t, form.path, "/roll-out?build=new")
	for typed, problem := range map[string]string{
		"regions=mars": `id="roll-out-regions-about" class="error"`, "gates=hit_ratio": "must be a metric, &gt; or &lt;", "gates=fun>1": `id="roll-out-gates-about" class="error"`,
	} {
		refused := s.get("/roll-out?review=1&build=new&" + typed)
		Equal(t, refused.status, http.StatusUnprocessableEntity)
		Contains(t, refused.html, problem)
	}
	confirm := s.get("/roll-out?review=1&build=new&regions=eu&approval=yes&gating=none")
	Contains(t, confirm.text(), "5%, then 25%", "at the recent 0.1 matches a second", "Some clients can join only new", "--regions eu --gates none --approval")
	confirm = s.click(confirm, "Use small")
	page := s.submit(confirm, "reason", "release")
	Equal(t, s.submit(confirm, "reason", "release").path, page.path)
	r := Must(rollout.UnderWay(t.Context(), s.db))(t)[0]
	Equal(t, []any{r.Path(), r.Preset, r.Regions, r.Approval, len(r.Plan.Gates)}, []any{page.path, "small", []string{"eu"}, true, 0})
	Equal(t, s.operations(), []string{"rollout.start"})

	Contains(t, s.get("/builds").text(), "Rollout at 25% in eu")
	Equal(t, regexp.MustCompile(`/actions/(share|baseline)|/roll-out`).FindString(s.get("/builds/new").html), "")
	Contains(t, s.click(page, "Abort").text(), "Players who have patched to another will be unable to play")
}

func TestARolloutsActionsHaveTheirUndo(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	r := s.rollOut(rollout.Request{Build: "new"})
	s.host(1, "new", "dust", matches.OutcomeCrashed)
	s.host(1, "new", "isle", matches.OutcomeCompleted)
	s.judge(55 * time.Second)
	dragged := s.get(r.Path() + "?from=2030-03-01T18:00:25Z&to=2030-03-01T18:00:35Z")
	Equal(t, regexp.MustCompile(`Waive \w+`).FindAllString(dragged.html, -1), []string{"Waive isle"})
	exclude := s.click(dragged, "Exclude this window")
	Contains(t, exclude.text(), "it holds 1 crash of new and 0 of old", "--from 2030-03-01T18:00:25Z --to 2030-03-01T18:00:35Z")
	Contains(t, s.submit(exclude, "to", "soon", "reason", "x").html, `id="rollout-exclude-to-about" class="error"`)
	for _, confirm := range []view{exclude, s.click(dragged, "Pause"), s.click(dragged, "Waive"), s.get("/actions/pin?mode=ranked")} {
		done := s.submit(confirm, "reason", "try", "build", "old")
		Contains(t, s.submit(s.click(done, "Undo"), "reason", "back").text(), "Done.")
	}
	s.submit(s.click(s.click(s.get(r.Path()), "Started rolling out new against old, at 25%"), "Undo"), "reason", "back")
	Equal(t, s.operations(), []string{
		"rollout.exclude", "rollout.include", "rollout.pause", "rollout.resume", "rollout.waive", "rollout.unwaive", "mode.pin", "mode.unpin", "rollout.abort",
	})
	Contains(t, s.get("/rollouts").text(), "No rollout is under way", "Aborted by liveops: back")
}

func TestARolloutIsApprovedToItsEndAndRolledBack(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	lax := []rollout.Stage{{Share: 0.25, MapLimit: 0.5, AllLimit: 0.5}, {Share: 1, MapLimit: 0.5, AllLimit: 0.5}}
	r := s.rollOut(rollout.Request{Build: "new", Approval: true, Stages: lax})
	s.host(10, "new", "dust", matches.OutcomeCompleted)
	s.host(30, "old", "dust", matches.OutcomeCompleted)
	for stage, effect := range []string{"goes from 25% to 100%", "becomes the baseline"} {
		at := time.Duration(stage+1) * 2 * time.Minute
		s.judge(at)
		confirm := s.click(s.get("/rollouts"), "Approve")
		Contains(t, confirm.text(), effect)
		s.submit(confirm, "reason", "fine")
		s.judge(at + time.Second)
		Equal(t, strings.Contains(s.get(r.Path()).text(), "New matches are judged against absolute limits"), stage == 0)
	}
	Contains(t, s.submit(s.click(s.get(r.Path()), "Roll back"), "reason", "players object").text(), "Done. Rolled new back to old.")
}

func TestEveryLinkOfARolloutWorksAndAViewerIsOfferedNone(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	const odd = `<img src=x onerror=alert(1)> "q" 100%/=試?#`
	r := s.rollOut(rollout.Request{ID: odd, Build: odd})
	s.host(2, odd, odd, matches.OutcomeCrashed)
	s.judge(55 * time.Second)
	Must(rollout.Exclude(t.Context(), s.db, As(actor.Admin), odd, At(0), At(time.Second)))(t)
	Must(canary.Pin(t.Context(), s.db, As(actor.Admin), "ranked", odd))(t)
	pages := []string{"/rollouts", r.Path(), r.Path() + "/verdicts/1", "/rotation"}
	seen := map[string]bool{}
	for _, path := range pages {
		for _, link := range links.FindAllStringSubmatch(s.get(path).html, -1) {
			if href := html.UnescapeString(link[1]); !seen[href] && !regexp.MustCompile(`csv=|sort=|order=`).MatchString(href) {
				seen[href] = true
				if page := s.get(href); page.status != http.StatusOK || strings.Contains(page.html, "<img src=x") {
					t.Errorf("%s answers %d:\n%s", href, page.status, page.text())
				}
			}
		}
	}
	Equal(t, seen[r.Path()] && seen[actionPath("rollout-include", "rollout", odd, "exclusion", "1")], true)

	s.signIn(actor.Viewer)
	for _, path := range append(pages, "/builds") {
		Equal(t, regexp.MustCompile(`href="/(actions|roll-out)`).FindString(s.get(path).html), "")
	}
	Equal(t, s.get("/roll-out").status, http.StatusForbidden)
}
