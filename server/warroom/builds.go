package warroom

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/network"
)

// controllerName is who the rollouts' controller is in halts and the audit log.
const controllerName = "canary"

func frameRules() []string { return []string{"frame_time", "frame_overruns"} }

func startRules() []string { return []string{"failed_starts", "time_to_ready"} }

// stop is a verdict against a build, on one map or all.
type stop struct {
	build, mapName, reason string
	at                     time.Time
}

// stops lists what the controller has lately halted or given up. It may do so before any alert fires, or with none.
func (f *facts) stops() (all []stop) {
	for _, build := range f.builds {
		for _, h := range build.Halts {
			if h.Actor == controllerName && f.now.Sub(h.Time) < lately {
				all = append(all, stop{build.ID, h.Map, h.Reason, h.Time})
			}
		}
	}
	for _, r := range f.failed {
		all = append(all, stop{r.Build, "", r.Outcome, *r.EndedAt})
	}
	return all
}

// badServers sorts crashes, slow frames and failed starts by whether other builds have them too.
// A spike that begins with a canary is not the canary's if the baseline shares it.
func (q *inquiry) badServers() {
	q.crashingPlace()
	q.stillSlowNodes()
	q.commonFault(q.take(q.shared))
	q.onlyBuild()
	own := q.take(func(a alerts.Alert) bool {
		return ofRule("crashes", "against_halt")(a) || ofRule(frameRules()...)(a) || laidTo(network.Build)(a) || (ofRule(startRules()...)(a) && !q.sharedStarts(a))
	})
	byBuild := byLabel(own, "build")
	for _, s := range q.stops() {
		if _, alerting := byBuild[s.build]; !alerting {
			byBuild[s.build] = nil
		}
	}
	for build, signs := range inOrder(byBuild) {
		if build == "" { // Rows that name no build can blame none.
			q.unexplained = append(q.unexplained, signs...)
			continue
		}
		q.badBuild(build, signs)
	}
}

func (q *inquiry) shared(a alerts.Alert) bool {
	if a.Rule == "crashes" {
		return q.sharedCrashes(a)
	}
	return ofRule(frameRules()...)(a) && slices.ContainsFunc(q.firing, func(other alerts.Alert) bool {
		return other.Rule == a.Rule && other.Labels["map"] == a.Labels["map"] && other.Labels["build"] != a.Labels["build"] && standsOut*other.Value > a.Value
	})
}

// sharedStarts reports whether bad starts are their region's: another build has them too, or it is short of servers and nothing points at this one.
func (q *inquiry) sharedStarts(a alerts.Alert) bool {
	return slices.ContainsFunc(q.firing, func(other alerts.Alert) bool {
		return other.Labels["region"] == a.Labels["region"] && (other.Rule == a.Rule && other.Labels["build"] != a.Labels["build"] ||
			ofRule(shortageRules()...)(other) && (a.Rule == "time_to_ready" && q.demand[a.Labels["region"]].surged() || q.alone(a.Labels["build"]) && !q.charged(a.Labels["build"])))
	})
}

// playedMaps lists those that a build has lately had matches on or, with none named, any build.
func (q *inquiry) playedMaps(build string) (names []string) {
	for _, t := range q.tallies {
		if (build == "" || t.Build == build) && !slices.Contains(names, t.Map) {
			names = append(names, t.Map)
		}
	}
	return names
}

// playing counts the players now in matches that some alerts are about.
func (q *inquiry) playing(fits func(build, mapName string) bool) (players int) {
	for _, s := range q.seats {
		if fits(s.Build, s.Map) {
			players += s.Playing
		}
	}
	return players
}

