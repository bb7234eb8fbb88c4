package warroom

import (
	"slices"

	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/matches"
)

const (
	slowMachines = "machines:frames"
	badMachines  = "machines:starts"
	// enoughToCompare counts matches that are over, since a canary's alerts come minutes after its first start.
	enoughToCompare = 20
)

// onlyBuild takes slow frames and bad starts away from a build that nothing singles out.
// Overloaded machines look the same, and to halt the only build would stop every match.
func (q *inquiry) onlyBuild() {
	for id, signs := range inOrder(byLabel(q.unexplained, "build")) {
		if !q.leads(id) || q.charged(id) {
			continue
		}
		slow := func(a alerts.Alert) bool { return a.Labels["build"] == id && ofRule(frameRules()...)(a) }
		signs = slices.DeleteFunc(signs, func(a alerts.Alert) bool { return !slow(a) })
		names := labels(signs, "map")
		nodes, _ := suspectNodes(signs) // A canary that runs well may have no match on them.
		// A few maps alone are not the machines, unless the others have only just recovered.
		if _, open := q.before(slowMachines); (q.alone(id) || len(nodes) > 0) && (open || len(names) == 0 || 2*len(names) > len(q.playedMaps(id))) {
			q.slowEverywhere(id, q.take(slow))
		}
		if q.alone(id) {
			q.badStarts(id, q.take(func(a alerts.Alert) bool {
				return a.Labels["build"] == id && ofRule(startRules()...)(a) && !q.sharedStarts(a)
			}))
		}
	}
}

func tellsApart(t matches.Tally) bool { return t.Started-t.Live >= enoughToCompare }

// leads reports whether a build has most matches or, when no server has started for a while, is the baseline.
func (f *facts) leads(id string) bool {
	all := f.tally(func(matches.Tally) bool { return true })
	if all.Started == 0 {
		build, _ := f.builds.Find(id)
		return build.Baseline
	}
	return 2*f.tally(func(t matches.Tally) bool { return t.Build == id }).Started > all.Started
}

// alone reports whether a build leads, and the others have too few matches to judge it by.
func (f *facts) alone(id string) bool {
	return f.leads(id) && !tellsApart(f.tally(func(t matches.Tally) bool { return t.Build != id }))
}

// charged reports whether a build shipped just before its trouble, or has something else against it.
func (q *inquiry) charged(id string) bool {
	signs := byLabel(q.firing, "build")[id]
	if has(signs, "crashes", "against_halt") || slices.ContainsFunc(q.stops(), func(s stop) bool { return s.build == id }) {
		return true
	}
	blamed, _ := q.before("build:" + id)
	return slices.ContainsFunc(q.changes, func(e audit.Entry) bool {
		shipped := buildOf(e) == id && e.Action != "build.resume" && e.Action != "mode.pin"
		return shipped && (precedes(e, blamed.Since) || slices.ContainsFunc(signs, func(a alerts.Alert) bool { return precedes(e, a.StartedAt) }))
	})
}

func (q *inquiry) slowEverywhere(id string, signs []alerts.Alert) {
	if len(signs) == 0 {
		return
	}
	found := q.machinesOrBuild(slowMachines, id, signs)
	found.Title, found.Link = "Frames run slow", byNode(found)
	found.Players = seen(q.playing(func(build, _ string) bool { return build == id }), "All players now in a match, slow or not.", "No match is reported.")
	found.Remedies = []Remedy{look(compareNodes, found.Link)}
	q.blameSlowNodes(found)
}

func (q *inquiry) badStarts(id string, signs []alerts.Alert) {
	if len(signs) == 0 {
		return
	}
	found := q.machinesOrBuild(badMachines, id, signs)
	found.Title, found.Link = "Servers start badly"+in(labels(signs, "region")), byNode(found)
	found.Players = uncounted("Matches go to other servers, or wait for one.")
	found.Remedies = []Remedy{look(compareNodes, found.Link)}
}

func (q *inquiry) machinesOrBuild(subject, id string, signs []alerts.Alert) *finding {
	found := q.about(subject, signs...)
	found.Kind, found.Cause = Servers, Cause{Kind: Unexplained, Sentence: "The machines, or the build " + id + "."}
	found.because("Other builds have too few matches to compare it with, and no rollout of it came just before.")
	found.Notes = []string{lastBuildNote(id)}
	return found
}

func lastBuildNote(id string) string {
	return "A halt of " + id + " stops new matches, unless another build can take them."
}
