package cli

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/internal/fault"
)

type rolloutStartCommand struct {
	Build    string `arg:"" help:"The build's id."`
	Baseline string `help:"The build to compare it with (the baseline in force)."`
	remote
	wary
	Reason   string        `short:"r" help:"Why; it goes into the audit log."`
	ID       string        `name:"id" help:"The rollout's id (generated)."`
	Regions  []string      `help:"Only these regions."`
	Preset   string        `help:"large, medium or small (by the fleet's rate; see --dry-run)."`
	Gates    []string      `placeholder:"METRIC>LIMIT" help:"In place of the default gates, such as 'frame_time_p99_ms>4' or 'hit_ratio<0.2'. 'none' judges crashes alone."`
	Lifetime time.Duration `help:"How long a match lasts (read from the baseline's matches)."`
	Deadline time.Duration `help:"Fail if the build should have hosted a match by then, and has not (15m)."`
	Approval bool          `help:"Wait for a person before each advance."`
	Replace  bool          `help:"Abort any rollout that is in the way."`
	DryRun   bool          `help:"Only say what each preset would take and prove."`
	Wait     bool          `help:"Follow it to its end. Exits 3 if it is halted on any map, fails or is aborted."`
	following
}

type startedRollout struct {
	rollout.Rollout
	receipt
	Forecast rollout.Proposal
	Warnings []string
}

func (c rolloutStartCommand) Run(r run) error {
	if c.Reason == "" && !c.DryRun {
		return usagef("missing flags: --reason=STRING")
	}
	body := struct {
		rollout.Request
		Reason string `json:"reason"`
		DryRun bool   `json:"dry_run"`
	}{rollout.Request{
		ID: c.ID, Build: c.Build, Baseline: c.Baseline, Regions: c.Regions, Preset: c.Preset, Approval: c.Approval, Replace: c.Replace,
		LifetimeS: int(math.Ceil(c.Lifetime.Seconds())), DeadlineS: int(math.Ceil(c.Deadline.Seconds())),
	}, c.Reason, true}
	if len(c.Gates) > 0 {
		gates, err := parseGates(c.Gates)
		if err != nil {
			return err
		}
		body.Gates = &gates
	}
	if c.DryRun {
		return show(r, c.remote, http.MethodPost, "/v1/rollouts", body, func(s startedRollout) { s.compare(r) })
	}
	preview, err := ask[startedRollout](r, c.remote, http.MethodPost, "/v1/rollouts", body)
	if err != nil {
		return err
	}
	if preview.Active() {
		r.note("Preset %s: %s. %s", preview.Preset, cost(preview.Forecast.Forecast), preview.Forecast.Proves)
	}
	if err := c.warn(r, preview.Warnings...); err != nil {
		return err
	}
	body.DryRun = false
	if !c.Wait {
		return show(r, c.remote, http.MethodPost, "/v1/rollouts", body, func(s startedRollout) { r.say("%s", s.sentence()) })
	}
	started, err := ask[startedRollout](r, c.remote, http.MethodPost, "/v1/rollouts", body)
	if err != nil {
		return err
	}
	r.note("%s", started.sentence())
	return c.follow(r, c.remote, started.ID)
}

func (s startedRollout) sentence() string {
	if !s.Active() {
		return fmt.Sprintf("Rollout %s of %s has already completed.", s.ID, s.Build)
	}
	if s.AuditID == 0 {
		return fmt.Sprintf("Rollout %s of %s is already under way, at %s.", s.ID, s.Build, s.StageName())
	}
	return fmt.Sprintf("Started rollout %s of %s against %s, at %s (audit entry %d).", s.ID, s.Build, s.Baseline, s.StageName(), s.AuditID)
}

func (s startedRollout) compare(r run) {
	if !s.Active() {
		r.say("%s", s.sentence())
		return
	}
	r.say("%s against %s, at %.3g matches a second of %s each. It halts on crashes.", s.Build, s.Baseline, s.Forecast.MatchesPerS, s.Plan.Lifetime())
	for _, gate := range s.Plan.Gates {
		r.say("It also compares matches that %s.", gate.Words)
	}
	for _, forecast := range s.Forecast.Alternatives {
		if forecast.Preset == s.Preset {
			forecast.Preset += " (chosen)"
		}
		r.say("\n%s: %s.\n  %s", forecast.Preset, cost(forecast), forecast.Proves)
	}
	for _, warning := range s.Warnings {
		r.note("Warning: %s", warning)
	}
}

