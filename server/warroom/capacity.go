package warroom

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/internal/prose"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/capacity/gate"
)

const (
	surgeSubject = "demand"
	// surge is the growth in demand that the default headroom no longer covers.
	surge = 1.5
)

func shortageRules() []string {
	return []string{"ready_buffer", "login_line", "allocation_failures", "allocation_latency", "launch_above_forecast"}
}

// surged allows for chance: a rate is a minute's count, and a small studio's doubles now and then.
func (d demand) surged() bool {
	before, peak := d.Before*time.Minute.Seconds(), d.Peak*time.Minute.Seconds()
	return before > 0 && peak >= max(surge*before, before+4*math.Sqrt(before))
}

// shortages asks of each region that lacks servers whether players came or servers went. All that players came to are one incident.
func (q *inquiry) shortages() {
	var surging []alerts.Alert
	for region, signs := range inOrder(byLabel(q.take(ofRule(append(shortageRules(), startRules()...)...)), "region")) {
		hosts := capacity.SumOf(q.nodes, region, q.now)
		before, _ := q.before(surgeSubject)
		switch culprit := q.tookServers(region, hosts); {
		case culprit != nil && culprit.Cause.Kind == ByRegion:
			culprit.add(signs...)
		case culprit == nil && wentQuiet(hosts):
			q.shortRegion(region, hosts, signs)
		case q.gateOf(region).heldByHand() && !has(signs, "ready_buffer", "allocation_failures"):
			q.closedGate(region, signs)
		case q.demand[region].surged() || has(signs, "launch_above_forecast") || slices.Contains(before.Latest.Cause.Regions, region):
			surging = append(surging, signs...)
		case culprit != nil:
			culprit.add(signs...)
			culprit.because(orUnknown(region) + " is short of Ready servers as a result.")
		case slices.ContainsFunc(q.open, func(r record) bool { return q.fades(r) && slices.ContainsFunc(signs, r.broughtOn) }):
			q.unexplained = append(q.unexplained, signs...)
		default:
			q.shortRegion(region, hosts, signs)
		}
	}
	if len(surging) > 0 {
		q.surge(surging)
	}
	for _, found := range q.found {
		if found.Kind == Capacity && has(found.alerts, "failed_starts") { // A larger buffer would only fail more often.
			found.because("Servers also fail to start there.")
			found.Remedies = slices.Insert(found.Remedies, 0, look(compareNodes, byNode(found)))
		}
	}
}

// wentQuiet is true of a region that had nodes, and hears from none. Its queue then grows as it would in a surge.
func wentQuiet(hosts capacity.Sum) bool { return hosts.Ready != nil && hosts.Heard == 0 }

// tookServers is the incident that cost a region a build's servers or, with its drains, a fifth of its nodes.
func (q *inquiry) tookServers(region string, hosts capacity.Sum) *finding {
	for _, found := range q.found {
		there := byLabel(found.alerts, "region")[region]
		if lost := len(labels(there, "node")); (found.Kind == NodesLost && lost > 0 && 5*(lost+hosts.Draining) >= lost+hosts.Heard) || has(there, "failed_starts") {
			return found
		}
	}
	return nil
}

// line is a region's login gate.
type line gate.Status

func (q *inquiry) gateOf(region string) line {
	if i := slices.IndexFunc(q.gates, func(g gate.Status) bool { return g.Region == region }); i >= 0 {
		return line(q.gates[i])
	}
	return line{}
}

func (l line) heldByHand() bool { return l.Mode == gate.Rate || l.Mode == gate.Closed }

func (q *inquiry) waitingIn(region string) int {
	sample := q.plan.Samples[region]
	return sample.Queued + max(sample.InLine, q.gateOf(region).InLine)
}

// describeShortage gives the regions where most wait first.
func (q *inquiry) describeShortage(found *finding) (regions []string) {
	regions = labels(found.alerts, "region")
	slices.SortStableFunc(regions, func(a, b string) int { return q.waitingIn(b) - q.waitingIn(a) })
	waiting, inLine, sampled := 0, 0, false
	for _, region := range regions {
		waiting, inLine = waiting+q.waitingIn(region), inLine+q.gateOf(region).InLine
		sampled = sampled || !q.plan.Samples[region].Stale(q.now)
	}
	found.Kind, found.Title, found.Link = Capacity, "Too few servers"+in(labels(found.alerts, "region")), since("/fleet", found.since)
	if found.Players = uncounted("Nobody waits in Tickwatch's own queue or login line; another matchmaker's cannot be seen."); sampled && waiting > 0 {
		found.Players = counted(waiting, fmt.Sprintf("Players waiting there: %s in the login line and %s in the queue.", prose.Count(inLine), prose.Count(waiting-inLine)))
	}
	if len(regions) == 1 {
		found.Link = since("/fleet/regions/"+url.PathEscape(regions[0]), found.since)
	}
	if inLine > 0 {
		found.Notes = []string{"The login gate meters the crowd, and each keeps their place in line."}
	}
	return regions
}

