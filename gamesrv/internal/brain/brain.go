// Package brain plays the game from what a screen would show: it finds its way
// around the map, notices enemies by line of sight, and aims with a person's
// delay and error. The same seed and views give the same inputs.
package brain

import (
	"math"
	"math/rand/v2"

	"github.com/tickwatch/tickwatch/gamesrv/internal/client"
	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
)

// Brain is one bot's mind.
type Brain struct {
	traits traits
	random *rand.Rand

	clock        float64 // seconds played
	life, health int
	weapon       sim.WeaponID
	yaw, pitch   float64

	route route
	fight fight
}

// traits are what skill changes. Among people, accuracy hardly moves with
// rank, while reaction time and the share of hits to the head do.
type traits struct {
	reaction  float64 // median, in seconds
	turnGain  float64 // how fast the crosshair closes on its mark, per second
	wobble    float64 // standard deviation of the aim error, in radians
	headShare float64 // the share of fights in which it goes for the head
}

// New returns a brain with a skill from 0 to 1.
func New(skill float64, seed uint64) *Brain {
	between := func(novice, expert float64) float64 { return novice + (expert-novice)*skill }
	return &Brain{
		traits: traits{
			reaction:  between(0.42, 0.12),
			turnGain:  between(12, 24),
			wobble:    between(0.042, 0.018),
			headShare: between(0.22, 0.55),
		},
		random: rand.New(rand.NewPCG(seed, 2)),
		fight:  fight{target: sim.Nobody},
	}
}

// Think returns the input for one frame of dt seconds.
func (b *Brain) Think(view *client.View, dt float64) sim.Input {
	b.clock += dt
	self := &view.Players[view.Self]
	if self.Life != b.life {
		b.respawn(view)
	}
	var input sim.Input
	if self.Alive && view.Phase == sim.Playing {
		b.look(view)
		if b.engaged() {
			input = b.shoot(view, dt)
		} else {
			input = b.travel(view, dt)
		}
	}
	b.health = self.Health
	input.Yaw, input.Pitch, input.Weapon = sim.AngleOf(b.yaw), sim.AngleOf(b.pitch), b.weapon
	return input
}

func (b *Brain) respawn(view *client.View) {
	b.life = view.Players[view.Self].Life
	b.fight, b.route.planned = fight{target: sim.Nobody}, false
	loadout := [...]sim.WeaponID{sim.Rifle, sim.Rifle, sim.Rifle, sim.SMG, sim.SMG, sim.Marksman}
	b.weapon = loadout[b.random.IntN(len(loadout))]
}

// maxTurnRate is the peak of a person's flick, 570° a second.
const maxTurnRate = 570 * math.Pi / 180

// turn moves the crosshair towards a view, and returns the angle that remains.
func (b *Brain) turn(yaw, pitch, dt float64) float64 {
	dYaw, dPitch := math.Remainder(yaw-b.yaw, 2*math.Pi), pitch-b.pitch
	gap := math.Hypot(dYaw, dPitch)
	share := min(1, b.traits.turnGain*dt, maxTurnRate*dt/gap)
	b.yaw += dYaw * share
	b.pitch = min(max(b.pitch+dPitch*share, -math.Pi/2), math.Pi/2)
	return gap * (1 - share)
}
