package allocation

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/server/matches"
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
	}
	for i, team := range p.Teams {
		for _, id := range team {
			order.Teams[i] = append(order.Teams[i], assignment.Player{ID: id, ClientVersion: p.ClientVersion})
		}
	}
	answers, err := a.Allocate(ctx, []Order{order}, now)
	if err != nil {
		return matches.Match{}, err
	}
	return answers[0].Match, answers[0].Refusal
}