func (q *inquiry) capacityRemedies(regions []string, link string) (remedies []Remedy) {
	for _, region := range regions {
		policy := act("Raise the buffer of "+region, "capacity-policy", "region", region)
		if q.plan.Target(region).Capped {
			policy.Text = "Raise max_ready of " + region
		}
		remedies = append(remedies, policy, act("Set the login gate of "+region, "gate", "region", region))
	}
	if len(remedies) == 0 {
		return []Remedy{look("See the fleet", link)}
	}
	return remedies
}

func (q *inquiry) surge(signs []alerts.Alert) {
	found := q.about(surgeSubject, signs...)
	regions := q.describeShortage(found)
	found.Title = "More players than servers" + in(labels(signs, "region"))
	found.Cause = Cause{Kind: ByDemand, Regions: regions, Sentence: "A surge of players, faster than servers can start."}
	launch := ""
	for _, region := range regions {
		if d := q.demand[region]; d.surged() {
			found.because(fmt.Sprintf("Demand in %s rose from %s to %s matches a second.", region, rough(d.Before), rough(d.Peak)))
		}
		target := q.plan.Target(region)
		if launch = cmp.Or(launch, target.Launch); target.Capped {
			found.because(fmt.Sprintf("max_ready holds the target of %s down to %s.", region, prose.Count(target.Ready)))
		}
	}
	if before, open := q.before(surgeSubject); open && len(found.Cause.Evidence) == 0 {
		found.Cause.Evidence = before.Latest.Cause.Evidence
	}
	plan := act("Plan a launch", "launch")
	if launch != "" {
		plan = act("Raise the forecast of "+launch, "launch", "id", launch)
	}
	found.Remedies = append(q.capacityRemedies(regions, found.Link), plan)
}

func (q *inquiry) closedGate(region string, signs []alerts.Alert) {
	found, l := q.about("gate:"+region, signs...), q.gateOf(region)
	q.describeShortage(found)
	found.Title, found.Notes = "Players wait to log in to "+region, nil
	found.Cause = Cause{Kind: ByChange, Regions: []string{region}, Sentence: fmt.Sprintf("The login gate, which %s set to %s by hand.", l.Actor, l.Mode)}
	found.because("The region is not short of Ready servers.")
	found.Remedies = []Remedy{act("Set the gate back to auto", "gate", "region", region, "mode", string(gate.Auto))}
}

func (q *inquiry) shortRegion(region string, hosts capacity.Sum, signs []alerts.Alert) {
	found := q.about("supply:"+region, signs...)
	regions := q.describeShortage(found)
	found.Cause = Cause{Kind: ByRegion, Regions: regions, Sentence: "The fleet of " + orUnknown(region) + " does not supply servers as fast as they are needed."}
	found.Remedies = q.capacityRemedies(regions, found.Link)
	if d := q.demand[region]; d.Before > 0 && !d.surged() {
		found.because(fmt.Sprintf("Demand has not surged: %s matches a second before, and at most %s since.", rough(d.Before), rough(d.Peak)))
	}
	switch target := q.plan.Target(region); {
	case wentQuiet(hosts):
		found.Cause.Sentence, found.Remedies = "No node of "+orUnknown(region)+" sends heartbeats any more.", []Remedy{look("See its nodes", found.Link)}
		if region != "" {
			found.Remedies = append(found.Remedies, switchOff("region", region))
		}
	case target.Capped:
		found.Cause.Kind, found.Cause.Sentence = ByChange, fmt.Sprintf("The policy: max_ready holds the target of %s down to %s.", region, prose.Count(target.Ready))
	case hosts.Silent > hosts.Draining && 5*(hosts.Silent+hosts.Draining) >= hosts.Silent+hosts.Heard:
		found.Cause.Kind, found.Cause.Sentence = ByNode, fmt.Sprintf("%d of the %d nodes of %s are silent, and have not been replaced.", hosts.Silent, hosts.Silent+hosts.Heard, region)
	case hosts.Draining > 0 && 5*(hosts.Silent+hosts.Draining) >= hosts.Silent+hosts.Heard:
		found.Cause.Kind, found.Cause.Sentence = ByChange, fmt.Sprintf("Drains: %d of the %d nodes of %s take no matches.", hosts.Draining, hosts.Heard, region)
		if i := slices.IndexFunc(q.nodes, func(n capacity.Node) bool { return n.Region == region && n.Drain != nil && !n.Silent(q.now) }); i >= 0 {
			found.Remedies = slices.Insert(found.Remedies, 0, act("Undrain "+q.nodes[i].ID, "undrain", "node", q.nodes[i].ID))
		}
	}
}
