package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/schedule"
)

type launchCommands struct {
	List   launchListCommand   `cmd:"" help:"List the launches."`
	Plan   launchPlanCommand   `cmd:"" help:"Plan a launch, or replace its plan. Its buffer is raised two hours ahead."`
	Check  launchCheckCommand  `cmd:"" help:"Check the build, the images and the buffer. Exits with 3 unless all pass."`
	Cancel launchCancelCommand `cmd:"" help:"End a launch's pre-scaling and alerts."`
}

type launchListCommand struct{ remote }

func (c launchListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/launches", nil, func(launches page.Of[capacity.Launch]) {
		table(r, "LAUNCH\tPHASE\tSTARTS\tPLAYERS\tREGIONS\tBUILD", launches.Items, func(l capacity.Launch) string {
			return fmt.Sprintf("%s\t%s\t%s\t%d\t%s\t%s", l.ID, l.PhaseAt(time.Now()), instant(l.StartsAt), l.Players(), strings.Join(l.Regions(), ","), l.Build)
		})
	})
}

type launchPlanCommand struct {
	ID            string             `arg:"" name:"launch"`
	At            string             `required:"" placeholder:"TIME" help:"When it starts, within a year: 2030-01-31T18:00:00Z, a local '2030-01-31 18:00', or from now, such as 3h or 7d."`
	Players       map[string]int     `required:"" mapsep:"," placeholder:"REGION=N" help:"Players at the peak."`
	MatchesPerS   map[string]float64 `name:"matches-per-s" mapsep:"," placeholder:"REGION=N" help:"Matches a second while they arrive (what it takes to seat them all)."`
	Ramp          time.Duration      `default:"10m" help:"How long they take to arrive."`
	For           string             `default:"4h" help:"How long the buffer stays raised; up to 7d."`
	Build         string             `help:"The build to pre-scale and check (those that get matches)."`
	ClientVersion string             `help:"What players will be running."`
	Preview       bool               `help:"Only say what it would need."`
	remote
	Reason string `short:"r" help:"Why; it goes into the audit log. Needed unless it is a preview."`
}

func (c launchPlanCommand) outline() (o capacity.Outline, err error) {
	duration, err := parseFor(c.For)
	if err != nil {
		return o, err
	}
	o = capacity.Outline{RampS: int(c.Ramp.Seconds()), DurationS: int(duration.Seconds()), Build: c.Build, ClientVersion: c.ClientVersion, Forecast: map[string]capacity.Forecast{}}
	if ahead, err := parseFor(c.At); err == nil {
		o.StartsAt = time.Now().Add(ahead)
	} else if timing, err := schedule.ParseTiming(c.At, "", time.Now(), time.Local); err == nil {
		o.StartsAt = timing.StartsAt
	} else {
		return o, usagef("--at %q must look like 2030-01-31T18:00:00Z, 2030-01-31 18:00 or 3h", c.At)
	}
	for region, players := range c.Players {
		o.Forecast[region] = capacity.Forecast{Players: players, MatchesPerS: c.MatchesPerS[region]}
	}
	for region, rate := range c.MatchesPerS {
		if _, forecast := c.Players[region]; !forecast || math.IsNaN(rate) || math.IsInf(rate, 0) {
			return o, usagef("--matches-per-s for %s must be a number, and needs --players for it too", region)
		}
	}
	return o, nil
}

func (c launchPlanCommand) Run(r run) error {
	outline, err := c.outline()
	switch {
	case err != nil:
		return err
	case c.Preview:
		return show(r, c.remote, http.MethodPost, "/v1/launch-preview", outline, func(readiness capacity.Readiness) { printReadiness(r, readiness) })
	case c.Reason == "":
		return usagef("missing flags: --reason=STRING")
	}
	body := struct {
		capacity.Outline
		Reason string `json:"reason"`
	}{outline, c.Reason}
	// A launch may name a build that is still to come, so a mistyped one is only warned of.
	readiness, err := ask[capacity.Readiness](r, c.remote, http.MethodPost, "/v1/launch-preview", outline)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(readiness.Checks, func(c capacity.Check) bool { return c.Name == "build" && c.Finding == capacity.Fail }); i >= 0 {
		r.note("Warning: in %s: %s", readiness.Checks[i].Region, readiness.Checks[i].Detail)
	}
	return show(r, c.remote, http.MethodPut, path("/v1/launches/{}", c.ID), body, func(a receipt) {
		a.report(r, fmt.Sprintf("Planned %s for %s", c.ID, instant(outline.StartsAt)))
	})
}

func printReadiness(r run, readiness capacity.Readiness) {
	table(r, "REGION\tCHECK\tRESULT\tWHY", readiness.Checks, func(c capacity.Check) string {
		return fmt.Sprintf("%s\t%s\t%s\t%s", c.Region, c.Name, c.Finding, c.Detail)
	})
}

type launchCheckCommand struct {
	ID string `arg:"" name:"launch"`
	remote
}

func (c launchCheckCommand) Run(r run) error {
	raw, err := c.fetch(r, http.MethodGet, path("/v1/launches/{}", c.ID), nil)
	var launch struct {
		Phase     capacity.Phase
		Readiness capacity.Readiness
	}
	if err == nil {
		err = json.Unmarshal(raw, &launch)
	}
	if err == nil && c.JSON {
		err = r.printJSON(raw)
	} else if err == nil {
		printReadiness(r, launch.Readiness)
	}
	switch {
	case err != nil:
		return err
	case launch.Phase == capacity.Cancelled || launch.Phase == capacity.Over:
		return badVerdict{fmt.Errorf("launch %s is %s", c.ID, launch.Phase)}
	case !launch.Readiness.Ready:
		return badVerdict{fmt.Errorf("the fleet is not ready for launch %s", c.ID)}
	}
	return nil
}

type launchCancelCommand struct {
	ID string `arg:"" name:"launch"`
	reasoned
}

func (c launchCancelCommand) Run(r run) error {
	return c.act(r, path("/v1/launches/{}/cancel", c.ID), fields{}, "Cancelled launch "+c.ID)
}
