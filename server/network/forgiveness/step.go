package forgiveness

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/events"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/players"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	// lockName makes the weekly cap exact across replicas, and holds policies still.
	lockName = "forgiveness"
	// Settle is how long after a result its telemetry is first looked for.
	Settle = 30 * time.Second
	// giveUp is when a match is judged on whatever telemetry has come. Results overtake it after an outage.
	giveUp = 6 * time.Hour
	batch  = 1000
	week   = 7 * 24 * time.Hour
)

// dueMatch is a completed match that waits to be looked at.
type dueMatch struct {
	Key                          int64
	ID                           string
	StartedAt, EndedAt, QueuedAt time.Time
	// Defeated leaves out whoever abandoned the match.
	Defeated []string
	Terms
}

// Step looks at the matches that are due. It can be cut short or repeated at any point.
func Step(ctx context.Context, db pg.DB, reader *metrics.Reader, now time.Time) error {
	// Whatever is void now is queued again if it is restored.
	_, err := db.Exec(ctx, `
		DELETE FROM forgiveness_queue WHERE match_key IN (
			SELECT m.key FROM forgiveness_queue q JOIN matches m ON m.key = q.match_key JOIN forgiveness_policies p USING (mode)
			WHERE q.due_at <= $1 AND (m.state <> 'completed' OR NOT p.enabled OR m.ended_at - m.started_at <= p.lossy_s * interval '1 s')
			FOR SHARE OF m SKIP LOCKED)`, now.Add(-Settle))
	for more := true; more && err == nil; {
		var due []dueMatch
		if due, err = nextDue(ctx, db, now); err == nil && len(due) > 0 {
			err = judge(ctx, db, reader, due, now)
		}
		more = len(due) == batch
	}
	return err
}

func nextDue(ctx context.Context, db pg.DB, now time.Time) ([]dueMatch, error) {
	return pg.Structs[dueMatch](ctx, db, `
		SELECT m.key, m.id, m.started_at, m.ended_at, q.queued_at, p.loss_ratio, p.lossy_s, p.per_week, seats.*
		FROM (SELECT * FROM forgiveness_queue WHERE due_at <= $1 ORDER BY due_at, match_key LIMIT $2) q
		JOIN matches m ON m.key = q.match_key AND m.state = 'completed' JOIN forgiveness_policies p USING (mode), LATERAL (
			SELECT array_agg(pl.id) FILTER (WHERE NOT abandoned AND m.ranks[team + 1] > ANY(m.ranks)) AS defeated
			FROM match_players JOIN players pl ON pl.key = player_key WHERE match_key = m.key) seats
		ORDER BY m.ended_at, m.key`, now.Add(-Settle), batch)
}

// judge forgives what it can, and puts off the matches whose telemetry is late, for twice as long each time.
func judge(ctx context.Context, db pg.DB, reader *metrics.Reader, due []dueMatch, now time.Time) error {
	ready, waiting, err := settled(ctx, reader, due, now)
	if err != nil {
		return err
	}
	claims, err := claimsOf(ctx, reader, ready, now)
	if err != nil {
		return err
	}
	if len(claims) > 0 {
		if err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { return grant(ctx, tx, claims, now) }); err != nil {
			return err
		}
	}
	// A match that was voided and restored meanwhile has a new queued_at, and keeps its place.
	_, err = db.Exec(ctx, `
		WITH done AS (DELETE FROM forgiveness_queue WHERE match_key = ANY($1) AND queued_at <= $4)
		UPDATE forgiveness_queue SET due_at = $3::timestamptz + ($3 - queued_at) WHERE match_key = ANY($2)`,
		keysOf(ready), keysOf(waiting), now, now.Add(-Settle))
	return err
}

func keysOf(due []dueMatch) []int64 {
	keys := make([]int64, len(due))
	for i, m := range due {
		keys[i] = m.Key
	}
	return keys
}

// grant forgives, oldest match first, each claim whose match counts and whose player is within the cap.
func grant(ctx context.Context, tx pgx.Tx, claims []claim, now time.Time) error {
	if err := pg.Lock(ctx, tx, lockName); err != nil {
		return err
	}
	keys := make([]int64, len(claims))
	for i, c := range claims {
		keys[i] = c.match.Key
	}
	// Matches are locked before ratings, and in order of key, as results lock them.
	if _, err := tx.Exec(ctx, `SELECT FROM matches WHERE key = ANY($1) ORDER BY key FOR NO KEY UPDATE`, keys); err != nil {
		return err
	}
	var defeats []players.Defeat
	for _, c := range claims {
		granted, err := pg.Structs[struct {
			players.Defeat
			RatingSource rotation.RatingSource
		}](ctx, tx, `
			WITH granted AS (
				INSERT INTO forgiven (match_key, player_key, lossy_s, time)
				SELECT m.key, pl.key, $3, $4 FROM matches m JOIN forgiveness_policies p USING (mode), players pl
				WHERE m.key = $1 AND pl.id = $2 AND m.state = 'completed' AND p.enabled
				  AND (m.rating_source = 'studio' OR EXISTS (
					SELECT FROM rating_ledger WHERE match_key = m.key AND player_key = pl.key AND kind = 'result' AND mu_delta < 0))
				  AND p.per_week > (
					SELECT count(*) FROM forgiven f JOIN matches other ON other.key = f.match_key
					WHERE f.player_key = pl.key AND other.mode = m.mode AND other.ended_at > m.ended_at - $5::interval)
				ON CONFLICT DO NOTHING RETURNING *)
			SELECT match_key, player_key, mode, rating_source FROM granted JOIN matches ON key = match_key`,
			c.match.Key, c.player, int(c.lossy.Seconds()), now, week)
		switch {
		case err != nil:
			return err
		case len(granted) == 0:
		case granted[0].RatingSource == rotation.RatedByTickwatch:
			defeats = append(defeats, granted[0].Defeat)
		default:
			if err := events.Publish(ctx, tx, c.event(granted[0].Mode, now)); err != nil {
				return err
			}
		}
	}
	return players.Forgive(ctx, tx, defeats, now)
}
