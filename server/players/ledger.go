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
	Counts   bool
}

type delta struct {
	MatchKey, PlayerKey int64
	MuDelta, SigmaDelta fixed
}

type ratingID struct {
	player int64
	mode   string
}

// book is some locked ratings, and the ledger rows that have moved them.
type book struct {
	ratings                               map[ratingID]*storedRating
	matches, players, mus, sigmas, afters []int64
	modes, kinds                          []string
}

// Settle posts games that have begun or ceased to count, in order, each at most
// once. One that counts reapplies the deltas that it made before, or is rated
// now if it never counted. One that does not takes its deltas back.
func Settle(ctx context.Context, tx pgx.Tx, games []Game, now time.Time) error {
	games = slices.DeleteFunc(slices.Clone(games), func(g Game) bool { return len(g.Teams) < 2 }) // Nobody was beaten.
	if len(games) == 0 {
		return nil
	}
	stored, err := storedDeltas(ctx, tx, games)
	if err != nil {
		return err
	}
	b, err := lockRatings(ctx, tx, games)
	if err != nil {
		return err
	}
	for _, game := range games {
		switch deltas := stored[game.MatchKey]; {
		case !game.Counts:
			b.post(game, "void", -1, deltas)
		case len(deltas) > 0:
			b.post(game, "restore", 1, deltas)
		default:
			b.post(game, "result", 1, b.rate(game))
		}
	}
	return b.write(ctx, tx, now)
}

// lockRatings creates and locks in key order, so that matches which share players cannot deadlock.
func lockRatings(ctx context.Context, tx pgx.Tx, games []Game) (*book, error) {
	var keys []int64
	var modes []string
	for _, game := range games {
		for _, key := range slices.Concat(game.Teams...) {
			keys, modes = append(keys, key), append(modes, game.Mode)
		}
	}
	// A conflict locks its row even where the update's condition fails, and then writes no new version.
	_, err := tx.Exec(ctx, `
		INSERT INTO ratings SELECT key, mode, $3, $4, 0, $3, $4, 0
		FROM (SELECT DISTINCT * FROM unnest($1::bigint[], $2::text[]) AS asked (key, mode)) asked ORDER BY key, mode
		ON CONFLICT (player_key, mode) DO UPDATE SET games = 0 WHERE false`,
		keys, modes, toFixed(openskill.StartMu), toFixed(openskill.StartSigma))
	if err != nil {
		return nil, err
	}
	stored, err := pg.Structs[storedRating](ctx, tx, `
		SELECT player_key, mode, mu, sigma FROM ratings WHERE player_key = ANY($1) AND mode = ANY($2)`, keys, slices.Compact(modes))
	b := &book{ratings: make(map[ratingID]*storedRating, len(stored))}
	for i, rating := range stored {
		b.ratings[ratingID{rating.PlayerKey, rating.Mode}] = &stored[i]
	}
	return b, err
}

// storedDeltas is what each game gives its players while it counts: its result, less what was forgiven.
func storedDeltas(ctx context.Context, db pg.DB, games []Game) (map[int64][]delta, error) {
	keys := make([]int64, len(games))
	for i, game := range games {
		keys[i] = game.MatchKey
	}
	all, err := pg.Structs[delta](ctx, db, `
		SELECT match_key, player_key, sum(mu_delta)::bigint AS mu_delta, sum(sigma_delta)::bigint AS sigma_delta
		FROM rating_ledger WHERE match_key = ANY($1) AND kind IN ('result', 'forgive') GROUP BY 1, 2 ORDER BY min(id)`, keys)
	byMatch := map[int64][]delta{}
	for _, d := range all {
		byMatch[d.MatchKey] = append(byMatch[d.MatchKey], d)
	}
	return byMatch, err
}

func (b *book) rate(game Game) (deltas []delta) {
	skills := make([][]openskill.Skill, len(game.Teams))
	for i, team := range game.Teams {
		for _, key := range team {
			skills[i] = append(skills[i], b.ratings[ratingID{key, game.Mode}].skill())
		}
	}
	for i, team := range openskill.Rate(skills, game.Ranks, openskill.Tau) {
		for j, after := range team {
			before := skills[i][j]
			deltas = append(deltas, delta{game.MatchKey, game.Teams[i][j], toFixed(after.Mu - before.Mu), toFixed(after.Sigma - before.Sigma)})
		}
	}
	return deltas
}

func (b *book) post(game Game, kind string, sign fixed, deltas []delta) {
	for _, d := range deltas {
		rating := b.ratings[ratingID{d.PlayerKey, game.Mode}]
		rating.Mu += sign * d.MuDelta
		rating.Sigma += sign * d.SigmaDelta
		b.matches, b.players = append(b.matches, game.MatchKey), append(b.players, d.PlayerKey)
		b.modes, b.kinds = append(b.modes, game.Mode), append(b.kinds, kind)
		b.mus, b.sigmas = append(b.mus, int64(sign*d.MuDelta)), append(b.sigmas, int64(sign*d.SigmaDelta))
		b.afters = append(b.afters, int64(rating.Mu))
	}
}

func (b *book) write(ctx context.Context, tx pgx.Tx, now time.Time) error {
	_, err := tx.Exec(ctx, `
		WITH posted AS (
			INSERT INTO rating_ledger (match_key, player_key, mode, kind, mu_delta, sigma_delta, mu_after, time)
			SELECT *, $8 FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[], $5::bigint[], $6::bigint[], $7::bigint[])
			RETURNING *)
		UPDATE ratings r SET mu = r.mu + d.mu, sigma = r.sigma + d.sigma, games = r.games + d.games
		FROM (SELECT player_key, mode, sum(mu_delta)::bigint AS mu, sum(sigma_delta)::bigint AS sigma, sum(CASE kind WHEN 'void' THEN -1 WHEN 'forgive' THEN 0 ELSE 1 END) AS games
		      FROM posted GROUP BY 1, 2) d
		WHERE r.player_key = d.player_key AND r.mode = d.mode`,
		b.matches, b.players, b.modes, b.kinds, b.mus, b.sigmas, b.afters, now)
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
		FROM (SELECT player_key, mode, sum(mu_delta) AS mu, sum(sigma_delta) AS sigma, sum(CASE kind WHEN 'void' THEN -1 WHEN 'forgive' THEN 0 ELSE 1 END) AS games
		      FROM folded GROUP BY 1, 2) f
		WHERE r.player_key = f.player_key AND r.mode = f.mode`, matchKeys)
	return err
}
