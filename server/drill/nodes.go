package drill

import (
	"context"
	"fmt"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/server/matches"
)

const heartbeatEvery = 15 * time.Second

var nodeActor = actor.Actor{Name: "drill-node", Kind: actor.Token, Role: actor.Node}

func nodeName(number int) string { return fmt.Sprintf("node-%03d", number+1) }

// beat sends each node's heartbeat, and ends the matches that it is told to.
func (r *Run) beat(ctx context.Context, now time.Time) error {
	w := r.world
	if w.fleet.Nodes == 0 || now.Sub(w.start)%heartbeatEvery != 0 {
		return nil
	}
	live, pending := map[string][]string{}, map[string][]string{}
	for id, g := range w.live {
		live[g.match.Node] = append(live[g.match.Node], id)
	}
	for _, g := range w.pending {
		pending[g.match.Node] = append(pending[g.match.Node], g.match.ID)
	}
	for number := range w.fleet.Nodes {
		node := nodeName(number)
		beat := matches.Heartbeat{Region: w.fleet.Regions[number%len(w.fleet.Regions)], LiveMatches: live[node], PendingResults: pending[node]}
		end, err := matches.Hear(ctx, r.stack.DB, nodeActor, node, beat, now)
		if err != nil {
			return err
		}
		for _, id := range end {
			w.leave(id)
		}
	}
	return nil
}
