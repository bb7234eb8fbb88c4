package matchmaking

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/server/fleet"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/matchmaking/internal/matcher"
	"github.com/tickwatch/tickwatch/server/rotation"
)

type allocationResult string

const (
	allocated allocationResult = "allocated"
	fellBack  allocationResult = "fallback"
	noServer  allocationResult = "no_server"
	withdrawn allocationResult = "withdrawn"
)

// joinAndExit is what a server gets, on top of the longest match, before it counts as hung.
const joinAndExit = 30 * time.Second

var errTicketGone = errors.New("a ticket left the queue")

// allocate chooses the map, then the build, and starts the match on a Ready server.
func (m *Matchmaker) allocate(ctx context.Context, p pool, proposal matcher.Proposal, now time.Time) (allocationResult, error) {
	match := matches.Match{
		ID: ident.New("m"), Map: p.maps[m.random.IntN(len(p.maps))],
		ClientVersion: p.clientVersion, ScheduleVersion: p.schedule.Version,
	}
	odds := p.builds.Odds(match.Map, p.clientVersion)
	drawn := canary.Draw(odds, m.random.Float64())
	match.IntendedBuild, match.BuildProbability, match.CanaryShare = drawn.Build, &drawn.Probability, new(p.builds.CanaryShare(odds))

	server, ok := m.reserve(&match, proposal.Regions, p.builds, odds)
	if !ok {
		return noServer, nil
	}
	job, err := m.commit(ctx, p, proposal, match, now)
	if err != nil {
		server.Release()
		if errors.Is(err, errTicketGone) || errors.Is(err, canary.ErrHalted) || errors.Is(err, rotation.ErrSwitchedOff) {
			return withdrawn, nil
		}
		return "", err
	}
	server.Start(job, p.mode.Longest()+joinAndExit)
	if match.Build != match.IntendedBuild {
		return fellBack, nil
	}
	return allocated, nil
}

// reserve never lets a shortage of servers give a build more than its share. A
// match falls back only on the baseline; and while that has a share but no
// server, no match starts, or every draw that it lost would go to the others.
func (m *Matchmaker) reserve(match *matches.Match, regions []string, builds canary.Builds, odds []canary.Choice) (fleet.Reservation, bool) {
	take := func(build string) (fleet.Reservation, bool) {
		for _, region := range regions {
			if server, ok := m.fleet.Reserve(region, build); ok {
				match.Region, match.Build = region, build
				match.Node, match.Server, match.Address = server.Node, server.Process, server.Address
				return server, true
			}
		}
		return fleet.Reservation{}, false
	}
	baseline, hosts := builds.Fallback(odds)
	if !hosts || baseline.Build == match.IntendedBuild {
		return take(match.IntendedBuild)
	}
	fallback, available := take(baseline.Build)
	if !available && baseline.Probability > 0 {
		return fallback, false
	}
	server, ok := take(match.IntendedBuild)
	if !ok {
		return fallback, available
	}
	if available {
		fallback.Release()
	}
	return server, true
}

// commit records the match and claims its tickets, or does neither.
func (m *Matchmaker) commit(ctx context.Context, p pool, proposal matcher.Proposal, match matches.Match, now time.Time) (assignment.Assignment, error) {
	job := assignment.Assignment{
		Match: match.ID, Mode: p.mode.Name, Map: match.Map, DurationS: float64(p.mode.DurationS),
		Teams: make([][]assignment.Player, len(proposal.Teams)), Seed: m.random.Uint64(),
	}
	match.Teams = make([][]string, len(proposal.Teams))
	seats := map[string]matches.Seat{}
	var keys []int64
	for team, parties := range proposal.Teams {
		for _, party := range parties {
			ticket := p.tickets[party.ID]
			keys = append(keys, ticket.Key)
			for _, member := range ticket.Members {
				seats[member.ID] = matches.Seat{Rating: member.Rating, ASN: member.ASN}
				match.Teams[team] = append(match.Teams[team], member.ID)
				job.Teams[team] = append(job.Teams[team], assignment.Player{
					ID: member.ID, ASN: member.ASN, Band: ticket.Band,
					Platform: member.Platform, InputDevice: member.InputDevice, ClientVersion: ticket.ClientVersion,
				})
			}
		}
	}
	err := pgx.BeginFunc(ctx, m.db, func(tx pgx.Tx) error {
		match, err := matches.Allocate(ctx, tx, match, p.mode, seats, now)
		if err != nil {
			return err
		}
		job.Key = match.ResultKey
		claimed, err := finish(ctx, tx, keys, ending{state: Matched, match: match, spread: proposal.Spread}, now)
		if err == nil && len(claimed) != len(keys) {
			return errTicketGone
		}
		return err
	})
	return job, err
}
