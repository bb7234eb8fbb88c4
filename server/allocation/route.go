package allocation

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/server/matches"
)

const (
	maxRegions = 64
	maxRTTMS   = 60_000
)

// Placement is an outside matchmaker's request for a build.
type Placement struct {
	ID            string             `json:"id,omitempty" doc:"Chosen for you if left out. Give one, and a retry is safe."`
	Mode          string             `json:"mode"`
	Region        string             `json:"region"`
	Map           string             `json:"map,omitempty" doc:"Drawn from the mode's maps if left out."`
	ClientVersion string             `json:"client_version,omitempty"`
	Teams         [][]string         `json:"teams,omitempty" doc:"Player ids, by team. Without them the build is only drawn, and you report the match later."`
	Ratings       map[string]float64 `json:"ratings,omitempty" doc:"The studio's own rating of each player, by id."`
	ASNs          map[string]uint32  `json:"asns,omitempty" doc:"Each player's ASN, by id."`
	RTTMS         map[string]float64 `json:"rtt_ms,omitempty" doc:"The players' worst RTT to each region that could host them. With asns, it lets a steer change the region."`
	Node          string             `json:"node,omitempty" doc:"With node or server you host the match yourself, even where there is a fleet."`
	Server        string             `json:"server,omitempty"`
}

func (p Placement) validate() error {
	for _, field := range []struct {
		name, value string
		optional    bool
	}{
		{"mode", p.Mode, false}, {"region", p.Region, false},
		{"id", p.ID, true}, {"map", p.Map, true}, {"client_version", p.ClientVersion, true}, {"node", p.Node, true}, {"server", p.Server, true},
	} {
		if field.optional && field.value == "" {
			continue
		}
		if err := ident.Check(field.name, field.value); err != nil {
			return err
		}
	}
	if len(p.RTTMS) > maxRegions {
		return fault.AtField("rtt_ms", "must have at most %d regions", maxRegions)
	}
	for region, rtt := range p.RTTMS {
		if err := ident.Check("rtt_ms", region); err != nil {
			return err
		}
		if rtt < 0 || rtt > maxRTTMS {
			return fault.AtField("rtt_ms."+region, "must be from 0 to %d", maxRTTMS)
		}
	}
	if p.Teams == nil {
		return nil
	}
	return matches.CheckTeams(p.Teams)
}

// Route allocates one match for an outside matchmaker. A match that was only drawn has no state.
func (a *Allocator) Route(ctx context.Context, who actor.Actor, p Placement, now time.Time) (matches.Match, error) {
	if err := who.Require(actor.ReportMatches); err != nil {
		return matches.Match{}, err
	}
	if err := p.validate(); err != nil {
		return matches.Match{}, err
	}
	order := Order{
		Origin: matches.FromRouting, ID: p.ID, Mode: p.Mode, Map: p.Map, Regions: []string{p.Region}, ClientVersion: p.ClientVersion,
		Teams: make([][]assignment.Player, len(p.Teams)), Ratings: p.Ratings, Node: p.Node, Server: p.Server,
		RTTMS: p.RTTMS,
	}
	for _, id := range slices.Sorted(maps.Keys(p.ASNs)) {
		order.ASNs = append(order.ASNs, p.ASNs[id])
	}
	for i, team := range p.Teams {
		for _, id := range team {
			order.Teams[i] = append(order.Teams[i], assignment.Player{ID: id, ASN: p.ASNs[id], ClientVersion: p.ClientVersion})
		}
	}
	answers, err := a.Allocate(ctx, []Order{order}, now)
	if err != nil {
		return matches.Match{}, err
	}
	return answers[0].Match, answers[0].Refusal
}
