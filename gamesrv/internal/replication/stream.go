package replication

import (
	"encoding/binary"
	"time"
)

// A snapshot packet is
//
//	sequence u16 | baseline u8 | delta
//
// where baseline counts packets back from this one, and 0 means a full snapshot.
const (
	snapshotHeaderBytes = 3
	// baselines is how many recent snapshots each end keeps.
	baselines = 64
	// ackWindow is how many recent packets can be acknowledged, and so timed.
	ackWindow = 256
)

var le = binary.LittleEndian

// Sender is the server's end of one client's snapshots. Its zero value is ready.
type Sender struct {
	sent      uint64 // packets so far, and the next sequence before it is cut to 16 bits
	acked     uint64 // one more than the newest sequence acknowledged; 0 for none
	sentAt    [ackWindow]time.Time
	snapshots [baselines]Snapshot
}

// Append appends the packet for a snapshot that is about to be sent.
func (s *Sender) Append(b []byte, snapshot *Snapshot, now time.Time) []byte {
	base, age := &Snapshot{}, s.sent+1-s.acked
	if s.acked > 0 && age < baselines {
		base = &s.snapshots[(s.acked-1)%baselines]
	} else {
		age = 0
	}
	b = append(le.AppendUint16(b, uint16(s.sent)), byte(age))
	b = appendDelta(b, base, snapshot)
	s.snapshots[s.sent%baselines], s.sentAt[s.sent%ackWindow] = *snapshot, now
	s.sent++
	return b
}

// Acknowledge makes a snapshot the baseline, and returns when it was sent. It
// reports false for an ack that is stale, repeated or of nothing that was sent.
func (s *Sender) Acknowledge(sequence uint16) (sentAt time.Time, fresh bool) {
	behind := uint64(uint16(s.sent-1) - sequence)
	if behind >= min(ackWindow, s.sent-s.acked) {
		return time.Time{}, false
	}
	s.acked = s.sent - behind
	return s.sentAt[(s.acked-1)%ackWindow], true
}

// Receiver is the client's end. Its zero value is ready.
type Receiver struct {
	started bool
	newest  uint16
	held    [baselines]heldSnapshot
}

type heldSnapshot struct {
	Snapshot
	sequence uint16
	valid    bool
}

// Read decodes a packet, and reports whether it is now the newest snapshot. A
// packet that was overtaken is of no use, and is ignored.
func (r *Receiver) Read(packet []byte) bool {
	if len(packet) < snapshotHeaderBytes {
		return false
	}
	sequence, age := le.Uint16(packet), uint16(packet[2])
	if r.started && int16(sequence-r.newest) <= 0 {
		return false
	}
	var snapshot Snapshot
	if age > 0 {
		base := r.find(sequence - age)
		if base == nil {
			return false
		}
		snapshot = *base
	}
	if !applyDelta(&snapshot, packet[snapshotHeaderBytes:]) {
		return false
	}
	r.started, r.newest = true, sequence
	r.held[sequence%baselines] = heldSnapshot{snapshot, sequence, true}
	return true
}

// Ack returns the sequence of the newest snapshot.
func (r *Receiver) Ack() uint16 { return r.newest }

// Newest returns the newest snapshot, or nil before the first.
func (r *Receiver) Newest() *Snapshot { return r.find(r.newest) }

// Around returns the snapshots on either side of a tick. Beyond those held,
// both are the nearest one. There must be a snapshot.
func (r *Receiver) Around(tick float64) (before, after *Snapshot) {
	after = r.Newest()
	for back := range uint16(baselines) {
		if s := r.find(r.newest - back); s != nil {
			if float64(s.Tick) <= tick {
				return s, after
			}
			after = s
		}
	}
	return after, after
}

func (r *Receiver) find(sequence uint16) *Snapshot {
	if held := &r.held[sequence%baselines]; held.valid && held.sequence == sequence {
		return &held.Snapshot
	}
	return nil
}
