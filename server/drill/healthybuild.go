package drill

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/canary/rollout"
)

func healthyBuild() Drill {
	return Drill{
		Name: "healthy-build", Story: "A new build is as good as the old one, and must reach 100% with no halt.",
		Fleet: largestRegion(), script: healthyBuildScript,
	}
}

func healthyBuildScript(f Fleet) script {
	// The pilot and three stages each take a lifetime and a fifth. Chance decides how
	// many more matches prove 10 crashes in 10,000, so one run gets ample.
	limit := (4*f.MatchLength*6/5 + time.Duration(120_000/f.MatchesPerS)*time.Second).Round(time.Minute)
	return script{
		begin:   ship,
		look:    followRollout(func(_ *Run, current rollout.Rollout) bool { return current.Share == 1 }),
		longest: limit,
		score: func(ctx context.Context, r *Run) ([]Check, error) {
			var reachedAt *time.Time
			var halts int
			err := r.stack.DB.QueryRow(ctx, `
				SELECT (SELECT min(since) FROM rollout_stages WHERE rollout = $1 AND share = 1), (SELECT count(*) FROM halts)`, rolloutID,
			).Scan(&reachedAt, &halts)
			return []Check{r.by("minute at which it reached 100%", reachedAt, limit), atMost("halts", halts, 0)}, err
		},
	}
}
