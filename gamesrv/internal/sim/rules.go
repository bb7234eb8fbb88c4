package sim

import (
	"cmp"
	"time"
)

// The game is team deathmatch in rounds. A round goes to the team with more
// kills, once either has as many as there are players, or when its time is up.
const (
	roundTime   = 90 * time.Second
	breakTime   = time.Second
	respawnTime = 1500 * time.Millisecond
)

// Phase is the stage of a match. Players move and shoot only while Playing.
type Phase int

// The phases.
const (
	WarmUp Phase = iota
	Playing
	Break
)

// Score is the standing of a match, by team.
type Score struct {
	Phase      Phase
	Rounds     [Teams]int
	RoundKills [Teams]int
	Kills      [Teams]int

	phaseEndsAt int // tick
}

// Compare is positive if the first team leads: by rounds, and then by kills.
func (s Score) Compare() int {
	return cmp.Or(cmp.Compare(s.Rounds[0], s.Rounds[1]), cmp.Compare(s.Kills[0], s.Kills[1]))
}

// StartRound ends the warm-up or a break, and sends everybody back to a spawn.
func (w *World) StartRound() {
	w.Score.Phase, w.Score.phaseEndsAt, w.Score.RoundKills = Playing, w.after(roundTime), [Teams]int{}
	for i := range w.Players {
		if p := &w.Players[i]; p.Present {
			w.spawn(p)
		}
	}
}

// ApplyRules ends and starts rounds, and respawns the dead.
func (w *World) ApplyRules() {
	score := &w.Score
	timeUp := w.Tick >= score.phaseEndsAt
	switch kills := score.RoundKills; {
	case score.Phase == Break && timeUp:
		w.StartRound()
	case score.Phase == Playing && (timeUp || max(kills[0], kills[1]) >= len(w.Players)):
		for team := range Teams {
			if kills[team] > kills[1-team] {
				score.Rounds[team]++
			}
		}
		score.Phase, score.phaseEndsAt = Break, w.after(breakTime)
	}
	for i := range w.Players {
		if p := &w.Players[i]; p.Present && p.Health == 0 && w.Tick >= p.respawnAt && score.Phase != Break {
			w.spawn(p)
		}
	}
}

func (w *World) spawn(p *Player) {
	spawns := w.arena.Spawns[p.Team]
	p.Body = Body{Position: w.arena.Centre(spawns[w.random.IntN(len(spawns))])}
	p.Health = MaxHealth
	p.Life++
}

func (w *World) scoreKill(killer, victim *Player) {
	killer.Kills++
	victim.Deaths++
	victim.respawnAt = w.after(respawnTime)
	w.Score.RoundKills[killer.Team]++
	w.Score.Kills[killer.Team]++
}
