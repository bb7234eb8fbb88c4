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
	server, ok := m.reserve(&match, p, proposal.Regions)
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

// reserve draws a build in the first region that can host the match, and takes a server of it.
func (m *Matchmaker) reserve(match *matches.Match, p pool, regions []string) (fleet.Reservation, bool) {
	uniform := m.random.Float64()
	for _, region := range regions {
		held := map[string]fleet.Reservation{}
		slot := canary.Slot{Mode: p.mode.Name, Map: match.Map, Region: region, ClientVersion: p.clientVersion}
		pick, ok := p.builds.Pick(slot, uniform, func(build string) bool {
			server, ready := held[build]
			if !ready {
				if server, ready = m.fleet.Reserve(region, build); ready {
					held[build] = server
				}
			}
			return ready
		})
		for build, server := range held {
			if build != pick.Build {
				server.Release()
			}
		}
		if server := held[pick.Build]; ok {
			match.Region, match.Build, match.IntendedBuild, match.Rollout = region, pick.Build, pick.Intended, pick.Rollout
			match.BuildProbability, match.CanaryShare = &pick.Probability, &pick.CanaryShare
			match.Node, match.Server, match.Address = server.Node, server.Process, server.Address
			return server, true
		}
	}
	return fleet.Reservation{}, false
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
