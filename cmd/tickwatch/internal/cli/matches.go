package cli

import (
	"net/http"

	"github.com/tickwatch/tickwatch/server/matches"
)

type restoreCommand struct {
	Match string `arg:"" help:"The match's id."`
	reasoned
}

func (c restoreCommand) Run(r run) error {
	return c.act(r, path("/v1/matches/{}/restore", c.Match), fields{}, "Restored "+c.Match)
}

type voidCommand struct {
	restoreCommand
	wary
}

func (c voidCommand) Run(r run) error {
	match, err := ask[matches.Match](r, c.remote, http.MethodGet, path("/v1/matches/{}", c.Match), nil)
	if err != nil {
		return err
	}
	if match.State.Live() {
		if err := c.warn(r, "The match is being played. Voiding tells its node to end it, which cannot be undone."); err != nil {
			return err
		}
	}
	return c.act(r, path("/v1/matches/{}/void", c.Match), fields{}, "Voided "+c.Match)
}
