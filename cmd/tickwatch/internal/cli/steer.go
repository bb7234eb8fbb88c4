package cli

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/tickwatch/tickwatch/server/network/steering"
)

type steerCommands struct {
	List    steerListCommand    `cmd:"" help:"List the steers in force."`
	Preview steerPreviewCommand `cmd:"" help:"Say who would move, where to, and who would stay."`
	Start   steerStartCommand   `cmd:"" help:"Keep an ISP's players away from a region for a while."`
	End     steerEndCommand     `cmd:"" help:"End a steer early."`
}

type steerTarget struct {
	ASN    string `arg:"" name:"asn" help:"The ISP, as 64500 or AS64500."`
	Region string `arg:"" help:"The region to keep its players from."`
}

type steerRoute struct {
	steerTarget
	To string `placeholder:"REGION" help:"Where they go (each party's nearest other region)."`
}

type steerPreviewCommand struct {
	steerRoute
	remote
}

func (c steerPreviewCommand) Run(r run) error {
	query := url.Values{"region": {c.Region}, "to": {c.To}}
	return show(r, c.remote, http.MethodGet, path("/v1/asns/{}/steer-preview?", c.ASN)+query.Encode(), nil, func(preview steering.Preview) {
		for _, effect := range preview.Effects {
			r.say("%s", effect)
		}
		for _, warning := range preview.Warnings {
			r.say("Warning: %s", warning)
		}
	})
}

type steerStartCommand struct {
	steerRoute
	For string `default:"1h" help:"For how long, such as 15m, 6h or 2d; up to 7d."`
	reasoned
}

func (c steerStartCommand) Run(r run) error {
	duration, err := parseFor(c.For)
	if err != nil {
		return err
	}
	return c.act(r, path("/v1/asns/{}/steer", c.ASN), fields{"region": c.Region, "to": c.To, "duration_s": int(duration.Seconds())},
		fmt.Sprintf("Steered %s away from %s for %s", c.ASN, c.Region, c.For))
}

type steerEndCommand struct {
	steerTarget
	reasoned
}

func (c steerEndCommand) Run(r run) error {
	return c.act(r, path("/v1/asns/{}/unsteer", c.ASN), fields{"region": c.Region}, fmt.Sprintf("Stopped steering %s away from %s", c.ASN, c.Region))
}

type steerListCommand struct{ remote }

func (c steerListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/routing", nil, func(routing struct{ Steering []steering.Steer }) {
		table(r, "ASN\tAWAY FROM\tTO\tUNTIL\tBY", routing.Steering, func(s steering.Steer) string {
			if s.To == "" {
				s.To = "(nearest)"
			}
			return fmt.Sprintf("AS%d\t%s\t%s\t%s\t%s", s.ASN, s.Region, s.To, instant(s.Until), s.Actor)
		})
	})
}
