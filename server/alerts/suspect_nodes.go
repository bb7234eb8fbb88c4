package alerts

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// maxSuspectNodes is as many as a person would drain one by one.
const maxSuspectNodes = 20

// standsOut is how many times slower than the rest they must be. A fleet that is all near the limit has some past it by chance.
const standsOut = 2

// checkFrames names the nodes that are past the limit, where the other half or more are not.
func checkFrames(s *survey, rule Rule) ([]finding, error) {
	findings, err := checkMetric(s, rule)
	if err != nil || len(findings) == 0 {
		return findings, err
	}
	from, to := s.recent()
	results, unread := s.query(metrics.Request{By: []string{"node"}, From: from, To: to}, rule.measure.metric)
	byNode := results[rule.measure.metric]
	suspect := slowNodes(rule, byNode)
	for i, f := range findings {
		findings[i].suspect = suspect
		// The alert matters more than its suspect, so a failed query changes nothing.
		if former := s.openAlert(rule, f.labels).Suspect; suspect == nil && (unread != nil || fadingOut(former, rule, byNode)) {
			findings[i].suspect = former
		}
	}
	return findings, nil
}

// fadingOut reports whether a suspect is still slow in too few frames to be judged, as at the end of its drain.
func fadingOut(suspect *Suspect, rule Rule, byNode metrics.Result) bool {
	return suspect != nil && slices.ContainsFunc(byNode.Items, func(item metrics.Item) bool {
		return item.Samples < rule.measure.minSamples && rule.past(item.Value) && slices.Contains(suspect.Nodes, item.Dims["node"])
	})
}

func slowNodes(rule Rule, byNode metrics.Result) *Suspect {
	judged := slices.DeleteFunc(slices.Clone(byNode.Items), func(item metrics.Item) bool { return item.Samples < rule.measure.minSamples })
	slices.SortStableFunc(judged, func(a, b metrics.Item) int { return cmp.Compare(b.Value, a.Value) })
	var slow []string
	for _, item := range judged {
		if rule.past(item.Value) {
			slow = append(slow, item.Dims["node"])
		}
	}
	n := len(slow)
	if n == 0 || n > maxSuspectNodes || 2*n > len(judged) || slices.Contains(slow, "") || byNode.Truncated || judged[n-1].Value < standsOut*judged[n].Value {
		return nil
	}
	return &Suspect{Nodes: slow, Evidence: fmt.Sprintf("%s is %s or more on %d of %d nodes, and at most %s on the others.",
		byNode.Metric.Title, quantity(judged[n-1].Value, rule.Unit), n, len(judged), quantity(judged[n].Value, rule.Unit))}
}
