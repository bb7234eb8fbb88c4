// Package intake validates batches of telemetry, NDJSON or binary, by one set of
// rules, and packs the good rows.
//
// A bad row costs only itself. No address survives parsing: no message quotes a
// text value, and samples are scrubbed.
package intake

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/asn"
	"github.com/tickwatch/tickwatch/telemetry/internal/labels"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
	"github.com/tickwatch/tickwatch/telemetry/internal/wire"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

// Limits on one batch.
const (
	MaxLineBytes        = 1 << 20
	MaxBinaryBytes      = 8 << 20
	MaxRows             = 250_000
	MaxListedRejections = 100
	// maxWeight bounds the memory of the rows, which repeats make larger than their batch.
	maxWeight = 64 << 20
	// smallBytes is the memory that a batch may take before it must ask for room.
	smallBytes      = 1 << 20
	maxListedFields = 20
)

// Batch is the outcome of parsing a body.
type Batch struct {
	// Packed holds the accepted rows, in the layout of package table.
	Packed   []byte
	Weight   int
	Receipt  telemetry.Receipt
	Findings []status.Finding
}

// Config configures a Parser. Its zero value is usable.
type Config struct {
	Resolver asn.Resolver
	// Labels has a set for each field that is capped.
	Labels map[string]*labels.Set
}

// Parser reads the rows of one stream. It is safe for concurrent use.
type Parser struct {
	readers sync.Pool
}

// NewParser returns a parser for the rows of layout.
func NewParser(layout table.Table, config Config) *Parser {
	return &Parser{readers: sync.Pool{New: func() any { return newRowReader(layout, config) }}}
}

// Parse reads body to its end. Rows without a time get now. If askRoom is not nil,
// it is called once before the batch grows large, and may wait or refuse.
//
// An error means that the body as a whole is refused; errors from body and
// askRoom are returned as they are.
func (p *Parser) Parse(body io.Reader, now time.Time, askRoom func() error) (Batch, error) {
	r, _ := p.readers.Get().(*rowReader)
	defer p.readers.Put(r)
	r.begin(body, now, askRoom)
	defer r.end()

	start, err := r.input.Peek(len(wire.Magic))
	switch {
	case string(start) == wire.Magic:
		err = r.readBinary()
	case err == nil || errors.Is(err, io.EOF):
		err = r.readLines()
	}
	if err != nil {
		return Batch{}, err
	}
	return r.finish(), nil
}

func (r *rowReader) begin(body io.Reader, now time.Time, askRoom func() error) {
	r.input.Reset(body)
	r.now, r.askRoom = now, askRoom
	r.earliest, r.latest = now.Add(-table.MaxAge).UnixMilli(), now.Add(table.MaxLead).UnixMilli()
	r.batch, r.ignoredValues = Batch{Receipt: telemetry.Receipt{Rejected: []telemetry.Rejection{}}}, 0
	r.packer.Reset(r.packer.Packed)
	for _, capped := range r.capped {
		capped.begin(now)
	}
}

// end lets go of what only this batch needed, since the reader is kept.
func (r *rowReader) end() {
	r.input.Reset(nil)
	clear(r.row) // Its texts may point into the body.
	if r.batch, r.askRoom = (Batch{}), nil; cap(r.packer.Packed) > smallBytes {
		r.packer.Packed = nil
	}
	if cap(r.body) > 2*smallBytes {
		r.body = nil
	}
}

func (r *rowReader) finish() Batch {
	for _, capped := range r.capped {
		capped.report(r)
	}
	r.reportIgnored()
	if r.batch.Packed, r.batch.Weight = r.packer.Packed, r.packer.Weight; cap(r.batch.Packed) <= smallBytes {
		r.batch.Packed = append([]byte(nil), r.batch.Packed...)
	}
	return r.batch
}

// accept packs r.row, which has passed every rule.
func (r *rowReader) accept() error {
	for _, capped := range r.capped {
		r.overflowed |= capped.apply()
	}
	r.packer.Add(r.row)
	r.batch.Receipt.Accepted++
	if r.packer.Weight > maxWeight {
		return fault.New(fault.TooLarge, "the rows come to more than %d bytes once unpacked; send them in parts", maxWeight)
	}
	return r.grow(r.packer.Weight / 2)
}

func (r *rowReader) grow(bytes int) error {
	if bytes <= smallBytes || r.askRoom == nil {
		return nil
	}
	ask := r.askRoom
	r.askRoom = nil
	return ask()
}

func errTooManyRows() error {
	return fault.New(fault.TooLarge, "the body has more than %d rows; send it in parts", MaxRows)
}
