package intake

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/tickwatch/tickwatch/internal/fault"
)

const byteOrderMark = "\xef\xbb\xbf"

// readLines reads a body of NDJSON.
func (r *rowReader) readLines() error {
	seen, opensWithList := 0, false
	for number, more := 1, true; more; number++ {
		line, cut, err := r.nextLine()
		if more = err == nil; !more && !errors.Is(err, io.EOF) {
			return err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark)))
		if len(line) == 0 {
			continue
		}
		if seen++; seen > MaxRows {
			return errTooManyRows()
		}
		if seen == 1 {
			if err := checkFormat(line); err != nil {
				return err
			}
			opensWithList = line[0] == '['
		}
		if err := r.takeLine(number, line, cut); err != nil {
			return err
		}
	}
	if opensWithList && seen == 1 {
		return errArray()
	}
	return nil
}

func (r *rowReader) takeLine(number int, line []byte, cut bool) error {
	var problem error
	if cut {
		problem = flawed(tooLong, "the line is longer than %d bytes", MaxLineBytes)
	} else {
		problem = r.read(line)
	}
	if problem != nil {
		r.reject(number, problem, func() string { return r.sampleLine(line) })
		return nil
	}
	r.ignoredValues += r.ignoredCount
	for _, name := range r.ignored {
		r.batch.Receipt.IgnoredFields = listField(r.batch.Receipt.IgnoredFields, name)
	}
	return r.accept()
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
func (r *rowReader) nextLine() (line []byte, cut bool, err error) {
	line, err = r.input.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, false, err
	}
	r.longLine = append(r.longLine[:0], line...)
	for errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.input.ReadSlice('\n')
		if cut = cut || len(r.longLine)+len(bytes.TrimRight(line, "\r\n")) > MaxLineBytes; !cut {
			r.longLine = append(r.longLine, line...)
		}
	}
	if cut && len(bytes.TrimSpace(r.longLine)) == 0 {
		return []byte("?"), true, err // Its content lies past the limit; it is no blank line.
	}
	return r.longLine, cut, err
}
