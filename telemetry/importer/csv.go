package importer

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/internal/sheet"
	"github.com/tickwatch/tickwatch/telemetry/internal/intake"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// converter turns rows of cells into JSON.
type converter struct {
	// columns are in the order of their names, so that moving one changes no row.
	columns []column
	numbers sheet.Numbers
	times   sheet.Times
	// exactText is set where the file has a null of its own, so that no text stands for one.
	exactText bool
	json      []byte
}

type column struct {
	*intake.Field
	position int
}

func (j *job) openTable(lines *sheet.Lines) (*sheet.Table, error) {
	fields := intake.Fields(j.layout)
	file, err := sheet.NewTable(lines, func(name string) bool { return fields[intake.LooseName(name)] != nil })
	if errors.Is(err, sheet.ErrNoHeader) {
		var names []string
		for field := range maps.Values(fields) {
			names = append(names, field.Name)
		}
		err = fmt.Errorf("%w; it must name columns of %s: %s", err, j.Stream, strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "))
	}
	return file, err
}

// survey matches the header to the stream's fields, and reads the whole file to
// learn how it writes numbers and dates.
func (j *job) survey(file *sheet.Table) (*converter, error) {
	c := &converter{numbers: sheet.Numbers{Mark: j.Decimal}, times: sheet.Times{Zone: j.Zone, Order: j.DateOrder}}
	if err := j.matchColumns(c, file.Header); err != nil {
		return nil, err
	}
	for {
		record, err := file.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if record.Problem == nil {
			c.learn(record.Cells)
		}
	}
	// Those who write decimal commas do not separate cells by commas.
	if c.numbers.Mark == 0 && c.numbers.Undecided() && file.Delimiter == ',' {
		c.numbers.Mark = '.'
	}
	return c, nil
}

func (j *job) matchColumns(c *converter, header []string) error {
	fields := intake.Fields(j.layout)
	has := func(name string) bool {
		return slices.ContainsFunc(c.columns, func(known column) bool { return known.Name == name })
	}
	for position, name := range header {
		switch field := fields[intake.LooseName(name)]; {
		case field == nil:
			j.ignore(name)
		case has(field.Name):
			return fmt.Errorf("the header names %s twice; remove or rename one", field.Name)
		default:
			j.keep(name)
			c.columns = append(c.columns, column{field, position})
		}
	}
	for _, name := range j.layout.Required {
		if !has(name) {
			return fmt.Errorf("the header has no column %s, which every row of %s needs; it has %.300q", name, j.Stream, strings.Join(header, ", "))
		}
	}
	c.sortColumns()
	return nil
}

func (c *converter) sortColumns() {
	slices.SortFunc(c.columns, func(a, b column) int { return strings.Compare(a.Name, b.Name) })
}

func isText(kind table.Kind) bool { return kind == table.Text || kind == table.Label }

func (c *converter) learn(cells []string) {
	for _, known := range c.columns {
		switch cell := cells[known.position]; known.Kind {
		case table.Time, table.OptionalTime:
			c.times.Survey(cell)
		case table.Count, table.BigCount, table.Amount, table.Number:
			c.numbers.Survey(cell)
		default:
		}
	}
}

// convert fails only for a value that is ambiguous.
func (c *converter) convert(record sheet.Record) (row, error) {
	if record.Problem != nil {
		return row{line: record.Line, problem: record.Problem}, nil //nolint:nilerr // A bad row is a result, and the file goes on.
	}
	c.json = append(c.json[:0], '{')
	for _, known := range c.columns {
		cell := record.Cells[known.position]
		if text := isText(known.Kind); cell == "" || (sheet.Absent(cell, text) && (!text || !c.exactText)) {
			continue
		}
		if len(c.json) > 1 {
			c.json = append(c.json, ',')
		}
		c.json = append(append(append(c.json, '"'), known.Name...), '"', ':')
		err := c.appendCell(known.Kind, cell)
		if _, unsure := errors.AsType[sheet.AmbiguousError](err); unsure {
			return row{}, fmt.Errorf("line %d: %s: %.40q %w", record.Line, known.Name, cell, err)
		} else if err != nil {
			return row{line: record.Line, problem: fmt.Errorf("%s: %.40q %w", known.Name, intake.Scrub(cell), err)}, nil
		}
	}
	c.json = append(c.json, '}')
	if len(c.json) > intake.MaxLineBytes {
		return row{line: record.Line, problem: fmt.Errorf("the row comes to more than %d bytes", intake.MaxLineBytes)}, nil
	}
	return row{line: record.Line, json: c.json}, nil
}
