package intake

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// read leaves a valid line in r.row, or says what is wrong with it.
func (r *rowReader) read(line []byte) error {
	r.row.Clear()
	r.ip, r.frames, r.lateness = noAddress, r.frames[:0], r.lateness[:0]
	r.ignored, r.ignoredCount = r.ignored[:0], 0
	if line[0] != '{' {
		return flawed(notJSON, "the line is not a JSON object; send one object per line")
	}
	r.line = *bytes.NewBuffer(line)
	r.json.Reset(&r.line, jsontext.AllowDuplicateNames(true))
	if err := r.readObject(); err != nil {
		return explain(err)
	}
	if int(r.json.InputOffset()) != len(line) {
		return flawed(notJSON, "more follows the object; send one object per line, with no commas between")
	}
	return r.check()
}

func (r *rowReader) readObject() error {
	if _, err := r.json.ReadToken(); err != nil {
		return err
	}
	var given uint64
	for position := 0; r.json.PeekKind() != '}'; position++ {
		name, err := r.readString()
		if err != nil {
			return err
		}
		switch known := r.fieldAt(position, name); {
		case known == nil:
			r.ignored, r.ignoredCount = listField(r.ignored, string(name)), r.ignoredCount+1
			err = r.json.SkipValue()
		case r.json.PeekKind() == 'n':
			err = r.json.SkipValue()
		case given&known.bit != 0:
			err = &flaw{known.Name, inconsistent, "is given twice"}
		default:
			given |= known.bit
			if err = r.readField(known); err != nil {
				err = at(known.Name, explain(err))
			}
		}
		if err != nil {
			return err
		}
	}
	_, err := r.json.ReadToken()
	return err
}

// fieldAt tries the field that the last line had at this position first.
func (r *rowReader) fieldAt(position int, name []byte) *Field {
	if position >= len(r.order) {
		return r.field(name)
	}
	if last := r.order[position]; last == nil || last.Name != string(name) {
		r.order[position] = r.field(name)
	}
	return r.order[position]
}

// explain rewords the decoder's errors for whoever wrote the line.
func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return flawed(notJSON, "the line ends before the object does; each object must be on one line")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return flawed(notJSON, "not valid JSON at byte %d: %v", syntax.ByteOffset+1, syntax.Err)
	}
	return err
}
