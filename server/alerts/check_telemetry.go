package alerts

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/network"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	metricWindow = 5 * time.Minute
	week         = 7 * 24 * time.Hour
	// minForecastRows is about 30 players over the window.
	minForecastRows = 1000
)

// recent ends on a bucket of the rollups, which keeps the query off the raw rows.
func (s *survey) recent() (from, to time.Time) {
	to = s.now.Truncate(10 * time.Second)
	return to.Add(-metricWindow).Truncate(time.Minute), to
}

// known leaves out the dimensions that rows did not give.
func known(dims map[string]string) Labels {
	labels := Labels{}
	for name, value := range dims {
		if value != "" {
			labels[name] = value
		}
	}
	return labels
}

func explore(metric string, by []string, dims map[string]string) string {
	pairs := []string{"metric", metric, "by", strings.Join(by, ",")}
	for name, value := range known(dims) {
		pairs = append(pairs, name, value)
	}
	return link("/explore", pairs...)
}

func checkMetric(metric string, by []string, minSamples uint64) check {
	return func(s *survey, rule Rule) (findings []finding, err error) {
		from, to := s.recent()
		result, err := s.query(metric, by, from, to)
		for _, item := range result.Items {
			if labels := known(item.Dims); item.Samples >= minSamples && rule.past(item.Value) {
				findings = append(findings, finding{
					labels: labels, value: item.Value, link: explore(metric, by, item.Dims),
					summary: fmt.Sprintf("%s for %s: %s over %d %s, and the limit is %s.",
						result.Metric.Title, about(by, labels), quantity(item.Value, rule.Unit), item.Samples, result.Metric.SamplesOf, quantity(rule.Limit, rule.Unit)),
				})
			}
		}
		if err == nil && len(result.Items) == 0 {
			err = s.checkHearing(result.Metric.Stream)
		}
		return findings, err
	}
}

// checkHearing fails while a stream has stopped, so that silence resolves nothing.
func (s *survey) checkHearing(stream telemetry.Stream) error {
	gaps, err := s.gaps()
	if slices.ContainsFunc(gaps, func(gap finding) bool { return gap.labels["stream"] == string(stream) }) {
		return fault.New(fault.Unavailable, "%s telemetry is missing", stream)
	}
	return err
}

func checkNetwork(symptom network.Symptom) check {
	return func(s *survey, rule Rule) (findings []finding, err error) {
		troubles, err := s.troubles()
		if err != nil {
			return nil, err
		}
		for _, t := range troubles {
			if t.Symptom == symptom {
				labels := known(map[string]string{"cause": string(t.Cause), "region": t.Region, "asn": t.ASN, "node": t.Node, "build": t.Build})
				findings = append(findings, finding{labels: labels, value: t.Value, players: t.Players, summary: t.Sentence, link: t.Link})
			}
		}
		return s.keepUnheard(rule, findings)
	}
}

// keepUnheard adds the firing alerts of regions whose network rows have stopped, so that silence resolves nothing.
func (s *survey) keepUnheard(rule Rule, findings []finding) ([]finding, error) {
	for _, alert := range s.open {
		if alert.Rule != rule.Name || alert.State != Firing || slices.ContainsFunc(findings, func(f finding) bool { return maps.Equal(f.labels, alert.Labels) }) {
			continue
		}
		gaps, err := s.gaps()
		if err != nil {
			return nil, err
		}
		if region := alert.Labels["region"]; slices.ContainsFunc(gaps, func(gap finding) bool {
			return gap.labels["stream"] == string(telemetry.Network) && (region == "" || gap.labels["region"] == region)
		}) {
			findings = append(findings, finding{alert.Labels, alert.Value, alert.Players, alert.Summary, alert.Link})
		}
	}
	return findings, nil
}

func checkForecast(s *survey, rule Rule) (findings []finding, err error) {
	const metric = "network_rows"
	by := []string{"platform"}
	to := s.now.Add(-seldom).Truncate(time.Minute) // The newest rows may be on their way.
	var usual metrics.Result
	var then string
	for _, earlier := range []struct {
		by    time.Duration
		words string
	}{{week, "a week ago"}, {24 * time.Hour, "a day ago"}} {
		if err == nil && len(usual.Items) == 0 {
			then = earlier.words
			usual, err = s.query(metric, by, to.Add(-earlier.by-metricWindow), to.Add(-earlier.by))
		}
	}
	if err != nil || len(usual.Items) == 0 {
		return nil, err
	}
	current, err := s.query(metric, by, to.Add(-metricWindow), to)
	if err == nil && len(current.Items) == 0 {
		err = s.checkHearing(telemetry.Network)
	}
	for _, forecast := range usual.Items {
		ratio := 0.0
		for _, item := range current.Items {
			if item.Dims["platform"] == forecast.Dims["platform"] {
				ratio = item.Value / forecast.Value
			}
		}
		if labels := known(forecast.Dims); forecast.Value >= minForecastRows && rule.past(ratio) {
			findings = append(findings, finding{
				labels: labels, value: ratio, link: explore(metric, by, forecast.Dims),
				summary: fmt.Sprintf("Players for %s are at %s of this time %s, and the limit is %s.", about(by, labels), quantity(ratio, "ratio"), then, quantity(rule.Limit, "ratio")),
			})
		}
	}
	return findings, err
}

