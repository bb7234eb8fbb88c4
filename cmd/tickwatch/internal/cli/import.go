package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/cmd/tickwatch/internal/stack"
	"github.com/tickwatch/tickwatch/internal/sheet"
	"github.com/tickwatch/tickwatch/telemetry/importer"
)

type importCommand struct {
	Stream string `arg:"" help:"The stream that the rows belong to, such as shots, or labels for anti-cheat's player,label."`
	File   string `arg:"" help:"CSV or NDJSON, gzipped or not; - is standard input."`
	DryRun bool   `help:"Only check the rows. This needs no running Tickwatch."`

	Zone      string `group:"Ambiguous values" help:"The zone of times that name none, such as UTC or Europe/Berlin."`
	DateOrder string `group:"Ambiguous values" enum:",dmy,mdy" default:"" placeholder:"dmy|mdy" help:"How to read 01/02/2026, if no other row shows."`
	Decimal   string `group:"Ambiguous values" enum:",point,comma" default:"" placeholder:"point|comma" help:"How to read 1,234, if no other row shows."`

	remote
	Collector string `group:"Connection" placeholder:"URL" help:"The collector to send the rows to."`
}

func (c importCommand) Run(r run) (err error) {
	if strings.EqualFold(c.Stream, "labels") {
		return c.importLabels(r)
	}
	config := importer.Config{
		Name: filepath.Base(c.File), DryRun: c.DryRun, DateOrder: sheet.DateOrder(c.DateOrder), Decimal: map[string]byte{"point": '.', "comma": ','}[c.Decimal],
	}
	if config.Stream, err = importer.CheckStream(c.Stream); err != nil {
		return usageError{err}
	}
	if c.Zone != "" {
		if config.Zone, err = time.LoadLocation(c.Zone); err != nil {
			return usagef("--zone %q is not a zone such as UTC or Europe/Berlin", c.Zone)
		}
	}
	file, size, err := openRewindable(r, c.File)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if !c.DryRun {
		if config.Stack, err = c.stack(); err != nil {
			return err
		}
	}
	meter := &importMeter{run: r, size: size, shownAt: time.Now()}
	config.File, config.Progress, config.Note = file, meter.show, meter.tell
	summary, err := importer.Run(r, config)
	meter.clear()
	for _, rejected := range summary.Rejections {
		r.note("%s: line %d: %s", c.File, rejected.Line, rejected.Error)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return c.report(r, summary)
}

func (c importCommand) stack() (found importer.Stack, err error) {
	if found.URL, found.Token, err = c.locate(); err != nil {
		return found, err
	}
	if found.Collector = c.Collector; c.URL == "" {
		dir, dirErr := dataDir(c.Data)
		env, envErr := stack.ReadEnv(dir)
		if found.Collector = env.Collector; c.Collector != "" && c.Collector != env.Collector {
			return found, usagef("--collector needs --url and --token; the token of tickwatch dev is sent to no other collector")
		}
		return found, cmp.Or(dirErr, envErr)
	}
	for flag, given := range map[string]string{"--url": found.URL, "--collector (TICKWATCH_COLLECTOR)": found.Collector} {
		if address, err := url.Parse(given); err != nil || address.Host == "" || !strings.HasPrefix(address.Scheme, "http") {
			return found, usagef("%s must be an http:// or https:// URL, not %q", flag, given)
		}
	}
	return found, nil
}

func (c importCommand) report(r run, s importer.Summary) (err error) {
	rows := fmt.Sprintf("%d rows", s.Accepted)
	if s.Accepted == 1 {
		rows = "1 row"
	}
	repeated := s.Earlier != nil && s.Earlier.Done()
	switch {
	case c.JSON:
		err = r.printJSON(s)
	case c.DryRun:
		r.say("%s would be imported into %s, and %d rejected.", rows, c.Stream, s.Rejected)
	case repeated:
		r.say("Nothing changed: already imported %s into %s, from %s on %s.", rows, c.Stream, s.Earlier.File, instant(s.Earlier.StartedAt))
		if s.Rejected > 0 {
			r.note("%d of its lines were rejected then, and are still missing. Put only those, corrected, in a new file.", s.Rejected)
		}
	case s.Earlier != nil:
		r.say("Imported %s into %s, %d of them by an earlier attempt; %d rejected.", rows, c.Stream, s.Earlier.Accepted, s.Rejected)
	default:
		r.say("Imported %s into %s; %d rejected.", rows, c.Stream, s.Rejected)
	}
	if len(s.IgnoredFields) > 0 {
		r.note("Ignored, since %s has no such fields: %.500q", c.Stream, s.IgnoredFields)
	}
	for _, field := range slices.Sorted(maps.Keys(s.Capped)) {
		r.note("%s has more values than the collector's cap; %d rows were stored under its overflow label.", field, s.Capped[field])
	}
	if !s.Stored && !c.DryRun && s.Accepted > 0 && !repeated {
		r.note("The rows are safe in the collector's spool, but not yet in ClickHouse.")
	}
	switch {
	case err != nil || s.Rejected == 0 || repeated:
		return err
	case c.DryRun || s.Accepted == 0:
		return fmt.Errorf("%d of the lines cannot be imported", s.Rejected)
	}
	return fmt.Errorf("%d of the lines were rejected. Put only those, corrected, in a new file: once edited, this one would count in full again", s.Rejected)
}

// openRewindable copies a pipe to a file without a name, since an import reads it more than once.
func openRewindable(r run, name string) (file *os.File, size int64, err error) {
	source := r.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, 0, err
		}
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size(), nil
		} else if err == nil && info.IsDir() {
			return nil, 0, errors.Join(fmt.Errorf("%s is a directory; import its files one by one", name), file.Close())
		}
		source = file
		defer func(pipe *os.File) { _ = pipe.Close() }(file)
	}
	if file, err = os.CreateTemp("", "tickwatch-import"); err != nil {
		return nil, 0, err
	}
	if err = os.Remove(file.Name()); err == nil {
		size, err = io.Copy(file, source)
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, size, nil
}
