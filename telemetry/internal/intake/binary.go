package intake

import (
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
	"github.com/tickwatch/tickwatch/telemetry/internal/wire"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

// binaryField is a field that a batch declares.
type binaryField struct {
	// Field is nil if the stream has none of that name.
	*Field
	name            string
	wire            wire.Type
	lowest, highest float64
	time            int64
	// flaw is what is wrong with its value, in every row until that is replaced.
	flaw error
}

// binaryBatch is the state that one row leaves for the next. A value is checked
// once, however many rows repeat it.
type binaryBatch struct {
	*rowReader
	in     wire.Cursor
	fields []binaryField
	values table.Row
	// These are masks of fields.
	lists, unknown, given, flawed uint64
}

func (r *rowReader) readBinary() error {
	if err := r.readBody(); err != nil {
		return err
	}
	r.ip, r.frames, r.lateness = noAddress, r.frames[:0], r.lateness[:0]
	b := binaryBatch{rowReader: r, in: wire.Cursor{Data: r.body, At: len(wire.Magic)}, values: r.layout.NewRow()}
	if err := b.readHeader(); err != nil {
		return err
	}
	rows := b.in.Uint()
	if rows > MaxRows {
		return errTooManyRows()
	}
	for number := 1; number <= int(rows); number++ {
		if err := b.readRow(number); err != nil {
			return err
		}
	}
	if b.in.Left() > 0 {
		b.readDrops()
	}
	if b.in.Broken || b.in.Left() > 0 {
		return malformed("does not end after its %d rows and its drops", rows)
	}
	return nil
}

func malformed(format string, args ...any) error {
	return fault.New(fault.Malformed, "the binary batch "+format+"; none of it was kept", args...)
}

func (r *rowReader) readBody() error {
	for r.body = r.body[:0]; ; {
		r.body = slices.Grow(r.body, readBufferBytes)
		read, err := r.input.Read(r.body[len(r.body):cap(r.body)])
		if r.body = r.body[:len(r.body)+read]; len(r.body) > MaxBinaryBytes {
			return fault.New(fault.TooLarge, "the binary batch is larger than %d bytes; send it in parts", MaxBinaryBytes)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = r.grow(len(r.body))
		}
		if err != nil {
			return err
		}
	}
}

func (b *binaryBatch) readHeader() error {
	if version := b.in.Uint(); version != wire.Version && !b.in.Broken {
		return malformed("is of version %d, and this collector reads version %d", version, wire.Version)
	}
	count := b.in.Uint()
	if count > wire.MaxFields {
		return malformed("has %d fields, and the limit is %d", count, wire.MaxFields)
	}
	b.fields = make([]binaryField, count)
	var declared uint64
	for i := range b.fields {
		f := &b.fields[i]
		kind, name := b.in.Uint(), b.in.Text()
		switch f.wire, f.Field = wire.Type(min(kind, 0xff)), b.field(name); {
		case b.in.Broken:
		case !f.wire.Valid():
			return malformed("gives field %d the unknown type %d", i+1, kind)
		case f.Field == nil:
			f.name, b.unknown = string(name), b.unknown|1<<i
		case declared&f.bit != 0:
			return malformed("declares %s twice", f.Name)
		case !slices.Contains(wireTypes(f.Kind), f.wire):
			return malformed("declares %s as %s, where it must be %s", f.Name, f.wire, wireTypes(f.Kind)[0])
		default:
			declared |= f.bit
			f.lowest, f.highest = bounds(f.Kind)
		}
		if f.wire.List() {
			b.lists |= 1 << i
		}
	}
	if b.in.Broken {
		return malformed("ends inside its header")
	}
	return nil
}

func wireTypes(kind table.Kind) []wire.Type {
	switch kind {
	case table.Time, table.OptionalTime:
		return []wire.Type{wire.Time}
	case table.Text:
		return []wire.Type{wire.Text}
	case table.Label:
		return []wire.Type{wire.Text, wire.Int}
	case table.Amount, table.Number:
		return []wire.Type{wire.Float, wire.Int}
	case table.Histogram:
		return []wire.Type{wire.Buckets}
	case table.Amounts:
		return []wire.Type{wire.Amounts}
	case table.Address:
		return []wire.Type{wire.Address}
	case table.Durations:
		return []wire.Type{wire.Floats}
	default:
		return []wire.Type{wire.Int}
	}
}

func (b *binaryBatch) readRow(number int) error {
	sent, cleared := b.in.Uint(), b.in.Uint()
	if bits.Len64(sent|cleared) > len(b.fields) || sent&cleared != 0 {
		return malformed("has masks in row %d that overlap, or pass its %d fields", number, len(b.fields))
	}
	cleared |= b.given & b.lists
	for left := cleared &^ b.unknown; left != 0; left &= left - 1 {
		b.clear(&b.fields[bits.TrailingZeros64(left)])
	}
	b.given, b.flawed = b.given&^cleared|sent, b.flawed&^(cleared|sent)
	for left := sent; left != 0; left &= left - 1 {
		i := bits.TrailingZeros64(left)
		if f := &b.fields[i]; f.Field == nil {
			b.in.Skip(f.wire)
		} else if err := b.readValue(f); err != nil {
			f.flaw, b.flawed = at(f.Name, err), b.flawed|1<<i
		}
	}
	if b.in.Broken {
		return malformed("is cut short or damaged in row %d", number)
	}
	b.refreshRow((sent | cleared) &^ b.unknown)
	if b.flawed != 0 {
		b.reject(number, b.fields[bits.TrailingZeros64(b.flawed)].flaw, b.sampleRow)
		return nil
	}
	if err := b.check(); err != nil {
		b.reject(number, err, b.sampleRow)
		return nil
	}
	for left := b.given & b.unknown; left != 0; left &= left - 1 {
		if b.ignoredValues++; sent&(left&-left) != 0 {
			b.batch.Receipt.IgnoredFields = listField(b.batch.Receipt.IgnoredFields, b.fields[bits.TrailingZeros64(left)].name)
		}
	}
	return b.accept()
}

// refreshRow copies to the row the fields that changed, and takes back what the
// rules and caps made of the last one.
func (b *binaryBatch) refreshRow(changed uint64) {
	stale := b.rewritten | b.overflowed
	for b.overflowed = 0; changed != 0; changed &= changed - 1 {
		if column := b.fields[bits.TrailingZeros64(changed)].column; column >= 0 {
			stale |= 1 << column
		}
	}
	for ; stale != 0; stale &= stale - 1 {
		column := bits.TrailingZeros64(stale)
		b.row[column] = b.values[column]
	}
}

func (b *binaryBatch) readDrops() {
	const maxReasons = 16
	reasons := b.in.Length()
	if reasons > maxReasons {
		b.in.Break()
	}
	for ; reasons > 0 && !b.in.Broken; reasons-- {
		reason, rows := b.in.Text(), b.in.Uint()
		if !slices.Contains(wire.DropReasons(), string(reason)) {
			reason = []byte("other")
		}
		if rows > 0 {
			found := b.finding(status.Dropped, string(reason))
			found.Stream, found.Count = "", found.Count+int64(min(rows, 1<<32))
		}
	}
}
