// Package importer loads a CSV or NDJSON file into a stream, through a collector.
//
// A file is known by a digest of its rows, not by its name or its encoding. The
// control plane remembers how far each digest has come, and the collector each
// part's key, so no part counts twice however often an import is begun.
package importer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/sheet"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/intake"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

const maxListed = 100

// Config describes an import.
type Config struct {
	Stream telemetry.Stream
	// File is read up to three times. Name is only for the record.
	File io.ReadSeeker
	Name string
	// Decimal, Zone and DateOrder settle what a CSV file leaves open.
	Decimal   byte
	Zone      *time.Location
	DateOrder sheet.DateOrder
	// DryRun checks every row, and needs no Stack.
	DryRun bool
	Stack  Stack
	// Progress is told how many bytes a stage has read, and Note of any wait.
	Progress func(stage string, bytes int64)
	Note     func(text string)
}

// Summary is what became of a file, over all attempts to import it.
type Summary struct {
	ID       string `json:"id"`
	Accepted int64  `json:"accepted"`
	Rejected int64  `json:"rejected"`
	// Rejections lists the first of this attempt's, by the file's lines, or all over again those of a file that was already imported.
	Rejections    []telemetry.Rejection `json:"rejections"`
	IgnoredFields []string              `json:"ignored_fields,omitempty"`
	Capped        map[string]int        `json:"capped,omitempty"`
	// Earlier is how far an earlier attempt came, if one did.
	Earlier *status.Import `json:"earlier,omitempty"`
	// Stored says that the rows can be queried. Otherwise they wait in the collector's spool.
	Stored bool `json:"stored"`
}

type job struct {
	Config
	ctx       context.Context
	layout    table.Table
	converter *converter
	summary   Summary
	// given is the stream's fields that the file has.
	given []string
}

// CheckStream returns the stream that a name stands for.
func CheckStream(name string) (telemetry.Stream, error) {
	if layout, ok := table.Of(telemetry.Stream(strings.ToLower(name))); ok && !layout.Private {
		return layout.Stream, nil
	}
	return "", fmt.Errorf("there is no stream %.64q; choose from %s", name, table.PublicNames())
}

// Run imports a file. It reads all of it before it sends any, so that a file
// that is damaged or ambiguous loads nothing.
func Run(ctx context.Context, config Config) (_ Summary, err error) {
	if config.Stream, err = CheckStream(string(config.Stream)); err != nil {
		return Summary{}, err
	}
	j := &job{Config: config, ctx: ctx, summary: Summary{Rejections: []telemetry.Rejection{}, Capped: map[string]int{}}}
	j.layout, _ = table.Of(config.Stream)
	digests, err := j.identify()
	if err == nil && !config.DryRun {
		err = j.send(digests)
	}
	return j.summary, err
}

// identify returns the digest of each part.
func (j *job) identify() (digests [][sha256.Size]byte, err error) {
	whole, rows := sha256.New(), 0
	whole.Write([]byte(j.Stream))
	parser := intake.NewParser(j.layout, intake.Config{})
	err = j.eachPart("Checking", func(p *part) error {
		digest := p.digest()
		digests, rows = append(digests, digest), rows+len(p.lines)+p.unreadableCount
		if whole.Write(digest[:]); !j.DryRun {
			return nil
		}
		batch, err := parser.Parse(bytes.NewReader(p.body), time.Now(), nil)
		j.count(p, batch.Receipt)
		return err
	})
	if j.summary.ID = fmt.Sprintf("%x", whole.Sum(nil)[:16]); err == nil && rows == 0 {
		err = errors.New("the file has no rows")
	}
	if err == nil {
		err = j.checkNotAnothers()
	}
	if err != nil {
		return nil, fmt.Errorf("%w. Nothing was imported", err)
	}
	return digests, nil
}

func (j *job) send(digests [][sha256.Size]byte) error {
	s, stack := &j.summary, j.connect()
	progress := status.Progress{Stream: string(j.Stream), File: fmt.Sprintf("%.255s", strings.ToValidUTF8(j.Name, "?")), Parts: len(digests)}
	earlier, err := stack.record(s.ID, progress)
	if err != nil {
		return err
	}
	if earlier.PartsDone > 0 {
		s.Earlier, s.Accepted, s.Rejected = &earlier, earlier.Accepted, earlier.Rejected
	}
	if !earlier.Done() {
		err = j.eachPart("Importing", func(p *part) error {
			number := progress.PartsDone
			if number >= len(digests) || p.digest() != digests[number] {
				return errors.New("the file changed while it was being imported")
			}
			if progress.PartsDone++; number < earlier.PartsDone {
				return nil
			}
			receipt, err := stack.post(fmt.Sprintf("%s%s/%d", status.ImportKeyPrefix, s.ID, number), p.body)
			if err != nil {
				return err
			}
			j.count(p, receipt)
			progress.Accepted, progress.Rejected = s.Accepted, s.Rejected
			_, err = stack.record(s.ID, progress)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("%w. It stopped after %d rows; import the same file again to go on from there", err, s.Accepted)
	}
	s.Stored = stack.awaitStored()
	if earlier.Done() && earlier.Rejected > 0 {
		return j.listRejections()
	}
	return nil
}

// listRejections finds an imported file's bad lines again, and sends nothing.
func (j *job) listRejections() error {
	accepted, rejected := j.summary.Accepted, j.summary.Rejected
	parser := intake.NewParser(j.layout, intake.Config{})
	err := j.eachPart("Checking", func(p *part) error {
		batch, err := parser.Parse(bytes.NewReader(p.body), time.Now(), nil)
		j.count(p, batch.Receipt)
		return err
	})
	j.summary.Accepted, j.summary.Rejected = accepted, rejected
	return err
}
