package allocation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/server/fleet"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/rotation"
)

// draft is a match that is drawn and not yet recorded. If it is hosted, it holds a server.
type draft struct {
	order  Order
	mode   rotation.Mode
	match  matches.Match
	server fleet.Reservation
	seed   uint64
	answer *Answer
}

// draw chooses the map, then the build, in the first region that can have the match.
func (a *Allocator) draw(board Board, order Order) (draft, error) {
	d := draft{order: order, mode: board.mode(order.Mode)}
	hosted := a.fleet != nil && len(order.Teams) > 0 && order.Node == "" && order.Server == ""
	if hosted {
		if err := order.fits(d.mode, a.fleet.Regions()); err != nil {
			return draft{}, err
		}
	}
	maps, what := d.mode.Maps, order.Mode
	if order.Map != "" {
		maps, what = []string{order.Map}, order.Mode+" on "+order.Map
	}
	maps, regions, obstacle := board.Open(order.Mode, order.ClientVersion, maps, a.steered(board, order, hosted))
	if obstacle != "" {
		return draft{}, fault.New(fault.Conflict, "no match of %s can start in %s: it waits for %s", what, strings.Join(order.Regions, " or "), obstacle)
	}
	a.mu.Lock()
	slot := canary.Slot{Mode: order.Mode, Map: maps[a.random.IntN(len(maps))], ClientVersion: order.ClientVersion}
	uniform := a.random.Float64()
	d.seed = a.random.Uint64()
	a.mu.Unlock()
	for _, slot.Region = range regions {
		var pick canary.Pick
		var ok bool
		if hosted {
			pick, d.server, ok = a.reserve(board.builds, slot, uniform)
		} else {
			pick, ok = board.builds.Pick(slot, uniform, func(string) bool { return true })
		}
		if ok {
			d.match = order.match(slot, pick, d.server)
			return d, nil
		}
	}
	// The refusal is counted against the region and the build that the match should have had.
	slot.Region = regions[0]
	wanted, _ := board.builds.Pick(slot, uniform, func(string) bool { return true })
	d.match = matches.Match{Region: slot.Region, Map: slot.Map, Build: wanted.Build}
	return d, shortly(fault.Wrap(fault.Unavailable, ErrNoServer, "no server is Ready in %s for %s; try again", strings.Join(regions, " or "), what))
}

// fits refuses a match that our servers are not set up to play: its failure would be blamed on the build.
func (o Order) fits(mode rotation.Mode, hosted []string) error {
	switch {
	case mode.Teams == 0:
		return fault.AtField("mode", "there is no mode %q", mode.Name)
	case !slices.ContainsFunc(o.Regions, func(region string) bool { return slices.Contains(hosted, region) }):
		return fault.AtField("region", "the fleet hosts only %s; for a server of your own, give its node or server", strings.Join(hosted, ", "))
	case o.Map != "" && !slices.Contains(mode.Maps, o.Map):
		return fault.AtField("map", "the fleet plays %s only on its maps: %s", mode.Name, strings.Join(mode.Maps, ", "))
	case len(o.Teams) != mode.Teams || slices.ContainsFunc(o.Teams, func(team []assignment.Player) bool { return len(team) > mode.TeamSize }):
		return fault.AtField("teams", "%s has %d teams of at most %d players", mode.Name, mode.Teams, mode.TeamSize)
	}
	return nil
}

// reserve draws among the builds that have a Ready server, and keeps the server of the one drawn.
func (a *Allocator) reserve(builds canary.Builds, slot canary.Slot, uniform float64) (canary.Pick, fleet.Reservation, bool) {
	held := map[string]fleet.Reservation{}
	pick, ok := builds.Pick(slot, uniform, func(build string) bool {
		if _, have := held[build]; have {
			return true
		}
		server, ready := a.fleet.Reserve(slot.Region, build)
		if ready {
			held[build] = server
		}
		return ready
	})
	for build, server := range held {
		if build != pick.Build {
			server.Release()
		}
	}
	return pick, held[pick.Build], ok
}

func (o Order) match(slot canary.Slot, pick canary.Pick, server fleet.Reservation) matches.Match {
	if o.ID == "" && len(o.Teams) > 0 {
		o.ID = ident.New("m")
	}
	return matches.Match{
		ID: o.ID, Origin: o.Origin, Mode: o.Mode, Map: slot.Map, Region: slot.Region, Teams: o.playerIDs(),
		Build: pick.Build, IntendedBuild: pick.Intended, BuildProbability: &pick.Probability, CanaryShare: &pick.CanaryShare, Rollout: pick.Rollout,
		Node: cmp.Or(server.Node, o.Node), Server: cmp.Or(server.Process, o.Server), Address: server.Address,
		ClientVersion: o.ClientVersion, ScheduleVersion: o.ScheduleVersion,
	}
}

func (o Order) playerIDs() [][]string {
	ids := make([][]string, len(o.Teams))
	for i, team := range o.Teams {
		for _, player := range team {
			ids[i] = append(ids[i], player.ID)
		}
	}
	return ids
}
