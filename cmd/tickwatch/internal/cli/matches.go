package cli

import (
	"fmt"
	"time"
)

type voidCommand struct {
	Match string `arg:"" help:"The match's id."`
	reasoned
}

func (c voidCommand) Run(r run) error {
	return c.act(r, path("/v1/matches/{}/void", c.Match), fields{}, "Voided "+c.Match)
}

type restoreCommand voidCommand

func (c restoreCommand) Run(r run) error {
	return c.act(r, path("/v1/matches/{}/restore", c.Match), fields{}, "Restored "+c.Match)
}

type switchCommands struct {
	Off switchOffCommand `cmd:"" help:"Start no matches there for a while."`
	On  switchOnCommand  `cmd:"" help:"Switch it back on early."`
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
	For time.Duration `default:"1h" help:"For how long, up to 720h."`
}

func (c switchOffCommand) Run(r run) error {
	return c.act(r, path("/v1/{}s/{}/off", c.Kind, c.Name), fields{"duration_s": int(c.For.Seconds())},
		fmt.Sprintf("Switched off %s %s for %s", c.Kind, c.Name, c.For))
}
