package metrics

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/warehouse"
)

func TestEachEventMetricCountsItsOwnKindInRawRowsAndEveryRollup(t *testing.T) {
	t.Parallel()
	conn, day := dbtest.ClickHouse(t), time.Now().Add(-48*time.Hour).Truncate(24*time.Hour)
	var rows []telemetry.EventRow
	for i, kind := range []string{"allocation", "proposal", "start", "result", "join", "session"} {
		row := telemetry.EventRow{Origin: telemetry.Origin{Time: day, Region: "eu", Node: "n1"}, Kind: kind, Outcome: "ok", DurationMS: 1000 * float64(i+1), Platform: "pc"}
		for range i + 1 {
			rows = append(rows, row)
		}
		row.Outcome, row.DurationMS = "failed", 60_000
		rows = append(rows, row)
	}
	lines := append(scenario.Must(telemetry.Encode(rows...))(t), `{"kind":"join"}`+"\n"+`{"kind":"joined","outcome":"ok"}`...)
	receipt := scenario.Must(warehouse.NewSink(conn, warehouse.Config{}).Send(t.Context(), telemetry.Events, "", lines))(t)
	scenario.Equal(t, []int{receipt.Accepted, len(receipt.Rejected)}, []int{len(rows), 2})

	for metric, want := range map[string][]float64{
		"allocation_p99_ms": {1000, 1}, "allocation_failed_ratio": {1. / 2, 2}, "proposal_rejected_ratio": {1. / 3, 3},
		"time_to_ready_p95_s": {3, 3}, "start_failed_ratio": {1. / 4, 4}, "result_delay_p95_s": {4, 4},
		"join_failed_ratio": {1. / 6, 6}, "disconnect_ratio": {1. / 7, 7},
	} {
		for by, window := range map[string]time.Duration{"node": time.Minute, "region": 10 * time.Second, "platform": time.Hour, "mode": 24 * time.Hour} {
			result := scenario.Must(NewReader(conn).Query(t.Context(), Request{Metric: metric, By: []string{by}, From: day, To: day.Add(window)}, time.Now()))(t)
			if len(result.Items) != 1 {
				t.Fatalf("%s by %s: got %+v", metric, by, result.Items)
			}
			scenario.Equal(t, []float64{result.Items[0].Value, float64(result.Items[0].Samples)}, want, cmpopts.EquateApprox(0.011, 0))
		}
	}
}
