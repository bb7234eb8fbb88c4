package client

import "time"

const (
	// clockSmoothing is how many snapshots it takes to absorb a change in latency.
	clockSmoothing = 16
	// clockSnapTicks is the error past which the clock jumps: the route has
	// changed, or the server has stalled.
	clockSnapTicks = 6
)

// serverClock says which tick is arriving at a given time, with the jitter smoothed out.
type serverClock struct {
	period time.Duration
	origin time.Time // when tick 0 would have arrived
}

func (c *serverClock) observe(tick int32, arrived time.Time) {
	origin := arrived.Add(-time.Duration(tick) * c.period)
	if drift := origin.Sub(c.origin); drift.Abs() > clockSnapTicks*c.period {
		c.origin = origin
	} else {
		c.origin = c.origin.Add(drift / clockSmoothing)
	}
}

func (c *serverClock) tickAt(now time.Time) float64 {
	return float64(now.Sub(c.origin)) / float64(c.period)
}
