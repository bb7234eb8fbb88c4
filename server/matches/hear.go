package matches

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/internal/batch"
)

// earGap is how long a heartbeat may wait for others, under load.
const earGap = 250 * time.Millisecond

// hearing is a heartbeat as it arrived, and then what its node must be told.
type hearing struct {
	Heartbeat
	node string
	at   time.Time

	// oldest is the key of its first open match, if it has one.
	oldest int64
	// unlisted counts the matches reported on a node whose heartbeats have no list of them.
	unlisted  int
	end       []string
	hasOrders bool
}

// Hear takes a node's heartbeat, and returns the matches that it must end.
// A match's row is written only when something about it has changed.
func Hear(ctx context.Context, db pg.DB, who actor.Actor, node string, beat Heartbeat, now time.Time) (end []string, err error) {
	if err := beat.check(who, node); err != nil {
		return nil, err
	}
	h := &hearing{Heartbeat: beat, node: node, at: now}
	err = hearAll(ctx, db, []*hearing{h})
	return h.end, err
}

// Ear takes the heartbeats that arrive together in one transaction.
type Ear struct {
	db     pg.DB
	runner *batch.Runner[*hearing, *hearing]
}

// NewEar returns an Ear.
func NewEar(db pg.DB) Ear {
	return Ear{db, batch.New(earGap, func(ctx context.Context, all []*hearing) ([]*hearing, error) { return all, hearAll(ctx, db, all) })}
}

// Hear is Hear and then Relay.
func (e Ear) Hear(ctx context.Context, who actor.Actor, node string, beat Heartbeat, now time.Time) (end []string, orders []Order, err error) {
	if err := beat.check(who, node); err != nil {
		return nil, nil, err
	}
	h, err := e.runner.Do(ctx, &hearing{Heartbeat: beat, node: node, at: now})
	if err != nil {
		return nil, nil, err
	}
	if h.hasOrders || len(beat.Answers) > 0 || len(beat.Abandoned) > 0 {
		orders, err = Relay(ctx, e.db, who, node, beat, now)
	}
	return h.end, orders, err
}

// hearAll takes a node's second heartbeat after its first.
func hearAll(ctx context.Context, db pg.DB, all []*hearing) error {
	byNode := map[string]*hearing{}
	var later []*hearing
	for _, h := range all {
		if h.end, h.unlisted = []string{}, 0; byNode[h.node] == nil {
			byNode[h.node] = h
		} else {
			later = append(later, h)
		}
	}
	err := pg.ByKey(ctx, db, func(tx pgx.Tx) error {
		if err := vouch(ctx, tx, byNode); err != nil {
			return err
		}
		return saveNodes(ctx, tx, byNode)
	})
	if err != nil || later == nil {
		return err
	}
	return hearAll(ctx, db, later)
}

// saveNodes writes in one order, so that two replicas cannot deadlock, and finds who has orders.
func saveNodes(ctx context.Context, tx pgx.Tx, byNode map[string]*hearing) error {
	var statements pgx.Batch
	var regions []string
	oldest := int64(math.MaxInt64)
	for _, h := range byNode {
		regions, oldest = append(regions, h.Region), min(oldest, cmp.Or(h.oldest, oldest))
	}
	statements.Queue(`INSERT INTO regions SELECT DISTINCT name FROM unnest($1::text[]) AS name WHERE name <> '' ORDER BY 1 ON CONFLICT DO NOTHING`, regions)
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		h := byNode[node]
		statements.Queue(`
			INSERT INTO nodes (id, region, last_seen, live, pending_results, ready, start_errors, ready_target, tells_ready, starting, slots, cores, images, cordoned, start_s, scale_s)
			VALUES ($1, $2, $3, $4, $5, coalesce($6::jsonb, '{}'), coalesce($7::jsonb, '{}'), $8, $9, $10, $11, $12, $13, $14, $15, $16)
			ON CONFLICT (id) DO UPDATE SET region = $2, last_seen = greatest(nodes.last_seen, $3), live = $4, pending_results = $5, ready = excluded.ready, start_errors = excluded.start_errors, ready_target = $8,
				tells_ready = nodes.tells_ready OR $9, starting = $10, slots = $11, cores = $12, images = $13, cordoned = $14, start_s = $15, scale_s = $16`,
			node, h.Region, h.at, len(h.LiveMatches)+h.unlisted, len(h.PendingResults), h.Ready, h.StartErrors, h.ReadyTarget,
			h.Ready != nil || h.ReadyTarget > 0, h.Starting, h.Slots, h.Cores, h.Images, h.Cordoned, h.StartS, h.ScaleS)
	}
	statements.Queue(`
		SELECT DISTINCT node FROM match_orders, LATERAL (SELECT node FROM matches WHERE key = match_key AND ended_at IS NULL OFFSET 0) m
		WHERE answered_at IS NULL AND match_key >= $1`, oldest,
	).Query(func(rows pgx.Rows) error {
		var node string
		_, err := pgx.ForEachRow(rows, []any{&node}, func() error {
			if h := byNode[node]; h != nil {
				h.hasOrders = true
			}
			return nil
		})
		return err
	})
	return tx.SendBatch(ctx, &statements).Close()
}

