package rule

import (
	"math"
	"strings"
	"testing"

	"github.com/tickwatch/tickwatch/internal/fault"
)

func TestPresetsAreValidAndSayWhatTheyProve(t *testing.T) {
	proves := map[string]string{"large": "under 10 per 10,000", "medium": "under 1% of matches on each map", "small": "under 3%"}
	for _, preset := range Presets() {
		if err := (Plan{Stages: preset.Stages, Pilot: preset.Pilot, LifetimeS: 30}).Validate(); err != nil {
			t.Errorf("%s: %v", preset.Name, err)
		}
		if !strings.Contains(preset.Proves, proves[preset.Name]) {
			t.Errorf("%s: %s", preset.Name, preset.Proves)
		}
	}
}

func TestValidateNamesTheField(t *testing.T) {
	for _, test := range []struct {
		field  string
		change func(*Plan)
	}{
		{"stages", func(p *Plan) { p.Stages = nil }},
		{"stages", func(p *Plan) { p.Stages = make([]Stage, 11) }},
		{"stages[0].share", func(p *Plan) { p.Stages[0].Share = math.NaN() }},
		{"stages[1].share", func(p *Plan) { p.Stages[1].Share = 0.05 }},
		{"stages[2].share", func(p *Plan) { p.Stages = p.Stages[:3] }},
		{"stages[3].map_limit", func(p *Plan) { p.Stages[3].MapLimit = 0 }},
		{"stages[0].all_limit", func(p *Plan) { p.Stages[0].AllLimit = 0.51 }},
		{"pilot", func(p *Plan) { p.Pilot = 10_001 }},
		{"lifetime_s", func(p *Plan) { p.LifetimeS = 0 }},
		{"gates", func(p *Plan) { p.Gates = make([]Gate, 6) }},
		{"gates[0].metric", func(p *Plan) { p.Gates[0].Metric = Crashes }},
		{"gates[1].metric", func(p *Plan) { p.Gates = append(p.Gates, p.Gates[0]) }},
		{"gates[0].limit", func(p *Plan) { p.Gates[0].Limit = math.Inf(1) }},
	} {
		plan := ready().plan
		test.change(&plan)
		if err := plan.Validate(); err == nil || fault.From(err).Field != test.field {
			t.Errorf("got %v, want an error at %s", err, test.field)
		}
	}
}

func TestInterval(t *testing.T) {
	for _, test := range []struct {
		k, n      int
		low, high float64
	}{{0, 0, 0, 1}, {0, 10, 0, 0.2775}, {10, 10, 0.7225, 1}, {50, 100, 0.4038, 0.5962}} {
		if low, high := Interval(test.k, test.n); math.Abs(low-test.low) > 1e-4 || math.Abs(high-test.high) > 1e-4 {
			t.Errorf("%d of %d: got %v to %v", test.k, test.n, low, high)
		}
	}
}