// commonFault is trouble on several builds alike: that of a map or, on most maps, of something that they all depend on.
func (q *inquiry) commonFault(all []alerts.Alert) {
	kinds := map[string][]alerts.Alert{}
	for _, alert := range all {
		kind := map[bool]Kind{true: Crashes, false: Servers}[alert.Rule == "crashes"]
		kinds[string(kind)] = append(kinds[string(kind)], alert)
	}
	for kind, signs := range inOrder(kinds) {
		names := labels(signs, "map")
		found := q.about("common:"+kind, signs...)
		found.Kind, found.Link = Kind(kind), since("/builds", found.since)
		what := "Frames run slow"
		if found.Kind == Crashes {
			what = "Matches crash"
			q.countCrashed(found, crashesOf(signs))
		} else {
			found.Players = seen(q.playing(func(_, mapName string) bool { return slices.Contains(names, mapName) }), "Players now in a match on those maps.", "No match is reported on those maps.")
		}
		found.Title, found.Cause = what+" on every build", Cause{Kind: Unexplained, Sentence: "Not a build or a map: look for something that all servers depend on."}
		found.Remedies = []Remedy{look("Compare the builds", found.Link)}
		if len(names) > 0 && 2*len(names) <= len(q.playedMaps("")) {
			found.Title, found.Cause = what+" on "+list(names), Cause{Kind: ByMap, Maps: names, Sentence: "The map " + list(names) + ", not a build."}
			found.Remedies = nil
			for _, name := range names {
				found.Remedies = append(found.Remedies, switchOff("map", name))
			}
		}
		if q.clearBuilds(found, names); found.Cause.Kind == Unexplained {
			q.blameSlowNodes(found)
		}
	}
}

// clearBuilds says why no build is blamed, least of all a new one.
func (q *inquiry) clearBuilds(found *finding, names []string) {
	if found.Kind != Crashes {
		found.because("The alerts fire alike for " + list(labels(found.alerts, "build")) + ".")
		return
	}
	var rates []string
	for _, build := range q.builds {
		if t := q.tally(func(t matches.Tally) bool { return t.Build == build.ID && slices.Contains(names, t.Map) }); t.Crashed > 0 {
			rates = append(rates, build.ID+" crashed "+crashed(t))
		}
	}
	if len(rates) > 0 {
		found.because("In the last 15 minutes there, " + list(rates) + ".")
	}
}

func (q *inquiry) badBuild(id string, signs []alerts.Alert) {
	found := q.about("build:"+id, signs...)
	build, _ := q.builds.Find(id) // One that only telemetry names has no halts.
	names := labels(signs, "map")
	whole := slices.ContainsFunc(signs, func(a alerts.Alert) bool { return a.Labels["map"] == "" })
	var verdicts []string
	for _, s := range q.stops() {
		if s.build == id {
			found.since, verdicts, whole = earlier(found.since, s.at), append(verdicts, "The rollout's verdict: "+s.reason), whole || s.mapName == ""
			if s.mapName != "" && !slices.Contains(names, s.mapName) {
				names = append(names, s.mapName)
			}
		}
	}
	if slices.Sort(names); whole || (len(names) > 1 && 2*len(names) > len(q.playedMaps(id))) {
		names = nil
	}
	on := func(mapName string) bool { return names == nil || slices.Contains(names, mapName) }
	where := ""
	if names != nil {
		where = " on " + list(names)
	}
	found.Link = since("/builds/"+url.PathEscape(id), found.since)
	found.Cause = Cause{Kind: ByBuild, Build: id, Maps: names, Sentence: "The build " + id + where + "."}
	found.Kind, found.Players = Servers, seen(q.playing(func(b, m string) bool { return b == id && on(m) }), "Players now in a match of "+id+where+".", "No match of it is reported.")
	own := q.tally(func(t matches.Tally) bool { return t.Build == id && on(t.Map) })
	switch {
	case has(signs, "crashes") || (len(signs) == 0 && own.Crashed > 0 && strings.Contains(strings.Join(verdicts, " "), "crash")):
		found.Kind, found.Title, found.Runbook = Crashes, id+" crashes"+where, "crashes"
		q.countCrashed(found, func(l loss) bool { return l.Cause == matches.Crashed && l.Build == id && on(l.Map) })
		q.compareCrashes(found, own, on)
	case has(signs, frameRules()...):
		found.Title = id + " runs slow" + where
		if own.Started > 0 && !tellsApart(q.tally(func(t matches.Tally) bool { return t.Build != id && on(t.Map) })) {
			found.because("Other builds have too few matches there to show whether they would be slow too.")
		} else {
			found.because("No other build is past the same limit there.")
		}
	case has(signs, startRules()...):
		found.Title, found.Players = "Servers of "+id+" start badly"+in(labels(signs, "region")), uncounted("Its matches go to other servers, or wait for one.")
	case slices.ContainsFunc(signs, laidTo(network.Build)):
		q.describeLink(found, "on "+id)
		found.because("Its players suffer whatever their ISP, and those of other builds do not.")
	case len(signs) > 0:
		found.Title, found.Cause.Sentence = "Matches start on "+id+" against its halt", "Your own matchmaker, which does not follow the halt of "+id+where+"."
	default:
		found.Title, found.Runbook = "The rollout of "+id+" was stopped"+where, "halted_rollout"
		if found.Players.Count == nil {
			found.Players = counted(0, "No match of it is in play.")
		}
	}
	if found.Kind != Crashes { // Its own figures say the same, and the halt's reason is shown too.
		found.because(verdicts...)
	}
	if found.Remedies = q.buildRemedies(found, build); names == nil && q.alone(id) && !has(signs, "against_halt") {
		found.Notes = append(found.Notes, lastBuildNote(id))
	}
	if nodes, evidence := suspectNodes(signs); len(nodes) > 0 {
		found.because(evidence...)
		found.Remedies = append(found.Remedies, look(compareNodes, byNode(found)))
	}
}

