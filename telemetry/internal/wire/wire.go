// Package wire reads and writes the framing of a binary batch, as
// docs/binary-batches.md specifies it. It judges no value.
//
//	batch   = Magic, Version, uint fields, field…, uint rows, row…, [drops]
//	field   = Type, text name
//	row     = uint sent, uint cleared, a value for each bit of sent
//	drops   = uint n, (text reason, uint rows)…
//
// A uint is an unsigned LEB128 varint, and an int is the same after zigzag
// coding. Bit i of a mask is field i. A field in neither mask stays as it was in
// the row before, except that a list lasts for one row.
package wire

import (
	"encoding/binary"
	"math"
)

// The start of a batch. No UTF-8 text, and no gzip, opens with Magic.
const (
	Magic   = "\x89TWB"
	Version = 1
)

// MaxFields is the number of bits in a mask.
const MaxFields = 64

// Type says how a field's values are written.
type Type byte

// The types.
const (
	Int     Type = 1 + iota // int
	Float                   // IEEE 754 binary32, little-endian
	Text                    // uint length, UTF-8
	Time                    // int: Unix milliseconds, less the field's last value
	Address                 // uint length, which is 4 or 16, then the bytes
	Floats                  // uint n, float…
	Buckets                 // uint n, (int bucket less the one before, uint count)…
	Amounts                 // uint n, (text, float)…
)

// Valid reports whether this version has the type.
func (t Type) Valid() bool { return t >= Int && t <= Amounts }

// List reports whether a value of the type lasts for one row only.
func (t Type) List() bool { return t >= Floats }

func (t Type) String() string {
	return [...]string{"", "int", "float", "text", "time", "address", "floats", "buckets", "amounts"}[t]
}

// AppendText appends a length and the text.
func AppendText[T string | []byte](out []byte, text T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

// AppendFloat appends a float.
func AppendFloat(out []byte, value float32) []byte {
	return binary.LittleEndian.AppendUint32(out, math.Float32bits(value))
}

// DropReasons lists the reasons for lost rows that a collector tells apart.
func DropReasons() []string {
	return []string{"queue_full", "backlog_full", "unencodable", "rejected", "refused", "undelivered", "closed"}
}

// AppendDrops ends a batch with the rows that its sender has lost, by reason.
func AppendDrops(batch []byte, drops map[string]uint64) []byte {
	batch = binary.AppendUvarint(batch, uint64(len(drops)))
	for reason, rows := range drops {
		batch = binary.AppendUvarint(AppendText(batch, reason), rows)
	}
	return batch
}
