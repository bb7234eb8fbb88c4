// Package link emulates a network path, with delay, jitter and loss each way,
// at the client's end of a real socket.
//
// It runs once a tick and has no timers, yet its delays are exact. A packet on
// the way down is given its arrival time by arithmetic. A packet on the way up
// cannot be sent between ticks, so instead the client lives in the past: it is
// told that the time is one uplink delay ago, and what it sends then leaves at
// once. The server cannot tell the difference, and a tick that the scheduler
// runs late adds nothing to the delay. Only jitter of more than a tick is spent
// in a queue, which is what reorders packets.
package link

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/internal/udp"
)

// Conditions describe each direction of a path. A packet's delay is uniform
// within Jitter of Delay, and never negative.
type Conditions struct {
	Delay, Jitter time.Duration
	Loss          float64
}

// Emulator is a udp.Conn behind an emulated path.
type Emulator struct {
	conn       udp.Conn
	random     *rand.Rand
	conditions Conditions

	clientNow time.Time
	sendAt    time.Time // when this tick's packets leave; zero for at once
	up, down  []parcel  // by time
	spare     [][]byte
}

type parcel struct {
	data []byte
	peer netip.AddrPort
	at   time.Time
}

// New returns an emulator in front of conn.
func New(conn udp.Conn, seed uint64) *Emulator {
	return &Emulator{conn: conn, random: rand.New(rand.NewPCG(seed, 1))}
}

// Begin starts a tick of the given period, and returns the time that the client
// must use throughout it.
func (e *Emulator) Begin(now time.Time, period time.Duration, conditions Conditions) time.Time {
	e.conditions = conditions
	for len(e.up) > 0 && !e.up[0].at.After(now) {
		e.conn.Write(e.up[0].data, e.up[0].peer)
		e.up = e.pop(e.up)
	}

	delay := e.delay()
	queued := (delay - max(0, conditions.Delay-conditions.Jitter)).Truncate(period)
	e.sendAt = time.Time{}
	if queued > 0 {
		e.sendAt = now.Add(queued - period/2) // the nearest tick, though it come a little early
	}
	if past := now.Add(queued - delay); past.After(e.clientNow) {
		e.clientNow = past
	}
	return e.clientNow
}

// Read implements udp.Conn.
func (e *Emulator) Read(buffer []byte) (udp.Datagram, bool) {
	for !e.deliverable() {
		datagram, ok := e.conn.Read(buffer)
		if !ok {
			return udp.Datagram{}, false
		}
		if !e.loses() {
			e.down = e.push(e.down, datagram.Data, datagram.From, datagram.Arrived.Add(e.delay()))
		}
	}
	next := e.down[0]
	datagram := udp.Datagram{Data: buffer[:copy(buffer, next.data)], From: next.peer, Arrived: next.at}
	e.down = e.pop(e.down)
	return datagram, true
}

// Write implements udp.Conn.
func (e *Emulator) Write(packet []byte, to netip.AddrPort) {
	switch {
	case e.loses():
	case e.sendAt.IsZero():
		e.conn.Write(packet, to)
	default:
		e.up = e.push(e.up, packet, to, e.sendAt)
	}
}

// Flush sends at once whatever is still on its way up.
func (e *Emulator) Flush() {
	for ; len(e.up) > 0; e.up = e.pop(e.up) {
		e.conn.Write(e.up[0].data, e.up[0].peer)
	}
}

func (e *Emulator) deliverable() bool { return len(e.down) > 0 && !e.down[0].at.After(e.clientNow) }

func (e *Emulator) loses() bool { return e.random.Float64() < e.conditions.Loss }

func (e *Emulator) delay() time.Duration {
	return max(0, e.conditions.Delay+time.Duration((2*e.random.Float64()-1)*float64(e.conditions.Jitter)))
}

func (e *Emulator) push(queue []parcel, data []byte, peer netip.AddrPort, at time.Time) []parcel {
	var buffer []byte
	if n := len(e.spare); n > 0 {
		buffer, e.spare = e.spare[n-1], e.spare[:n-1]
	}
	i := len(queue)
	for i > 0 && queue[i-1].at.After(at) {
		i--
	}
	return slices.Insert(queue, i, parcel{append(buffer, data...), peer, at})
}

func (e *Emulator) pop(queue []parcel) []parcel {
	e.spare = append(e.spare, queue[0].data[:0])
	return slices.Delete(queue, 0, 1)
}
