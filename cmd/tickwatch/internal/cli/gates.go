package cli

import (
	"fmt"
	"net/http"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/capacity/gate"
)

type gateCommands struct {
	List gateListCommand `cmd:"" help:"List the login gates and their lines."`
	Set  gateSetCommand  `cmd:"" help:"Override a gate for a while, or give it back to capacity."`
}

type gateListCommand struct{ remote }

func (c gateListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/gates", nil, func(gates page.Of[gate.Status]) {
		table(r, "REGION\tMODE\tGOES BY\tIN LINE\tLET IN LAST MINUTE\tNEWCOMER'S WAIT (S)\tUNTIL", gates.Items, func(g gate.Status) string {
			mode, until := string(g.Mode), instantOr(g.Until, "-")
			if g.Mode == gate.Rate {
				mode = fmt.Sprintf("%g a second", g.LimitPerS)
			}
			return fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t%s\t%s", g.Region, mode, g.Basis, g.InLine, g.LetIn, known(g.EstimateS), until)
		})
	})
}

type gateSetCommand struct {
	Region string  `arg:""`
	Mode   string  `arg:"" enum:"auto,open,rate,closed" help:"auto (by capacity), open, rate or closed."`
	PerS   float64 `name:"per-s" placeholder:"N" help:"Logins a second, with rate."`
	For    string  `default:"1h" help:"For how long, such as 15m, 6h or 2d; up to 7d."`
	reasoned
}

func (c gateSetCommand) Run(r run) error {
	duration, err := parseFor(c.For)
	if err != nil {
		return err
	}
	if err := (gate.Setting{Mode: gate.Mode(c.Mode), PerS: c.PerS, For: duration}).Check(); err != nil {
		return usageError{err}
	}
	return c.act(r, path("/v1/gates/{}", c.Region), fields{"mode": c.Mode, "per_s": c.PerS, "duration_s": int(duration.Seconds())}, "Set the gate of "+c.Region+" to "+c.Mode)
}
