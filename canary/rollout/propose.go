package rollout

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/internal/rule"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	defaultDeadlineS = 900
	maxDeadlineS     = 7 * 24 * 3600
	maxRegions       = 100
	// pilotFromPerS is the rate from which a pilot saves more matches than its wait costs.
	pilotFromPerS = 5
	minLifetimeS  = 10
)

// Request asks for a rollout. Only Build is needed.
type Request struct {
	ID        string   `json:"id,omitempty" doc:"Generated if absent."`
	Build     string   `json:"build"`
	Baseline  string   `json:"baseline,omitempty" doc:"The baseline in force, if absent."`
	Regions   []string `json:"regions,omitempty" doc:"Every region, if absent."`
	Preset    string   `json:"preset,omitempty" doc:"See GET /v1/rollout-presets. If absent, large from 5 matches a second, and medium below."`
	Stages    []Stage  `json:"stages,omitempty" doc:"In place of the preset's."`
	Pilot     *int     `json:"pilot,omitempty" doc:"In place of the preset's; 0 for none."`
	LifetimeS int      `json:"lifetime_s,omitempty" doc:"How long a match lasts. If absent, it is read from the baseline's matches, or else from the modes."`
	Gates     *[]Gate  `json:"gates,omitempty" doc:"In place of the default ones. An empty list judges crashes alone, for a game that sends no telemetry."`
	Approval  bool     `json:"approval,omitempty" doc:"Each advance waits for a person."`
	DeadlineS int      `json:"deadline_s,omitempty" doc:"It fails if the build should have hosted a match by then, and has not. 900 if absent."`
	Replace   bool     `json:"replace,omitempty" doc:"Abort any rollout that is in its way."`
}

// Proposal is what a request would start.
type Proposal struct {
	Rollout Rollout `json:"-"`
	request Request
	// MatchesPerS is the baseline's recent rate, in the rollout's regions.
	MatchesPerS float64 `json:"matches_per_s"`
	Forecast
	Alternatives []Forecast `json:"alternatives" doc:"The same for every preset."`
	Replaces     []string   `json:"replaces,omitempty" doc:"The rollouts that it would abort."`
	Warnings     []string   `json:"warnings,omitempty"`
}

// Forecast is what a plan takes and proves, for a healthy build.
type Forecast struct {
	Preset        string  `json:"preset"`
	Proves        string  `json:"proves"`
	CanaryMatches int     `json:"canary_matches"`
	ToFullS       float64 `json:"to_full_s,omitempty" doc:"Time to 100%. Absent when the baseline has had no recent matches."`
}

// Presets lists the ready-made plans.
func Presets() []Preset { return rule.Presets() }

// traffic is what the baseline has been hosting.
type traffic struct {
	PerS      float64
	Maps      int
	LifetimeS int
}

// readTraffic takes as the lifetime what 99% of the baseline's recent matches stayed within.
func readTraffic(ctx context.Context, db pg.DB, baseline string, regions []string, now time.Time) (traffic, error) {
	return pg.One[traffic](ctx, db, "build", baseline, `
		WITH recent AS (
			SELECT started_at, map, mode FROM matches WHERE build = $1 AND ($2 = '{}'::text[] OR region = ANY($2))
			AND started_at BETWEEN $3::timestamptz - interval '1 day' AND $3 ORDER BY started_at DESC LIMIT 5000),
		declared AS (SELECT coalesce(max(duration_s) FILTER (WHERE name IN (SELECT mode FROM recent)), max(duration_s)) AS s FROM modes),
		played AS (
			SELECT extract(epoch FROM ended_at - started_at) AS s FROM matches WHERE build = $1 AND state = 'completed'
			AND started_at BETWEEN $3::timestamptz - interval '1 day' AND $3::timestamptz - (SELECT s FROM declared) * interval '1 second'
			ORDER BY started_at DESC LIMIT 5000)
		SELECT coalesce((SELECT count(*) / greatest(extract(epoch FROM $3::timestamptz - min(started_at)), 1) FROM recent HAVING count(*) >= 5), 0)::float8 AS per_s,
			greatest((SELECT count(DISTINCT map) FROM recent), 1)::int AS maps,
			coalesce((SELECT ceil(percentile_disc(0.99) WITHIN GROUP (ORDER BY s)) FROM played HAVING count(*) >= 100), (SELECT s FROM declared))::int AS lifetime_s`,
		baseline, regions, now)
}

