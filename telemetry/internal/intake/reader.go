package intake

import (
	"bufio"
	"bytes"
	"net/netip"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

const readBufferBytes = 64 << 10

// Field is a name that a row may carry.
type Field struct {
	Name string
	Kind table.Kind
	// column is where its value goes, or -1.
	column int
	// bit marks the field in the set of those that a row has given.
	bit uint64
}

// Fields returns what may be sent to a stream, under each field's own name and
// under its LooseName.
func Fields(layout table.Table) map[string]*Field {
	fields, bit := map[string]*Field{}, uint64(1)
	add := func(name string, kind table.Kind, column int) {
		known := &Field{Name: name, Kind: kind, column: column, bit: bit}
		fields[name], fields[LooseName(name)], bit = known, known, bit<<1
	}
	for i, column := range layout.Columns {
		if !column.Derived {
			add(column.Name, column.Kind, i)
		}
	}
	if layout.Index("asn") >= 0 {
		add("ip", table.Address, -1)
	}
	if layout.Index("frame_histogram") >= 0 {
		add("frame_us", table.Durations, -1)
	}
	return fields
}

// LooseName makes upPackets, Up-Packets and UP_PACKETS the same field.
func LooseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' || r == '\u00a0' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// rowReader holds the buffers for reading one batch, a row at a time.
type rowReader struct {
	layout table.Table
	config Config
	fields map[string]*Field
	rules  []func() error
	capped []*cappedColumn
	packer *table.Packer

	input    *bufio.Reader
	body     []byte
	longLine []byte
	line     bytes.Buffer
	json     jsontext.Decoder
	unquoted []byte
	// order is the fields of the last line, which the next mostly repeats.
	order [32]*Field

	now              time.Time
	earliest, latest int64
	askRoom          func() error
	batch            Batch
	ignoredValues    int

	row table.Row
	// rewritten masks the columns that rules may change, and overflowed those that caps have.
	rewritten, overflowed uint64
	ip                    netip.Addr
	frames                []sample
	lateness              []sample
	ignored               []string
	ignoredCount          int
}

func newRowReader(layout table.Table, config Config) *rowReader {
	r := &rowReader{
		layout: layout, config: config, fields: Fields(layout), packer: layout.NewPacker(),
		input: bufio.NewReaderSize(nil, readBufferBytes), row: layout.NewRow(),
	}
	r.rules, r.capped = r.streamRules(), r.cappedColumns()
	return r
}

func (r *rowReader) field(name []byte) *Field {
	if known, ok := r.fields[string(name)]; ok {
		return known
	}
	return r.fields[LooseName(string(name))]
}

// samplesOf returns the list that a histogram, or frame_us, is read into.
func (r *rowReader) samplesOf(field *Field) *[]sample {
	if field.Name == "late_histogram" {
		return &r.lateness
	}
	return &r.frames
}

// check applies the rules that need the whole row.
func (r *rowReader) check() error {
	for _, rule := range r.rules {
		if err := rule(); err != nil {
			return err
		}
	}
	return nil
}
