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
		"resumed": r.ResumedMaps, "started": r.StartedAt, "mature": mature, "full": r.Share == 1, "now": now,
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
					SELECT map, region, mode, client_version, build = @build AS canary, count(*) AS started,
						count(*) FILTER (WHERE intended_build <> build) AS fell_back,
						count(*) FILTER (WHERE canary_share = 1) AS certain, count(canary_share) AS drawn,
						coalesce(sum(canary_share), 0) AS expected, coalesce(sum(canary_share * (1 - canary_share)), 0) AS variance
					FROM matches m WHERE `+inRollout+` AND started_at >= t.bucket AND started_at < t.bucket + @bucket::interval
					GROUP BY 1, 2, 3, 4, 5) s)
			INSERT INTO rollout_starts
			SELECT @id, map, region, mode, client_version, bucket, canary, started, certain, fell_back, drawn, expected, variance FROM summed
			ON CONFLICT (rollout, map, region, mode, client_version, bucket, canary) DO UPDATE
			SET (started, certain, fell_back, drawn, expected, variance) =
				(excluded.started, excluded.certain, excluded.fell_back, excluded.drawn, excluded.expected, excluded.variance)`, args)
		if err == nil {
			_, err = tx.Exec(ctx, notePacking, args)
		}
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

// lonely lists the cells where the canary's matches carry no share and the baseline has stopped
// playing: for ten matches running, or at 100%. Reports get half a minute to arrive in any order.
const lonely = `lonely AS MATERIALIZED (
	SELECT m.*, run.since FROM (SELECT DISTINCT map, region, mode, client_version FROM rollout_starts WHERE rollout = @id AND canary AND drawn < started) m,
	LATERAL (
		SELECT min(bucket) AS since, sum(started) AS started FROM rollout_starts s WHERE ` + sameCell + `
		AND bucket > coalesce((SELECT max(bucket) FROM rollout_starts s WHERE ` + sameCell + ` AND NOT canary), '-infinity')) run
	WHERE (@full OR run.started >= 10) AND run.since + @bucket::interval + interval '30 seconds' <= @now)`

func inLonelyCell(bucket string) string {
	return `EXISTS (SELECT FROM lonely l WHERE (l.map, l.region, l.mode, l.client_version) = (m.map, m.region, m.mode, m.client_version) AND l.since <= ` + bucket + `)`
}

// matchIsAlone is true of a canary match m that no baseline could have had. It needs lonely.
func matchIsAlone() string {
	return `(m.build = @build AND coalesce(m.canary_share = 1, ` + inLonelyCell(startBucket) + `))`
}

// crashedMatch reads the index of voided matches, which is far smaller than the rollout's own.
const crashedMatch = `state = 'voided' AND started_at >= (SELECT min(bucket) FROM rollout_starts WHERE rollout = @id) AND rollout || '' = @id AND outcome = 'crashed'`

const crashBucket = `date_bin(@bucket::interval, m.ended_at, 'epoch')`

// notePacking records how many more matches the baseline's processes held than
// the canary's. It is processes that crash, and a canary on a small share may
// have as many of them as the baseline.
const notePacking = `
	WITH due AS (
		SELECT c.* FROM (SELECT ` + crashBucket + ` AS bucket, count(*) AS crashes FROM matches m WHERE ` + crashedMatch + ` AND server <> '' GROUP BY 1) c
		WHERE NOT EXISTS (SELECT FROM rollout_packing p WHERE p.rollout = @id AND p.bucket = c.bucket AND p.crashes = c.crashes) ORDER BY 1 LIMIT 10)
	INSERT INTO rollout_packing
	SELECT @id, bucket, crashes, greatest(1, (
		SELECT avg(held) FILTER (WHERE build <> @build) / avg(held) FILTER (WHERE build = @build) FROM (
			SELECT build, count(*) AS held FROM matches m WHERE ` + inRollout + ` AND server <> ''
			AND started_at >= due.bucket - @lifetime::interval AND started_at < due.bucket + @bucket::interval GROUP BY build, node, server) processes))
	FROM due ON CONFLICT (rollout, bucket) DO UPDATE SET crashes = excluded.crashes, ratio = excluded.ratio`
