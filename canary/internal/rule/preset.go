package rule

import "fmt"

// Preset is the stages and pilot that suit a size of fleet.
type Preset struct {
	Name   string  `json:"name"`
	Help   string  `json:"help"`
	Proves string  `json:"proves" doc:"What passing shows."`
	Stages []Stage `json:"stages" nullable:"false"`
	Pilot  int     `json:"pilot"`
}

// Presets lists the presets, strictest first.
func Presets() []Preset {
	strict := func() []Stage {
		return []Stage{
			{Share: 0.05, MapLimit: 0.2, AllLimit: 0.02},
			{Share: 0.25, MapLimit: 0.05, AllLimit: 0.005},
			{Share: 0.5, MapLimit: 0.01, AllLimit: 0.001},
			{Share: 1, MapLimit: 0.01, AllLimit: 0.001},
		}
	}
	presets := []Preset{
		{Name: "large", Stages: strict(), Pilot: 30,
			Help: "For several matches a second or more: a pilot of 30 matches a map, then 5, 25, 50 and 100%."},
		{Name: "medium", Stages: strict(),
			Help: "For about a match a second: 5, 25, 50 and 100%, with no pilot."},
		{Name: "small", Stages: []Stage{
			{Share: 0.25, MapLimit: 0.2, AllLimit: 0.1},
			{Share: 0.5, MapLimit: 0.1, AllLimit: 0.03},
			{Share: 1, MapLimit: 0.1, AllLimit: 0.03},
		}, Help: "For a few matches a minute: 25, 50 and 100%, with no pilot. It catches a broken build, not a slightly worse one."},
	}
	for i, preset := range presets {
		presets[i].Proves = Plan{Stages: preset.Stages}.Proves()
	}
	return presets
}

// Proves says what a build has shown by the time it gets every match.
func (p Plan) Proves() string {
	if len(p.Stages) < 2 {
		return "Nothing is proved before the build gets every match: there is no baseline, and only the absolute limits can halt it."
	}
	onMap, overall := 1.0, 1.0
	for _, stage := range p.Stages[:len(p.Stages)-1] {
		onMap, overall = min(onMap, stage.MapLimit), min(overall, stage.AllLimit)
	}
	return fmt.Sprintf("Reaching 100%% shows, with 95%% confidence, that the build crashes under %s of matches on each map, "+
		"and that overall it crashes under %s, or was seen within that and crashes less than twice as often as the baseline.",
		ratio(onMap), ratio(overall))
}
