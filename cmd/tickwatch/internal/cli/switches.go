package cli

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/server/rotation"
)

type switchCommands struct {
	List switchListCommand `cmd:"" help:"List what is switched off."`
	Off  switchOffCommand  `cmd:"" help:"Start no matches there for a while."`
	On   switchOnCommand   `cmd:"" help:"Switch it back on early."`
}

type switchOnCommand struct {
	Kind string `arg:"" enum:"map,mode,region" help:"map, mode or region."`
	Name string `arg:"" help:"Its name."`
	reasoned
}

func (c switchOnCommand) Run(r run) error {
	return c.act(r, path("/v1/{}s/{}/on", c.Kind, c.Name), fields{}, fmt.Sprintf("Switched on %s %s", c.Kind, c.Name))
}

type switchOffCommand struct {
	switchOnCommand
	For string `default:"1h" help:"For how long, such as 15m, 6h or 2d; up to 30d."`
}

// parseFor reads the flag --for, which may be in days.
func parseFor(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return 0, usagef("--for %q must look like 15m, 6h or 2d", text)
	}
	return duration, nil
}

func (c switchOffCommand) Run(r run) error {
	duration, err := parseFor(c.For)
	if err != nil {
		return err
	}
	return c.act(r, path("/v1/{}s/{}/off", c.Kind, c.Name), fields{"duration_s": int(duration.Seconds())},
		fmt.Sprintf("Switched off %s %s for %s", c.Kind, c.Name, c.For))
}

type switchListCommand struct{ remote }

func (c switchListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/routing", nil, func(routing struct{ Disabled []rotation.Switch }) {
		table(r, "KIND\tNAME\tOFF UNTIL\tBY", routing.Disabled, func(s rotation.Switch) string {
			return fmt.Sprintf("%s\t%s\t%s\t%s", s.Kind, s.Name, instant(s.Until), s.Actor)
		})
	})
}
