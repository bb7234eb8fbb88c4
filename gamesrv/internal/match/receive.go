package match

import (
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/internal/netcode"
	"github.com/tickwatch/tickwatch/gamesrv/internal/replication"
	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
)

// maxPacketsPerFrame bounds the time that a flood can take from a frame.
const maxPacketsPerFrame = 512

// malformedInput is an authentic packet that the game cannot read.
const malformedInput netcode.Refusal = "malformed_input"

// drainSocket handles the packets that arrived since the last frame.
func (m *Match) drainSocket(now time.Time) {
	for range maxPacketsPerFrame {
		datagram, ok := m.config.Conn.Read(m.buffer[:])
		if !ok {
			break
		}
		if datagram.AfterOverflow {
			m.server.ExcuseGaps()
		}
		switch event := m.server.Receive(datagram.Data, datagram.From, now); {
		case event.Refusal != netcode.Accepted:
			m.refused[event.Refusal]++
		case event.Kind == netcode.Joined:
			m.seats[event.Slot].session = session{}
		case event.Kind == netcode.Payload:
			m.receiveInputs(event.Slot, event.Payload, datagram.Arrived)
		}
	}
	m.server.Update(now)
	for slot := range m.seats {
		m.world.SetPresent(slot, m.server.Connected(slot))
		m.attend(&m.seats[slot], m.server.Connected(slot), now)
		if m.server.Connected(slot) {
			m.seats[slot].window.IP = m.server.Address(slot).Addr()
			m.seats[slot].countUplink(m.server.Uplink(slot))
		}
	}
	m.lastFrame = now
}

func (m *Match) receiveInputs(slot int, payload []byte, arrived time.Time) {
	s := &m.seats[slot]
	packet, ok := replication.ParseInputPacket(payload)
	if !ok {
		m.refused[malformedInput]++
		return
	}
	if sentAt, fresh := s.snapshots.Acknowledge(packet.Ack); fresh && packet.Held < replication.MaxHeld {
		s.rtt.add(max(0, arrived.Sub(sentAt)-packet.Held), &s.window)
	}
	s.countReport(packet.Report, m.server.Sent(slot))

	// In ticks, not by the clock: while the server stalls, no game time passes.
	arrivedTick := float64(m.world.Tick) + min(max(m.ticks(arrived.Sub(m.lastFrame)), 0), 1)
	for back := packet.Count - 1; back >= 0; back-- {
		s.inputs.push(queuedInput{
			Input:    packet.Inputs[back],
			sequence: packet.Sequence - uint32(back),
			dueTick:  arrivedTick - float64(back),
		}, &s.window)
	}
}

// chooseCommands gives every player exactly one command, and settles its view.
func (m *Match) chooseCommands() {
	for slot := range m.seats {
		s := &m.seats[slot]
		if !m.server.Connected(slot) {
			m.commands[slot] = sim.Command{}
			continue
		}
		input := s.inputs.pop(&s.window)
		m.commands[slot].Input = input.Input.Input
		if input.fires() {
			// The snapshot's way down and the input's way up make one round trip.
			measured := input.dueTick - m.ticks(s.rtt.typical()) - replication.InterpolationTicks
			s.claimedView = input.View
			m.commands[slot].View, s.rewind = m.world.Rewind(input.View, measured, m.ticks(m.config.RewindCap))
		}
	}
}

func (m *Match) ticks(d time.Duration) float64 { return float64(d) / float64(m.period) }
