package cli

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/term"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/privacy"
)

const erasurePoll = 500 * time.Millisecond

type playerCommands struct {
	Export   playerExportCommand   `cmd:"" help:"Print all that is stored about a player, as JSON."`
	Erase    playerEraseCommand    `cmd:"" help:"Erase a player from both databases and the replays, for good."`
	Erasures playerErasuresCommand `cmd:"" help:"List the latest erasures, and what holds any up."`
	Hold     playerHoldCommand     `cmd:"" help:"Place a legal hold, which stops erasure and keeps evidence."`
	Unhold   playerUnholdCommand   `cmd:"" help:"Lift a legal hold."`
	Holds    playerHoldsCommand    `cmd:"" help:"List the legal holds."`
}

type onPlayer struct {
	Player string `arg:"" help:"The player's id."`
	reasoned
}

type playerExportCommand struct {
	onPlayer
	Internal bool `help:"Add cases, scores, holds and sanctions that have not started."`
}

func (c playerExportCommand) Run(r run) error {
	export, err := c.fetch(r, http.MethodPost, path("/v1/players/{}/export", c.Player), fields{"internal": c.Internal, "reason": c.Reason})
	if err != nil {
		return err
	}
	return r.printJSON(export)
}

type playerEraseCommand struct {
	onPlayer
	Yes  bool          `short:"y" env:"-" help:"Do not ask. Needed without a terminal."`
	Wait time.Duration `default:"30s" help:"How long to wait for ClickHouse. The erasure goes on after that."`
}

func (c playerEraseCommand) Run(r run) error {
	preview, err := ask[privacy.Preview](r, c.remote, http.MethodGet, path("/v1/players/{}/erase-preview", c.Player), nil)
	if err != nil {
		return err
	}
	if preview.Obstacle != "" {
		return errors.New(preview.Obstacle)
	}
	for _, kind := range slices.Sorted(maps.Keys(preview.Rows)) {
		r.note("%8d %s", preview.Rows[kind], kind)
	}
	if err := (wary{c.Yes}).warn(r, preview.Warnings...); err != nil {
		return err
	}
	if in, ok := r.Stdin.(*os.File); !c.Yes && (!ok || !term.IsTerminal(int(in.Fd()))) {
		return usagef("nothing was erased; add --yes to go ahead without a terminal")
	}
	erasure, err := ask[privacy.Erasure](r, c.remote, http.MethodPost, path("/v1/players/{}/erase", c.Player), fields{"confirm": c.Player, "reason": c.Reason})
	for deadline := time.Now().Add(c.Wait); err == nil && erasure.FinishedAt == nil && time.Now().Before(deadline); {
		time.Sleep(erasurePoll)
		erasure, err = ask[privacy.Erasure](r, c.remote, http.MethodGet, path("/v1/erasures/{}", erasure.ID), nil)
	}
	switch {
	case err != nil:
		return err
	case c.JSON:
		return r.printJSON(erasure)
	case erasure.FinishedAt != nil:
		r.say("Erased everywhere (%s).", erasure.ID)
	default:
		r.say("Erased from PostgreSQL and the replays (%s). Not yet from ClickHouse: %s. It goes on by itself; see tickwatch player erasures.", erasure.ID, erasure.WaitingFor)
	}
	return nil
}

type playerErasuresCommand struct{ remote }

func (c playerErasuresCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/erasures", nil, func(found page.Of[privacy.Erasure]) {
		table(r, "ID\tREQUESTED\tBY\tSTATE", found.Items, func(e privacy.Erasure) string {
			state := "finished"
			if e.FinishedAt == nil {
				state = "waiting: " + e.WaitingFor
			}
			return fmt.Sprintf("%s\t%s\t%s\t%s", e.ID, instant(e.RequestedAt), e.RequestedBy, state)
		})
	})
}

type playerHoldCommand struct{ onPlayer }

func (c playerHoldCommand) Run(r run) error {
	return c.act(r, path("/v1/players/{}/hold", c.Player), fields{}, "Placed a legal hold on "+c.Player)
}

type playerUnholdCommand struct{ onPlayer }

func (c playerUnholdCommand) Run(r run) error {
	return c.act(r, path("/v1/players/{}/unhold", c.Player), fields{}, "Lifted the legal hold on "+c.Player)
}

type playerHoldsCommand struct{ remote }

func (c playerHoldsCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/holds", nil, func(found page.Of[privacy.Hold]) {
		table(r, "PLAYER\tSINCE\tBY\tWHY", found.Items, func(h privacy.Hold) string {
			return fmt.Sprintf("%s\t%s\t%s\t%q", h.Player, instant(h.PlacedAt), h.Actor, h.Reason)
		})
	})
}
