// Package outbox carries the control plane's own telemetry to ClickHouse.
//
// A row commits with the decision that it describes and is counted once:
// batches are sealed before the first attempt, and resent under the same key.
package outbox

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/telemetry"
)

const batchRows = 5000

// Add queues rows in the caller's transaction.
func Add[R telemetry.Row](ctx context.Context, tx pgx.Tx, stream telemetry.Stream, rows ...R) error {
	if len(rows) == 0 {
		return nil
	}
	ndjson, err := telemetry.Encode(rows...)
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSpace(string(ndjson)), "\n")
	_, err = tx.Exec(ctx, `INSERT INTO telemetry_outbox (stream, line) SELECT $1, unnest($2::text[])`, stream, lines)
	return err
}

// Relay sends everything that is queued.
func Relay(ctx context.Context, db pg.DB, sink telemetry.Sink, log *slog.Logger) error {
	for _, stream := range []telemetry.Stream{telemetry.Tickets, telemetry.Outcomes, telemetry.Events} {
		for more := true; more; {
			batch, fresh, err := seal(ctx, db, stream)
			if err != nil {
				return err
			}
			lines, err := pg.Column[string](ctx, db, `SELECT line FROM telemetry_outbox WHERE stream = $1 AND batch = $2 ORDER BY id`, stream, batch)
			if err != nil {
				return err
			}
			if len(lines) == 0 {
				break
			}
			receipt, err := sink.Send(ctx, stream, batch, []byte(strings.Join(lines, "\n")))
			if err != nil {
				return fmt.Errorf("send %s rows: %w", stream, err)
			}
			if len(receipt.Rejected) > 0 {
				log.Warn("rows were left out of ClickHouse", "stream", stream, "rows", len(lines)-receipt.Accepted, "first", receipt.Rejected[0].Error)
			}
			if _, err := db.Exec(ctx, `DELETE FROM telemetry_outbox WHERE stream = $1 AND batch = $2`, stream, batch); err != nil {
				return err
			}
			more = !fresh || len(lines) == batchRows
		}
	}
	return nil
}

// seal returns a batch that was sealed before and is still there, or else seals a fresh one.
func seal(ctx context.Context, db pg.DB, stream telemetry.Stream) (batch string, fresh bool, err error) {
	unsent, err := pg.Column[string](ctx, db, `SELECT batch FROM telemetry_outbox WHERE stream = $1 AND batch IS NOT NULL LIMIT 1`, stream)
	if len(unsent) > 0 || err != nil {
		return strings.Join(unsent, ""), false, err
	}
	batch = ident.New("outbox")
	_, err = db.Exec(ctx, `
		UPDATE telemetry_outbox SET batch = $2 WHERE id IN (
			SELECT id FROM telemetry_outbox WHERE stream = $1 AND batch IS NULL ORDER BY id LIMIT $3 FOR UPDATE SKIP LOCKED)`,
		stream, batch, batchRows)
	return batch, true, err
}
