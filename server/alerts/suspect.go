package alerts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/server/schedule"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	suspectStep = 10 * time.Minute
	// suspectWindow is how much of the earlier version's time stands for it.
	suspectWindow = time.Hour
)

// Suspect is what measurements point to. For a band, it is a schedule version under which that is past
// its limit, and the one before it, under which it was not. For frames, it is some nodes.
type Suspect struct {
	Version  string   `json:"version,omitempty"`
	Former   string   `json:"former,omitempty"`
	Nodes    []string `json:"nodes,omitempty" doc:"The nodes that are past the limit over all their builds and maps, the slowest first."`
	Evidence string   `json:"evidence" doc:"The figures that point to it."`
}

// change is a band's metric under the schedule version that most of its bad tickets come from now, and under the one before it.
type change struct {
	version, former string
	before, after   float64
	unit            string
	// revision is zero for a version that only the studio's own matchmaker knows.
	revision schedule.Revision
	// formerUntil is when the former version was last heard of.
	formerUntil time.Time
}

// lastChange looks back a week in the tickets themselves, so that it works for any matchmaker.
func (s *survey) lastChange(metric metrics.Metric, band map[string]string, bad float64, window time.Duration, minSamples uint64) (c change, found bool, err error) {
	byVersion := func(from, to time.Time, step time.Duration, least uint64) []metrics.Item {
		results, queryErr := s.query(metrics.Request{By: []string{"schedule_version"}, Filter: maps.Clone(band), From: from, To: to, Step: step}, metric.Name)
		err = cmp.Or(err, queryErr)
		return slices.DeleteFunc(results[metric.Name].Items, func(item metrics.Item) bool { return item.Samples < least || item.Dims["schedule_version"] == "" })
	}
	_, to := s.recent()
	now := slices.DeleteFunc(byVersion(to.Add(-window).Truncate(time.Minute), to, 0, minSamples/2), func(item metrics.Item) bool { return item.Value <= bad })
	if len(now) == 0 {
		return c, false, err
	}
	// Not the highest: the p95 of the former version's last few tickets can be anything.
	worst := slices.MaxFunc(now, func(a, b metrics.Item) int {
		return cmp.Or(cmp.Compare(a.Samples, b.Samples), cmp.Compare(a.Value, b.Value))
	})
	c = change{version: worst.Dims["schedule_version"], after: worst.Value, unit: metric.Unit}
	for _, item := range byVersion(to.Add(-week).Truncate(suspectStep), to, suspectStep, 1) {
		if version, until := item.Dims["schedule_version"], item.Time.Add(suspectStep); version != c.version && until.After(c.formerUntil) {
			c.former, c.formerUntil = version, until
		}
	}
	if c.former == "" {
		return c, false, err
	}
	for _, item := range byVersion(c.formerUntil.Add(-suspectWindow), c.formerUntil, 0, minSamples) {
		if item.Dims["schedule_version"] == c.former {
			c.before, found = item.Value, true
		}
	}
	if number, notOurs := strconv.Atoi(c.version); err == nil && notOurs == nil && number > 1 {
		if c.revision, err = schedule.Get(s.ctx, s.db, band["mode"], number); fault.Is(err, fault.NotFound) {
			err = nil
		}
	}
	return c, found, err
}

// openAlert is the one that a finding continues, or the zero Alert.
func (s *survey) openAlert(rule Rule, labels Labels) Alert {
	for _, alert := range s.open {
		if alert.Rule == rule.Name && maps.Equal(alert.Labels, labels) {
			return alert
		}
	}
	return Alert{}
}

// explain blames a finding on a change that it was looked up with, if the change is guilty.
// Where the lookup failed, the alert matters more than its cause, and keeps the one it had.
func (s *survey) explain(rule Rule, f *finding, c change, guilty bool, err error) {
	if err != nil {
		if alert := s.openAlert(rule, f.labels); alert.Suspect != nil {
			f.suspect, f.link = alert.Suspect, alert.Link
		}
	} else if guilty {
		c.blame(f)
	}
	if f.suspect != nil {
		f.summary += " " + f.suspect.Evidence
	}
}

// blame makes the change a finding's suspect, and leads to it.
func (c change) blame(f *finding) {
	origin := "which took over by " + c.formerUntil.UTC().Format("Jan 2 15:04 UTC")
	if r := c.revision; r.Version != 0 {
		origin, f.link = fmt.Sprintf("by %s on %s (%.120q)", r.Actor, r.Time.UTC().Format("Jan 2 15:04 UTC"), r.Reason), r.Path()
	}
	f.suspect = &Suspect{Version: c.version, Former: c.former, Evidence: fmt.Sprintf("It was %s under schedule version %s, and is %s under version %s, %s.",
		quantity(c.before, c.unit), c.former, quantity(c.after, c.unit), c.version, origin)}
}
