package importer

import (
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/telemetry"
)

// Where parts end belongs to an import's identity. Changing these, or the JSON
// that a row becomes, makes files that were imported before count again.
const (
	partRows  = 10_000
	partBytes = 2 << 20
)

// part is the rows that are sent in one request.
type part struct {
	body []byte
	// lines has the file's line for each of the body's.
	lines []int
	// unreadable lists the first lines among them that gave no row.
	unreadable      []telemetry.Rejection
	unreadableCount int
}

func (p *part) digest() [sha256.Size]byte { return sha256.Sum256(p.body) }

// eachPart reads the file from its start. The last part may be empty, and a part
// is valid only during its call.
func (j *job) eachPart(stage string, take func(*part) error) error {
	next, err := j.openRows(stage)
	if err != nil {
		return err
	}
	var current part
	for {
		read, err := next()
		switch {
		case errors.Is(err, io.EOF):
			return take(&current)
		case err != nil:
			return err
		case read.problem != nil:
			current.noteUnreadable(read)
		default:
			current.body, current.lines = append(append(current.body, read.json...), '\n'), append(current.lines, read.line)
		}
		if len(current.lines) == partRows || len(current.body) >= partBytes {
			if err := take(&current); err != nil {
				return err
			}
			current = part{body: current.body[:0], lines: current.lines[:0]}
		}
	}
}

func (p *part) noteUnreadable(read row) {
	if p.unreadableCount++; len(p.unreadable) < maxListed {
		p.unreadable = append(p.unreadable, telemetry.Rejection{Line: read.line, Error: read.problem.Error()})
	}
}

// count adds what became of a part to the summary.
func (j *job) count(p *part, receipt telemetry.Receipt) {
	s := &j.summary
	s.Accepted += int64(receipt.Accepted)
	s.Rejected += int64(len(p.lines) - receipt.Accepted + p.unreadableCount)
	listed := p.unreadable
	for _, rejected := range receipt.Rejected {
		if rejected.Line >= 1 && rejected.Line <= len(p.lines) {
			listed = append(listed, telemetry.Rejection{Line: p.lines[rejected.Line-1], Error: rejected.Error})
		}
	}
	slices.SortFunc(listed, func(a, b telemetry.Rejection) int { return a.Line - b.Line })
	s.Rejections = append(s.Rejections, listed[:min(len(listed), maxListed-len(s.Rejections))]...)
	for _, name := range receipt.IgnoredFields {
		j.ignore(name)
	}
	for field, values := range receipt.Capped {
		s.Capped[field] += values
	}
}

func (j *job) ignore(name string) {
	if s := &j.summary; name != "" && len(s.IgnoredFields) < maxListed && !slices.Contains(s.IgnoredFields, name) {
		s.IgnoredFields = append(s.IgnoredFields, strings.Clone(name))
	}
}
