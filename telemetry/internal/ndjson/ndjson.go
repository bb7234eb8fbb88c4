// Package ndjson validates rows of telemetry and packs the good ones.
//
// A bad line costs only itself. No address survives parsing, and no message
// quotes a text value, since it might be one.
package ndjson

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/asn"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// Limits on one batch.
const (
	MaxLineBytes        = 1 << 20
	MaxRows             = 250_000
	MaxListedRejections = 100
	maxListedFields     = 20
)

const byteOrderMark = "\xef\xbb\xbf"

// Batch is the outcome of parsing a body.
type Batch struct {
	// Packed holds the accepted rows, in the layout of package table.
	Packed  []byte
	Receipt telemetry.Receipt
	// IgnoredValues counts the unknown fields of accepted rows.
	IgnoredValues int
}

// Parser reads the rows of one stream. It is safe for concurrent use.
type Parser struct {
	readers sync.Pool
}

// NewParser returns a parser for the rows of layout.
func NewParser(layout table.Table, resolver asn.Resolver) *Parser {
	return &Parser{readers: sync.Pool{New: func() any { return newRowReader(layout, resolver) }}}
}

// Parse reads body to its end. Rows without a time get now. An error means that
// the body as a whole is refused; errors from body are returned as they are.
func (p *Parser) Parse(body io.Reader, now time.Time) (Batch, error) {
	rows, _ := p.readers.Get().(*rowReader)
	defer p.readers.Put(rows)
	rows.input.Reset(body)
	defer rows.input.Reset(nil)

	batch := Batch{Receipt: telemetry.Receipt{Rejected: []telemetry.Rejection{}}}
	seen, opensWithList := 0, false
	for number, more := 1, true; more; number++ {
		line, tooLong, err := rows.nextLine()
		if more = err == nil; !more && !errors.Is(err, io.EOF) {
			return Batch{}, err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark)))
		if len(line) == 0 {
			continue
		}
		if seen++; seen > MaxRows {
			return Batch{}, fault.New(fault.TooLarge, "the body has more than %d rows; send it in parts", MaxRows)
		}
		if seen == 1 {
			if err := checkFormat(line); err != nil {
				return Batch{}, err
			}
			opensWithList = line[0] == '['
		}
		if tooLong {
			batch.reject(number, fault.New(fault.TooLarge, "the line is longer than %d bytes", MaxLineBytes))
		} else if err := rows.read(line, now); err != nil {
			batch.reject(number, err)
		} else {
			batch.accept(rows)
		}
	}
	if opensWithList && seen == 1 {
		return Batch{}, errArray()
	}
	return batch, nil
}

// checkFormat recognises from its first line a body that is not NDJSON at all.
func checkFormat(first []byte) error {
	switch {
	case bytes.HasPrefix(first, []byte("\xff\xfe")), bytes.HasPrefix(first, []byte("\xfe\xff")),
		bytes.HasPrefix(first, []byte("{\x00")), bytes.HasPrefix(first, []byte("\x00{")):
		return fault.New(fault.Malformed, "the body is UTF-16; save it as UTF-8")
	case string(first) == "[", bytes.HasPrefix(first, []byte("[{")) && !bytes.HasSuffix(first, []byte("]")):
		return errArray()
	}
	return nil
}

func errArray() error {
	return fault.New(fault.Malformed, "the body is a JSON array; send one object per line, as jq -c '.[]' writes them")
}

// nextLine returns a line that is valid until the next call. Of one that is too
// long it returns the start.
func (r *rowReader) nextLine() (line []byte, tooLong bool, err error) {
	line, err = r.input.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, false, err
	}
	r.longLine = append(r.longLine[:0], line...)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.input.ReadSlice('\n')
		if tooLong = tooLong || len(r.longLine)+len(bytes.TrimRight(line, "\r\n")) > MaxLineBytes; !tooLong {
			r.longLine = append(r.longLine, line...)
		}
	}
	if tooLong && len(bytes.TrimSpace(r.longLine)) == 0 {
		return []byte("?"), true, err // Its content lies past the limit; it is no blank line.
	}
	return r.longLine, tooLong, err
}

func (b *Batch) reject(line int, reason error) {
	if len(b.Receipt.Rejected) == MaxListedRejections {
		b.Receipt.RejectedUnlisted++
		return
	}
	b.Receipt.Rejected = append(b.Receipt.Rejected, telemetry.Rejection{Line: line, Error: reason.Error()})
}

func (b *Batch) accept(rows *rowReader) {
	b.Packed = rows.layout.Pack(b.Packed, rows.row)
	b.Receipt.Accepted++
	b.IgnoredValues += rows.ignoredCount
	for _, name := range rows.ignored {
		b.Receipt.IgnoredFields = listField(b.Receipt.IgnoredFields, name)
	}
}
