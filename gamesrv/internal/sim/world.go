// Package sim is the game: maps, movement, hitboxes, weapons, lag compensation
// and rules. It knows nothing of sockets or clocks.
//
// It is deterministic: on one build and architecture, the same Config, joins
// and commands give the same states. A tick is Move, Shoot, ApplyRules and
// Record, in that order, and allocates nothing.
package sim

import (
	"math"
	"math/rand/v2"
	"time"
)

// The size of a match.
const (
	Teams      = 2
	MaxPlayers = 16
	MaxHealth  = 100
)

// Config describes a world.
type Config struct {
	Arena    *Arena
	TickRate int
	// Teams holds the team of each player, up to MaxPlayers.
	Teams []int
	Seed  uint64
}

// Player is one player's state.
type Player struct {
	Body
	Team       int
	Present    bool
	Health     int
	Life       int
	Yaw, Pitch Angle
	Weapon     WeaponID

	Kills, Deaths int

	canFireAt, respawnAt int // ticks
}

// Alive reports whether the player is in play.
func (p *Player) Alive() bool { return p.Present && p.Health > 0 }

// Pose returns the player's pose.
func (p *Player) Pose() Pose {
	return Pose{Position: p.Position, Crouched: p.Crouched, Alive: p.Alive(), Life: p.Life}
}

// Command is what one player does in one tick.
type Command struct {
	Input
	// View is the past tick at which a shot finds its targets, as granted by Rewind.
	View float64
}

// World is the state of a match.
type World struct {
	// Tick is the newest tick recorded. Tick 0 is the empty world.
	Tick    int
	Players []Player
	Score   Score

	arena    *Arena
	tickRate int
	random   *rand.Rand
	history  [historyTicks][MaxPlayers]Pose
	shots    []Shot
}

// NewWorld returns a world in warm-up, with nobody present.
func NewWorld(config Config) *World {
	w := &World{
		Players:  make([]Player, len(config.Teams)),
		arena:    config.Arena,
		tickRate: config.TickRate,
		random:   rand.New(rand.NewPCG(config.Seed, 0)),
		shots:    make([]Shot, 0, len(config.Teams)),
	}
	for i, team := range config.Teams {
		w.Players[i].Team = team
	}
	return w
}

// Arena returns the world's map.
func (w *World) Arena() *Arena { return w.arena }

// TickRate returns the ticks in a second.
func (w *World) TickRate() int { return w.tickRate }

// SetPresent puts a player into the world or takes one out. A player who
// returns keeps their score, and respawns as if killed on leaving.
func (w *World) SetPresent(player int, present bool) {
	p := &w.Players[player]
	if p.Alive() && !present {
		p.Health, p.respawnAt = 0, w.after(respawnTime)
	}
	p.Present = present
}

// Move moves every player by exactly one tick. commands has one entry for each player.
func (w *World) Move(commands []Command) {
	for i := range w.Players {
		p, in := &w.Players[i], commands[i].Input
		if !p.Alive() {
			continue
		}
		p.Yaw, p.Pitch = in.Yaw, in.Pitch
		if in.Weapon != p.Weapon {
			p.Weapon, p.canFireAt = in.Weapon, max(p.canFireAt, w.after(switchTime))
		}
		if w.Score.Phase == Playing {
			p.Body = w.arena.Move(p.Body, in, 1/float64(w.tickRate))
		}
	}
}

// after returns the first tick that is at least d from now.
func (w *World) after(d time.Duration) int {
	return w.Tick + int(math.Ceil(d.Seconds()*float64(w.tickRate)))
}
