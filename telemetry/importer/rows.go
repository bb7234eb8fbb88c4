package importer

import (
	"errors"
	"io"
	"strings"

	"github.com/tickwatch/tickwatch/internal/sheet"
)

// row is a line of the file as the JSON that it stands for, or why it stands for none.
type row struct {
	line    int
	json    []byte
	problem error
}

// openRows returns what reads a file's rows until io.EOF. Each is valid until the next.
func (j *job) openRows(stage string) (next func() (row, error), err error) {
	lines, err := j.rewind(stage)
	if err != nil {
		return nil, err
	}
	if isJSON, err := startsAsJSON(lines); err != nil || isJSON {
		return func() (row, error) { return nextJSON(lines) }, err
	}
	table, err := j.openTable(lines)
	if err != nil {
		return nil, err
	}
	if j.converter == nil {
		// How the file writes numbers and dates may show only on its last line.
		if j.converter, err = j.survey(table); err != nil {
			return nil, err
		}
		return j.openRows(stage)
	}
	return func() (row, error) {
		record, err := table.Next()
		if err != nil {
			return row{}, err
		}
		return j.converter.convert(record)
	}, nil
}

func (j *job) rewind(stage string) (*sheet.Lines, error) {
	if _, err := j.File.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return sheet.NewLines(&progressReader{job: j, stage: stage})
}

// progressReader tells how much of the file has been read, and stops when the job does.
type progressReader struct {
	*job
	stage string
	read  int64
}

func (p *progressReader) Read(into []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	read, err := p.File.Read(into)
	p.read += int64(read)
	p.Progress(p.stage, p.read)
	return read, err
}

var errArray = errors.New("the file is one JSON document; write an object on each line, as jq -c '.[]' does for a list and jq -c . for objects")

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

// nextJSON leaves judging a line to the collector.
func nextJSON(lines *sheet.Lines) (row, error) {
	for {
		line, err := lines.Next()
		if err != nil {
			return row{}, err
		}
		switch text := strings.TrimSpace(line.Text); {
		case skipped(text):
		case text[0] != '{':
			return row{line: line.Number, problem: errors.New("the line is not a JSON object")}, nil
		default:
			return row{line: line.Number, json: []byte(strings.TrimSuffix(text, ","))}, nil
		}
	}
}
