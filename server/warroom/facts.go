package warroom

import (
	"context"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/capacity/gate"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/matchmaking"
	"github.com/tickwatch/tickwatch/server/network/steering"
	"github.com/tickwatch/tickwatch/server/pipeline"
	"github.com/tickwatch/tickwatch/server/schedule"
	"github.com/tickwatch/tickwatch/server/schedule/trial"
)

const (
	// lately is the period over which crashes are compared, as their alert does, and for which a halt is news.
	lately = 15 * time.Minute
	// lossesKept bounds how far back an incident's voided matches are counted.
	lossesKept = 6 * time.Hour
)

// facts is all that explain knows. No part of it takes a scan of the live matches.
type facts struct {
	now time.Time
	// open is the incidents as the last step left them.
	open   []record
	firing []alerts.Alert
	titles map[string]string

	builds canary.Builds
	// failed is the rollouts that the controller has lately given up.
	failed []rollout.Rollout
	flags  flags

	// The rest is read only while something is wrong.
	tallies    []matches.Tally
	seats      []seats
	losses     []loss
	nodes      []capacity.Node
	plan       capacity.Plan
	demand     map[string]demand
	gates      []gate.Status
	backlogs   []matchmaking.Backlog
	schedules  map[string]versions
	collectors []pipeline.Collector
	ispNames   map[uint32]string
	changes    []audit.Entry
	// playersOn has only the nodes that alerts point to.
	playersOn map[string]int
}

// seats is the players in the unfinished matches of a build on a map.
type seats struct {
	Build, Map        string
	Playing, Awaiting int
}

// loss is the matches of one kind that ended void in one minute.
type loss struct {
	Cause                    matches.VoidCause
	Build, Map, Region, Node string
	Minute                   time.Time
	Matches, Players         int
}

// demand is a region's matches asked for each second, before it ran short and at the height of it.
type demand struct{ Before, Peak float64 }

// versions is what a mode's schedule is now, and what it would go back to.
type versions struct {
	inForce, standing schedule.Revision
	former, newest    int
	// onTrial is the trial that runs, if one does.
	onTrial *trial.Trial
}

func gather(ctx context.Context, db pg.DB, now time.Time) (f facts, err error) {
	f = facts{now: now, titles: map[string]string{}}
	var rules []alerts.Rule
	err = inTurn(
		func() (err error) { f.open, err = openRecords(ctx, db); return err },
		func() (err error) { f.firing, err = alerts.Open(ctx, db); return err },
		func() (err error) { rules, err = alerts.Rules(ctx, db); return err },
		func() (err error) { f.builds, err = canary.Load(ctx, db); return err },
		func() (err error) { f.flags, err = readFlags(ctx, db, now); return err },
		func() (err error) {
			f.failed, err = pg.Structs[rollout.Rollout](ctx, db, `SELECT * FROM rollouts WHERE state = 'failed' AND ended_at > $1 ORDER BY key`, now.Add(-lately))
			return err
		},
	)
	f.firing = slices.DeleteFunc(f.firing, func(a alerts.Alert) bool { return a.State != alerts.Firing })
	for _, rule := range rules {
		f.titles[rule.Name] = rule.Title
	}
	starts := f.starts()
	if err != nil || len(starts) == 0 {
		return f, err
	}
	err = inTurn(
		func() (err error) { f.tallies, err = matches.Tallies(ctx, db, now.Add(-lately), now); return err },
		func() (err error) { f.seats, err = readSeats(ctx, db); return err },
		func() (err error) { f.losses, err = readLosses(ctx, db, starts[0].Add(-lately), now); return err },
		func() (err error) { f.nodes, err = capacity.Nodes(ctx, db, now); return err },
		func() (err error) { f.plan, err = capacity.LoadPlan(ctx, db, now); return err },
		func() (err error) { f.collectors, err = pipeline.Collectors(ctx, db, now); return err },
		func() (err error) { f.changes, err = readChanges(ctx, db, starts); return err },
		func() error { return f.readQueues(ctx, db) },
		func() error { return f.readISPNames(ctx, db) },
		func() error { return f.readPlayersOnSuspects(ctx, db) },
	)
	return f, err
}

// inTurn stops at the first error.
func inTurn(reads ...func() error) error {
	for _, read := range reads {
		if err := read(); err != nil {
			return err
		}
	}
	return nil
}

// starts lists the minutes at which some trouble began, the earliest first.
func (f *facts) starts() (times []time.Time) {
	for _, alert := range f.firing {
		times = append(times, alert.StartedAt)
	}
	for _, open := range f.open {
		times = append(times, open.Since)
	}
	for _, stop := range f.stops() {
		times = append(times, stop.at)
	}
	for i := range times {
		times[i] = times[i].Truncate(time.Minute)
	}
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal)
}

