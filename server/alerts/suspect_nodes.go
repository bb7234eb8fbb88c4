package alerts

import (
	"cmp"
	"fmt"
	"maps"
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
	suspect, told := s.slowNodes(rule)
	for i, f := range findings {
		if told {
			findings[i].suspect = suspect
		} else if j := slices.IndexFunc(s.open, func(a Alert) bool { return a.Rule == rule.Name && maps.Equal(a.Labels, f.labels) }); j >= 0 {
			findings[i].suspect = s.open[j].Suspect
		}
	}
	return findings, nil
}

// slowNodes tells nothing if no node is past the limit, as when a drained one has too few frames left to judge.
// The alert matters more than its suspect, so a failure is the same.
func (s *survey) slowNodes(rule Rule) (suspect *Suspect, told bool) {
	from, to := s.recent()
	results, _ := s.query(metrics.Request{By: []string{"node"}, From: from, To: to}, rule.measure.metric)
	result := results[rule.measure.metric]
	judged := slices.DeleteFunc(result.Items, func(item metrics.Item) bool {
		return item.Samples < rule.measure.minSamples
	})
	slices.SortStableFunc(judged, func(a, b metrics.Item) int { return cmp.Compare(b.Value, a.Value) })
	var slow []string
	for _, item := range judged {
		if rule.past(item.Value) {
			slow = append(slow, item.Dims["node"])
		}
	}
	n := len(slow)
	if n == 0 || n > maxSuspectNodes || 2*n > len(judged) || slices.Contains(slow, "") || result.Truncated || judged[n-1].Value < standsOut*judged[n].Value {
		return nil, n > 0
	}
	return &Suspect{Nodes: slow, Evidence: fmt.Sprintf("%s is %s or more on %d of %d nodes, and at most %s on the others.",
		result.Metric.Title, quantity(judged[n-1].Value, rule.Unit), n, len(judged), quantity(judged[n].Value, rule.Unit))}, true
}
