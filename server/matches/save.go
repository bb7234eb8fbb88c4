package matches

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/internal/outbox"
	"github.com/tickwatch/tickwatch/server/players"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/telemetry"
)

func lock(ctx context.Context, tx pgx.Tx, id string) (Match, error) {
	return pg.One[Match](ctx, tx, "match", id, selectMatches+` WHERE m.id = $1 FOR NO KEY UPDATE OF m`, id)
}

// voided returns the match as it is once voided. Players who were on one of
// our servers get back into the queue, whatever the cause.
func (m Match) voided(cause VoidCause, now time.Time) Match {
	m.RequeueDue = m.RequeueDue || (m.State.Live() && m.Origin == FromMatchmaker)
	m.State, m.VoidCause, m.LostAt = Voided, cause, nil
	if m.EndedAt == nil {
		m.EndedAt = &now
	}
	return m
}

// save stores a change to a locked match, with all that follows from it.
func save(ctx context.Context, tx pgx.Tx, before, after Match, now time.Time) error {
	_, err := tx.Exec(ctx, `
		UPDATE matches SET state = $2, void_cause = $3, void_pending = $4, ended_at = $5, lost_at = $6,
			outcome = $7, ranks = $8, crash = $9, stopped = $10, requeue_due = $11, completed_at = $12 WHERE key = $1`,
		after.Key, after.State, after.VoidCause, after.VoidPending, after.EndedAt, after.LostAt,
		after.Outcome, after.Ranks, after.Crash, after.Stopped, after.RequeueDue, after.CompletedAt)
	if err != nil {
		return err
	}
	if err := settleRatings(ctx, tx, before, after, now); err != nil {
		return err
	}
	return outbox.Add(ctx, tx, telemetry.Outcomes, append(before.outcomeRows(-1), after.outcomeRows(+1)...)...)
}

func settleRatings(ctx context.Context, tx pgx.Tx, before, after Match, now time.Time) error {
	counts := after.State == Completed
	if counts == (before.State == Completed) || after.RatingSource != rotation.RatedByTickwatch {
		return nil
	}
	teams, err := pg.Column[[]int64](ctx, tx, `
		SELECT array_agg(player_key ORDER BY slot) FROM match_players WHERE match_key = $1 GROUP BY team ORDER BY team`, after.Key)
	if err != nil {
		return err
	}
	game := players.Game{MatchKey: after.Key, Mode: after.Mode, Teams: teams, Ranks: after.Ranks}
	if counts {
		return players.Count(ctx, tx, game, now)
	}
	return players.TakeBack(ctx, tx, game, now)
}

// outcomeRows adds an ended match to the counts in ClickHouse, or with −1 takes it out.
func (m Match) outcomeRows(sign int8) []telemetry.OutcomeRow {
	if m.State != Completed && m.State != Voided {
		return nil
	}
	row := telemetry.OutcomeRow{
		Origin: telemetry.Origin{Time: *m.EndedAt, Match: m.ID, Region: m.Region, Node: m.Node, Build: m.Build, Map: m.Map, Mode: m.Mode},
		Ended:  sign,
	}
	if m.Outcome == OutcomeCrashed {
		row.Crashed = sign
	}
	if m.State == Voided {
		row.Voided = sign
	}
	return []telemetry.OutcomeRow{row}
}
