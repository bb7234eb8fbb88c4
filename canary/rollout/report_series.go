package rollout

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/pg"
)

// Starts counts the matches of both builds that started in one step.
type Starts struct {
	Time            time.Time
	Started, Canary int
	// FellBack were drawn for one build, and found a Ready server only on the other.
	FellBack int
	// Drawn carry the chance that they had of the canary, and Expected is the sum of those chances.
	Drawn    int
	Expected float64
}

// StartsOver reads the summed starts in steps that are a multiple of Grain. A step with none is left out.
func (r Rollout) StartsOver(ctx context.Context, db pg.DB, from, to time.Time, step time.Duration) ([]Starts, error) {
	return pg.Structs[Starts](ctx, db, `
		SELECT date_bin($4::interval, bucket, $2) AS time, sum(started) AS started, coalesce(sum(started) FILTER (WHERE canary), 0) AS canary,
			sum(fell_back) AS fell_back, sum(drawn) AS drawn, sum(expected) AS expected
		FROM rollout_starts WHERE rollout = $1 AND bucket >= $2 AND bucket < $3 GROUP BY 1 ORDER BY 1`, r.ID, from, to, step)
}

// Look is the readings of one verdict.
type Look struct {
	Time     time.Time
	Readings []Reading
}

// LooksOver reads the last verdict of each step, oldest first. No other is unpacked.
func (r Rollout) LooksOver(ctx context.Context, db pg.DB, from, to time.Time, step time.Duration) ([]Look, error) {
	return pg.Structs[Look](ctx, db, `
		SELECT time, verdict->'readings' AS readings FROM rollout_verdicts WHERE id = ANY (ARRAY(
			SELECT max(id) FROM rollout_verdicts WHERE rollout = $1 AND time >= $2 AND time < $3 GROUP BY date_bin($4::interval, time, $2)))
		ORDER BY id`, r.ID, from, to, step)
}

// CrashAge counts one build's crashes in one step of their match's own time.
type CrashAge struct {
	Canary        bool
	Step, Crashes int
}

// crashedMatches is the rollout's crashes. The concatenation keeps the planner on the index of voided matches, which are few.
const crashedMatches = `FROM matches WHERE state = 'voided' AND outcome = 'crashed' AND rollout || '' = $1
	AND started_at BETWEEN $3::timestamptz - interval '1 minute' AND coalesce($4::timestamptz + interval '1 hour', 'infinity')`

// CrashesBetween counts the crashes that excluding a window would take out of the evidence.
func (r Rollout) CrashesBetween(ctx context.Context, db pg.DB, from, to time.Time) (canary, baseline int, err error) {
	err = db.QueryRow(ctx, `SELECT count(*) FILTER (WHERE build = $2), count(*) FILTER (WHERE build <> $2) `+crashedMatches+` AND ended_at >= $5 AND ended_at < $6`,
		r.ID, r.Build, r.StartedAt, r.EndedAt, from, to).Scan(&canary, &baseline)
	return canary, baseline, err
}

// CrashAges says how far into their matches both builds crashed, outside the
// excluded windows. The last step takes those that came later still.
func (r Rollout) CrashAges(ctx context.Context, db pg.DB, step time.Duration, last int) ([]CrashAge, error) {
	return pg.Structs[CrashAge](ctx, db, `
		SELECT build = $2 AS canary, least(greatest(floor(extract(epoch FROM ended_at - started_at) / $5::float8), 0), $6::int)::int AS step, count(*) AS crashes
		`+crashedMatches+` AND NOT EXISTS (SELECT FROM rollout_exclusions x WHERE x.rollout = $1 AND ended_at >= since AND ended_at < until)
		GROUP BY 1, 2 ORDER BY 1, 2`, r.ID, r.Build, r.StartedAt, r.EndedAt, step.Seconds(), last)
}
