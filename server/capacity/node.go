package capacity

import (
	"cmp"
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/matches"
)

const (
	// missedFor is how long a silent node's aim counts as missing from a region that has others.
	missedFor = 15 * time.Minute
	// forgottenAfter is when a silent node stops counting at all.
	forgottenAfter = 24 * time.Hour
)

// NodeState is whether a node takes matches.
type NodeState string

// The states of a node.
const (
	Active   NodeState = "active"
	Draining NodeState = "draining"
	// Overdue is draining for longer than DrainPatience.
	Overdue NodeState = "overdue"
	Drained NodeState = "drained"
	// Silent has gone quiet with matches or results on it, and Gone with none.
	Silent NodeState = "silent"
	Gone   NodeState = "gone"
)

// Node is a host as of its last heartbeat, with what we have decided of it.
type Node struct {
	matches.Node
	State NodeState `json:"state" doc:"active, draining, overdue, drained, silent (with matches or results on it) or gone."`
	Drain *Drain    `json:"drain,omitempty"`
}

// ReadyServers counts those of every build.
func (n Node) ReadyServers() (servers int) {
	for _, ready := range n.Ready {
		servers += ready
	}
	return servers
}

func (n Node) stateAt(now time.Time) NodeState {
	empty := n.Live+n.PendingResults == 0
	switch {
	case n.Silent(now) && empty:
		return Gone
	case n.Silent(now):
		return Silent
	case n.Drain == nil && !n.Cordoned:
		return Active
	// Only a heartbeat from after the drain can say that no match slipped in before it.
	case empty && (n.Drain == nil || n.LastSeen.After(n.Drain.Since)):
		return Drained
	case n.Drain != nil && now.Sub(n.Drain.Since) > DrainPatience:
		return Overdue
	}
	return Draining
}

const nodesSQL = `SELECT n.*, (SELECT to_jsonb(d) FROM drains d WHERE node = n.id) AS drain FROM nodes n`

// Nodes lists the nodes, by region.
func Nodes(ctx context.Context, db pg.DB, now time.Time) ([]Node, error) {
	nodes, err := pg.Structs[Node](ctx, db, nodesSQL+` ORDER BY region, id`)
	for i := range nodes {
		nodes[i].State = nodes[i].stateAt(now)
	}
	return nodes, err
}

// GetNode returns one node.
func GetNode(ctx context.Context, db pg.DB, id string, now time.Time) (Node, error) {
	node, err := pg.One[Node](ctx, db, "node", id, nodesSQL+` WHERE id = $1`, id)
	if fault.Is(err, fault.NotFound) {
		return node, fault.New(fault.NotFound, "there is no node %q; a node is known only once it has sent a heartbeat", id)
	}
	node.State = node.stateAt(now)
	return node, err
}

// Sum adds up what a region's nodes last reported.
type Sum struct {
	Heard    int            `json:"heard" doc:"Nodes that are not silent."`
	Draining int            `json:"draining" doc:"Those of them that take no matches."`
	Silent   int            `json:"silent" doc:"Nodes that went quiet with matches or results on them."`
	Cores    float64        `json:"cores"`
	Ready    *int           `json:"ready" doc:"On nodes that take matches. Null where no node says."`
	Builds   map[string]int `json:"ready_by_build"`
	Starting int            `json:"starting"`
	Free     int            `json:"free" doc:"Slots with no server, on nodes that take matches and say their size."`
	Aim      int            `json:"aim" doc:"The Ready servers that the nodes say they aim for; 0 if they do not."`
	Pending  int            `json:"pending_results"`

	startS, scaleS float64
}

// SumOf adds up the nodes of one region.
func SumOf(nodes []Node, region string, now time.Time) Sum {
	sum, lostAim := Sum{Builds: map[string]int{}}, 0
	for _, node := range nodes {
		quiet := now.Sub(node.LastSeen)
		if node.Region != region || quiet > forgottenAfter {
			continue
		}
		if sum.Pending += node.PendingResults; node.TellsReady && sum.Ready == nil {
			sum.Ready = new(0)
		}
		switch {
		case node.Drain != nil || node.Cordoned:
		case quiet < missedFor:
			sum.Aim += node.ReadyTarget
		default:
			lostAim += node.ReadyTarget
		}
		if node.State == Silent {
			sum.Silent++
		}
		if node.Silent(now) {
			continue
		}
		sum.Heard, sum.Cores = sum.Heard+1, sum.Cores+node.Cores
		if node.State != Active {
			sum.Draining++
			continue
		}
		sum.Starting, sum.Free = sum.Starting+node.Starting, sum.Free+max(node.Slots-node.Live-node.Starting-node.ReadyServers(), 0)
		sum.startS, sum.scaleS = max(sum.startS, node.StartS), max(sum.scaleS, node.ScaleS)
		for build, ready := range node.Ready {
			sum.Builds[build] += ready
		}
		if node.TellsReady {
			*sum.Ready += node.ReadyServers()
		}
	}
	sum.Aim = cmp.Or(sum.Aim, lostAim)
	return sum
}
