package matches

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// queueForForgiveness hands the matches that have begun to count to network/forgiveness,
// if their mode's policy was on when they completed.
func queueForForgiveness(ctx context.Context, tx pgx.Tx, changes []change, now time.Time) error {
	var keys []int64
	for _, c := range changes {
		if c.after.State == Completed && c.before.State != Completed {
			keys = append(keys, c.after.Key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO forgiveness_queue (match_key, queued_at, due_at)
		SELECT key, $2, $2 FROM forgiveness_policies JOIN matches USING (mode) WHERE enabled AND key = ANY($1) AND completed_at >= since
		ON CONFLICT (match_key) DO UPDATE SET queued_at = $2, due_at = $2`, keys, now)
	return err
}
