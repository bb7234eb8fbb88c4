package importer

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tickwatch/tickwatch/internal/sheet"
	"github.com/tickwatch/tickwatch/telemetry/internal/intake"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

var errArray = errors.New("the file is one JSON document; write an object on each line, as jq -c '.[]' does for a list and jq -c . for objects")

// jsonRows reads an object's members as cells. So a file may quote its numbers,
// as databases' exports do, and how it spells a row is no part of its identity.
type jsonRows struct {
	*job
	lines     *sheet.Lines
	converter *converter
	// positions has each field's place in cells, under its own name and its loose one.
	positions map[string]int
	cells     []string
	kinds     []table.Kind
	seen      []bool
	line      bytes.Buffer
	decoder   jsontext.Decoder
}

func (j *job) newJSONRows(lines *sheet.Lines) *jsonRows {
	c := &converter{numbers: sheet.Numbers{Mark: '.'}, times: sheet.Times{Zone: j.Zone, Order: j.DateOrder}, exactText: true}
	r := &jsonRows{job: j, lines: lines, converter: c, positions: map[string]int{}}
	for name, field := range intake.Fields(j.layout) {
		if name == field.Name {
			r.positions[name], r.positions[intake.LooseName(name)] = len(c.columns), len(c.columns)
			c.columns, r.kinds = append(c.columns, column{field, len(c.columns)}), append(r.kinds, field.Kind)
		}
	}
	r.cells, r.seen = make([]string, len(c.columns)), make([]bool, len(c.columns))
	c.sortColumns()
	return r
}

func (r *jsonRows) next() (row, error) {
	for {
		line, err := r.lines.Next()
		if err != nil {
			return row{}, err
		}
		switch text := strings.TrimSuffix(strings.TrimSpace(line.Text), ","); {
		case skipped(text):
		case text[0] != '{':
			return row{line: line.Number, problem: errors.New("the line is not a JSON object")}, nil
		case !r.readCells(text):
			return row{line: line.Number, json: []byte(text)}, nil // The collector says what is wrong with it.
		default:
			return r.converter.convert(sheet.Record{Line: line.Number, Cells: r.cells})
		}
	}
}

func (r *jsonRows) readCells(text string) (ok bool) {
	clear(r.cells)
	r.line.Reset()
	r.line.WriteString(text)
	r.decoder.Reset(&r.line, jsontext.AllowDuplicateNames(true))
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != '}' {
		err = r.readMember()
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err == nil && int(r.decoder.InputOffset()) == len(text)
}

var errMisfit = errors.New("the member is repeated, or of another type")

func (r *jsonRows) readMember() error {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	at, known := r.positions[name]
	if !known {
		at, known = r.positions[intake.LooseName(name)]
	}
	if known && !r.seen[at] {
		r.seen[at] = true
		r.keep(name)
	}
	value, err := r.decoder.ReadValue()
	switch {
	case err != nil, value.Kind() == 'n':
	case !known:
		r.ignore(name)
	case r.cells[at] != "", value.Kind() != '"' && value.Kind() != '0' && isText(r.kinds[at]):
		return errMisfit
	case value.Kind() == '"':
		value, err = jsontext.AppendUnquote(nil, value)
		r.cells[at] = string(value)
	default:
		r.cells[at] = string(value)
	}
	return err
}

// startsAsJSON looks past blank lines, comments and one damaged line.
func startsAsJSON(lines *sheet.Lines) (bool, error) {
	const maxLooked = 30
	for at, seen := 0, 0; at < maxLooked && seen < 2; at++ {
		line, err := lines.Peek(at)
		switch text := strings.TrimSpace(line.Text); {
		case errors.Is(err, io.EOF):
			return seen == 0, nil
		case err != nil:
			return false, err
		case text == "{", strings.HasPrefix(text, "[{"), strings.HasPrefix(text, "[ {"):
			return false, errArray
		case strings.HasPrefix(text, "{") && strings.Contains(text, `":`):
			return true, nil
		case !skipped(text):
			seen++
		}
	}
	return false, nil
}

// skipped is true of the brackets around a list that has an object on each line, too.
func skipped(text string) bool {
	return text == "" || text == "[" || text == "]" || strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//")
}
