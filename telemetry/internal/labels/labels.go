// Package labels caps how many values of a field a collector tells apart, so
// that one sender's mistake cannot multiply the rows of every rollup.
//
// Places are given first come, first served, and lost after an hour unused.
// While none is free, the busiest waiting values take the places of the least
// busy, a few each round. So junk never keeps out a value that is really in use.
package labels

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// What is stored in place of a value that has no place.
const (
	Overflow    = "(other)"
	OverflowASN = math.MaxUint32
)

const (
	idleLimit     = time.Hour
	round         = 10 * time.Second
	swapsPerRound = 4
	waitingSlots  = 8192
	// sighting is the weight that one use adds. Each round halves every weight.
	sighting = 1.0
)

// Set is the values of one field. It is safe for concurrent use.
type Set struct {
	limit int
	seed  maphash.Seed

	mu      sync.Mutex
	held    map[string]*value
	waiting []value
	// roundAt is when the current round began.
	roundAt time.Time
}

type value struct {
	name   string
	weight float64
	usedAt int64
}

// NewSet returns a set with so many places.
func NewSet(limit int) *Set {
	return &Set{limit: limit, seed: maphash.MakeSeed(), held: map[string]*value{}}
}

// Limit returns the number of places.
func (s *Set) Limit() int { return s.limit }

// Admit reports whether a value may be stored as itself.
func (s *Set) Admit(name []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.held[string(name)]
	if known == nil && len(s.held) >= s.limit {
		s.wait(name)
		return false
	}
	if known == nil {
		known = &value{name: string(name)}
		s.held[known.name] = known
	}
	known.weight, known.usedAt = known.weight+sighting, s.roundAt.Unix()
	return true
}

// wait counts a value that has no place. One that was seen again keeps its slot,
// so a stream of values that never recur displaces only its own kind.
func (s *Set) wait(name []byte) {
	if s.waiting == nil {
		s.waiting = make([]value, waitingSlots)
	}
	switch slot := &s.waiting[maphash.Bytes(s.seed, name)%waitingSlots]; {
	case slot.name == string(name):
		slot.weight += sighting
	case slot.weight <= sighting:
		*slot = value{name: string(name), weight: sighting}
	default:
		slot.weight -= sighting / 8 // Slowly, so that a busier rival still gets its turn.
	}
}

// Advance starts a round if one is due. Call it before admitting a batch's values.
func (s *Set) Advance(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.roundAt).Abs() < round {
		return
	}
	s.roundAt = now
	for name, held := range s.held {
		if held.usedAt < now.Add(-idleLimit).Unix() {
			delete(s.held, name)
		}
	}
	if len(s.held) < s.limit {
		s.waiting = nil
	}
	s.swap()
	for _, held := range s.held {
		held.weight /= 2
	}
	for i := range s.waiting {
		s.waiting[i].weight /= 2
	}
}

func (s *Set) swap() {
	var recurring []*value
	for i := range s.waiting {
		if s.waiting[i].weight > sighting {
			recurring = append(recurring, &s.waiting[i])
		}
	}
	if len(recurring) == 0 {
		return
	}
	slices.SortFunc(recurring, func(a, b *value) int { return cmp.Compare(b.weight, a.weight) })
	quietest := slices.SortedFunc(maps.Values(s.held), func(a, b *value) int { return cmp.Compare(a.weight, b.weight) })
	for i := 0; i < min(swapsPerRound, len(recurring), len(quietest)) && recurring[i].weight > quietest[i].weight; i++ {
		delete(s.held, quietest[i].name)
		s.held[recurring[i].name] = &value{name: recurring[i].name, weight: recurring[i].weight, usedAt: s.roundAt.Unix()}
		*recurring[i] = value{}
	}
}

// Held returns the values that have a place, in no order.
func (s *Set) Held() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.held))
}
