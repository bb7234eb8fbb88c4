package metrics

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tickwatch/tickwatch/telemetry"
)

// modelItems answers a request from the rows themselves.
func modelItems(rows []telemetry.NetworkRow, request Request) []Item {
	groups := map[string][]telemetry.NetworkRow{}
	stepOf := func(row telemetry.NetworkRow) time.Time {
		if request.Step == 0 {
			return time.Time{}
		}
		return time.UnixMilli(row.Time.UnixMilli() - row.Time.UnixMilli()%request.Step.Milliseconds())
	}
	for _, row := range rows {
		if !row.Time.Before(request.From) && row.Time.Before(request.To) {
			key := fmt.Sprint(row.Region, stepOf(row).Unix())
			groups[key] = append(groups[key], row)
		}
	}
	items := []Item{}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		var rtts []float64
		var sent, lost int
		for _, row := range groups[key] {
			rtts, sent, lost = append(rtts, row.RTTMS), sent+row.UpPackets, lost+row.UpLost
		}
		slices.Sort(rtts)
		first := groups[key][0]
		item := Item{Dims: map[string]string{"region": first.Region}, Time: stepOf(first), Samples: uint64(len(rtts))}
		switch request.Metric {
		case "rtt_p50_ms":
			item.Value = rtts[(len(rtts)+1)/2-1]
		case "rtt_p95_ms":
			item.Value = rtts[(95*len(rtts)+99)/100-1]
		default:
			item.Value, item.Samples = float64(lost)/float64(sent), uint64(sent)
		}
		items = append(items, item)
	}
	return items
}

func TestAnyWindowAgreesWithTheRowsBeforeAndAfterMerges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Many times fall on the very edge of a bucket.
	anyTime := func() time.Time {
		grain := []time.Duration{time.Millisecond, time.Millisecond, time.Second, 10 * time.Second, time.Minute, time.Hour}[random.IntN(6)]
		return midnight.Add(time.Duration(random.Int64N(int64(5*time.Hour))) - 2*time.Hour).Truncate(grain)
	}
	s := newStore(t)
	s.now = midnight.Add(3 * time.Hour)
	var rows []telemetry.NetworkRow
	for range 4 {
		batch := make([]telemetry.NetworkRow, 1000)
		for i := range batch {
			batch[i] = telemetry.NetworkRow{
				Origin:    telemetry.Origin{Time: anyTime(), Match: "m", Region: []string{"eu", "us"}[random.IntN(2)]},
				UpPackets: 100 + random.IntN(600), UpLost: random.IntN(100), RTTMS: math.Exp(3 + 2*random.NormFloat64()),
			}
		}
		lines, _ := telemetry.Encode(batch...)
		s.put(telemetry.Network, string(lines))
		rows = append(rows, batch...)
	}

	for round := range 90 {
		if round == 45 {
			for _, name := range []string{"network", "network_rollup"} {
				if err := s.conn.Exec(t.Context(), "OPTIMIZE TABLE "+name+" FINAL"); err != nil {
					t.Fatal(err)
				}
			}
		}
		bounds := []time.Time{anyTime(), rows[random.IntN(len(rows))].Time}
		slices.SortFunc(bounds, time.Time.Compare)
		request := Request{
			Metric: []string{"loss_ratio", "rtt_p50_ms", "rtt_p95_ms"}[round%3], By: []string{"region"}, From: bounds[0], To: bounds[1],
			Step: []time.Duration{0, 7 * time.Second, 10 * time.Second, 25 * time.Minute, 20 * time.Minute, time.Hour, day}[round%7],
		}
		tolerance := 0.0
		if strings.HasPrefix(request.Metric, "rtt") {
			tolerance = 0.0101
		}
		got, err := s.Query(t.Context(), request, s.now)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(modelItems(rows, request), got.Items, cmpopts.EquateApprox(tolerance, 0)); diff != "" {
			t.Fatalf("%+v\n%s\n%s", request, got.SQL, diff)
		}
	}
}

func TestFrameQuantilesAreWithinTwoPercentFromEmitterToQuery(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	s := newStore(t)
	var rows []telemetry.FrameRow
	want := map[string][]Item{}
	for build := range 50 {
		var frames []float64
		origin := telemetry.Origin{Match: "m", Build: fmt.Sprintf("b%02d", build)}
		typical, spread := math.Exp(4+6*random.Float64()), random.Float64()
		for range 1 + random.IntN(5) {
			row := telemetry.FrameRow{Origin: origin}
			for range 1 + random.IntN(640) {
				us := typical * math.Exp(spread*random.NormFloat64())
				row.FrameTimes.Add(us)
				frames = append(frames, us)
			}
			rows = append(rows, row)
		}
		slices.Sort(frames)
		for name, percent := range map[string]int{"frame_time_p50_ms": 50, "frame_time_p99_ms": 99, "frame_time_max_ms": 100} {
			exact := frames[(percent*len(frames)+99)/100-1] / 1000
			want[name] = append(want[name], Item{Dims: map[string]string{"build": origin.Build}, Value: exact, Samples: uint64(len(frames))})
		}
	}
	lines, _ := telemetry.Encode(rows...)
	s.put(telemetry.Frames, string(lines))
	for name, items := range want {
		got := s.query("by=build&to=2026-03-01T01:00:00Z&metric=" + name)
		if diff := cmp.Diff(items, got.Items, cmpopts.EquateApprox(0.02, 0)); diff != "" {
			t.Errorf("%s\n%s", name, diff)
		}
	}
}
