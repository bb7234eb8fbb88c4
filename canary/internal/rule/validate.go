package rule

import (
	"fmt"
	"math"

	"github.com/tickwatch/tickwatch/internal/fault"
)

const (
	maxStages    = 10
	maxGates     = 5
	maxLimit     = 0.5
	maxPilot     = 10_000
	maxLifetimeS = 7 * 24 * 3600
)

// Validate refuses a plan that Judge could not follow. It does not know which metrics exist.
func (p Plan) Validate() error {
	if err := p.validateStages(); err != nil {
		return err
	}
	switch {
	case p.Pilot < 0 || p.Pilot > maxPilot:
		return fault.AtField("pilot", "must be from 0 to %d matches, not %d", maxPilot, p.Pilot)
	case p.LifetimeS < 1 || p.LifetimeS > maxLifetimeS:
		return fault.AtField("lifetime_s", "must be from 1 to %d seconds (7 days), not %d", maxLifetimeS, p.LifetimeS)
	}
	return p.validateGates()
}

func (p Plan) validateStages() error {
	if len(p.Stages) == 0 || len(p.Stages) > maxStages {
		return fault.AtField("stages", "must have from 1 to %d stages, not %d", maxStages, len(p.Stages))
	}
	before := 0.0
	for i, stage := range p.Stages {
		field := fmt.Sprintf("stages[%d].", i)
		switch {
		case !within(stage.Share, 1):
			return fault.AtField(field+"share", "must be above 0 and at most 1, not %v", stage.Share)
		case stage.Share <= before:
			return fault.AtField(field+"share", "must be above the %v of the stage before, not %v", before, stage.Share)
		case i == len(p.Stages)-1 && stage.Share != 1:
			return fault.AtField(field+"share", "must be 1 in the last stage, not %v", stage.Share)
		case !within(stage.MapLimit, maxLimit):
			return fault.AtField(field+"map_limit", "must be above 0 and at most %v, not %v", maxLimit, stage.MapLimit)
		case !within(stage.AllLimit, maxLimit):
			return fault.AtField(field+"all_limit", "must be above 0 and at most %v, not %v", maxLimit, stage.AllLimit)
		}
		before = stage.Share
	}
	return nil
}

func (p Plan) validateGates() error {
	if len(p.Gates) > maxGates {
		return fault.AtField("gates", "must have at most %d gates, not %d", maxGates, len(p.Gates))
	}
	seen := map[string]bool{Crashes: true}
	for i, gate := range p.Gates {
		field := fmt.Sprintf("gates[%d].", i)
		switch {
		case gate.Metric == "":
			return fault.AtField(field+"metric", "must name a metric")
		case seen[gate.Metric]:
			return fault.AtField(field+"metric", "%q has a gate already", gate.Metric)
		case math.IsNaN(gate.Limit) || math.IsInf(gate.Limit, 0):
			return fault.AtField(field+"limit", "must be a finite number, not %v", gate.Limit)
		}
		seen[gate.Metric] = true
	}
	return nil
}

// within is false for NaN.
func within(value, most float64) bool { return value > 0 && value <= most }
