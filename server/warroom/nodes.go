package warroom

import (
	"fmt"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/internal/prose"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/matches"
)

const (
	lostNodesSubject = "nodes"
	// manyNodes is the fewest whose loss together says more of their region than of them.
	manyNodes = 3
)

// lostNodes makes one incident of all nodes that took matches down, but for a region that lost most of its own.
func (q *inquiry) lostNodes() {
	var scattered []alerts.Alert
	for region, signs := range inOrder(byLabel(q.take(ofRule("matches_terminated")), "region")) {
		lost, heard := labels(signs, "node"), capacity.SumOf(q.nodes, region, q.now).Heard
		if region == "" || len(lost) < manyNodes || 2*q.silentAmong(lost) <= len(lost) || len(lost) < 2*heard {
			scattered = append(scattered, signs...)
			continue
		}
		found := q.about("outage:"+region, signs...)
		q.describeLoss(found)
		found.Title, found.Cause.Kind = "Most nodes of "+region+" are down", ByRegion
		found.Cause.Sentence = fmt.Sprintf("The region %s: %d of its nodes stopped together, and %d still report.", region, len(lost), heard)
		found.Remedies = []Remedy{switchOff("region", region), found.Remedies[len(found.Remedies)-1]}
	}
	if len(scattered) > 0 {
		q.describeLoss(q.about(lostNodesSubject, scattered...))
	}
}

func (q *inquiry) node(id string) (capacity.Node, bool) {
	if i := slices.IndexFunc(q.nodes, func(n capacity.Node) bool { return n.ID == id }); i >= 0 {
		return q.nodes[i], true
	}
	return capacity.Node{}, false
}

func (q *inquiry) silentAmong(ids []string) (silent int) {
	for _, id := range ids {
		if node, known := q.node(id); known && node.Silent(q.now) {
			silent++
		}
	}
	return silent
}

func (q *inquiry) describeLoss(found *finding) {
	nodes, regions := labels(found.alerts, "node"), labels(found.alerts, "region")
	draining := 0
	for _, id := range nodes {
		node, known := q.node(id)
		if !known { // Only results have named it, so there is nothing to drain.
			continue
		}
		if node.Silent(q.now) && found.since.Sub(node.LastSeen) < lately {
			found.since = earlier(found.since, node.LastSeen)
		}
		if node.Drain != nil && node.Drain.Since.Before(node.LastSeen) {
			draining++
		}
		found.Remedies = append(found.Remedies, drain(id))
	}
	builds := map[string]bool{}
	lost := q.lost(found.since.Add(-time.Minute), func(l loss) bool {
		fits := l.Cause == matches.NodeLost && slices.ContainsFunc(found.alerts, func(a alerts.Alert) bool { return a.Labels["node"] == l.Node && a.Labels["region"] == l.Region })
		if fits {
			builds[l.Build] = true
		}
		return fits
	})
	found.Kind, found.Title = NodesLost, "Matches went down with their nodes"+in(regions)
	found.Cause = Cause{Kind: ByNode, Nodes: nodes, Regions: regions, Sentence: "Nodes that their reports do not name stopped with matches on them."}
	if len(nodes) > 0 {
		found.Title = prose.Plural(len(nodes), "node", "nodes") + " went down" + in(regions)
		found.Cause.Sentence = list(nodes) + " stopped with matches running. No build is to blame."
	}
	if silent := q.silentAmong(nodes); silent > 0 {
		found.because(fmt.Sprintf("Heartbeats have stopped from %d of them, and no server reported a crash for those matches.", silent))
	}
	if len(builds) > 1 {
		found.because(fmt.Sprintf("The lost matches ran %d different builds.", len(builds)))
	}
	if draining > 0 {
		found.because(prose.Plural(draining, "was", "were") + " draining, and went down before the last match had ended.")
	}
	found.Players = seen(lost.Players, "Players in the "+matchesText(lost.Matches)+" lost with those nodes.", "The lost matches list no players.")
	found.Notes = []string{"The lost matches are void, so nobody's rating changes."}
	found.Link = since("/matches", found.since.Add(-justBefore), "void_cause", string(matches.NodeLost))
	found.Remedies = append(found.Remedies, look("See the lost matches", found.Link))
}

func (q *inquiry) overdueDrains(found *finding) {
	nodes := labels(found.alerts, "node")
	found.Players = counted(0, "Its matches play on; only the node's retirement waits.")
	if len(nodes) == 0 {
		return
	}
	found.Cause.Kind, found.Cause.Nodes, found.Remedies = ByNode, nodes, nil
	for _, node := range nodes {
		found.Remedies = append(found.Remedies, act("Void what is left on "+node, "bulk-void", "node", node, "since", stamp(q.now), "during", "true"))
	}
}
