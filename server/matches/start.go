package matches

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/server/players"
	"github.com/tickwatch/tickwatch/server/rotation"
)

const resultKeyBytes = 32

// Seat is what is known of a player when a match starts.
type Seat struct {
	Rating *float64
	ASN    uint32
}

// Allocate records a match that the matchmaker has found a server for. It
// fails with canary.ErrHalted or rotation.ErrSwitchedOff if it must not start.
func Allocate(ctx context.Context, tx pgx.Tx, match Match, mode rotation.Mode, seats map[string]Seat, now time.Time) (Match, error) {
	if err := canary.Admit(ctx, tx, match.Build, match.Map); err != nil {
		return Match{}, err
	}
	if err := rotation.Admit(ctx, tx, mode.Name, match.Map, match.Region, now); err != nil {
		return Match{}, err
	}
	match.Origin, match.State, match.StartedAt = FromMatchmaker, Allocated, now
	return insert(ctx, tx, match, mode, seats, now)
}

var errExists = errors.New("the match exists")

func insert(ctx context.Context, tx pgx.Tx, m Match, mode rotation.Mode, seats map[string]Seat, now time.Time) (Match, error) {
	m.Mode, m.RatingSource = mode.Name, mode.RatingSource
	m.ResultKey = make([]byte, resultKeyBytes)
	_, _ = rand.Read(m.ResultKey) // Documented never to fail.
	// A match reported long after its start gets a moment for its result to follow.
	m.LostAt = new(latest(m.StartedAt.Add(mode.Longest()), now.Add(hearingGrace)))
	err := tx.QueryRow(ctx, `
		INSERT INTO matches (id, origin, state, mode, map, region, build, intended_build, build_probability, canary_share, against_halt,
			node, server, address, client_version, schedule_version, replay_url, rating_source, result_key, started_at, lost_at, rollout)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22)
		ON CONFLICT (id) DO NOTHING RETURNING key`,
		m.ID, m.Origin, m.State, m.Mode, m.Map, m.Region, m.Build, m.IntendedBuild, m.BuildProbability, m.CanaryShare, m.AgainstHalt,
		m.Node, m.Server, m.Address, m.ClientVersion, m.ScheduleVersion, m.ReplayURL, m.RatingSource, m.ResultKey, m.StartedAt, m.LostAt, m.Rollout,
	).Scan(&m.Key)
	if errors.Is(err, pgx.ErrNoRows) {
		return Match{}, errExists
	}
	if err != nil {
		return Match{}, err
	}
	return m, seatPlayers(ctx, tx, m, seats)
}

func seatPlayers(ctx context.Context, tx pgx.Tx, match Match, seats map[string]Seat) error {
	var (
		ids          []string
		teams, slots []int
		ratings      []*float64
		asns         []uint32
	)
	for team, members := range match.Teams {
		for slot, id := range members {
			ids, teams, slots = append(ids, id), append(teams, team), append(slots, slot)
			ratings, asns = append(ratings, seats[id].Rating), append(asns, seats[id].ASN)
		}
	}
	keys, err := players.Keys(ctx, tx, ids)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO match_players (match_key, player_key, team, slot, rating, asn)
		SELECT $1, * FROM unnest($2::bigint[], $3::smallint[], $4::smallint[], $5::float8[], $6::bigint[])`,
		match.Key, keys, teams, slots, ratings, asns)
	return err
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
