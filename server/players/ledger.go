package players

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/players/internal/openskill"
)

// Game is a finished match as the ledger sees it. The caller holds the match's
// row lock, and so decides alone whether it counts.
type Game struct {
	MatchKey int64
	Mode     string
	Teams    [][]int64
	Ranks    []int
}

type delta struct {
	PlayerKey           int64
	MuDelta, SigmaDelta fixed
}

// Count makes a match count: it reapplies the deltas that it made before, or
// rates it now if it never counted.
func Count(ctx context.Context, tx pgx.Tx, game Game, now time.Time) error {
	if len(game.Teams) < 2 {
		return nil // Nobody was beaten.
	}
	current, err := lockRatings(ctx, tx, game)
	if err != nil {
		return err
	}
	deltas, err := storedDeltas(ctx, tx, game.MatchKey)
	if err != nil {
		return err
	}
	if len(deltas) > 0 {
		return post(ctx, tx, game, "restore", 1, deltas, now)
	}
	skills := make([][]openskill.Skill, len(game.Teams))
	for i, team := range game.Teams {
		for _, key := range team {
			skills[i] = append(skills[i], current[key])
		}
	}
	for i, team := range openskill.Rate(skills, game.Ranks, openskill.Tau) {
		for j, after := range team {
			before := skills[i][j]
			deltas = append(deltas, delta{game.Teams[i][j], toFixed(after.Mu - before.Mu), toFixed(after.Sigma - before.Sigma)})
		}
	}
	return post(ctx, tx, game, "result", 1, deltas, now)
}

// TakeBack undoes Count.
func TakeBack(ctx context.Context, tx pgx.Tx, game Game, now time.Time) error {
	deltas, err := storedDeltas(ctx, tx, game.MatchKey)
	if err != nil || len(deltas) == 0 {
		return err
	}
	if _, err := lockRatings(ctx, tx, game); err != nil {
		return err
	}
	return post(ctx, tx, game, "void", -1, deltas, now)
}

// lockRatings creates and locks in key order, so that matches which share players cannot deadlock.
func lockRatings(ctx context.Context, tx pgx.Tx, game Game) (map[int64]openskill.Skill, error) {
	stored, err := pg.Structs[storedRating](ctx, tx, `
		INSERT INTO ratings AS r SELECT key, $2, $3, $4, 0, $3, $4, 0 FROM unnest($1::bigint[]) AS key ORDER BY key
		ON CONFLICT (player_key, mode) DO UPDATE SET games = r.games
		RETURNING player_key, mu, sigma`,
		slices.Concat(game.Teams...), game.Mode, toFixed(openskill.StartMu), toFixed(openskill.StartSigma))
	skills := make(map[int64]openskill.Skill, len(stored))
	for _, rating := range stored {
		skills[rating.PlayerKey] = rating.skill()
	}
	return skills, err
}

func storedDeltas(ctx context.Context, db pg.DB, matchKey int64) ([]delta, error) {
	return pg.Structs[delta](ctx, db, `SELECT player_key, mu_delta, sigma_delta FROM rating_ledger WHERE match_key = $1 AND kind = 'result'`, matchKey)
}

func post(ctx context.Context, tx pgx.Tx, game Game, kind string, sign int64, deltas []delta, now time.Time) error {
	var keys, mus, sigmas []int64
	for _, d := range deltas {
		keys, mus, sigmas = append(keys, d.PlayerKey), append(mus, sign*int64(d.MuDelta)), append(sigmas, sign*int64(d.SigmaDelta))
	}
	_, err := tx.Exec(ctx, `
		WITH moved AS (
			UPDATE ratings r SET mu = r.mu + d.mu, sigma = r.sigma + d.sigma, games = r.games + $6
			FROM unnest($3::bigint[], $4::bigint[], $5::bigint[]) AS d (key, mu, sigma)
			WHERE r.player_key = d.key AND r.mode = $2
			RETURNING d.key, d.mu, d.sigma, r.mu AS after)
		INSERT INTO rating_ledger (match_key, player_key, mode, kind, mu_delta, sigma_delta, mu_after, time)
		SELECT $1, key, $2, $7, mu, sigma, after, $8 FROM moved`,
		game.MatchKey, game.Mode, keys, mus, sigmas, sign, kind, now)
	return err
}

// Fold moves the ledger rows of these matches into their players' checkpoints. No rating changes.
func Fold(ctx context.Context, tx pgx.Tx, matchKeys []int64) error {
	// Locked in the order that lockRatings uses.
	_, err := tx.Exec(ctx, `
		SELECT FROM ratings WHERE (player_key, mode) IN (SELECT player_key, mode FROM rating_ledger WHERE match_key = ANY($1))
		ORDER BY player_key, mode FOR UPDATE`, matchKeys)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		WITH folded AS (DELETE FROM rating_ledger WHERE match_key = ANY($1) RETURNING *)
		UPDATE ratings r SET checkpoint_mu = checkpoint_mu + f.mu, checkpoint_sigma = checkpoint_sigma + f.sigma, checkpoint_games = checkpoint_games + f.games
		FROM (SELECT player_key, mode, sum(mu_delta) AS mu, sum(sigma_delta) AS sigma, sum(CASE kind WHEN 'void' THEN -1 ELSE 1 END) AS games
		      FROM folded GROUP BY 1, 2) f
		WHERE r.player_key = f.player_key AND r.mode = f.mode`, matchKeys)
	return err
}
