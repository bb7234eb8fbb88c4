package fleet

import (
	"time"

	"github.com/tickwatch/tickwatch/telemetry"
)

// reportStart emits how a server's start ended. A real process knows only the wall clock.
func (l *Local) reportStart(region, build, outcome string, launched time.Time) {
	if l.config.Events == nil {
		return
	}
	now := time.Now()
	l.config.Events(telemetry.EventRow{
		Origin: telemetry.Origin{Time: now, Region: region, Node: l.node(region), Build: build},
		Kind:   telemetry.EventStart, Outcome: outcome, DurationMS: now.Sub(launched).Seconds() * 1000,
	})
}
