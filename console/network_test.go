package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/actor"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/telemetry"
)

func TestALossyISPIsRankedExplainedAndSteered(t *testing.T) {
	s := newSite(t)
	s.play("m1", "1.4", "dust", "bo", matches.OutcomeCompleted)
	var rows strings.Builder
	for i := range 60 {
		lost, rtt, clamped := 0, 30, 0
		if i%3 == 0 {
			lost, rtt, clamped = 40, 190, 5
		}
		fmt.Fprintf(&rows, `{"match":"m%d","player":"p%d","region":"eu","asn":%d,"up_packets":1000,"up_lost":%d,"rtt_ms":%d,"shots":5,"shots_clamped":%d}`+"\n",
			i/10, i, 64500+i%3, lost, rtt, clamped)
	}
	s.send(telemetry.Network, 20*time.Second, rows.String())

	ranking := s.get("/network")
	Contains(t, ranking.text(), "AS64500 into eu has 4% packet loss, against 0% for the region's healthiest ISPs", "The ISP", "It also has 100% clamped shots")
	Equal(t, strings.Contains(ranking.text(), "AS64501 into"), false)
	evidence := s.click(ranking, "Evidence")
	Contains(t, evidence.text(), "Latency, not the servers, explains its 100% of clamped shots in eu", "Affected matches", "m5")
	Contains(t, s.click(evidence, "m5").text(), "Telemetry only", "p51")
	s.send(telemetry.Network, 20*time.Second, `{"match":"far","player":"q","region":"moon","asn":64500,"up_packets":9,"up_lost":0}`)
	Contains(t, s.get("/network/AS64500").html, "AS64500", `<option value="moon"`)

	confirm := s.click(evidence, "Steer")
	Contains(t, confirm.text(), "players of this ISP in eu", "No other region is open", "tickwatch steer start 64500 eu --for 1h")
	done := s.submit(confirm, "duration_s", "1h", "reason", "bad peering")
	Contains(t, s.get("/network").text(), "It is being steered away", "bad peering")
	Contains(t, s.submit(s.click(done, "Undo"), "reason", "fixed").text(), "Stopped steering AS64500 away from eu")
	s.signIn(actor.Viewer)
	Equal(t, strings.Contains(s.get("/network").html, "/actions/"), false)
}

func TestASteerWarnsOfTheSameLossAtItsDestination(t *testing.T) {
	s := newSite(t)
	var rows strings.Builder
	for region, lost := range map[string]int{"eu": 40, "us": 40, "uk": 0} {
		Do(t, rotation.NoticeRegion(t.Context(), s.db, region))
		for i := range 20 {
			fmt.Fprintf(&rows, `{"match":"m","player":"%s%d","region":%[1]q,"asn":64500,"up_packets":1000,"up_lost":%[3]d,"rtt_ms":30}`+"\n", region, i, lost)
		}
	}
	s.send(telemetry.Network, 20*time.Second, rows.String())
	preview := func(to string) string {
		return s.get(actionPath("steer", "asn", "64500", "region", "eu", "to", to)).text()
	}
	Contains(t, preview(""), "and 0.0% packet loss in the last minute", "loses 4.0% of packets in us too")
	Equal(t, strings.Contains(preview("uk"), "may not help"), false)
}

func TestABuildsEvidenceLeadsWithItAndTheOnlyOneServingIsNotOfferedForHalt(t *testing.T) {
	s := newSite(t)
	s.play("m1", "1.4", "dust", "bo", matches.OutcomeCompleted)
	var rows strings.Builder
	for i := range 120 {
		build, clamped, lost := "1.3", 0, 0
		if i%2 == 0 {
			build, clamped = "1.4", 5
		}
		if i%3 == 0 {
			lost = 40
		}
		fmt.Fprintf(&rows, `{"match":"m","player":"p%d","region":"eu","build":%q,"asn":%d,"up_packets":1000,"up_lost":%d,"shots":5,"shots_clamped":%d}`+"\n",
			i, build, 64500+i%3, lost, clamped)
	}
	s.send(telemetry.Network, 20*time.Second, rows.String())
	Must(canary.MakeBaseline(t.Context(), s.db, As(actor.Admin), "1.4"))(t)

	all := s.get("/network")
	Contains(t, all.text(), "Build 1.4 has 100% clamped shots", "AS64500 into eu")
	Equal(t, strings.Contains(all.html, "/actions/halt"), false)
	Equal(t, strings.Contains(all.text(), "AS64501 Build 1.4"), false)
	evidence := s.get("/network?build=1.4&symptom=clamps").text()
	Contains(t, evidence, "Build 1.4 against the others", "Build 1.4 has 100% clamped shots", "1.3 eu")
	Equal(t, strings.Contains(evidence, "AS64500"), false)

	Must(canary.Register(t.Context(), s.db, As(actor.Admin), canary.Definition{ID: "1.5"}))(t)
	Must(canary.SetShare(t.Context(), s.db, As(actor.Admin), "1.5", 0.1))(t)
	Equal(t, strings.Count(s.get("/network").html, "/actions/halt"), 1)
}

func TestForgivenessIsEditedUndoneAndNotOverwrittenUnseen(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	form := s.get(actionPath("forgiveness", "mode", "ranked"))
	Contains(t, form.text(), "forgiveness set ranked off")
	Contains(t, s.submit(form, "enabled", "true", "loss_ratio", "1", "reason", "x").text(), "(2%) to")
	done := s.submit(form, "enabled", "true", "loss_ratio", "8%", "reason", "x")
	Contains(t, done.text(), "Set ranked to forgive defeats with over 8% loss for more than 120 s, at most 3 a week", "Former seconds of loss")
	Contains(t, s.submit(form, "enabled", "true", "per_week", "9", "reason", "x").text(), "changed the policy while you edited")
	Contains(t, s.submit(s.click(done, "Undo"), "enabled", "false", "reason", "x").text(), "Set ranked to forgive no defeats")
}

func TestCase8OneLossIn1280ReachesThePage(t *testing.T) {
	s := newSite(t)
	s.play("m1", "1.4", "dust", "bo", matches.OutcomeCompleted)
	s.send(telemetry.Network, 20*time.Second, `{"match":"m1","player":"bo","up_packets":1280,"up_lost":1,"down_packets":1280,"down_lost":0,"rtt_ms":40}`)
	Contains(t, s.get("/matches/m1").text(), "0.078%")
}
