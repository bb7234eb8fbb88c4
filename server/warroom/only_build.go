package warroom

import (
	"slices"

	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/matches"
)

// onlyBuild takes slow frames and bad starts away from a build that nothing singles out.
// Overloaded machines look the same, and to halt the only build would stop every match.
func (q *inquiry) onlyBuild() {
	for id, signs := range inOrder(byLabel(q.unexplained, "build")) {
		if !q.unsuspected(id, signs) {
			continue
		}
		own := func(rules []string) func(alerts.Alert) bool {
			return func(a alerts.Alert) bool { return a.Labels["build"] == id && ofRule(rules...)(a) }
		}
		// On a few maps it is not the machines, and a halt there leaves the others running.
		slow := slices.DeleteFunc(slices.Clone(signs), func(a alerts.Alert) bool { return !own(frameRules())(a) })
		if names := labels(slow, "map"); len(slow) > 0 && (len(names) == 0 || 2*len(names) > len(q.playedMaps(id))) {
			found := q.buildOrMachines("machines:frames", id, q.take(own(frameRules())))
			found.Title = "Frames run slow"
			found.Link = since("/explore", found.since, "metric", "frame_time_p99_ms", "by", "node")
			found.Players = seen(q.playing(func(build, _ string) bool { return build == id }), "Players now in a match.", "No match is reported.")
			found.Remedies = []Remedy{look("Compare the nodes", found.Link)}
		}
		if starts := q.take(func(a alerts.Alert) bool { return own(startRules())(a) && !q.sharedStarts(a) }); len(starts) > 0 {
			found := q.buildOrMachines("machines:starts", id, starts)
			found.Title, found.Link = "Servers start badly"+in(labels(starts, "region")), since("/fleet", found.since)
			found.Players = uncounted("Matches go to other servers, or wait for one.")
			found.Remedies = []Remedy{look("See the nodes", found.Link)}
		}
	}
}

// unsuspected reports whether a build has all the matches, has had them for a while, and has no other charge against it.
func (q *inquiry) unsuspected(id string, signs []alerts.Alert) bool {
	all := q.tally(func(matches.Tally) bool { return true })
	if all.Started == 0 || q.tally(func(t matches.Tally) bool { return t.Build == id }).Started < all.Started || has(signs, "crashes", "against_halt") {
		return false
	}
	return !slices.ContainsFunc(q.stops(), func(s stop) bool { return s.build == id }) && !slices.ContainsFunc(q.changes, func(e audit.Entry) bool {
		return buildOf(e) == id && slices.ContainsFunc(signs, func(a alerts.Alert) bool { return precedes(e, a.StartedAt) })
	})
}

func (q *inquiry) buildOrMachines(subject, build string, signs []alerts.Alert) *finding {
	found := q.about(subject, signs...)
	found.Kind, found.Cause = Servers, Cause{Kind: Unexplained, Sentence: "The machines, or the build " + build + "."}
	found.because("No other build is in play to compare it with, and it was not shipped just before.")
	found.Notes = []string{"A halt of " + build + " would leave no build to start a match on."}
	return found
}
