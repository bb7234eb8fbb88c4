package rollout

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/pg"
)

// args are the parameters that the evidence queries share.
func (r Rollout) args(now time.Time) pgx.NamedArgs {
	// Matches of the bucket that the cut falls in are not all a lifetime old, so none of them is judged.
	mature := now.Add(-r.Plan.Lifetime()).Truncate(r.bucket())
	return pgx.NamedArgs{
		"id": r.ID, "build": r.Build, "baseline": r.Baseline, "bucket": r.bucket(), "lifetime": r.Plan.Lifetime(),
		"resumed": r.ResumedMaps, "started": r.StartedAt, "mature": mature, "now": now,
	}
}

// inRollout repeats the indexes' condition, which a prepared plan cannot infer from a parameter.
const inRollout = `m.rollout = @id AND m.rollout <> ''`

const startBucket = `date_bin(@bucket::interval, m.started_at, 'epoch')`

// sumStarts brings rollout_starts up to date. It sums again each bucket that has
// gained a match. Keys can commit out of order, so each is looked at by two steps.
func (r Rollout) sumStarts(ctx context.Context, db pg.DB, now time.Time) error {
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		locked, err := lock(ctx, tx, r.ID)
		if err != nil {
			return err
		}
		args := r.args(now)
		args["key"] = locked.TalliedKey
		_, err = tx.Exec(ctx, `
			WITH moved AS (UPDATE rollouts SET tallied_key = seen_key, seen_key = coalesce((SELECT max(key) FROM matches), 0) WHERE id = @id),
			fresh AS MATERIALIZED (SELECT rollout, started_at FROM matches WHERE key > @key),
			touched AS (SELECT DISTINCT `+startBucket+` AS bucket FROM fresh m WHERE rollout = @id),
			summed AS (
				SELECT s.*, t.bucket FROM touched t, LATERAL (
					SELECT map, region, mode, client_version, build = @build AS canary, count(*) AS started, min(started_at) AS first,
						count(*) FILTER (WHERE intended_build <> build) AS fell_back,
						count(*) FILTER (WHERE canary_share = 1) AS certain, count(canary_share) AS drawn,
						coalesce(sum(canary_share), 0) AS expected, coalesce(sum(canary_share * (1 - canary_share)), 0) AS variance
					FROM matches m WHERE `+inRollout+` AND started_at >= t.bucket AND started_at < t.bucket + @bucket::interval
					GROUP BY 1, 2, 3, 4, 5) s),
			flagged AS (
				SELECT *, canary AND drawn < started AND NOT EXISTS (
					SELECT FROM matches b WHERE b.build = @baseline AND b.client_version = s.client_version AND b.started_at < s.bucket + @bucket::interval
					AND b.started_at >= greatest(s.bucket - @lifetime::interval, (SELECT since FROM rollout_stages WHERE rollout = @id AND share = 1 AND since <= s.first LIMIT 1))
				) AS unopposed FROM summed s)
			INSERT INTO rollout_starts
			SELECT @id, map, region, mode, client_version, bucket, canary, started,
				CASE WHEN unopposed THEN started - drawn + certain WHEN canary THEN certain ELSE 0 END, unopposed, fell_back, drawn, expected, variance FROM flagged
			ON CONFLICT (rollout, map, region, mode, client_version, bucket, canary) DO UPDATE
			SET (started, alone, unopposed, fell_back, drawn, expected, variance) =
				(excluded.started, excluded.alone, excluded.unopposed, excluded.fell_back, excluded.drawn, excluded.expected, excluded.variance)`, args)
		return err
	})
}

// sameCell picks the starts that a match m can be compared with.
const sameCell = `s.rollout = @id AND s.map = m.map AND s.region = m.region AND s.mode = m.mode AND s.client_version = m.client_version`

// shareOfMatch is the chance that a match m had of being the canary's. For one
// that carries none, it is the canary's fraction of the hundred or so that started
// nearest to it, in its stage and cell. They are as old as it is, so a share that
// the studio moves at its own pace does not make young matches look like the canary's.
// It is null until the match's own start has been summed.
const shareOfMatch = `coalesce(m.canary_share, (
	SELECT round(sum(canaries) / sum(started), 4)::float8 FROM (
		SELECT bucket, sum(started) AS started, coalesce(sum(started) FILTER (WHERE canary), 0) AS canaries,
			sum(sum(started)) OVER (ORDER BY abs(extract(epoch FROM bucket - ` + startBucket + `))) - sum(started) AS nearer
		FROM rollout_starts s WHERE ` + sameCell + `
		AND bucket > greatest(m.started_at - @lifetime::interval, (SELECT max(since) FROM rollout_stages WHERE rollout = @id AND since <= m.started_at)) - @bucket::interval
		AND bucket < least(m.started_at + @lifetime::interval, (SELECT min(since) FROM rollout_stages WHERE rollout = @id AND since > greatest(m.started_at, @started)))
		GROUP BY bucket) near
	WHERE nearer < 100 OR bucket = ` + startBucket + ` HAVING bool_or(bucket = ` + startBucket + `)))`

// matchIsAlone is true of a canary match m that no baseline could have had.
const matchIsAlone = `(m.build = @build AND coalesce(m.canary_share = 1, (
	SELECT unopposed FROM rollout_starts s WHERE ` + sameCell + ` AND s.canary AND s.bucket = ` + startBucket + `), false))`
