package warroom

import (
	"context"
	"slices"

	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/internal/prose"
	"github.com/tickwatch/tickwatch/server/alerts"
)

const compareNodes = "Compare the nodes"

// byNode charts the metric of a finding's gravest rule, for each node.
func byNode(found *finding) string {
	metric := "time_to_ready_p95_s"
	switch {
	case has(found.alerts, "frame_time"):
		metric = "frame_time_p99_ms"
	case has(found.alerts, "frame_overruns"):
		metric = "frame_overrun_ratio"
	case has(found.alerts, "failed_starts"):
		metric = "start_failed_ratio"
	}
	return since("/explore", found.since, "metric", metric, "by", "node")
}

// suspectNodes lists the nodes that some alerts point to, with what each rule measured there.
func suspectNodes(signs []alerts.Alert) (nodes, evidence []string) {
	var rules []string
	for _, a := range signs {
		if a.Suspect == nil || len(a.Suspect.Nodes) == 0 || slices.Contains(rules, a.Rule) {
			continue
		}
		rules, evidence = append(rules, a.Rule), append(evidence, a.Suspect.Evidence)
		nodes = append(nodes, slices.DeleteFunc(slices.Clone(a.Suspect.Nodes), func(id string) bool { return slices.Contains(nodes, id) })...)
	}
	return nodes, evidence
}

func (f *facts) readPlayersOnSuspects(ctx context.Context, db pg.DB) error {
	var nodes []string
	for _, a := range f.firing {
		if a.Suspect != nil {
			nodes = append(nodes, a.Suspect.Nodes...)
		}
	}
	if len(nodes) == 0 {
		return nil
	}
	return db.QueryRow(ctx, `
		SELECT coalesce(jsonb_object_agg(node, players), '{}') FROM (
			SELECT node, sum(player_count) AS players FROM matches WHERE node = ANY($1) AND state IN ('allocated', 'running') GROUP BY 1) hosts`, nodes).Scan(&f.playersOn)
}

// stillSlowNodes keeps an incident with its nodes while its alerts resolve one by one.
// Otherwise the last of them would be laid to a map, and then to a build.
func (q *inquiry) stillSlowNodes() {
	for _, open := range q.open {
		if open.Latest.Kind != Servers || open.Latest.Cause.Kind != ByNode {
			continue
		}
		builds := labels(slices.DeleteFunc(slices.Clone(q.firing), func(a alerts.Alert) bool { return !slices.Contains(open.AlertIDs, a.ID) }), "build")
		signs := q.take(func(a alerts.Alert) bool {
			return a.Suspect != nil && len(a.Suspect.Nodes) > 0 && slices.Contains(builds, a.Labels["build"])
		})
		if len(signs) > 0 {
			found := q.about(open.Subject, signs...)
			found.Kind = Servers
			q.blameSlowNodes(found)
		}
	}
}

// blameSlowNodes lays slow frames to a few nodes, if their alerts name some. It is only for trouble
// that no build or map explains, since a slow canary or map makes the nodes that have most of it slow too.
func (q *inquiry) blameSlowNodes(found *finding) {
	nodes, evidence := suspectNodes(found.alerts)
	if len(nodes) == 0 {
		return
	}
	players := 0
	var unheard []string
	found.Remedies, found.Notes, found.Link = nil, nil, byNode(found)
	for _, id := range nodes {
		players += q.playersOn[id]
		if _, known := q.node(id); known {
			found.Remedies = append(found.Remedies, drain(id))
		} else {
			unheard = append(unheard, id)
		}
	}
	if len(unheard) > 0 {
		for i := range found.Remedies { // The drains that can be made do not stop it all.
			found.Remedies[i].Contains = false
		}
		found.Notes = []string{"No heartbeat has come from " + list(unheard) + ", so there is no drain for that here. Keep new matches away in your own fleet."}
	}
	found.Remedies = append(found.Remedies, look(compareNodes, found.Link))
	found.Title = "Frames run slow on " + prose.Plural(len(nodes), "node", "nodes")
	found.Cause = Cause{Kind: ByNode, Nodes: nodes, Sentence: "Something on " + list(nodes) + ", not a build.", Evidence: evidence}
	found.Players = seen(players, "Players now in a match on those nodes.", "No match is reported on those nodes.")
}
