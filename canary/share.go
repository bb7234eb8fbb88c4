package canary

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
)

const sharesLock = "shares"

// roundShare removes the float error that would leave 1 − 0.7 − 0.3 above zero.
func roundShare(share float64) float64 { return math.Round(share*1e9) / 1e9 }

func percent(share float64) string {
	return strconv.FormatFloat(roundShare(share*100), 'f', -1, 64) + "%"
}

// withRemainder gives the baseline what the other builds leave.
func (builds Builds) withRemainder() Builds {
	left := 1.0
	for _, build := range builds {
		if !build.Baseline {
			left -= build.Share
		}
	}
	for i := range builds {
		if builds[i].Baseline {
			builds[i].Share = max(roundShare(left), 0)
		}
	}
	return builds
}

// Baseline returns the build that takes what the others leave, if there is one.
func (builds Builds) Baseline() (Build, bool) {
	for _, build := range builds {
		if build.Baseline {
			return build, true
		}
	}
	return Build{}, false
}

func lockShares(ctx context.Context, tx pgx.Tx, id string) (Builds, Build, error) {
	if err := pg.Lock(ctx, tx, sharesLock); err != nil {
		return nil, Build{}, err
	}
	builds, err := Load(ctx, tx)
	if err != nil {
		return nil, Build{}, err
	}
	build, err := builds.Find(id)
	return builds, build, err
}

// SetShare gives a build a share of new matches, taken from the baseline.
func SetShare(ctx context.Context, db pg.DB, intent audit.Intent, id string, share float64) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		if math.IsNaN(share) || share < 0 || share > 1 {
			return nil, fault.AtField("share", "must be from 0 to 1 (0%% to 100%%)")
		}
		builds, build, err := lockShares(ctx, tx, id)
		if err != nil || build.Share == share {
			return nil, err
		}
		baseline, ok := builds.Baseline()
		switch {
		case !ok:
			return nil, fault.New(fault.Conflict, "no build is the baseline yet; make one the baseline first, so that there is a share to take from")
		case build.Baseline:
			return nil, fault.New(fault.Conflict, "%s is the baseline and takes what the other builds leave; change their shares instead", id)
		case share > roundShare(baseline.Share+build.Share):
			return nil, fault.AtField("share", "other builds hold %s, so at most %s is free",
				percent(1-baseline.Share-build.Share), percent(baseline.Share+build.Share))
		}
		_, err = tx.Exec(ctx, `UPDATE builds SET share = $2 WHERE id = $1`, id, share)
		return &audit.Change{
			Action: "build.share", Target: target(id),
			Summary: fmt.Sprintf("Moved the share of %s from %s to %s", id, percent(build.Share), percent(share)),
			Detail:  map[string]string{"from": fmt.Sprint(build.Share), "to": fmt.Sprint(share)},
		}, err
	})
}

// MakeBaseline makes a build the baseline. The former one gets no more matches.
func MakeBaseline(ctx context.Context, db pg.DB, intent audit.Intent, id string) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		builds, build, err := lockShares(ctx, tx, id)
		if err != nil || build.Baseline {
			return nil, err
		}
		if _, err := tx.Exec(ctx, `UPDATE builds SET baseline = false, share = 0 WHERE baseline`); err != nil {
			return nil, err
		}
		change := &audit.Change{Action: "build.baseline", Target: target(id), Summary: "Made " + id + " the baseline"}
		if former, ok := builds.Baseline(); ok {
			change.Summary += " in place of " + former.ID
			change.Detail = map[string]string{"former": former.ID}
		}
		_, err = tx.Exec(ctx, `UPDATE builds SET baseline = true, share = 0 WHERE id = $1`, id)
		return change, err
	})
}
