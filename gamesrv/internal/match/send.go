package match

// sendSnapshots sends each client the new tick, as a delta against what it has acknowledged.
func (m *Match) sendSnapshots() {
	m.snapshot.Capture(m.world)
	for slot := range m.seats {
		if !m.server.Connected(slot) {
			continue
		}
		s := &m.seats[slot]
		m.snapshot.Self, m.snapshot.LastInput = int32(slot), int32(s.inputs.last.sequence)
		now := m.config.Clock() // read afresh, or the frame's own work would count as latency
		payload := s.snapshots.Append(m.buffer[:0], &m.snapshot, now)
		m.frames.BytesSent += uint64(m.server.Send(slot, payload, now))
	}
}