func (q *inquiry) compareCrashes(found *finding, own matches.Tally, on func(string) bool) {
	id := found.Cause.Build
	others := q.tally(func(t matches.Tally) bool { return t.Build != id && on(t.Map) })
	elsewhere := q.tally(func(t matches.Tally) bool { return t.Build == id && !on(t.Map) })
	if own.Crashed == 0 { // They have left the window, and their alert is about to resolve.
		return
	}
	sentence := "It crashed " + crashed(own) + " in the last 15 minutes"
	if others.Started > 0 {
		sentence += fmt.Sprintf("; other builds there, %s", crashed(others))
	}
	if elsewhere.Started > 0 {
		sentence += fmt.Sprintf("; on its other maps, %s", crashed(elsewhere))
	}
	if found.because(sentence + "."); crashRate(own)*float64(others.Started) < standsOut {
		found.because("Other builds have too few matches there to show whether they would crash too.")
	}
}

// buildRemedies halts no more than is bad. A rollout that has taken the baseline's place is rolled back.
func (q *inquiry) buildRemedies(found *finding, build canary.Build) (remedies []Remedy) {
	id := found.Cause.Build
	if build.ID == "" {
		return []Remedy{look("See the evidence", found.alerts[0].Link)}
	}
	if slices.ContainsFunc(found.alerts, ofRule("against_halt")) {
		remedies = []Remedy{look("See the matches against the halt", since("/matches", found.since, "build", id))}
	}
	if i := slices.IndexFunc(q.changes, func(e audit.Entry) bool { return e.Action == "rollout.complete" && e.Detail["build"] == id }); i >= 0 && build.Baseline {
		_, rolloutID, _ := strings.Cut(q.changes[i].Target, ":")
		remedies = append(remedies, act("Roll back to "+q.changes[i].Detail["baseline"], "rollout-rollback", "rollout", rolloutID))
	}
	names := found.Cause.Maps
	if names == nil {
		names = []string{""}
	}
	for _, name := range names {
		remedy := halt(id, name)
		remedy.Contains = !has(found.alerts, "against_halt") // Then it is only advice.
		remedies = append(remedies, remedy)
	}
	void := act("Void its matches", "bulk-void", "build", id, "since", stamp(found.since.Add(-lately)), "during", "true")
	if len(names) == 1 && names[0] != "" {
		void = act("Void its matches on "+names[0], "bulk-void", "build", id, "map", names[0], "since", stamp(found.since.Add(-lately)), "during", "true")
	}
	return append(remedies, void)
}
