package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/pipeline"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

func TestThePipelinePageTellsOfAnOutageOfClickHouse(t *testing.T) {
	s := newSiteWithoutClickHouse(t)
	Contains(t, s.get("/pipeline").text(), "No collector has reported")
	hear := func(id string, state status.State, at time.Duration, findings ...status.Finding) {
		state.SpoolLimitBytes = 100 << 20
		report := status.Report{Boot: "1", State: state, Minutes: []status.Minute{{Start: At(at), Accepted: 1000, Findings: findings}}}
		Do(t, pipeline.Hear(t.Context(), s.db, Who(actor.Node), id, report, At(at)))
	}
	hear("a-well", status.State{}, time.Minute)
	Contains(t, s.get("/pipeline").text(), "Telemetry is reaching ClickHouse on time: 1,000 rows", "Keeping up")

	for i := range 60 {
		hear(fmt.Sprintf("eu/%02d", i), status.State{Failure: "connection refused", LagS: 300, SpoolBytes: 90 << 20}, time.Minute,
			status.Finding{Kind: status.Rejected, Stream: "shots", Reason: "match: missing", Count: 2, Message: "match: is required", Sample: `{"player":"<b>"}`},
			status.Finding{Kind: status.Capped, Stream: "shots", Reason: "build", Count: 1, Sample: "junk-7"},
			status.Finding{Kind: status.Dropped, Reason: "queue_full", Count: 3})
	}
	hear("gone", status.State{}, -30*time.Minute)
	hear("replaced", status.State{}, -2*time.Hour)
	page := s.get("/pipeline")
	Contains(t, page.text(), "Each of 60 collectors (eu/00, eu/01, eu/02, eu/03, eu/04, …) cannot insert into ClickHouse: connection refused.",
		"gone has stopped reporting.", "120 rows were rejected", "180 rows were dropped", "60 values were stored under an overflow label",
		`match: missing match: is required {"player":"<b>"} 120 Rows rejected shots`, "junk-7", "and 59 others", "1–50 of 63")
	Equal(t, strings.Contains(page.html, "<b>") || strings.Contains(page.text(), "a-well"), false)
	Contains(t, s.click(page, "eu/07").text(), "eu/07 cannot insert", "5 min", "90 of 100 MiB", "2 Rows rejected shots")
	Equal(t, s.get("/pipeline/nobody").status, http.StatusNotFound)
}
