package netcode

const (
	// windowSize is how many sequence numbers replay protection remembers.
	windowSize = 256
	// reorderHorizon is how many newer packets must have been sent before a
	// missing one counts as lost rather than overtaken: half a second at 64 Hz.
	reorderHorizon = 32
)

// Delivery is a running count of the peer's packets whose fate is known. The
// newest few are left out, since a hole among them may yet be filled.
type Delivery struct {
	// Packets were sent, lost ones included.
	Packets uint64
	Lost    uint64
}

// window remembers which recent packets arrived. That refuses replays, and
// the holes that remain in it are the loss on the path.
type window struct {
	started bool
	newest  uint64
	arrived [windowSize]bool // by sequence modulo the size

	unsettled uint64 // the oldest sequence not yet in delivery
	delivery  Delivery
	excuseGap bool // this host dropped packets, so the next hole is not the path's
	excusedTo uint64
}

// has reports whether a packet is a repeat, or too old to tell. It subtracts,
// because adding to a sequence could overflow.
func (w *window) has(sequence uint64) bool {
	if !w.started || sequence > w.newest {
		return false
	}
	return w.newest-sequence >= windowSize || w.arrived[sequence%windowSize]
}

func (w *window) add(sequence uint64) {
	if !w.started {
		// Earlier sequence numbers went to the handshake.
		w.started, w.newest, w.unsettled = true, sequence, sequence
	}
	if sequence > w.newest {
		if w.excuseGap {
			w.excuseGap, w.excusedTo = false, sequence
		}
		if sequence >= reorderHorizon {
			w.settleBefore(sequence - reorderHorizon)
		}
		for i := range min(sequence-w.newest, windowSize) {
			w.arrived[(sequence-i)%windowSize] = false
		}
		w.newest = sequence
	}
	w.arrived[sequence%windowSize] = true
}

func (w *window) settleBefore(end uint64) {
	for ; w.unsettled < end && w.unsettled <= w.newest; w.unsettled++ {
		w.delivery.Packets++
		if !w.arrived[w.unsettled%windowSize] && w.unsettled >= w.excusedTo {
			w.delivery.Lost++
		}
	}
	// The rest were jumped over. The peer chooses the jump, so it is not walked.
	if w.unsettled < end {
		w.delivery.Packets += end - w.unsettled
		if w.excusedTo < end {
			w.delivery.Lost += end - w.unsettled
		}
		w.unsettled = end
	}
}
