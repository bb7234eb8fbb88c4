package drill

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"
)

// tick is the step of the virtual clock. It must stay under the gap that the
// control plane takes for its own outage.
const tick = 5 * time.Second

// Speed is virtual seconds for each real one.
type Speed float64

// The speeds at either end.
const (
	Paused  Speed = 0
	Fastest Speed = math.MaxFloat64
)

// UnmarshalText reads a factor, "pause" or "max".
func (s *Speed) UnmarshalText(text []byte) error {
	switch word := strings.TrimRight(string(text), "x×"); string(text) {
	case "max":
		*s = Fastest
	case "pause", "0":
		*s = Paused
	default:
		factor, err := strconv.ParseFloat(word, 64)
		if err != nil || !(factor >= 0.1 && factor <= 1e6) {
			return fmt.Errorf("the speed %q must be pause, max, or a factor from 0.1 to a million", text)
		}
		*s = Speed(factor)
	}
	return nil
}

// String is what UnmarshalText reads.
func (s Speed) String() string {
	switch s {
	case Paused:
		return "pause"
	case Fastest:
		return "max"
	}
	return strconv.FormatFloat(float64(s), 'f', -1, 64) + "×"
}

// clock is the time that the whole product is given.
type clock struct {
	start   time.Time
	changed chan struct{}

	mu      sync.Mutex
	elapsed time.Duration
	speed   Speed
	// ticked is when, on the wall clock, it last moved.
	ticked time.Time
}

// newClock starts at six in the evening two days ago. The collector, which
// keeps to the wall clock, then never sees a row from the future, and every run
// falls into the same buckets.
func newClock(speed Speed) *clock {
	return &clock{start: time.Now().UTC().Truncate(24 * time.Hour).Add(-30 * time.Hour), speed: speed, changed: make(chan struct{}, 1)}
}

func (c *clock) read() (elapsed time.Duration, speed Speed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.elapsed, c.speed
}

func (c *clock) setSpeed(speed Speed) {
	c.mu.Lock()
	c.speed = speed
	c.mu.Unlock()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// advance waits until the next tick is due, and moves to it. A slow tick is not made up for.
func (c *clock) advance(ctx context.Context) error {
	for ctx.Err() == nil {
		var due <-chan time.Time
		if _, speed := c.read(); speed != Paused {
			due = time.After(time.Duration(float64(tick)/float64(speed)) - time.Since(c.ticked))
		}
		select {
		case <-due:
			c.mu.Lock()
			c.elapsed, c.ticked = c.elapsed+tick, time.Now()
			c.mu.Unlock()
			return nil
		case <-c.changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
