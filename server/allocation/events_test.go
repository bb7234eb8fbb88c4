package allocation

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/telemetry"
)

func TestEventsTellTheFleetsFailuresFromACallersMistakes(t *testing.T) {
	w := newWorld(t).withFleet(2)
	var told []string
	clock := At(time.Hour)
	w.clock = func() time.Time { clock = clock.Add(40 * time.Millisecond); return clock }
	w.events = func(row telemetry.EventRow) {
		Equal(t, []any{row.Time, row.DurationMS, row.Region, row.Mode, row.Build}, []any{At(0), 40.0, "eu", "ranked", "old"})
		told = append(told, fmt.Sprintf("%s %s %q", row.Kind, row.Outcome, row.Match))
	}
	claim := func(err error) func(context.Context, pgx.Tx, matches.Match) error {
		return func(context.Context, pgx.Tx, matches.Match) error { return err }
	}
	all := orders(6)
	all[0].Claim, all[1].Claim, all[2].Claim = claim(errors.New("the disk is full")), claim(ErrWithdrawn), claim(nil)
	all[3].ClientVersion = "9"
	Contains(t, fmt.Sprint(Err(w.Allocate(w.ctx, all[:1], At(0)))), "the disk is full")
	Must(w.Allocate(w.ctx, all[1:], At(0)))(t)
	Must(w.Allocate(w.ctx, all[2:3], At(0)))(t) // a retry
	Equal(t, told, []string{
		`allocation failed ""`, `proposal withdrawn ""`, `allocation ok "m2"`, `proposal ok "m2"`, `allocation ok "m4"`, `allocation no_server ""`,
	})
}
