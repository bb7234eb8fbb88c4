package link

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/internal/udp"
)

// mirror is a peer that echoes every packet at once.
type mirror struct {
	now     time.Time
	waiting []udp.Datagram
	seen    []uint64
}

func (m *mirror) Write(packet []byte, _ netip.AddrPort) {
	m.seen = append(m.seen, binary.BigEndian.Uint64(packet))
	m.waiting = append(m.waiting, udp.Datagram{Data: slices.Clone(packet), Arrived: m.now})
}

func (m *mirror) Read([]byte) (datagram udp.Datagram, ok bool) {
	if ok = len(m.waiting) > 0; ok {
		datagram, m.waiting = m.waiting[0], m.waiting[1:]
	}
	return datagram, ok
}

// ping sends the client's time once a tick, and returns the round trips in milliseconds.
func ping(conditions Conditions, ticks int) (peer *mirror, trips []float64) {
	const period = time.Second / 64
	peer = &mirror{now: time.Unix(1000, 0)}
	e, buffer := New(peer, 1), make([]byte, 8)
	for range ticks {
		peer.now = peer.now.Add(period)
		now := e.Begin(peer.now, period, conditions)
		for echo, ok := e.Read(buffer); ok; echo, ok = e.Read(buffer) {
			trips = append(trips, float64(echo.Arrived.UnixNano()-int64(binary.BigEndian.Uint64(echo.Data)))/1e6)
		}
		e.Write(binary.BigEndian.AppendUint64(nil, uint64(now.UnixNano())), netip.AddrPort{})
	}
	return peer, trips
}

func TestDelayIsExactThoughTicksAreCoarse(t *testing.T) {
	_, trips := ping(Conditions{Delay: 3 * time.Millisecond}, 100)
	if low, high := slices.Min(trips), slices.Max(trips); low != 6 || high != 6 {
		t.Errorf("round trips run from %g to %g ms, want 6", low, high)
	}
}

func TestWideJitterReordersAndKeepsTheMean(t *testing.T) {
	peer, trips := ping(Conditions{Delay: 50 * time.Millisecond, Jitter: 40 * time.Millisecond}, 10_000)
	var sum float64
	for _, trip := range trips {
		sum += trip
	}
	if mean := sum / float64(len(trips)); math.Abs(mean-100) > 1.5 || slices.Min(trips) < 20 || slices.Max(trips) > 180 {
		t.Errorf("round trips run from %g to %g ms with mean %g, want 20 to 180 with mean 100", slices.Min(trips), slices.Max(trips), mean)
	}
	if slices.IsSorted(peer.seen) {
		t.Error("nothing was reordered on the way up")
	}
}

func TestLossAppliesEachWay(t *testing.T) {
	peer, trips := ping(Conditions{Loss: 0.1}, 20_000)
	up, down := 1-float64(len(peer.seen))/20_000, 1-float64(len(trips))/float64(len(peer.seen))
	if math.Abs(up-0.1) > 0.01 || math.Abs(down-0.1) > 0.01 {
		t.Errorf("lost %.3f up and %.3f down, want 0.1", up, down)
	}
}
