package table

import (
	"encoding/binary"
	"errors"
	"math"
)

// A packed row is, for each known value, the column's position plus one and
// then the value; a zero byte ends the row.
//
//	Text, Label     length, bytes
//	Amount, Number  float32, little-endian
//	Histogram       length, then bucket and count for each entry
//	Amounts         length, then text and float32 for each entry
//	all others      the integer; times are Unix milliseconds
//
// Lengths and integers are signed varints.
const endOfRow = 0

// ErrDamaged means that packed rows do not follow the layout.
var ErrDamaged = errors.New("the packed rows are damaged")

// Value is one cell. Its column's kind says which field holds it.
type Value struct {
	Known   bool
	Int     int64
	Float   float32
	Text    []byte
	Buckets []Bucket
	Amounts map[string]float32
}

// Bucket is one entry of a histogram, on the scale of package logbucket.
type Bucket struct {
	Index int16
	Count uint64
}

// Row has one Value for each column. It is meant to be reused.
type Row []Value

// NewRow returns a row in which nothing is known.
func (t Table) NewRow() Row { return make(Row, len(t.Columns)) }

// Clear makes every value unknown and zero, and keeps the buffers.
func (r Row) Clear() {
	for i := range r {
		r[i] = Value{Text: r[i].Text[:0], Buckets: r[i].Buckets[:0]}
	}
}

// Pack appends a row to packed.
func (t Table) Pack(packed []byte, row Row) []byte {
	for i := range row {
		value := &row[i]
		if !value.Known {
			continue
		}
		packed = append(packed, byte(i+1))
		switch t.Columns[i].Kind {
		case Text, Label:
			packed = appendText(packed, value.Text)
		case Amount, Number:
			packed = appendFloat(packed, value.Float)
		case Histogram:
			packed = binary.AppendVarint(packed, int64(len(value.Buckets)))
			for _, bucket := range value.Buckets {
				packed = binary.AppendVarint(binary.AppendVarint(packed, int64(bucket.Index)), int64(bucket.Count))
			}
		case Amounts:
			packed = binary.AppendVarint(packed, int64(len(value.Amounts)))
			for name, amount := range value.Amounts {
				packed = appendFloat(appendText(packed, []byte(name)), amount)
			}
		default:
			packed = binary.AppendVarint(packed, value.Int)
		}
	}
	return append(packed, endOfRow)
}

// Unpack reads the first row of packed into row, and returns the rest.
func (t Table) Unpack(packed []byte, row Row) ([]byte, error) {
	row.Clear()
	in := cursor{rest: packed}
	for tag := in.take(1); !in.damaged && tag[0] != endOfRow; tag = in.take(1) {
		index := int(tag[0]) - 1
		if index >= len(row) {
			return nil, ErrDamaged
		}
		in.value(t.Columns[index].Kind, &row[index])
	}
	if in.damaged {
		return nil, ErrDamaged
	}
	return in.rest, nil
}

func appendText(packed, text []byte) []byte {
	return append(binary.AppendVarint(packed, int64(len(text))), text...)
}

func appendFloat(packed []byte, value float32) []byte {
	return binary.LittleEndian.AppendUint32(packed, math.Float32bits(value))
}

// cursor reads packed values, and yields zeros once it has met damage.
type cursor struct {
	rest    []byte
	damaged bool
}

func (c *cursor) value(kind Kind, value *Value) {
	value.Known = true
	switch kind {
	case Text, Label:
		value.Text = append(value.Text, c.take(c.varint())...)
	case Amount, Number:
		value.Float = c.float()
	case Histogram:
		for left := c.varint(); left > 0 && !c.damaged; left-- {
			value.Buckets = append(value.Buckets, Bucket{Index: int16(c.varint()), Count: uint64(c.varint())})
		}
	case Amounts:
		value.Amounts = map[string]float32{}
		for left := c.varint(); left > 0 && !c.damaged; left-- {
			name := string(c.take(c.varint()))
			value.Amounts[name] = c.float()
		}
	default:
		value.Int = c.varint()
	}
}

func (c *cursor) take(length int64) []byte {
	if length < 0 || length > int64(len(c.rest)) {
		c.damaged = true
		return nil
	}
	taken := c.rest[:length]
	c.rest = c.rest[length:]
	return taken
}

func (c *cursor) varint() int64 {
	value, length := binary.Varint(c.rest)
	if length <= 0 {
		c.damaged = true
		return 0
	}
	c.rest = c.rest[length:]
	return value
}

func (c *cursor) float() float32 {
	if bits := c.take(4); !c.damaged {
		return math.Float32frombits(binary.LittleEndian.Uint32(bits))
	}
	return 0
}
