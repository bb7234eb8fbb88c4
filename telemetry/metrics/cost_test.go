package metrics

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tickwatch/tickwatch/telemetry"
)

func TestAPlayerHourCostsItsCoresAndItsTraffic(t *testing.T) {
	s := newStore(t)
	// Ten players for 10 s at 2.5 ms a frame: 0.16 of a core, and 16 kB a second each.
	s.put(telemetry.Frames, `{"match":"m","tick_rate":64,"players":10,"frame_histogram":[[2500,640]],"bytes_sent":1600000}`)
	value := func(metric string) float64 { return s.query("to=2026-03-01T01:00:00Z&metric=" + metric).Items[0].Value }
	got := []float64{DefaultPrices().Compute(value("cores_per_1k_players")), DefaultPrices().Egress(value("egress_per_player"))}
	if diff := cmp.Diff([]float64{0.000856, 0.000864}, got, cmpopts.EquateApprox(0.011, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestFrameTimesAreTheSameFromEveryTable(t *testing.T) {
	s := newStore(t)
	s.put(telemetry.Frames, `{"match":"m","build":"a","frame_us":[0,1000,3000]}`, `{"match":"n","build":"a","frame_us":[1000]}`, `{"match":"o","build":"b","frame_us":[9]}`)
	for _, length := range []time.Duration{time.Second, 10 * time.Second, time.Hour + time.Second} {
		got, err := s.FrameTimes(t.Context(), map[string]string{"build": "a"}, midnight, midnight.Add(length), s.now)
		if diff := cmp.Diff([]Bin{{0, 1}, {1000, 2}, {3000, 1}}, got, cmpopts.EquateApprox(0.01, 0)); diff != "" || err != nil {
			t.Error(length, err, diff)
		}
	}
}
