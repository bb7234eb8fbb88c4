package matches

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/players"
)

// Retention is how long after its start a match is kept, and can be voided or restored.
const Retention = 90 * 24 * time.Hour

const (
	pruneBatch    = 500
	nodeRetention = 7 * 24 * time.Hour
)

// Prune deletes the matches that are past Retention, folding their rating
// changes into checkpoints, and forgets nodes that are long gone.
func Prune(ctx context.Context, db pg.DB, now time.Time) error {
	for pruned := pruneBatch; pruned == pruneBatch; {
		err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
			keys, err := pg.Column[int64](ctx, tx, `
				SELECT key FROM matches WHERE started_at < $1 ORDER BY started_at LIMIT $2 FOR UPDATE SKIP LOCKED`, now.Add(-Retention), pruneBatch)
			if pruned = len(keys); err != nil || pruned == 0 {
				return err
			}
			if err := players.Fold(ctx, tx, keys); err != nil {
				return err
			}
			_, err = tx.Exec(ctx, `DELETE FROM matches WHERE key = ANY($1)`, keys)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := pruneCounts(ctx, db, now.Add(-Retention)); err != nil {
		return err
	}
	_, err := db.Exec(ctx, `DELETE FROM nodes WHERE last_seen < $1`, now.Add(-nodeRetention))
	return err
}
