package sim

import "math"

// historyTicks holds a second at 128 Hz.
const historyTicks = 129

// viewTolerance is how far, in ticks, a claimed view may be from the measured one.
const viewTolerance = 1

// RewindOutcome says whether a shooter got the view it claimed, and if not, why.
type RewindOutcome int

// The outcomes. Where several apply, the last one listed is reported.
const (
	// RewindGranted means that the shot was judged just as the shooter saw it.
	RewindGranted RewindOutcome = iota
	// RewindImplausible means that the claim was in the future, or did not fit the measured latency.
	RewindImplausible
	// RewindNoHistory means that the view was older than anything recorded.
	RewindNoHistory
	// RewindOverCap means that the shooter's latency is more than the game compensates.
	RewindOverCap
)

// Rewind decides at which tick a shot finds its targets. claimed is the tick
// the client says it was drawing; measured is the tick that the server reckons
// it was; limit is the cap in ticks.
//
// The claim is held to the measurement before the cap is applied. So a liar
// cannot pick a convenient past, and RewindOverCap always means a slow link.
func (w *World) Rewind(claimed, measured, limit float64) (view float64, outcome RewindOutcome) {
	newest := float64(w.Tick)
	view = min(max(claimed, measured-viewTolerance), measured+viewTolerance, newest)
	if view != claimed {
		outcome = RewindImplausible
	}
	oldest := float64(max(0, w.Tick-historyTicks+1))
	switch capped := newest - limit; {
	case view < capped:
		return max(capped, oldest), RewindOverCap
	case view < oldest:
		return oldest, RewindNoHistory
	}
	return view, outcome
}

// Record ends the tick, and keeps its poses for later shots.
func (w *World) Record() {
	w.Tick++
	for i := range w.Players {
		w.history[w.Tick%historyTicks][i] = w.Players[i].Pose()
	}
}

// poseAt returns a player as drawn at a view that Rewind granted. One who has
// since died or respawned is not rewound: that body is no longer there to hit.
func (w *World) poseAt(player int, view float64) Pose {
	whole, fraction := math.Modf(view)
	before, after := int(whole), min(int(whole)+1, w.Tick)
	past := Blend(w.history[before%historyTicks][player], w.history[after%historyTicks][player], fraction)
	if present := w.Players[player].Pose(); !present.Alive || present.Life != past.Life {
		return present
	}
	return past
}
