package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

func TestAnAlertIsAcknowledgedSilencedAndRetunedWithAnUndoForEach(t *testing.T) {
	s := newSite(t)
	Contains(t, s.get("/alerts").text(), "have not been checked")
	const build = `<b>"2.0"`
	for i := range 3 {
		s.play(fmt.Sprint("m", i), build, "dust", "bo", matches.OutcomeCrashed)
	}
	Do(t, alerts.NewWatcher(s.db, metrics.NewReader(s.clickhouse)).Step(t.Context(), At(40*time.Second)))
	Contains(t, s.get("/").text(), "1 alert is firing: Crashes.")
	list := s.get("/alerts")
	Contains(t, list.text(), build+" crashed 3 of its 3 matches on dust", "Firing, critical")
	Equal(t, strings.Contains(list.html, "<b>"), false)
	Equal(t, s.click(list, "Evidence").status, http.StatusOK)

	acknowledged := s.submit(s.click(list, "Acknowledge"), "reason", "reading the dump")
	confirm := s.click(list, "Silence")
	Contains(t, confirm.text(), "covers 1 open alert")
	silenced := s.submit(confirm, "reason", "fix is on its way", "duration_s", "6h", "rule", "crashes")
	Contains(t, s.get("/alerts/1").text(), "Acknowledged by liveops reading the dump", "Silenced by liveops for another 6 h fix is on its way")
	Contains(t, s.get("/alerts").text(), "Every alert that fires is silenced.")
	for _, done := range []view{acknowledged, silenced} {
		s.submit(s.click(done, "Undo"), "reason", "undo")
	}
	Equal(t, strings.Contains(s.get("/alerts").text(), "by liveops"), false)

	edit := s.get("/actions/alert-rule?rule=network_loss")
	Contains(t, s.submit(edit, "limit", "300", "severity", "warning", "reason", "x").text(), "Must be from 0 to 100.")
	edited := s.submit(edit, "limit", "3.5%", "severity", "warning", "reason", "noisy")
	Contains(t, s.get(alertRulesPath).text(), "Warning over 3.5% for 30 s the default is critical")
	Contains(t, s.submit(edit, "limit", "5", "severity", "warning", "reason", "late").text(), "was changed meanwhile")
	s.submit(s.click(edited, "Undo"), "severity", "critical", "reason", "undo")
	Equal(t, strings.Contains(s.get(alertRulesPath).text(), "the default is"), false)

	s.signIn(actor.Viewer)
	Equal(t, strings.Contains(s.get("/alerts").text(), "Acknowledge"), false)
	Equal(t, s.get("/actions/silence?rule=crashes").status, http.StatusForbidden)
}