func checkMissingData(s *survey, _ Rule) ([]finding, error) { return s.gaps() }

// findGaps finds the regions that have played for a while and sent nothing.
func (s *survey) findGaps(patience time.Duration) (gaps []finding, err error) {
	since := s.now.Add(-patience)
	// A match that nobody vouches for may have ended unreported, so it counts only for its mode's duration.
	playing, err := pg.Column[string](s.ctx, s.db, `
		SELECT name FROM regions r WHERE EXISTS (SELECT FROM matches WHERE region = r.name AND started_at BETWEEN $1 AND $2 AND state <> 'voided')
		OR EXISTS (
			SELECT FROM matches m WHERE region = r.name AND state IN ('allocated', 'running') AND started_at < $1
			AND (lost_at IS NULL OR started_at + (SELECT duration_s FROM modes WHERE name = m.mode) * interval '1 second' > $2))
		ORDER BY name`, since, s.now.Add(-patience/2))
	if err != nil || len(playing) == 0 {
		return nil, err
	}
	silent := func(metric string, among []string, from, to time.Time) ([]string, error) {
		heard, err := s.query(metric, []string{"region"}, from, to)
		return slices.DeleteFunc(slices.Clone(among), func(region string) bool { // Rows with no region may be anyone's.
			return slices.ContainsFunc(heard.Items, func(i metrics.Item) bool { return i.Dims["region"] == region || i.Dims["region"] == "" })
		}), err
	}
	from, to := since.Truncate(10*time.Second), s.now.Truncate(10*time.Second).Add(10*time.Second)
	noFrames, err := silent("frame_time_max_ms", playing, from, to)
	if err != nil {
		return nil, err
	}
	noNetwork, err := silent("network_rows", playing, from, to)
	if err == nil && len(noNetwork) > 0 {
		var never []string
		never, err = silent("network_rows", noNetwork, s.now.Add(-week).Truncate(time.Hour), s.now.Truncate(time.Hour).Add(time.Hour))
		noNetwork = slices.DeleteFunc(noNetwork, func(region string) bool { return slices.Contains(never, region) })
	}
	for i, region := range slices.Concat(noFrames, noNetwork) {
		stream := telemetry.Frames
		if i >= len(noFrames) {
			stream = telemetry.Network
		}
		gaps = append(gaps, finding{
			labels: Labels{"stream": string(stream), "region": region}, value: patience.Seconds(), link: "/pipeline",
			summary: fmt.Sprintf("Matches are being played in %s, but no %s row has come from there for over %.0f s.", region, stream, patience.Seconds()),
		})
	}
	return gaps, err
}

func checkClickHouse(s *survey, _ Rule) ([]finding, error) {
	down := finding{labels: Labels{}, value: 1, link: "/pipeline", summary: "ClickHouse is not answering. Collectors keep their rows, but measurements are not judged and no rollout advances."}
	if answers := s.reader.Ping(s.ctx) == nil; answers {
		return nil, nil
	}
	return []finding{down}, nil
}

func checkCollectors(s *survey, _ Rule) (findings []finding, err error) {
	collectors, err := s.collectors()
	for _, c := range collectors {
		if problem := c.Problem(s.now); problem != "" {
			findings = append(findings, finding{labels: Labels{"collector": c.ID}, value: c.LagS, link: collectorPath(c.ID), summary: "The collector " + c.ID + " " + problem + "."})
		}
	}
	return findings, err
}

func checkRejects(s *survey, rule Rule) (findings []finding, err error) {
	const minRejected = 20
	collectors, err := s.collectors()
	for _, c := range collectors {
		if ratio := float64(c.Rejected) / float64(c.Accepted+c.Rejected); c.Rejected >= minRejected && rule.past(ratio) {
			findings = append(findings, finding{
				labels: Labels{"collector": c.ID}, value: ratio, link: collectorPath(c.ID),
				summary: fmt.Sprintf("The collector %s rejected %d rows in 5 minutes: %s of them, and the limit is %s.", c.ID, c.Rejected, quantity(ratio, "ratio"), quantity(rule.Limit, "ratio")),
			})
		}
	}
	return findings, err
}

func collectorPath(id string) string { return "/pipeline/" + url.PathEscape(id) }
