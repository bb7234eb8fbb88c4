package rollout

import (
	"context"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/internal/rule"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// The parts of a stored verdict that a page shows.
type (
	// Reading is how near one gate is to halting.
	Reading = rule.Reading
	// MapEvidence is both builds on one map.
	MapEvidence = rule.MapEvidence
	// Tally counts one build's matches.
	Tally = rule.Tally
)

const (
	// Crashes names the gate that every rollout has.
	Crashes = rule.Crashes
	// WaitMap is a wait for one map's proof, which Waive lifts.
	WaitMap = rule.WaitMap
	// WaitDoubt is a wait while evidence against the build mounts.
	WaitDoubt = rule.WaitDoubt
)

// Interval is the 95% interval for k out of n. It is for showing, and decides nothing.
func Interval(k, n int) (low, high float64) { return rule.Interval(k, n) }

// Grain is the shortest step that a rollout's history can be read in.
func (r Rollout) Grain() time.Duration { return r.bucket() }

// Candidate reports whether a rollout of the build, with the defaults, would be allowed to start.
func Candidate(builds canary.Builds, build canary.Build) bool {
	baseline, _ := builds.Baseline()
	return len(builds) > 1 && !build.Baseline && len(build.Rollouts) == 0 && Rollout{Build: build.ID, Baseline: baseline.ID}.checkBuilds(builds) == nil
}

// Leg is the pilot or a stage, whether or not the rollout has reached it.
type Leg struct {
	Stage
	Pilot bool
	// Since is zero if it has not begun, and Until if it has not ended.
	Since, Until time.Time
}

// Timeline lists every leg of a rollout's plan, in order.
func (r Rollout) Timeline(ctx context.Context, db pg.DB) ([]Leg, error) {
	var legs []Leg
	if r.Plan.Pilot > 0 {
		legs = append(legs, Leg{Stage: r.Plan.Stages[0], Pilot: true})
	}
	first := len(legs)
	for _, stage := range r.Plan.Stages {
		legs = append(legs, Leg{Stage: stage})
	}
	entered, err := pg.Structs[rule.Position](ctx, db, `SELECT stage, pilot, since FROM rollout_stages WHERE rollout = $1 ORDER BY stage DESC, pilot`, r.ID)
	var until time.Time
	if r.EndedAt != nil {
		until = *r.EndedAt
	}
	for _, position := range entered {
		leg := &legs[first+position.Stage]
		if position.Pilot {
			leg = &legs[0]
		}
		leg.Since, leg.Until, until = position.Since, until, position.Since
	}
	return legs, err
}

// RecordOf returns one of a rollout's verdicts.
func RecordOf(ctx context.Context, db pg.DB, id string, verdict int64) (Record, error) {
	return pg.One[Record](ctx, db, "verdict", strconv.FormatInt(verdict, 10),
		`SELECT id, time, position, verdict, evidence FROM rollout_verdicts WHERE rollout = $1 AND id = $2`, id, verdict)
}

// AllocatedElsewhere reports whether someone else chose the build of any of the
// rollout's newest matches. For them its shares and halts are advice.
func (r Rollout) AllocatedElsewhere(ctx context.Context, db pg.DB) (elsewhere bool, err error) {
	err = db.QueryRow(ctx, `
		SELECT coalesce(bool_or(origin = 'reported'), false)
		FROM (SELECT origin FROM matches WHERE rollout = $1 AND rollout <> '' ORDER BY started_at DESC LIMIT 500) newest`, r.ID).Scan(&elsewhere)
	return elsewhere, err
}
