package cli

import (
	"fmt"
	"net/http"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/network/forgiveness"
)

type forgivenessCommands struct {
	List forgivenessListCommand `cmd:"" help:"List each mode's policy."`
	Set  forgivenessSetCommand  `cmd:"" help:"Switch a mode's policy on or off, and change the terms that are given."`
}

type forgivenessListCommand struct{ remote }

func (c forgivenessListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/forgiveness", nil, func(policies page.Of[forgiveness.Policy]) {
		table(r, "MODE\tFORGIVES\tTERMS", policies.Items, func(p forgiveness.Policy) string {
			return fmt.Sprintf("%s\t%s\t%s", p.Mode, map[bool]string{true: "yes", false: "no"}[p.Enabled], p.Terms)
		})
	})
}

type forgivenessSetCommand struct {
	Mode      string  `arg:"" help:"The mode."`
	State     string  `arg:"" enum:"on,off" help:"on or off."`
	LossRatio float64 `placeholder:"RATIO" help:"The loss to exceed, such as 0.05."`
	LossyS    int     `name:"lossy-s" placeholder:"SECONDS" help:"For more than this much of the match."`
	PerWeek   int     `placeholder:"N" help:"The most defeats forgiven to one player in 7 days."`
	reasoned
}

func (c forgivenessSetCommand) Run(r run) error {
	body := fields{"enabled": c.State == "on", "loss_ratio": c.LossRatio, "lossy_s": c.LossyS, "per_week": c.PerWeek, "reason": c.Reason}
	return show(r, c.remote, http.MethodPut, path("/v1/forgiveness/{}", c.Mode), body, func(a receipt) {
		a.report(r, fmt.Sprintf("Forgiveness is %s for %s", c.State, c.Mode))
	})
}
