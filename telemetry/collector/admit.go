package collector

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
)

// Memory is bounded by the number of bodies in it: many of about a megabyte,
// which share a sync of the spool, and few that are larger.
const (
	maxBodies      = 32
	maxLargeBodies = 2
	slotWait       = 10 * time.Second
)

// slots admits so many at once, and lets others wait a while.
type slots chan struct{}

func (s slots) take(ctx context.Context, what string) error {
	select {
	case s <- struct{}{}:
		return nil
	default:
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-time.After(slotWait):
	case <-ctx.Done():
	}
	return retryLater(time.Second, fault.New(fault.RateLimited, "the collector is already reading %d %s", cap(s), what))
}

func (s slots) release() { <-s }

// checkRoom pushes back before a body is read, so that refusing costs little.
func (c *Collector) checkRoom() error {
	switch {
	case c.diskFull.Load():
		return retryLater(longestRetry, fault.New(fault.Unavailable, "the collector's disk is nearly full; what is left is kept for results"))
	case c.quota.Used() >= c.quota.Limit-c.quota.Limit/100:
		return c.errFull()
	}
	return nil
}

// errFull asks for a short pause while the spool is emptying, and a long one while it cannot.
func (c *Collector) errFull() error {
	pause := time.Second
	for _, stream := range c.pipelines {
		if stream.failure.Load() != nil {
			pause = longestRetry
		}
	}
	return retryLater(pause, fault.New(fault.Unavailable, "the collector's spool is full; it empties as ClickHouse takes the rows"))
}
