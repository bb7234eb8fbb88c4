package canary

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
)

func (builds Builds) pinnedTo(mode string) (Build, bool) {
	return builds.first(func(b Build) bool { return slices.Contains(b.PinnedModes, mode) })
}

// Pin gives every match of a mode to one build, whatever the shares and
// rollouts. An empty build lifts the pin. A halt still stops a pinned build.
func Pin(ctx context.Context, db pg.DB, intent audit.Intent, mode, build string) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		builds, err := LockRouting(ctx, tx)
		if err != nil {
			return nil, err
		}
		known, err := pg.Column[string](ctx, tx, `SELECT name FROM modes WHERE name = $1`, mode)
		if err == nil && len(known) == 0 {
			err = fault.New(fault.NotFound, "there is no mode %q", mode)
		}
		former, _ := builds.pinnedTo(mode)
		if err != nil || former.ID == build {
			return nil, err
		}
		change := &audit.Change{Action: "mode.pin", Target: "mode:" + mode, Detail: map[string]string{"former": former.ID, "build": build}}
		if build == "" {
			change.Action, change.Summary = "mode.unpin", "Unpinned "+mode+" from "+former.ID
			_, err = tx.Exec(ctx, `DELETE FROM pins WHERE mode = $1`, mode)
			return change, err
		}
		if _, err := builds.Find(build); err != nil {
			return nil, err
		}
		change.Summary = "Pinned " + mode + " to " + build
		_, err = tx.Exec(ctx, `INSERT INTO pins VALUES ($1, $2) ON CONFLICT (mode) DO UPDATE SET build = $2`, mode, build)
		return change, err
	})
}