// word is what a heartbeat says of a match. An empty state is one that the node does not list.
type word struct {
	*hearing
	match string
	state State
}

// vouch brings nodes' open matches into line with their lists. One that is locked is left to the next heartbeat.
func vouch(ctx context.Context, tx pgx.Tx, byNode map[string]*hearing) error {
	words, strangers, err := differences(ctx, tx, byNode)
	if err != nil || len(words) == 0 {
		return err
	}
	ended, err := pg.Column[string](ctx, tx, `
		WITH said AS (
			SELECT m.key, told.* FROM unnest($1::text[], $2::text[], $3::text[], $4::timestamptz[]) AS told (node, id, state, at), LATERAL (
				SELECT key FROM matches WHERE id = told.id AND CASE node WHEN told.node THEN state IN ('allocated', 'running', 'awaiting_result') WHEN '' THEN state = 'running' END
				FOR NO KEY UPDATE SKIP LOCKED) m
			WHERE told.state <> '' OR NOT EXISTS (SELECT FROM nodes WHERE id = told.node AND last_seen > told.at)),
		vouched AS (
			UPDATE matches m SET node = said.node, state = coalesce(nullif(said.state, ''), m.state), lost_at = CASE said.state WHEN '' THEN said.at + $5::interval END
			FROM said WHERE m.key = said.key)
		SELECT id FROM matches WHERE id = ANY($6) AND void_cause = 'operator' ORDER BY id`,
		append(columns(words, func(w word) []any { return []any{w.node, w.match, w.state, w.at} }), unlistedGrace, slices.Collect(maps.Keys(strangers)))...)
	for _, id := range ended {
		for _, h := range strangers[id] {
			h.end = append(h.end, id)
		}
	}
	return err
}

// differences compares the lists with what is stored. Strangers are listed as live by a node that has no such open match.
func differences(ctx context.Context, tx pgx.Tx, byNode map[string]*hearing) (words []word, strangers map[string][]*hearing, err error) {
	listed := map[string]map[string]State{}
	for node, h := range byNode {
		listed[node] = make(map[string]State, len(h.LiveMatches))
		for _, id := range h.PendingResults {
			listed[node][id] = AwaitingResult
		}
		for _, id := range h.LiveMatches {
			listed[node][id] = Running
		}
	}
	// Nearly all are running and vouched for, and come as one array for each node.
	groups, err := pg.Structs[struct {
		Node     string
		State    State
		LostAt   *time.Time
		Oldest   int64
		HostedAt *time.Time
		IDs      []string
	}](ctx, tx, `
		SELECT node, m.* FROM unnest($1::text[], $2::timestamptz[]) AS heard (node, at), LATERAL (
			SELECT state, lost_at, CASE WHEN address <> '' AND (lost_at IS NOT NULL OR started_at > heard.at) THEN started_at END AS hosted_at, min(key) AS oldest, array_agg(id) AS ids
			FROM matches WHERE node = heard.node AND state IN ('allocated', 'running', 'awaiting_result') GROUP BY 1, 2, 3) m`,
		columns(slices.Collect(maps.Values(byNode)), func(h *hearing) []any { return []any{h.node, h.at} })...)
	for _, g := range groups {
		h := byNode[g.Node]
		h.oldest = min(cmp.Or(h.oldest, g.Oldest), g.Oldest)
		// Newer matches are unknown to a heartbeat that a frozen replica has kept waiting.
		newer := g.HostedAt != nil && g.HostedAt.After(h.at)
		missed := !newer && (g.LostAt == nil || (g.HostedAt != nil && g.LostAt.After(h.at.Add(unlistedGrace))))
		// One that was never listed keeps its own far deadline. A list that is left out does not say that it is over.
		if h.LiveMatches == nil && g.State == Running && g.HostedAt == nil && g.LostAt != nil && g.LostAt.After(h.at.Add(unlistedGrace)) {
			h.unlisted += len(g.IDs)
		}
		for _, id := range g.IDs {
			state, has := listed[g.Node][id]
			if delete(listed[g.Node], id); (has && (g.LostAt != nil || g.State != state)) || (!has && missed) {
				words = append(words, word{h, id, state})
			}
		}
	}
	// What is left has ended, or was reported with no node, and is then this one's.
	strangers = map[string][]*hearing{}
	for node, left := range listed {
		for id, state := range left {
			if words = append(words, word{byNode[node], id, state}); state == Running {
				strangers[id] = append(strangers[id], byNode[node])
			}
		}
	}
	return words, strangers, err
}
