package capacity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/internal/prose"
)

// DrainPatience is how long a drain should take at most. Even then no match is evicted.
const DrainPatience = 45 * time.Minute

const drainsLock = "drains"

// ErrDrained is Admit's refusal.
var ErrDrained = errors.New("the node is drained")

// Drain says that a node gets no new matches.
type Drain struct {
	Since  time.Time `json:"since"`
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
}

// DrainedNodes is the drains in force, by node.
type DrainedNodes map[string]Drain

// Has reports whether a node is drained.
func (d DrainedNodes) Has(node string) bool {
	_, drained := d[node]
	return drained
}

// Drains reads the drains in force. A fleet keeps no Ready server on those nodes.
func Drains(ctx context.Context, db pg.DB) (drains DrainedNodes, err error) {
	err = db.QueryRow(ctx, `SELECT coalesce(jsonb_object_agg(node, to_jsonb(drains)), '{}') FROM drains`).Scan(&drains)
	return drains, err
}

// IsDrained reports whether any of these nodes is drained.
func IsDrained(ctx context.Context, db pg.DB, nodes ...string) (drained bool, err error) {
	err = db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM drains WHERE node = ANY($1))`, nodes).Scan(&drained)
	return drained, err
}

// Admit lets the caller's transaction start matches on these nodes, and holds off any drain until it ends.
func Admit(ctx context.Context, tx pgx.Tx, nodes []string) error {
	if len(nodes) == 0 {
		return nil
	}
	if err := pg.LockShared(ctx, tx, drainsLock); err != nil {
		return err
	}
	if drained, err := IsDrained(ctx, tx, nodes...); err != nil || !drained {
		return err
	}
	return ErrDrained
}

// DrainNode stops new matches on a node, and lets its own finish. Once it returns, no allocation to the node commits.
func DrainNode(ctx context.Context, db pg.DB, intent audit.Intent, id string) (audit.ID, error) {
	return changeDrain(ctx, db, intent, id, func(tx pgx.Tx, node Node) (*audit.Change, error) {
		if node.Drain != nil {
			return nil, nil
		}
		_, err := tx.Exec(ctx, `INSERT INTO drains VALUES ($1, $2, $3, $4)`, id, intent.Now, intent.Actor.Name, intent.Reason)
		return &audit.Change{Action: "node.drain", Summary: fmt.Sprintf("Drained node %s, with %s left to finish", id, prose.Plural(node.Live, "match", "matches"))}, err
	})
}

// UndrainNode lets a drained node have matches again.
func UndrainNode(ctx context.Context, db pg.DB, intent audit.Intent, id string) (audit.ID, error) {
	return changeDrain(ctx, db, intent, id, func(tx pgx.Tx, node Node) (*audit.Change, error) {
		if node.Drain == nil {
			return nil, nil
		}
		_, err := tx.Exec(ctx, `DELETE FROM drains WHERE node = $1`, id)
		return &audit.Change{Action: "node.undrain", Summary: "Undrained node " + id}, err
	})
}

func changeDrain(ctx context.Context, db pg.DB, intent audit.Intent, id string, apply func(pgx.Tx, Node) (*audit.Change, error)) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		if err := pg.Lock(ctx, tx, drainsLock); err != nil {
			return nil, err
		}
		node, err := GetNode(ctx, tx, id, intent.Now)
		if err != nil {
			return nil, err
		}
		change, err := apply(tx, node)
		if change != nil {
			change.Target, change.Detail = "node:"+id, map[string]string{"region": node.Region}
		}
		return change, err
	})
}

// DrainPreview is what draining a node would do.
type DrainPreview struct {
	Matches   int        `json:"matches" doc:"They finish."`
	Players   int        `json:"players"`
	EmptyBy   *time.Time `json:"empty_by,omitempty" doc:"When the last should have ended, by its mode's longest duration."`
	Ready     int        `json:"ready" doc:"Ready servers that the region loses."`
	ReadyLeft int        `json:"ready_left"`
	NodesLeft int        `json:"nodes_left" doc:"Other nodes of the region that take matches."`
	Warnings  []string   `json:"warnings" nullable:"false"`
}

// PreviewDrain changes nothing.
func PreviewDrain(ctx context.Context, db pg.DB, id string, now time.Time) (preview DrainPreview, err error) {
	node, err := GetNode(ctx, db, id, now)
	if err != nil {
		return DrainPreview{}, err
	}
	nodes, err := Nodes(ctx, db, now)
	if err != nil {
		return DrainPreview{}, err
	}
	for _, other := range nodes {
		switch {
		case other.Region != node.Region || other.State != Active:
		case other.ID == id:
			preview.Ready = other.ReadyServers()
		default:
			preview.NodesLeft, preview.ReadyLeft = preview.NodesLeft+1, preview.ReadyLeft+other.ReadyServers()
		}
	}
	target, err := Buffer(ctx, db, node.Region, now)
	if err != nil {
		return DrainPreview{}, err
	}
	switch preview.Warnings = []string{}; {
	case node.State != Active:
	case preview.NodesLeft == 0:
		preview.Warnings = []string{"No other node of its region takes matches, so none can start there until one does."}
	case node.TellsReady && float64(preview.ReadyLeft) < LowBuffer*float64(target.Ready):
		preview.Warnings = []string{fmt.Sprintf("The region is left with %s Ready, against a target of %s.", prose.Count(preview.ReadyLeft), prose.Count(target.Ready))}
	}
	var reported bool
	err = db.QueryRow(ctx, `
		SELECT count(*), coalesce(sum(player_count), 0), max(started_at + longest_s * interval '1 second'), count(*) FILTER (WHERE address = '') > 0
		FROM matches LEFT JOIN modes ON name = mode WHERE node = $1 AND state IN ('allocated', 'running')`, id).Scan(&preview.Matches, &preview.Players, &preview.EmptyBy, &reported)
	if reported && node.State == Active {
		preview.Warnings = append(preview.Warnings, "Someone else puts matches on this node. For them a drain is advice, published in GET /v1/routing and in the answer to its heartbeat.")
	}
	return preview, err
}
