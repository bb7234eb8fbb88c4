package drill

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/server/matches"
)

const (
	badCrashRatio = 0.3
	// mostCrashed is the rule's target for nine runs in ten. The pilot alone keeps nearly every run within it.
	mostCrashed = 16
	// slowPilot is the 99.9th percentile of Gamma(30): the wait for a map's 30
	// pilot matches, in mean gaps between two of them.
	slowPilot  = 49.8
	pilotShare = 0.05
)

func badBuild() Drill {
	return Drill{
		Name: "bad-build", Story: "A new build crashes 30% of its matches on one of eight maps, at minute 12.",
		Fleet: largestRegion(), script: badBuildScript,
	}
}

func badBuildScript(f Fleet) script {
	badMap, crashAt := f.Maps[len(f.Maps)/2], f.MatchLength*12/25
	gap := float64(len(f.Maps)) / (f.MatchesPerS * pilotShare)
	// The pilot's own crashes must be enough: the last of them, and a tick each to start and to report it.
	haltBy := (crashAt + time.Duration(slowPilot*gap*float64(time.Second)) + 2*tick).Round(tick)
	return script{
		trouble: trouble{crash: func(m matches.Match, random *rand.Rand) (crash, bool) {
			doomed := m.Build == newBuild && m.Map == badMap && random.Float64() < badCrashRatio
			return crash{crashAt, "panic: index out of range in " + badMap + "'s second objective"}, doomed
		}},
		begin: ship,
		// The drill goes on past the pilot, when the build gets matches again and the halt is put to the test.
		look: followRollout(func(r *Run, current rollout.Rollout) bool {
			return !current.Position.Pilot && r.Now().Sub(current.Position.Since).Seconds() >= 20*gap
		}),
		longest: 3 * (haltBy + f.MatchLength),
		score: func(ctx context.Context, r *Run) ([]Check, error) {
			var haltedAt *time.Time
			var unaided, otherHalts, crashed, after, mapsGoingOn int
			err := r.stack.DB.QueryRow(ctx, `
				WITH halt AS (SELECT time FROM halts WHERE build = $1 AND map = $2)
				SELECT (SELECT time FROM halt),
					(SELECT count(*) FROM halt, rollouts WHERE id = $3 AND $2 = ANY(halted_maps)),
					(SELECT count(*) FROM halts WHERE (build, map) <> ($1, $2)),
					count(*) FILTER (WHERE outcome = 'crashed'),
					count(*) FILTER (WHERE map = $2 AND started_at > (SELECT time FROM halt)),
					count(DISTINCT map) FILTER (WHERE map <> $2 AND started_at > (SELECT time FROM halt))
				FROM matches WHERE build = $1`, newBuild, badMap, rolloutID,
			).Scan(&haltedAt, &unaided, &otherHalts, &crashed, &after, &mapsGoingOn)
			return []Check{
				exactly("halts of the bad map by the controller", unaided, 1),
				r.by("minute of the halt", haltedAt, haltBy),
				atMost("halts of anything else", otherHalts, 0),
				atMost("matches that the new build crashed", crashed, mostCrashed),
				atMost("matches given to it on that map after the halt", after, 0),
				atLeast("other maps where it went on", mapsGoingOn, len(f.Maps)-1),
			}, err
		},
	}
}