func cost(forecast rollout.Forecast) string {
	text := fmt.Sprintf("a healthy build needs about %d matches", forecast.CanaryMatches)
	if forecast.ToFullS > 0 {
		text += " and " + roughly(forecast.ToFullS) + " to reach 100%"
	}
	return text
}

func roughly(seconds float64) string {
	switch {
	case seconds < 90:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 3*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	}
	return fmt.Sprintf("%.0f h", seconds/3600)
}

func parseGates(given []string) ([]rollout.Gate, error) {
	gates := []rollout.Gate{}
	if len(given) == 1 && strings.EqualFold(given[0], "none") {
		return gates, nil
	}
	for _, text := range given {
		metric, number, _ := strings.Cut(strings.Replace(text, "<", ">", 1), ">")
		limit, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || math.IsNaN(limit) || math.IsInf(limit, 0) {
			return nil, usagef("the gate %q must look like 'frame_time_p99_ms>4', in quotes so that the shell leaves it alone", text)
		}
		gates = append(gates, rollout.Gate{Metric: strings.TrimSpace(metric), Limit: limit, Below: strings.Contains(text, "<")})
	}
	return gates, nil
}

const (
	followEvery = 2 * time.Second
	// An unchanged wait is repeated this often, so that a pipeline's log shows life.
	repeatEvery = 30 * time.Second
	// unreachableFor outlasts a restart of the control plane.
	unreachableFor = 5 * time.Minute
)

// following is the flags of a command that waits for a rollout.
type following struct {
	Timeout time.Duration `help:"Stop waiting after this long, and exit 1. The rollout goes on."`
}

// follow prints progress until the verdict is no longer a hold.
func (c following) follow(r run, at remote, id string) error {
	started, heard := time.Now(), time.Now()
	var shown string
	var shownAt time.Time
	for {
		answer, err := ask[rollout.Answer](r, at, http.MethodGet, path("/v1/rollouts/{}/verdict", id), nil)
		line, gist := progress(answer)
		switch _, wrong := err.(usageError); { //nolint:errorlint // It is never wrapped.
		case err == nil && answer.Verdict != rollout.Hold:
			return conclude(r, at, id, answer)
		case err == nil:
			heard = time.Now()
		case wrong || fault.From(err).Kind < http.StatusTooManyRequests || time.Since(heard) > unreachableFor:
			return err
		default:
			line, gist = "Still waiting: "+err.Error(), "unreachable"
		}
		if r.Err() == nil && (gist != shown || time.Since(shownAt) >= repeatEvery) {
			r.note("%s %s", time.Now().UTC().Format("15:04:05 UTC"), line)
			shown, shownAt = gist, time.Now()
		}
		if c.Timeout > 0 && time.Since(started) >= c.Timeout {
			return fmt.Errorf("rollout %s has not ended within %s, and goes on: %s", id, c.Timeout, answer.Reason)
		}
		select {
		case <-r.Done():
			return fmt.Errorf("stopped waiting; rollout %s goes on", id)
		case <-time.After(followEvery):
		}
	}
}

// progress gives a line, and the part of it that does not change with every match.
func progress(answer rollout.Answer) (line, gist string) {
	line, gist = fmt.Sprintf("[%s] %s", answer.Stage, answer.Reason), answer.Stage+string(answer.State)
	longest := 0.0
	for _, wait := range answer.Waiting {
		if longest = max(longest, wait.EstimateS); wait.EstimateS == 0 {
			return line, gist + string(wait.Kind)
		}
	}
	if longest > 0 {
		line += " About " + roughly(longest) + " to go in this stage."
	}
	return line, gist
}

func conclude(r run, at remote, id string, answer rollout.Answer) error {
	if !at.JSON {
		r.say("%s: %s", answer.Verdict, answer.Reason)
	} else if err := r.printJSON(struct {
		ID string `json:"id"`
		rollout.Answer
	}{id, answer}); err != nil {
		return err
	}
	if answer.Verdict == rollout.Halt {
		return badVerdict{fmt.Errorf("rollout %s did not pass", id)}
	}
	return nil
}
