// Package replication is the game's wire format, carried in netcode payloads:
// snapshots from the server, as deltas against the last one acknowledged, and
// inputs from the client. Nothing is ever resent, because each packet makes the
// ones before it unnecessary. Nothing allocates.
package replication

import (
	"math"

	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
)

// InterpolationTicks is how far behind the arriving snapshots a client draws
// other players, so that it can ride out one lost packet.
const InterpolationTicks = 2

// unitsPerMetre quantises positions and speeds.
const unitsPerMetre = 256

// Snapshot is what one client is told about one tick. It is a plain value.
type Snapshot struct {
	Header
	Entities [sim.MaxPlayers]Entity
}

// Header is the part of a snapshot that is not about any one player.
type Header struct {
	Tick int32
	// LastInput is the sequence of the recipient's newest input that Tick includes.
	LastInput          int32
	Phase              int32
	Rounds, RoundKills [sim.Teams]int32
	// These never change, so only a full snapshot pays for them.
	Arena, TickRate, Self int32
}

// Entity is a player, quantised. The zero Entity is nobody.
type Entity struct {
	X, Y, Yaw, Pitch, Z, Rise            int32
	Health, Crouched, Life, Weapon, Team int32
}

// The fields in wire order. Those that change most come first, to keep the mask in one byte.

func (h *Header) fields() [10]*int32 {
	return [...]*int32{
		&h.Tick, &h.LastInput, &h.Phase, &h.Rounds[0], &h.Rounds[1], &h.RoundKills[0], &h.RoundKills[1],
		&h.Arena, &h.TickRate, &h.Self,
	}
}

func (e *Entity) fields() [11]*int32 {
	return [...]*int32{&e.X, &e.Y, &e.Yaw, &e.Pitch, &e.Z, &e.Rise, &e.Health, &e.Crouched, &e.Life, &e.Weapon, &e.Team}
}

// Capture fills in everything but the recipient's own fields, Self and LastInput.
func (s *Snapshot) Capture(world *sim.World) {
	*s = Snapshot{Header: Header{
		Tick: int32(world.Tick), Phase: int32(world.Score.Phase),
		Arena: int32(world.Arena().Checksum), TickRate: int32(world.TickRate()),
	}}
	for team := range sim.Teams {
		s.Rounds[team], s.RoundKills[team] = int32(world.Score.Rounds[team]), int32(world.Score.RoundKills[team])
	}
	for i := range world.Players {
		p := &world.Players[i]
		s.Entities[i] = Entity{
			X: quantise(p.Position.X), Y: quantise(p.Position.Y), Z: quantise(p.Position.Z), Rise: quantise(p.Rise),
			Yaw: int32(p.Yaw), Pitch: int32(p.Pitch),
			Health: int32(p.Health), Life: int32(p.Life), Weapon: int32(p.Weapon), Team: int32(p.Team),
		}
		if p.Crouched {
			s.Entities[i].Crouched = 1
		}
	}
}

func quantise(metres float64) int32 { return int32(math.Round(metres * unitsPerMetre)) }

// Body returns the entity as movement sees it.
func (e *Entity) Body() sim.Body {
	position := sim.Vec{X: float64(e.X), Y: float64(e.Y), Z: float64(e.Z)}.Scale(1.0 / unitsPerMetre)
	return sim.Body{Position: position, Rise: float64(e.Rise) / unitsPerMetre, Crouched: e.Crouched != 0}
}

// Pose returns the entity as it is drawn.
func (e *Entity) Pose() sim.Pose {
	body := e.Body()
	return sim.Pose{Position: body.Position, Crouched: body.Crouched, Alive: e.Health > 0, Life: int(e.Life)}
}
