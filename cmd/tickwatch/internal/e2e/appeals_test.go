package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tickwatch/tickwatch/anticheat/cases"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

// as adds a reviewer, and returns the stack as their own token reaches it.
func (d dev) as(name string) dev {
	d.do(0, "user add "+name+" --role safety")
	token := strings.Fields(d.do(0, "token create "+name+" --scope safety --token="))[0]
	d.vars = append(slices.Clone(d.vars), "TICKWATCH_TOKEN="+token)
	return d
}

func TestASanctionIsReissuedRefundedAndAppealedByCommand(t *testing.T) {
	t.Parallel()
	d := startShared(t, t.TempDir(), "--empty")
	d.call(http.StatusOK, http.MethodPut, d.URL+"/v1/matches/m1", `{"build":"1","map":"dust","mode":"ranked","region":"eu","teams":[["p1"],["p2"]]}`)
	d.call(http.StatusOK, http.MethodPost, d.URL+"/v1/matches/m1/result", `{"outcome":"completed","ranks":[1,2]}`)
	state := func() string { return get[struct{ State string }](d, "/v1/matches/m1").State }
	firstID := func(table string) string { return regexp.MustCompile(`\n(\S+)`).FindStringSubmatch(table)[1] }
	kim, lee := d.as("kim"), d.as("lee")
	kim.do(0, "case open p1")
	opened := list[cases.Case](d, "/v1/review/queue")[0].ID
	kim.do(0, "case claim "+opened)
	kim.do(0, "case decide "+opened+" cheating --measure timed_ban --for 14d", "Sanction s-", "timed ban of 14 days, pending in wave w-")

	wave := firstID(kim.do(0, "wave list"))
	first := firstID(kim.do(0, "wave sanctions "+wave, "pending", "timed ban of 14 days", "p1"))
	kim.do(1, "wave void-matches "+wave, "only while its bans stand")
	kim.do(0, "wave discard "+wave)
	kim.do(0, "sanction show "+first, "withdrawn", "knows nothing of it")
	ban := regexp.MustCompile(`copy is (\S+)\.`).FindStringSubmatch(kim.do(0, "sanction reissue "+first))[1]
	kim.do(0, "sanction start "+ban)
	Equal(t, firstID(kim.do(0, "sanction list p1", "active")), ban)
	kim.do(0, "sanction show "+ban, "for p1: timed ban of 14 days, active", "Decided by kim", "You can appeal decision "+ban)

	kim.do(2, "sanction void-matches "+ban+" --days 0", "from 1 to 30")
	kim.do(0, "sanction void-matches "+ban+" --wins-only", "points to 1 player", "Voided 1 match")
	Equal(t, state(), "voided")
	kim.do(0, "sanction void-matches "+ban, "They have no completed match in the last 30 days that still counts.", "Nothing to change")
	kim.do(0, "sanction restore-matches "+ban)
	Equal(t, state(), "completed")

	kim.do(0, "appeal file "+ban+" --message \x1b[2Jinnocent")
	kim.do(0, "appeal file "+ban+" --message again", "open already")
	lee.do(0, "case show "+opened, `Verdict of kim: cheating, a timed ban of 14 days, because "test"`, "Sanction "+ban+": timed ban of 14 days, active until")
	appeal := firstID(lee.do(0, "appeal list", ban))
	lee.do(0, "appeal show "+appeal, `"\x1b[2Jinnocent"`)
	kim.do(1, "appeal uphold "+appeal, "a different reviewer")
	lee.do(0, "appeal overturn "+appeal+" --response Sorry", "The sanction is overturned")
	lee.do(0, "appeal show "+appeal, "overturned", `"Sorry"`)
	Equal(t, strings.Contains(lee.do(0, "appeal list"), appeal), false)
	lee.do(0, "appeal list --state all", appeal)
}
