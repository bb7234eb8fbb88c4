package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// operation is a locked rollout, in an operator's transaction.
type operation struct {
	*Rollout
	tx     pgx.Tx
	builds canary.Builds
}

// operate applies an operator's change. A nil change leaves the rollout as it was.
func operate(ctx context.Context, db pg.DB, intent audit.Intent, id string, apply func(operation) (*audit.Change, error)) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		builds, err := canary.LockRouting(ctx, tx)
		if err != nil {
			return nil, err
		}
		r, err := lock(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		change, err := apply(operation{&r, tx, builds})
		if err != nil || change == nil {
			return nil, err
		}
		return change, r.save(ctx, tx)
	})
}

func (r Rollout) checkActive() error {
	if r.Active() {
		return nil
	}
	return fault.New(fault.Conflict, "rollout %s has ended (%s); start a new one", r.ID, strings.ReplaceAll(string(r.State), "_", " "))
}

// Pause keeps a rollout at its share. It still halts on evidence.
func Pause(ctx context.Context, db pg.DB, intent audit.Intent, id string) (audit.ID, error) {
	return operate(ctx, db, intent, id, func(r operation) (*audit.Change, error) {
		if err := r.checkActive(); err != nil || r.State == Paused {
			return nil, err
		}
		r.State, r.Approved = Paused, false
		return r.change("pause", fmt.Sprintf("Paused the rollout of %s at %s", r.Build, r.StageName())), nil
	})
}

// Resume undoes Pause. It lifts no halt.
func Resume(ctx context.Context, db pg.DB, intent audit.Intent, id string) (audit.ID, error) {
	return operate(ctx, db, intent, id, func(r operation) (*audit.Change, error) {
		if err := r.checkActive(); err != nil || r.State != Paused {
			return nil, err
		}
		r.State = Running
		return r.change("resume", "Resumed the rollout of "+r.Build), nil
	})
}

// Approve lets the next verdict advance, if the evidence still allows it then.
// A stage, if named as by StageName, must be the one that the rollout is in.
func Approve(ctx context.Context, db pg.DB, intent audit.Intent, id, stage string) (audit.ID, error) {
	return operate(ctx, db, intent, id, func(r operation) (*audit.Change, error) {
		switch err := r.checkActive(); {
		case err != nil:
			return nil, err
		case stage != "" && stage != r.StageName():
			return nil, fault.New(fault.Conflict, "rollout %s is now at %s, not %s", id, r.StageName(), stage)
		case r.Approved:
			return nil, nil
		case r.State != AwaitingApproval:
			return nil, fault.New(fault.Conflict, "rollout %s is %s, and is not waiting for approval", id, r.State)
		}
		r.State, r.Approved = Running, true
		return r.change("approve", fmt.Sprintf("Approved %s to leave %s", r.Build, r.StageName())), nil
	})
}

// Abort ends a rollout and gives its share back to the baseline. Running matches play on.
func Abort(ctx context.Context, db pg.DB, intent audit.Intent, id string) (audit.ID, error) {
	return operate(ctx, db, intent, id, func(r operation) (*audit.Change, error) {
		switch {
		case r.State == Completed:
			return nil, fault.New(fault.Conflict, "rollout %s has completed; roll it back instead", id)
		case !r.Active():
			return nil, nil
		}
		r.end(Aborted, fmt.Sprintf("Aborted by %s: %s", intent.Actor.Name, strings.TrimSpace(intent.Reason)), intent.Now)
		return r.change("abort", fmt.Sprintf("Aborted the rollout of %s at %s", r.Build, r.StageName())), nil
	})
}

// RollBack gives every match back to the former baseline, during a rollout or after it.
func RollBack(ctx context.Context, db pg.DB, intent audit.Intent, id string) (audit.ID, error) {
	return operate(ctx, db, intent, id, func(r operation) (*audit.Change, error) {
		if !r.Active() && r.State != Completed {
			return nil, nil
		}
		if err := r.CheckRollBack(r.builds); err != nil {
			return nil, err
		}
		if r.State == Completed {
			if err := r.builds.Succeed(ctx, r.tx, r.Build, r.Baseline, r.Regions); err != nil {
				return nil, err
			}
		}
		r.end(RolledBack, fmt.Sprintf("Rolled back by %s: %s", intent.Actor.Name, strings.TrimSpace(intent.Reason)), intent.Now)
		return r.change("rollback", fmt.Sprintf("Rolled %s back to %s%s", r.Build, r.Baseline, r.where())), nil
	})
}

// CheckRollBack says why a completed rollout cannot be rolled back, if it cannot.
func (r Rollout) CheckRollBack(builds canary.Builds) error {
	if r.State != Completed {
		return nil
	}
	if current, _ := builds.BaselineIn(r.firstRegion()); current.ID != r.Build {
		return fault.New(fault.Conflict, "the baseline%s is now %s, not %s; roll that back, or make a build the baseline by hand", r.where(), current.ID, r.Build)
	}
	if former, _ := builds.Find(r.Baseline); former.HaltedOn("") {
		return fault.New(fault.Conflict, "%s is halted, so it could host nothing; resume it first", r.Baseline)
	}
	for _, build := range builds {
		for _, trial := range build.Rollouts {
			if trial.Baseline == r.Build && r.overlaps(trial.Regions) {
				return fault.New(fault.Conflict, "%s is being rolled out against %s; abort rollout %s first", build.ID, r.Build, trial.ID)
			}
		}
	}
	return nil
}

// RetreatWarnings says what to think twice about before an abort or a rollback.
func (r Rollout) RetreatWarnings(builds canary.Builds) (warnings []string) {
	build, _ := builds.Find(r.Build)
	baseline, _ := builds.Find(r.Baseline)
	if !baseline.AcceptsAllOf(build) {
		warnings = append(warnings, fmt.Sprintf("%s accepts only the client versions %s. Players who have patched to another will be unable to play.",
			r.Baseline, strings.Join(baseline.ClientVersions, ", ")))
	}
	for _, halt := range baseline.Halts {
		if halt.Map == "" {
			return append(warnings, r.Baseline+" is halted, so no build will be left to host.")
		}
		warnings = append(warnings, fmt.Sprintf("%s is halted on %s, so that map will leave rotation.", r.Baseline, halt.Map))
	}
	return warnings
}

// Waive lets a rollout advance without proof for a map that is seldom played,
// or takes that back. The map can still be halted.
func Waive(ctx context.Context, db pg.DB, intent audit.Intent, id, mapName string, waived bool) (audit.ID, error) {
	return operate(ctx, db, intent, id, func(r operation) (*audit.Change, error) {
		if err := r.checkActive(); err != nil || slices.Contains(r.WaivedMaps, mapName) == waived {
			return nil, err
		}
		played, err := pg.Column[string](ctx, r.tx, `SELECT DISTINCT map FROM rollout_starts WHERE rollout = $1 ORDER BY map`, id)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(played, mapName) {
			return nil, fault.AtField("map", "no match on %q is part of this rollout; its maps are %s", mapName, strings.Join(played, ", "))
		}
		change := r.change("waive", fmt.Sprintf("Let %s advance without proof on %s", r.Build, mapName))
		if r.WaivedMaps = append(r.WaivedMaps, mapName); !waived {
			change = r.change("unwaive", fmt.Sprintf("Required proof of %s on %s again", r.Build, mapName))
			r.WaivedMaps = slices.DeleteFunc(r.WaivedMaps, func(name string) bool { return name == mapName })
		}
		change.Detail["map"] = mapName
		return change, nil
	})
}