// Propose checks a request and works out its plan, without starting it.
func Propose(ctx context.Context, db pg.DB, request Request, reader *metrics.Reader, now time.Time) (Proposal, error) {
	builds, err := canary.Load(ctx, db)
	if err != nil {
		return Proposal{}, err
	}
	done, err := request.fulfilled(ctx, db, builds)
	if err != nil {
		return Proposal{}, err
	}
	if len(done) > 0 {
		return Proposal{Rollout: done[0]}, nil
	}
	r, err := request.rollout(builds, now)
	if err != nil {
		return Proposal{}, err
	}
	if err := checkRegions(ctx, db, r.Regions); err != nil {
		return Proposal{}, err
	}
	seen, err := readTraffic(ctx, db, r.Baseline, r.Regions, now)
	if err != nil {
		return Proposal{}, err
	}
	p := Proposal{request: request, MatchesPerS: seen.PerS, Warnings: r.routingWarnings(builds)}
	if r.Preset, r.Plan, err = request.plan(seen); err != nil {
		return Proposal{}, err
	}
	if request.Gates == nil {
		var warnings []string
		r.Plan.Gates, warnings = r.defaultGates(ctx, builds, reader, now)
		p.Warnings = append(p.Warnings, warnings...)
	} else if r.Plan.Gates, err = describeGates(*request.Gates); err != nil {
		return Proposal{}, err
	}
	if err := r.Plan.Validate(); err != nil {
		return Proposal{}, err
	}
	r.Position, r.Share = r.Plan.Start(now), r.Plan.Stages[0].Share
	p.Rollout, p.Forecast = r, seen.forecast(r.Preset, r.Plan)
	for _, preset := range rule.Presets() {
		other := r.Plan
		other.Stages, other.Pilot = preset.Stages, preset.Pilot
		p.Alternatives = append(p.Alternatives, seen.forecast(preset.Name, other))
	}
	_, rivals, err := r.admit(ctx, db, builds, request)
	for _, rival := range rivals {
		p.Replaces = append(p.Replaces, rival.ID)
		p.Warnings = append(p.Warnings, fmt.Sprintf("It aborts rollout %s of %s, which is at %s.", rival.ID, rival.Build, rival.StageName()))
	}
	return p, err
}

// fulfilled finds the rollout that has already done what is asked, so that a pipeline can be run again.
func (q Request) fulfilled(ctx context.Context, db pg.DB, builds canary.Builds) ([]Rollout, error) {
	asked := Rollout{Regions: q.regions()}
	if current, _ := builds.BaselineIn(asked.firstRegion()); current.ID != q.Build {
		return nil, nil
	}
	return pg.Structs[Rollout](ctx, db, `
		SELECT * FROM rollouts WHERE build = $1 AND $2 IN ('', baseline) AND $3 IN ('', id) AND regions = $4 AND state = 'completed'
		ORDER BY key DESC LIMIT 1`, q.Build, q.Baseline, q.ID, asked.Regions)
}

func (t traffic) forecast(preset string, plan rule.Plan) Forecast {
	matches, toFull := plan.Expect(cmp.Or(t.PerS, 1), t.Maps)
	forecast := Forecast{Preset: preset, Proves: plan.Proves(), CanaryMatches: matches}
	if t.PerS > 0 {
		forecast.ToFullS = math.Round(toFull.Seconds())
	}
	return forecast
}

// regions is sorted, distinct and never nil, as they are stored.
func (q Request) regions() []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(q.Regions)))...)
}

func (q Request) rollout(builds canary.Builds, now time.Time) (Rollout, error) {
	r := Rollout{
		ID: cmp.Or(q.ID, ident.New("r")), Build: q.Build, Baseline: q.Baseline, Approval: q.Approval, DeadlineS: cmp.Or(q.DeadlineS, defaultDeadlineS),
		Regions: q.regions(), State: Running, StartedAt: now,
		HaltedMaps: []string{}, WaivedMaps: []string{}, ResumedMaps: map[string]time.Time{},
	}
	if r.Baseline == "" {
		baseline, ok := builds.BaselineIn(r.firstRegion())
		if r.Baseline = baseline.ID; !ok {
			return r, fault.AtField("baseline", "no build is the baseline yet; name the one to compare with")
		}
	}
	for _, field := range [][2]string{{"id", r.ID}, {"build", r.Build}, {"baseline", r.Baseline}} {
		if err := ident.Check(field[0], field[1]); err != nil {
			return r, err
		}
	}
	switch {
	case r.Build == r.Baseline:
		return r, fault.AtField("build", "%s is the baseline already", r.Build)
	case len(r.Regions) > maxRegions:
		return r, fault.AtField("regions", "has %d entries; the limit is %d", len(r.Regions), maxRegions)
	case r.DeadlineS < 1 || r.DeadlineS > maxDeadlineS:
		return r, fault.AtField("deadline_s", "must be from 1 to %d", maxDeadlineS)
	}
	return r, nil
}

func (q Request) plan(seen traffic) (name string, plan rule.Plan, err error) {
	if name = q.Preset; name == "" {
		if name = "medium"; seen.PerS >= pilotFromPerS {
			name = "large"
		}
	}
	var names []string
	for _, preset := range rule.Presets() {
		if names = append(names, preset.Name); strings.EqualFold(preset.Name, name) {
			name, plan = preset.Name, rule.Plan{Stages: preset.Stages, Pilot: preset.Pilot}
		}
	}
	if plan.Stages == nil {
		return "", plan, fault.AtField("preset", "must be one of %s", strings.Join(names, ", "))
	}
	if q.Stages != nil {
		name, plan.Stages = "custom", q.Stages
	}
	if q.Pilot != nil {
		plan.Pilot = *q.Pilot
	}
	plan.LifetimeS = cmp.Or(q.LifetimeS, max(seen.LifetimeS, minLifetimeS))
	return name, plan, nil
}

// checkRegions keeps a misspelt region from passing for a quiet one. A new stack knows none, and takes any.
func checkRegions(ctx context.Context, db pg.DB, regions []string) error {
	known, err := pg.Column[string](ctx, db, `SELECT name FROM regions ORDER BY name`)
	for i := 0; i < len(regions) && err == nil; i++ {
		if err = ident.Check("regions", regions[i]); err == nil && len(known) > 0 && !slices.Contains(known, regions[i]) {
			err = fault.AtField("regions", "there is no region %q; the regions are %s", regions[i], strings.Join(known, ", "))
		}
	}
	return err
}
