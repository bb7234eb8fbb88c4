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

// Baseline returns the build that takes what the others leave, if there is one.
func (builds Builds) Baseline() (Build, bool) {
	return builds.first(func(b Build) bool { return b.Baseline })
}

// BaselineIn is Baseline, unless a regional rollout has left another build in that region.
func (builds Builds) BaselineIn(region string) (Build, bool) {
	if regional, ok := builds.first(func(b Build) bool { return slices.Contains(b.BaselineRegions, region) }); ok {
		return regional, true
	}
	return builds.Baseline()
}

// MakeBaseline makes a build the baseline in every region. The former ones get no more matches.
func MakeBaseline(ctx context.Context, db pg.DB, intent audit.Intent, id string) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		builds, build, err := lockShares(ctx, tx, id)
		_, regional := builds.first(func(b Build) bool { return len(b.BaselineRegions) > 0 })
		if err != nil || (build.Baseline && !regional) {
			return nil, err
		}
		if tried, ok := builds.first(func(b Build) bool { return len(b.Rollouts) > 0 }); ok {
			return nil, fault.New(fault.Conflict, "%s is being rolled out against %s; abort rollout %s before changing the baseline",
				tried.ID, tried.Rollouts[0].Baseline, tried.Rollouts[0].ID)
		}
		change := &audit.Change{Action: "build.baseline", Target: target(id), Summary: "Made " + id + " the baseline"}
		if former, ok := builds.Baseline(); ok && former.ID != id {
			change.Summary += " in place of " + former.ID
			change.Detail = map[string]string{"former": former.ID}
		}
		if _, err := tx.Exec(ctx, `DELETE FROM regional_baselines`); err != nil {
			return nil, err
		}
		return change, setBaseline(ctx, tx, id)
	})
}

// Succeed puts one build in another's place as the baseline: in the given
// regions or, with none, everywhere. Where the former build is not the
// baseline, nothing changes. The caller holds LockRouting.
func (builds Builds) Succeed(ctx context.Context, tx pgx.Tx, former, next string, regions []string) error {
	fleetWide, exists := builds.Baseline()
	if len(regions) == 0 {
		if _, err := tx.Exec(ctx, `UPDATE regional_baselines SET build = $2 WHERE build = $1`, former, next); err != nil {
			return err
		}
		if !exists || fleetWide.ID == former {
			if err := setBaseline(ctx, tx, next); err != nil {
				return err
			}
		}
	}
	for _, region := range regions {
		if current, _ := builds.BaselineIn(region); current.ID == former {
			_, err := tx.Exec(ctx, `INSERT INTO regional_baselines VALUES ($1, $2) ON CONFLICT (region) DO UPDATE SET build = $2`, region, next)
			if err != nil {
				return err
			}
		}
	}
	_, err := tx.Exec(ctx, `DELETE FROM regional_baselines WHERE build IN (SELECT id FROM builds WHERE baseline)`)
	return err
}

func setBaseline(ctx context.Context, tx pgx.Tx, id string) error {
	if _, err := tx.Exec(ctx, `UPDATE builds SET baseline = false, share = 0 WHERE baseline`); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `UPDATE builds SET baseline = true, share = 0 WHERE id = $1`, id)
	return err
}
