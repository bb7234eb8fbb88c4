package telemetry

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tickwatch/tickwatch/telemetry/internal/logbucket"
)

func TestMergedQuantilesAreWithinOnePercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		durations := rapid.SliceOfN(rapid.Float64Range(1, 20e6), 1, 300).Draw(t, "durations")
		percent := rapid.IntRange(1, 100).Draw(t, "percent")
		var halves [2]Histogram
		for i, us := range durations {
			halves[i%2].Add(us)
		}
		merged := halves[0]
		merged.Merge(&halves[1])

		slices.Sort(durations)
		want := durations[(percent*len(durations)+99)/100-1]
		if got := merged.Quantile(float64(percent) / 100); math.Abs(got-want) > 0.01*want {
			t.Errorf("p%d = %v, want %v", percent, got, want)
		}
		if merged.Count() != uint64(len(durations)) || merged.Max() != slices.Max(durations) {
			t.Errorf("count %d and max %v do not fit %v", merged.Count(), merged.Max(), durations)
		}
	})
}

func TestEveryBucketSurvivesTheWire(t *testing.T) {
	var histogram Histogram
	var want []int16
	for slot := range histogramSlots {
		histogram.Add(logbucket.Value(bucketOfSlot(slot)))
		want = append(want, bucketOfSlot(slot))
	}
	wire, err := json.Marshal(histogram)
	if err != nil {
		t.Fatal(err)
	}
	var pairs [][2]float64
	if err := json.Unmarshal(wire, &pairs); err != nil {
		t.Fatal(err)
	}
	var got []int16
	for _, pair := range pairs {
		got = append(got, logbucket.Of(pair[0]))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDurationsOffTheScaleCountAtItsEnds(t *testing.T) {
	var histogram Histogram
	for _, us := range []float64{-3, 0, math.NaN(), 0.2, 1e12} {
		histogram.Add(us)
	}
	wire, _ := histogram.MarshalJSON()
	if want := "[[0,3],[0.9999,1],[2.00218e+07,1]]"; string(wire) != want {
		t.Errorf("got %s, want %s", wire, want)
	}
	histogram.Reset()
	if wire, _ = histogram.MarshalJSON(); string(wire) != "[]" || histogram.Quantile(0.5) != 0 {
		t.Errorf("after Reset: %s, median %v", wire, histogram.Quantile(0.5))
	}
}
