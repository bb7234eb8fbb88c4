package warroom

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/pg"
)

const (
	// justBefore is long enough for a match that started after a change to have ended.
	justBefore     = 45 * time.Minute
	maxChanges     = 3
	maxChangesRead = 2000
)

// readChanges returns the entries from shortly before some times, the latest first. An incident keeps a copy,
// so entries about a player, whose reason an erasure removes, are left out.
func readChanges(ctx context.Context, db pg.DB, starts []time.Time) ([]audit.Entry, error) {
	return pg.Structs[audit.Entry](ctx, db, `
		SELECT * FROM audit WHERE id IN (
			SELECT id FROM unnest($1::timestamptz[]) AS start JOIN audit ON time >= start - $2::interval AND time < start + interval '1 minute'
			WHERE NOT restricted AND split_part(action, '.', 1) NOT IN ('alert', 'incident', 'silence', 'match', 'player', 'user', 'webhook', 'tournament'))
		ORDER BY id DESC LIMIT $3`, spaced(starts), justBefore+2*time.Minute, maxChangesRead)
}

// spaced leaves out times whose period the next covers but for its first two minutes, which readChanges adds.
func spaced(starts []time.Time) (kept []time.Time) {
	for _, start := range slices.Backward(starts) {
		if len(kept) == 0 || kept[len(kept)-1].Sub(start) > 2*time.Minute {
			kept = append(kept, start)
		}
	}
	return kept
}

func precedes(e audit.Entry, start time.Time) bool {
	return !e.Time.After(start) && start.Sub(e.Time) <= justBefore
}

func isBulkVoid(e audit.Entry) bool {
	return e.Action == "bulk_void.start" || e.Action == "bulk_void.approve"
}

// modeOf is the mode whose schedule an entry changed, if it did.
func modeOf(e audit.Entry) string {
	switch noun, id, _ := strings.Cut(e.Target, ":"); noun {
	case "schedule":
		return id
	case "trial":
		return e.Detail["mode"]
	}
	return ""
}

// buildOf is the build that an entry gave more matches to, if it did.
func buildOf(e audit.Entry) string {
	switch e.Action {
	case "rollout.start", "rollout.advance", "rollout.complete", "rollout.resume", "mode.pin":
		return e.Detail["build"]
	case "build.share", "build.baseline", "build.resume":
		return strings.TrimPrefix(e.Target, "build:")
	}
	return ""
}

// changesBefore lists the latest changes to what a finding is laid to. A change elsewhere is
// left out however close in time: on a launch night something has always just changed.
func (q *inquiry) changesBefore(f *finding) (changes []Change) {
	var kinds []string
	for _, e := range q.changes {
		// Ten drains are one change.
		if len(changes) < maxChanges && precedes(e, f.since) && !slices.Contains(kinds, e.Action) && q.bearsOn(e, f) {
			changes, kinds = append(changes, Change{e.ID, e.Time, e.Actor, e.Summary, e.Reason}), append(kinds, e.Action)
		}
	}
	return changes
}

func (q *inquiry) bearsOn(e audit.Entry, f *finding) bool {
	cause := f.Cause
	noun, id, _ := strings.Cut(e.Target, ":")
	node, _ := q.node(id)
	inRegion := noun == "node" && slices.Contains(cause.Regions, node.Region)
	switch {
	case cause.Kind == ByBuild:
		return buildOf(e) == cause.Build
	case cause.Kind == ByMap:
		return noun == "mode" || (noun == "map" && slices.Contains(cause.Maps, id))
	case cause.Kind == ByASN:
		return noun == "asn" && slices.Contains(cause.ASNs, id)
	case f.Kind == NodesLost: // A neighbour's drain tells of an upgrade, but their own says more.
		own := func(e audit.Entry) bool { return slices.Contains(cause.Nodes, strings.TrimPrefix(e.Target, "node:")) }
		return own(e) || (inRegion && !slices.ContainsFunc(q.changes, own))
	case cause.Kind == ByNode:
		return noun == "node" && slices.Contains(cause.Nodes, id)
	case f.subject == slowMachines, f.subject == badMachines: // A drain puts its matches on the other nodes.
		return noun == "node"
	case f.Kind == Capacity:
		return inRegion || noun == "launch" || e.Action == "region.switch_off" || ((noun == "capacity" || noun == "gate") && (id == "" || slices.Contains(cause.Regions, id)))
	case f.Kind == Matchmaking && cause.ScheduleVersion != 0:
		return modeOf(e) == cause.Mode && e.Detail["version"] == strconv.Itoa(cause.ScheduleVersion)
	case f.Kind == Matchmaking:
		return (cause.Mode != "" && modeOf(e) == cause.Mode) || noun == "bands" || strings.HasSuffix(e.Action, ".switch_off") || (cause.Kind == ByChange && e.Action == "build.halt")
	case f.Kind == Results, f.Kind == Telemetry:
		return slices.Contains([]string{"token.revoke", "token.retire", "token.rotate"}, e.Action)
	case strings.HasPrefix(f.subject, "voids:"):
		return isBulkVoid(e)
	}
	return false
}
