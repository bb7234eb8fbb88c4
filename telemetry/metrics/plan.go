package metrics

import (
	"time"

	"github.com/tickwatch/tickwatch/telemetry"
)

const finestSpan = 10 * time.Second

// period is the time from from up to, but not including, to.
type period struct{ from, to time.Time }

// tier is the parts of a window that buckets of one length serve.
type tier struct {
	span    time.Duration
	periods []period
}

// route says where each part of a window is read from.
type route struct {
	family family
	tiers  []tier
	raw    []period
}

// plan routes every query. In the smallest family that has the dimensions, each
// span serves the whole buckets that longer ones have left, and raw rows serve
// the rest, so the periods tile the window exactly. A span is passed over if its
// buckets would straddle a step, or may have expired.
func plan(stream telemetry.Stream, dimensions []string, window period, step time.Duration, now time.Time) route {
	chosen, found := familyWith(stream, dimensions)
	planned := route{family: chosen, raw: []period{window}}
	if !found {
		return planned
	}
	for _, span := range chosen.spans() {
		if step%span != 0 {
			continue
		}
		var oldest time.Time
		if span == finestSpan {
			oldest = now.Add(-finestKept)
		}
		var served []period
		if served, planned.raw = splitAtBuckets(planned.raw, span, oldest); len(served) > 0 {
			planned.tiers = append(planned.tiers, tier{span: span, periods: served})
		}
	}
	return planned
}

func splitAtBuckets(periods []period, bucket time.Duration, oldest time.Time) (whole, edges []period) {
	for _, next := range periods {
		inner := period{from: next.from, to: next.to.Truncate(bucket)}
		if inner.from.Before(oldest) {
			inner.from = oldest
		}
		if inner.from = roundUp(inner.from, bucket); !inner.from.Before(inner.to) {
			edges = append(edges, next)
			continue
		}
		whole = append(whole, inner)
		if next.from.Before(inner.from) {
			edges = append(edges, period{next.from, inner.from})
		}
		if inner.to.Before(next.to) {
			edges = append(edges, period{inner.to, next.to})
		}
	}
	return whole, edges
}

func roundUp(at time.Time, bucket time.Duration) time.Time {
	return at.Add(bucket - 1).Truncate(bucket)
}
