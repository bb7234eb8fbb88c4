package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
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
	Contains(t, ranking.text(), "AS64500 into eu has 4% packet loss, against 0% for the region's other ISPs", "The ISP")
	Equal(t, strings.Contains(ranking.text(), "AS64501 into"), false)
	evidence := s.click(ranking, "Evidence")
	Contains(t, evidence.text(), "Latency, not the servers, explains its 100% of clamped shots in eu", "Affected matches", "m5")

	confirm := s.click(evidence, "Steer")
	Contains(t, confirm.text(), "players of this ISP in eu", "No other region is open", "tickwatch steer start 64500 eu --for 1h")
	done := s.submit(confirm, "duration_s", "1h", "reason", "bad peering")
	Contains(t, s.get("/network").text(), "It is being steered away", "bad peering")
	Contains(t, s.submit(s.click(done, "Undo"), "reason", "fixed").text(), "Stopped steering AS64500 away from eu")
	s.signIn(actor.Viewer)
	Equal(t, strings.Contains(s.get("/network").html, "/actions/"), false)
}

func TestForgivenessIsEditedUndoneAndNotOverwrittenUnseen(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	form := s.get(actionPath("forgiveness", "mode", "ranked"))
	Contains(t, s.submit(form, "enabled", "true", "loss_ratio", "1", "reason", "x").text(), "(2%) to")
	done := s.submit(form, "enabled", "true", "loss_ratio", "8%", "reason", "x")
	Contains(t, done.text(), "Set ranked to forgive defeats with over 8% loss for more than 120 s, at most 3 a week")
	Contains(t, s.submit(form, "enabled", "true", "per_week", "9", "reason", "x").text(), "changed the policy while you edited")
	Contains(t, s.submit(s.click(done, "Undo"), "enabled", "false", "reason", "x").text(), "Set ranked to forgive no defeats")
}
