package cli

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/schedule"
)

type scheduleTimeCommand struct {
	proposed
	From  string `placeholder:"TIME" help:"When it starts (now): 2030-01-31T18:00:00Z, a local '2030-01-31 18:00', or a time from now such as 2h."`
	Until string `placeholder:"TIME" help:"When it ends: a time, or how long after the start. Without it, the version stays."`
}

func (c scheduleTimeCommand) Run(r run) error {
	timing, err := schedule.ParseTiming(c.From, c.Until, time.Now(), time.Local)
	if err != nil {
		return usageError{err}
	}
	body, err := c.body(r)
	if err != nil {
		return err
	}
	if !timing.StartsAt.IsZero() {
		body["starts_at"] = timing.StartsAt
	}
	if timing.EndsAt != nil {
		body["ends_at"] = timing.EndsAt
	}
	return show(r, c.remote, http.MethodPost, path("/v1/schedules/{}/timings", c.Mode), body, func(answer struct {
		schedule.Period
		receipt
	}) {
		answer.report(r, fmt.Sprintf("Version %d of the %s schedule is %s", answer.Version, c.Mode, answer.Period))
	})
}

type scheduleTimingsCommand struct {
	Mode string `arg:"" help:"The mode."`
	remote
}

func (c scheduleTimingsCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, path("/v1/schedules/{}/timings", c.Mode), nil, func(periods page.Of[schedule.Period]) {
		table(r, "VERSION\tSTATE\tSTARTS\tENDS", periods.Items, func(p schedule.Period) string {
			ends := instantOr(p.EndsAt, "-")
			return fmt.Sprintf("%d\t%s\t%s\t%s", p.Version, p.State, instant(p.StartsAt), ends)
		})
	})
}

type scheduleUntimeCommand struct {
	Mode  string `arg:"" help:"The mode."`
	Timed int    `arg:"" name:"version" help:"The timed version."`
	reasoned
}

func (c scheduleUntimeCommand) Run(r run) error {
	return c.act(r, path("/v1/schedules/{}/timings/{}/end", c.Mode, strconv.Itoa(c.Timed)), fields{}, fmt.Sprintf("Version %d of the %s schedule is no longer timed", c.Timed, c.Mode))
}
