package wire

import (
	"encoding/binary"
	"math"
)

// Cursor reads values from Data. Once it is Broken it yields only zeros.
type Cursor struct {
	Data   []byte
	At     int
	Broken bool
}

// Left is the number of bytes not yet read.
func (c *Cursor) Left() int { return len(c.Data) - c.At }

// Break marks the data as cut short or malformed.
func (c *Cursor) Break() { c.Broken, c.At = true, len(c.Data) }

// Uint reads a uint.
func (c *Cursor) Uint() uint64 {
	if c.At < len(c.Data) && c.Data[c.At] < 0x80 {
		c.At++
		return uint64(c.Data[c.At-1])
	}
	value, length := binary.Uvarint(c.Data[c.At:])
	if length <= 0 {
		c.Break()
		return 0
	}
	c.At += length
	return value
}

// Int reads an int.
func (c *Cursor) Int() int64 {
	zigzag := c.Uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Length reads the length of a list or text, which cannot exceed the bytes left.
func (c *Cursor) Length() int {
	length := c.Uint()
	if length > uint64(c.Left()) {
		c.Break()
		return 0
	}
	return int(length)
}

// Text reads a length and returns that many bytes of Data.
func (c *Cursor) Text() []byte {
	length := c.Length()
	c.At += length
	return c.Data[c.At-length : c.At : c.At]
}

// Float reads a float.
func (c *Cursor) Float() float32 {
	if c.Left() < 4 {
		c.Break()
		return 0
	}
	c.At += 4
	return math.Float32frombits(binary.LittleEndian.Uint32(c.Data[c.At-4:]))
}

// Skip passes over one value.
func (c *Cursor) Skip(kind Type) {
	switch kind {
	case Int, Time:
		c.Uint()
	case Float:
		c.Float()
	case Text, Address:
		c.Text()
	case Floats:
		c.skipEach(Float)
	case Buckets:
		c.skipEach(Int, Int)
	case Amounts:
		c.skipEach(Text, Float)
	}
}

func (c *Cursor) skipEach(parts ...Type) {
	for left := c.Length(); left > 0 && !c.Broken; left-- {
		for _, part := range parts {
			c.Skip(part)
		}
	}
}
