package rule

import (
	"fmt"
	"strings"
)

// mapsThatHaltBuild is how many maps the rule halts before it gives up the build.
const mapsThatHaltBuild = 2

// finding is a trial past its line: on the map with that index, or on the build if negative.
type finding struct {
	trial  *trial
	index  int
	pooled bool
}

// halts decides a halt, if one is due. Nothing that holds a rollout is looked at.
func (j *judgement) halts() bool {
	var halted []string
	for m := range j.evidence.Maps {
		if on := &j.evidence.Maps[m]; on.HaltedByRule {
			halted = append(halted, on.Map)
		}
	}
	if len(halted) >= mapsThatHaltBuild || len(halted) > 0 && j.running == 0 {
		j.verdict.Decision = Halt
		j.say(func() string {
			if len(halted) < mapsThatHaltBuild {
				return fmt.Sprintf("The build is halted on %s and has no other map left, which halts the build.", halted[0])
			}
			return fmt.Sprintf("The build is halted on %s, and %d halted maps halt the build.", strings.Join(halted, " and "), mapsThatHaltBuild)
		})
		return true
	}
	found, ok := j.gravest()
	if !ok {
		return false
	}
	j.verdict.Decision = Halt
	outcome := "The build is halted."
	switch {
	case found.index < 0:
	case len(halted) > 0:
		outcome = "It is the second map after " + halted[0] + ", so the build is halted."
	case j.running == 1:
		outcome = "No other map is running, so the build is halted."
	default:
		j.verdict.Map = j.evidence.Maps[found.index].Map
		outcome = "The build is halted on this map only."
	}
	j.say(func() string { return j.describe(found) + " " + outcome })
	return true
}

// gravest prefers a finding against the build to one against a map.
func (j *judgement) gravest() (gravest finding, ok bool) {
	for i := range j.trials {
		if found, fired := j.find(&j.trials[i]); fired && (!ok || found.index < 0 && gravest.index >= 0) {
			gravest, ok = found, true
		}
	}
	return gravest, ok
}

func (j *judgement) find(t *trial) (finding, bool) {
	worst := -1
	for m := range t.maps {
		if !j.evidence.Maps[m].Halted && (worst < 0 || t.maps[m].worseThan(&t.maps[worst])) {
			worst = m
		}
	}
	switch {
	case worst < 0:
		return finding{}, false
	case t.pool.value < t.line:
		return finding{trial: t, index: worst}, t.maps[worst].value >= t.mapLine()
	case t.without(worst) < doubtLine:
		return finding{trial: t, index: worst, pooled: t.maps[worst].value < t.mapLine()}, true
	}
	return finding{trial: t, index: -1, pooled: true}, true
}

// worseThan falls back on the excess of events, since values stop at the ceiling.
func (s *score) worseThan(other *score) bool {
	if s.value != other.value {
		return s.value > other.value
	}
	return float64(s.canary)-s.expected > float64(other.canary)-other.expected
}

func (j *judgement) describe(found finding) string {
	t := found.trial
	name, s := "", &t.pool
	if found.index >= 0 {
		name, s = j.evidence.Maps[found.index].Map, &t.maps[found.index]
	}
	evidence, value, whose, line := "the evidence", s.value, "one map's", t.mapLine()
	if found.pooled {
		value, whose, line = t.pool.value, "the", t.line
		if found.index >= 0 {
			evidence, s = "the evidence over all maps", &t.parts[found.index]
		}
	}
	return fmt.Sprintf("%s: %s; %s is %s and %s halt line %s.", place(name), t.facts(s), evidence, figure(value), whose, decimal(line))
}
