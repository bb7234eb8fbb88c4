package metrics

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
)

func TestParametersBecomeARequest(t *testing.T) {
	values, _ := url.ParseQuery("metric=loss_ratio&by=region,+asn&by=map&from=2026-03-01T02:00:00+02:00&to=&step=1d&limit=5&build=&mode=ranked")
	got, err := ParseRequest(values)
	want := Request{
		Metric: "loss_ratio", By: []string{"region", "asn", "map"}, Filter: map[string]string{"build": "", "mode": "ranked"},
		From: midnight, Step: day, Limit: 5,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestABadParameterIsNamed(t *testing.T) {
	for parameters, want := range map[string]string{
		"":                                    "metric: is required; choose from frame_time_p50_ms, ",
		"metric=fps":                          `metric: there is no metric "fps"; choose from frame_time_p50_ms, `,
		"metric=matches_ended&by=asn":         `by: matches_ended has no dimension "asn"; choose from region, build, map, mode, node, match`,
		"metric=shots&colour=red":             `colour: shots has no dimension "colour"; choose from region, `,
		"metric=shots&by=map,map":             "by: names map twice",
		"metric=shots&map=a&map=b":            "map: is given 2 times; it takes one value",
		"metric=loss_ratio&asn=comcast":       "asn: must be a number such as 64512 or AS64512",
		"metric=shots&from=yesterday":         "from: must be an RFC 3339 time",
		"metric=shots&to=2026-03-01T00:00:00": "to: must be an RFC 3339 time",
		"metric=shots&step=0":                 "step: must be a duration such as",
		"metric=shots&step=1500ms":            "step: must be a whole number of seconds",
		"metric=shots&limit=0":                "limit: must be a number from 1 to 100000",
		"metric=shots&limit=100001":           "limit: must be a number from 1 to 100000",
		"metric=shots&from=2026-03-02T00:00:00Z&to=2026-03-01T00:00:00Z": "from: must not be after to",
	} {
		values, _ := url.ParseQuery(parameters)
		if _, err := ParseRequest(values); !fault.Is(err, fault.Invalid) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", parameters, err, want)
		}
	}
}

func TestTheLongestBucketsOfTheSmallestFamilyServeEachPartOfAWindow(t *testing.T) {
	window := period{from: midnight.Add(-25 * time.Second), to: midnight.Add(25*time.Hour + 11*time.Minute + 14*time.Second)}
	for _, test := range []struct {
		dimensions string
		step, age  time.Duration
		want       string
	}{
		{"asn", 0, 0, "region,asn 24h0m0s: 0s..24h0m0s 1h0m0s: 24h0m0s..25h0m0s 10m0s: 25h0m0s..25h10m0s 1m0s: 25h10m0s..25h11m0s " +
			"10s: -20s..0s 25h11m0s..25h11m10s raw: -25s..-20s 25h11m10s..25h11m14s"},
		{"region", time.Minute, 0, "region,build 1m0s: 0s..25h11m0s 10s: -20s..0s 25h11m0s..25h11m10s raw: -25s..-20s 25h11m10s..25h11m14s"},
		{"node", time.Minute, finestKept, "region,node,build 1m0s: 0s..25h11m0s 10s: 25h11m0s..25h11m10s raw: -25s..0s 25h11m10s..25h11m14s"},
		{"asn", 2 * time.Second, 0, "region,asn raw: -25s..25h11m14s"},
		{"asn node", time.Hour, 0, " raw: -25s..25h11m14s"},
		{"player", time.Hour, 0, " raw: -25s..25h11m14s"},
	} {
		planned := plan(telemetry.Network, strings.Fields(test.dimensions), window, test.step, midnight.Add(test.age))
		got := string(planned.family)
		describe := func(name string, periods []period) {
			got += " " + name + ":"
			for _, part := range periods {
				got += fmt.Sprintf(" %s..%s", part.from.Sub(midnight), part.to.Sub(midnight))
			}
		}
		for _, next := range planned.tiers {
			describe(next.span.String(), next.periods)
		}
		describe("raw", planned.raw)
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("by %s, step %s\n%s", test.dimensions, test.step, diff)
		}
	}
}
