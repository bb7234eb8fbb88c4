package replication

import (
	"encoding/binary"
	"math"
)

// A delta is
//
//	header record | mask of changed entities, uvarint | a record for each of them
//
// and a record is
//
//	mask of changed fields, uvarint | for each of them, new minus old, zigzag varint
//
// Differences wrap at 32 bits. A full snapshot is a delta against the zero Snapshot.

func appendDelta(b []byte, base, next *Snapshot) []byte {
	from, to := base.fields(), next.fields()
	b = appendRecord(b, from[:], to[:])
	var changed uint64
	for i := range next.Entities {
		if base.Entities[i] != next.Entities[i] {
			changed |= 1 << i
		}
	}
	b = binary.AppendUvarint(b, changed)
	for i := range next.Entities {
		if changed&(1<<i) != 0 {
			from, to := base.Entities[i].fields(), next.Entities[i].fields()
			b = appendRecord(b, from[:], to[:])
		}
	}
	return b
}

func appendRecord(b []byte, from, to []*int32) []byte {
	var changed uint64
	for i := range to {
		if *from[i] != *to[i] {
			changed |= 1 << i
		}
	}
	b = binary.AppendUvarint(b, changed)
	for i := range to {
		if changed&(1<<i) != 0 {
			b = binary.AppendVarint(b, int64(*to[i]-*from[i]))
		}
	}
	return b
}

// applyDelta turns a copy of the baseline into the new snapshot, and reports
// whether the delta was well formed.
func applyDelta(s *Snapshot, delta []byte) bool {
	r := deltaReader{rest: delta}
	header := s.fields()
	r.record(header[:])
	changed := r.mask(len(s.Entities))
	for i := range s.Entities {
		if changed&(1<<i) != 0 {
			fields := s.Entities[i].fields()
			r.record(fields[:])
		}
	}
	return !r.failed && len(r.rest) == 0
}

// deltaReader reads zeros once it has failed, so that callers check only at the end.
type deltaReader struct {
	rest   []byte
	failed bool
}

func (r *deltaReader) uvarint(limit uint64) uint64 {
	value, size := binary.Uvarint(r.rest)
	if r.failed = r.failed || size <= 0 || value > limit; r.failed {
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *deltaReader) mask(bits int) uint64 { return r.uvarint(1<<bits - 1) }

func (r *deltaReader) record(fields []*int32) {
	changed := r.mask(len(fields))
	for i, field := range fields {
		if changed&(1<<i) != 0 {
			zigzag := uint32(r.uvarint(math.MaxUint32))
			*field += int32(zigzag>>1) ^ -int32(zigzag&1)
		}
	}
}
