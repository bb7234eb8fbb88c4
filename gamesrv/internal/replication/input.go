package replication

import (
	"math"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
)

// An input packet is
//
//	ack u16 | held u16 | down packets u32 | down lost u32 | sequence u32 | inputs
//
// with one to four inputs, newest first, each
//
//	forward i8 | left i8 | yaw i16 | pitch i16 | buttons u8 | weapon u8 | view tick u32 | view 256ths u8
const (
	// InputsPerPacket is the new input and the three before it.
	InputsPerPacket = 4
	// ViewSteps is how finely a view divides a tick.
	ViewSteps = 256
	// MaxHeld is the longest hold that fits. It stands for any longer one too.
	MaxHeld = math.MaxUint16 * heldUnit

	heldUnit         = 16 * time.Microsecond
	inputHeaderBytes = 16
	inputBytes       = 13
)

// Input is a player's input and the tick, with its fraction, that was on screen when they gave it.
type Input struct {
	sim.Input
	View float64
}

// Report is what only the client can count. The counts run for the whole
// connection and wrap, so a lost report loses nothing.
type Report struct {
	// Packets and Lost are the fate of the server's packets.
	Packets, Lost uint32
}

// InputPacket is all that a client ever says.
type InputPacket struct {
	// Ack is the newest snapshot decoded, and Held how long ago it arrived.
	Ack    uint16
	Held   time.Duration
	Report Report
	// Sequence numbers Inputs[0], from 1. Inputs[n] is Sequence - n.
	Sequence uint32
	Count    int
	Inputs   [InputsPerPacket]Input
}

// Append appends the packet's bytes.
func (p *InputPacket) Append(b []byte) []byte {
	b = le.AppendUint16(b, p.Ack)
	b = le.AppendUint16(b, uint16(min(max(p.Held, 0), MaxHeld)/heldUnit))
	for _, n := range [...]uint32{p.Report.Packets, p.Report.Lost, p.Sequence} {
		b = le.AppendUint32(b, n)
	}
	for _, in := range p.Inputs[:p.Count] {
		tick, fraction := math.Modf(in.View)
		b = append(b, byte(in.Forward), byte(in.Left))
		b = le.AppendUint16(le.AppendUint16(b, uint16(in.Yaw)), uint16(in.Pitch))
		b = append(b, byte(in.Buttons), byte(in.Weapon))
		b = append(le.AppendUint32(b, uint32(tick)), byte(fraction*ViewSteps))
	}
	return b
}

// ParseInputPacket decodes a packet, and reports whether it was well formed.
// The inputs in it may still be invalid.
func ParseInputPacket(b []byte) (InputPacket, bool) {
	count := (len(b) - inputHeaderBytes) / inputBytes
	if count < 1 || count > InputsPerPacket || len(b) != inputHeaderBytes+count*inputBytes {
		return InputPacket{}, false
	}
	p := InputPacket{
		Ack:      le.Uint16(b),
		Held:     time.Duration(le.Uint16(b[2:])) * heldUnit,
		Report:   Report{Packets: le.Uint32(b[4:]), Lost: le.Uint32(b[8:])},
		Sequence: le.Uint32(b[12:]),
		Count:    count,
	}
	for n := range count {
		in := b[inputHeaderBytes+n*inputBytes:]
		p.Inputs[n].Input = sim.Input{
			Forward: int8(in[0]), Left: int8(in[1]),
			Yaw: sim.Angle(le.Uint16(in[2:])), Pitch: sim.Angle(le.Uint16(in[4:])),
			Buttons: sim.Buttons(in[6]), Weapon: sim.WeaponID(in[7]),
		}
		p.Inputs[n].View = float64(le.Uint32(in[8:])) + float64(in[12])/ViewSteps
	}
	return p, p.Sequence >= uint32(count)
}