func readSeats(ctx context.Context, db pg.DB) ([]seats, error) {
	return pg.Structs[seats](ctx, db, `
		SELECT build, map, coalesce(sum(players) FILTER (WHERE state <> 'awaiting_result'), 0) AS playing,
			coalesce(sum(players) FILTER (WHERE state = 'awaiting_result'), 0) AS awaiting
		FROM (SELECT build, map, state, players FROM match_counts WHERE edge = 'end' AND span = '24 hours' AND bucket = 'infinity'
			UNION ALL SELECT build, map, state, players FROM match_steps WHERE ended = 'infinity') unfinished GROUP BY 1, 2`)
}

// readLosses goes by the index of voided matches, which are few.
func readLosses(ctx context.Context, db pg.DB, from, now time.Time) ([]loss, error) {
	return pg.Structs[loss](ctx, db, `
		SELECT void_cause AS cause, build, map, region, node, date_bin('1 minute', ended_at, 'epoch') AS minute, count(*) AS matches, sum(player_count) AS players
		FROM matches WHERE state = 'voided' AND ended_at >= $1
			AND started_at >= $1::timestamptz - (SELECT max(longest_s) FROM modes) * interval '1 second' - interval '15 minutes'
		GROUP BY 1, 2, 3, 4, 5, 6`, later(from, now.Add(-lossesKept)))
}

// readQueues counts waiting tickets and logins, and so only while an alert is about them.
func (f *facts) readQueues(ctx context.Context, db pg.DB) (err error) {
	f.demand, f.schedules = map[string]demand{}, map[string]versions{}
	shortSince := map[string]time.Time{}
	for _, alert := range f.firing {
		region, mode := alert.Labels["region"], alert.Labels["mode"]
		if slices.Contains(shortageRules(), alert.Rule) {
			shortSince[region] = earlier(shortSince[region], alert.StartedAt)
		}
		if _, read := f.schedules[mode]; mode != "" && !read {
			if f.schedules[mode], err = readVersions(ctx, db, mode, f.now); err != nil {
				return err
			}
		}
	}
	for region, since := range shortSince {
		if f.demand[region], err = readDemand(ctx, db, region, since); err != nil {
			return err
		}
	}
	if len(shortSince) > 0 {
		if f.gates, err = gate.List(ctx, db, f.now); err != nil {
			return err
		}
	}
	if len(f.schedules) > 0 {
		f.backlogs, err = matchmaking.Backlogs(ctx, db)
	}
	return err
}

// readDemand takes the median for the time before, so that neither a quiet start nor the surge's own first minutes count.
func readDemand(ctx context.Context, db pg.DB, region string, since time.Time) (demand, error) {
	return pg.One[demand](ctx, db, "region", region, `
		SELECT coalesce(percentile_disc(0.5) WITHIN GROUP (ORDER BY rate_per_s) FILTER (WHERE time < $2::timestamptz - interval '30 seconds' AND rate_per_s > 0), 0) AS before,
			coalesce(max(rate_per_s) FILTER (WHERE time >= $2::timestamptz - interval '2 minutes'), 0) AS peak
		FROM capacity_samples WHERE region = $1 AND time > $2::timestamptz - interval '30 minutes' AND time < $2::timestamptz + interval '15 minutes'`, region, since)
}

// readVersions gives nothing for a mode that only tickets have named.
func readVersions(ctx context.Context, db pg.DB, mode string, now time.Time) (v versions, err error) {
	newest, err := pg.Column[int](ctx, db, `SELECT coalesce((SELECT max(version) FROM schedules WHERE mode = name), 1) FROM modes WHERE name = $1`, mode)
	if err != nil || len(newest) == 0 {
		return v, err
	}
	v.newest = newest[0]
	history, err := schedule.History(ctx, db, mode)
	if err != nil {
		return v, err
	}
	if v.standing = history[0]; len(history) > 1 {
		v.former = history[1].Version
	}
	running, err := trial.Active(ctx, db)
	if err != nil {
		return v, err
	}
	if i := slices.IndexFunc(running, func(t trial.Trial) bool { return t.Mode == mode }); i >= 0 {
		v.onTrial = &running[i]
	}
	v.inForce, err = schedule.InForce(ctx, db, mode, now)
	return v, err
}

func (f *facts) readISPNames(ctx context.Context, db pg.DB) (err error) {
	var asns []uint32
	for _, alert := range f.firing {
		if asn, err := steering.ParseASN(alert.Labels["asn"]); err == nil {
			asns = append(asns, asn)
		}
	}
	if len(asns) > 0 {
		f.ispNames, err = pipeline.ASNames(ctx, db, asns)
	}
	return err
}

// lost adds up the voided matches that fit, from a time on.
func (f *facts) lost(from time.Time, fits func(loss) bool) (sum loss) {
	for _, l := range f.losses {
		if !l.Minute.Before(from.Truncate(time.Minute)) && fits(l) {
			sum.Matches, sum.Players = sum.Matches+l.Matches, sum.Players+l.Players
		}
	}
	return sum
}

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
