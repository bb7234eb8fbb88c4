package brain

import (
	"math"

	"github.com/tickwatch/tickwatch/gamesrv/internal/client"
	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
)

// In seconds and radians.
const (
	glanceEvery    = 0.05 // between searches for a target
	halfView       = 60 * math.Pi / 180
	reactionSpread = 0.6  // of the logarithm of reaction time
	wobbleTime     = 0.18 // how long an aim error lasts
	triggerAngle   = 0.06 // fires once the crosshair is this near its mark
)

// fight is a bot's dealings with its present target.
type fight struct {
	target   int
	glanceAt float64
	reactAt  float64
	forHead  bool

	tracking             bool
	lastYaw, lastPitch   float64 // where the target was a frame ago
	errorYaw, errorPitch float64

	dodge      sim.Input
	dodgeUntil float64
}

func (b *Brain) engaged() bool { return b.fight.target != sim.Nobody && b.clock >= b.fight.reactAt }

// look drops a target that is out of sight, and picks the nearest enemy in view.
func (b *Brain) look(view *client.View) {
	self := &view.Players[view.Self]
	hurt := self.Health < b.health
	if b.clock < b.fight.glanceAt && !hurt {
		return
	}
	b.fight.glanceAt = b.clock + glanceEvery
	if b.fight.target != sim.Nobody {
		target := &view.Players[b.fight.target]
		if visible(view, target) {
			return
		}
		if target.Alive {
			b.route.plan(view.Arena, sim.CellAt(target.Position)) // give chase
		}
		b.fight.target = sim.Nobody
	}

	facing, nearest := sim.Direction(b.yaw, 0), b.weapon.Weapon().Range
	for i := range view.Players {
		other := &view.Players[i]
		if other.Team == self.Team || !other.Alive {
			continue
		}
		line := other.Position.Sub(self.Position)
		distance := line.Length()
		// Being shot makes a player look all around.
		if distance < nearest && (hurt || line.Dot(facing) >= distance*math.Cos(halfView)) && visible(view, other) {
			b.fight.target, nearest = i, distance
		}
	}
	if b.fight.target != sim.Nobody {
		b.fight.reactAt = b.clock + b.traits.reaction*math.Exp(b.random.NormFloat64()*reactionSpread)
		b.fight.forHead = b.random.Float64() < b.traits.headShare
		b.fight.tracking = false
	}
}

func visible(view *client.View, other *client.Player) bool {
	return other.Alive && view.Arena.Sees(view.Players[view.Self].Head(), other.Head())
}

// shoot follows the target, fires when roughly on it, and dodges.
func (b *Brain) shoot(view *client.View, dt float64) sim.Input {
	f := &b.fight
	eye, target := view.Players[view.Self].Head(), &view.Players[f.target]
	mark := target.Chest()
	if f.forHead || !view.Arena.Sees(eye, mark) {
		mark = target.Head()
	}
	yaw, pitch := mark.Sub(eye).Angles()
	if f.tracking { // the hand follows steady motion without lagging behind it
		limit := maxTurnRate * dt / 4
		b.yaw += min(max(math.Remainder(yaw-f.lastYaw, 2*math.Pi), -limit), limit)
		b.pitch += min(max(pitch-f.lastPitch, -limit), limit)
	}
	f.tracking, f.lastYaw, f.lastPitch = true, yaw, pitch

	// The error drifts, as a hand does, and does not jump from frame to frame.
	keep := math.Exp(-dt / wobbleTime)
	kick := b.traits.wobble * math.Sqrt(1-keep*keep)
	f.errorYaw = f.errorYaw*keep + 2*kick*b.random.NormFloat64()
	f.errorPitch = f.errorPitch*keep + kick*b.random.NormFloat64()

	if b.clock >= f.dodgeUntil {
		dodges := [...]sim.Input{{Left: math.MaxInt8}, {Left: -math.MaxInt8}, {Forward: math.MaxInt8}, {}, {Buttons: sim.Crouch}}
		f.dodge, f.dodgeUntil = dodges[b.random.IntN(len(dodges))], b.clock+0.25+0.5*b.random.Float64()
	}
	input := f.dodge
	if b.turn(yaw+f.errorYaw, pitch+f.errorPitch, dt) < triggerAngle {
		input.Buttons |= sim.Fire
	}
	return input
}
