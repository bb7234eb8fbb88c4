// Package rule decides whether a canary halts, holds or advances.
//
// It is pure: it takes counts and a time, and returns a verdict. The
// controller and the benchmark call the same Judge.
package rule

import "time"

// Crashes names the gate that every rollout has.
const Crashes = "crashes"

// Stage is a share of new matches, and what must be shown before leaving it.
type Stage struct {
	Share    float64 `json:"share" doc:"Of the baseline's new matches, 0 to 1."`
	MapLimit float64 `json:"map_limit" doc:"The crash ratio that every map must be shown to be under."`
	AllLimit float64 `json:"all_limit" doc:"The same for all maps together."`
}

// Gate makes an event of each match whose own value of a metric is past a limit.
type Gate struct {
	Metric string  `json:"metric" doc:"A metric of the frames, network or shots stream."`
	Limit  float64 `json:"limit"`
	Below  bool    `json:"below,omitempty" doc:"A value under the limit is the bad one."`
	// Words complete "matches …", as in "had a frame time p99 over budget".
	Words string `json:"words,omitempty" readOnly:"true"`
}

// Plan is fixed when a rollout starts.
type Plan struct {
	// The last stage has the share 1. It has no baseline, so its limits are absolute.
	Stages    []Stage `json:"stages"`
	Pilot     int     `json:"pilot" doc:"Canary matches on each map that the first stage opens with; 0 for no pilot."`
	LifetimeS int     `json:"lifetime_s" doc:"How long a match lasts."`
	Gates     []Gate  `json:"gates" nullable:"false" doc:"Beside crashes."`
}

// Lifetime is how long a match lasts.
func (p Plan) Lifetime() time.Duration { return time.Duration(p.LifetimeS) * time.Second }

// Position is how far a rollout has come.
type Position struct {
	Stage int       `json:"stage" doc:"An index into the plan's stages."`
	Pilot bool      `json:"pilot"`
	Since time.Time `json:"since" doc:"When the pilot or the stage began."`
	// Resting is the maps that have had their pilot matches, and since when. They get no more until the pilot ends.
	Resting map[string]time.Time `json:"resting,omitempty"`
	Quota   int                  `json:"quota,omitempty" doc:"In a pilot that is being repeated, the canary matches that each map rests at."`
}

// Start is the position of a new rollout.
func (p Plan) Start(now time.Time) Position { return Position{Pilot: p.Pilot > 0, Since: now} }
