package drill

import (
	"context"
	"fmt"
	"strings"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/rollout"
)

const (
	newBuild  = "1.1"
	rolloutID = "rollout-" + newBuild
)

// ship is all that the studio does: it registers a build and starts its rollout.
func ship(ctx context.Context, r *Run) error {
	if _, err := canary.Register(ctx, r.stack.DB, r.intent(), canary.Definition{ID: newBuild, Binary: "server-" + newBuild}); err != nil {
		return err
	}
	request := rollout.Request{ID: rolloutID, Build: newBuild, Baseline: baselineBuild, Preset: "large", LifetimeS: int(r.drill.Fleet.MatchLength.Seconds())}
	_, _, err := rollout.Start(ctx, r.stack.DB, r.intent(), request, r.stack.Metrics)
	return err
}

// followRollout looks on until the rollout has ended, can go no further, or has shown enough.
func followRollout(enough func(*Run, rollout.Rollout) bool) func(context.Context, *Run) (string, bool, error) {
	return func(ctx context.Context, r *Run) (string, bool, error) {
		current, err := rollout.Get(ctx, r.stack.DB, rolloutID)
		if err != nil {
			return "", false, err
		}
		standing := fmt.Sprintf("%s %s at %s", newBuild, strings.ReplaceAll(string(current.State), "_", " "), current.StageName())
		if len(current.HaltedMaps) > 0 {
			standing += ", halted on " + strings.Join(current.HaltedMaps, " and ")
		}
		build, err := canary.Get(ctx, r.stack.DB, newBuild)
		if build.HaltedOn("") {
			return newBuild + " halted on every map", true, err
		}
		return standing, !current.Active() || enough(r, current), err
	}
}
