package pipeline

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

const maxFindings = 500

// Scope is a period of one collector or, with no Collector, of them all.
type Scope struct {
	Collector string
	From, To  time.Time
}

const inScope = `start >= $2 AND start < $3 AND ($1 = '' OR collector = $1)`

// Minute is one minute's rows, and the longest lag in it.
type Minute struct {
	Start time.Time
	Counts
	LagS float64
}

// Minutes returns, in order, the minutes that some collector reported on.
func Minutes(ctx context.Context, db pg.DB, scope Scope) ([]Minute, error) {
	return pg.Structs[Minute](ctx, db, `
		SELECT start, `+sumCounts+`, max(lag_s) AS lag_s FROM collector_minutes WHERE `+inScope+` GROUP BY start ORDER BY start`,
		scope.Collector, scope.From, scope.To)
}

// Finding is a reason's total, with its latest example.
type Finding struct {
	status.Finding
	Collectors int `json:"collectors"`
	// Collector and LastAt, a minute's start, are those of the example.
	Collector string    `json:"collector"`
	LastAt    time.Time `json:"last_at"`
}

// Findings returns the 500 most frequent reasons, in that order.
func Findings(ctx context.Context, db pg.DB, scope Scope) ([]Finding, error) {
	return pg.Structs[Finding](ctx, db, `
		SELECT total.*, latest.* FROM (
			SELECT kind, stream, reason, sum(count)::bigint AS count, count(*) AS collectors, max(last_at) AS last_at FROM (
				SELECT kind, stream, reason, sum(count) AS count, max(start) AS last_at
				FROM collector_findings WHERE `+inScope+` GROUP BY kind, stream, reason, collector) each
			GROUP BY kind, stream, reason ORDER BY 4 DESC LIMIT $4) total,
		LATERAL (
			SELECT collector, message, sample FROM collector_findings
			WHERE start = last_at AND (kind, stream, reason) = (total.kind, total.stream, total.reason) AND ($1 = '' OR collector = $1) LIMIT 1) latest
		ORDER BY count DESC, kind, stream, reason`, scope.Collector, scope.From, scope.To, maxFindings)
}
