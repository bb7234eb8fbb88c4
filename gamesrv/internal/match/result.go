package match

import (
	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
	"github.com/tickwatch/tickwatch/telemetry"
)

// Result returns the match's result as it stands. Call it before Close: a
// player who is not connected has abandoned, and a team with nobody left
// forfeits whatever the score.
func (m *Match) Result() telemetry.Result {
	result := telemetry.Result{Outcome: "completed", EndedAt: m.config.Clock().UTC(), Ranks: []int{1, 1}}
	var present [sim.Teams]int
	for slot := range m.seats {
		player := &m.world.Players[slot]
		if player.Present {
			present[player.Team] = 1
		}
		result.Players = append(result.Players, telemetry.PlayerResult{ID: m.seats[slot].ID, Score: player.Kills, Abandoned: !player.Present})
	}
	lead := present[0] - present[1]
	if lead == 0 {
		lead = m.world.Score.Compare()
	}
	switch {
	case lead > 0:
		result.Ranks[1] = 2
	case lead < 0:
		result.Ranks[0] = 2
	}
	return result
}

// World returns the game's state, for reading between frames.
func (m *Match) World() *sim.World { return m.world }
