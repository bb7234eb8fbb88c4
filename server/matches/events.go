package matches

import (
	"time"

	"github.com/tickwatch/tickwatch/telemetry"
)

// resultEvent says how long a completed result took to be applied. One that
// does not say when its match ended has an unknown delay, which is not zero.
func (m Match) resultEvent(result Result, now time.Time) []telemetry.EventRow {
	if result.Outcome != OutcomeCompleted || result.EndedAt.IsZero() {
		return nil
	}
	return []telemetry.EventRow{{
		Origin: telemetry.Origin{Time: now, Match: m.ID, Region: m.Region, Node: m.Node, Build: m.Build, Map: m.Map, Mode: m.Mode},
		Kind:   telemetry.EventResult, Outcome: telemetry.EventOK, ClientVersion: m.ClientVersion,
		DurationMS: max(now.Sub(*m.EndedAt), 0).Seconds() * 1000,
	}}
}
