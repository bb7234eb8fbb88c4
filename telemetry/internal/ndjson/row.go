package ndjson

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/asn"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

const readBufferBytes = 64 << 10

// field is a name that a line may carry.
type field struct {
	name string
	// bit marks the field in the set of those a line has given.
	bit  uint64
	read func() error
}

// rowReader holds the buffers for reading one line at a time.
type rowReader struct {
	layout   table.Table
	resolver asn.Resolver
	// fields has each field under its own name and under its loose one.
	fields map[string]*field
	rules  []func() error

	input    *bufio.Reader
	longLine []byte
	line     bytes.Buffer
	json     jsontext.Decoder
	unquoted []byte

	now          time.Time
	row          table.Row
	ip           netip.Addr
	frames       []sample
	lateness     []sample
	ignored      []string
	ignoredCount int
}

func newRowReader(layout table.Table, resolver asn.Resolver) *rowReader {
	r := &rowReader{
		layout: layout, resolver: resolver, fields: map[string]*field{},
		input: bufio.NewReaderSize(nil, readBufferBytes), row: layout.NewRow(),
	}
	readers := map[string]func() error{}
	for i, column := range layout.Columns {
		if !column.Derived {
			readers[column.Name] = func() error { return r.readValue(column.Kind, &r.row[i]) }
		}
	}
	if layout.Stream == telemetry.Network {
		readers["ip"] = r.readIP
	}
	if layout.Stream == telemetry.Frames {
		readers["frame_us"] = func() error { return r.readSamples(&r.frames, r.readDuration) }
		readers["frame_histogram"] = func() error { return r.readSamples(&r.frames, r.readBucket) }
		readers["late_histogram"] = func() error { return r.readSamples(&r.lateness, r.readBucket) }
	}
	bit := uint64(1)
	for name, read := range readers {
		known := &field{name: name, bit: bit, read: read}
		r.fields[name], r.fields[looseName(name)] = known, known
		bit <<= 1
	}
	r.rules = r.streamRules()
	return r
}

// looseName makes upPackets, Up-Packets and UP_PACKETS the same field.
func looseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// read leaves a valid line in r.row, or says what is wrong with it.
func (r *rowReader) read(line []byte, now time.Time) error {
	r.row.Clear()
	r.now, r.ip, r.frames, r.lateness = now, netip.Addr{}, r.frames[:0], r.lateness[:0]
	r.ignored, r.ignoredCount = r.ignored[:0], 0
	if line[0] != '{' {
		return errors.New("the line is not a JSON object; send one object per line")
	}
	r.line = *bytes.NewBuffer(line)
	r.json.Reset(&r.line, jsontext.AllowDuplicateNames(true))
	if err := r.readObject(); err != nil {
		return explain(err)
	}
	if int(r.json.InputOffset()) != len(line) {
		return errors.New("more follows the object; send one object per line, with no commas between")
	}
	for _, rule := range r.rules {
		if err := rule(); err != nil {
			return err
		}
	}
	return nil
}

func (r *rowReader) readObject() error {
	if _, err := r.json.ReadToken(); err != nil {
		return err
	}
	var given uint64
	for r.json.PeekKind() != '}' {
		name, err := r.readString()
		if err != nil {
			return err
		}
		known, ok := r.fields[string(name)]
		if !ok {
			known, ok = r.fields[looseName(string(name))]
		}
		switch {
		case !ok:
			r.ignored, r.ignoredCount = listField(r.ignored, string(name)), r.ignoredCount+1
			err = r.json.SkipValue()
		case r.json.PeekKind() == 'n':
			err = r.json.SkipValue()
		case given&known.bit != 0:
			err = fault.AtField(known.name, "is given twice")
		default:
			given |= known.bit
			if err = known.read(); err != nil {
				err = fault.AtField(known.name, "%v", explain(err))
			}
		}
		if err != nil {
			return err
		}
	}
	_, err := r.json.ReadToken()
	return err
}

// explain rewords the decoder's errors for whoever wrote the line.
func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the line ends before the object does; each object must be on one line")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	return err
}

// listField adds an ignored name to a short list, if it looks like a field's.
// That keeps out addresses used as keys.
func listField(names []string, name string) []string {
	const maxNameBytes = 64
	if len(names) == maxListedFields || len(name) > maxNameBytes || strings.ContainsAny(name, ".:") || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
