package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/tickwatch/tickwatch/cmd/tickwatch/internal/stack"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/embedded"
	"github.com/tickwatch/tickwatch/server/backup"
)

// standardStream is the file name that means standard input or output.
const standardStream = "-"

type backupCommand struct {
	File     string `arg:"" help:"The file to write, which must not exist, or - for standard output."`
	Verify   bool   `env:"-" help:"Check an existing file and list its tables instead. It needs no database."`
	Postgres string `placeholder:"URL" help:"The PostgreSQL to back up (that of tickwatch dev)."`
	Data     string `placeholder:"DIR" help:"Without --postgres: the data directory of a tickwatch dev."`
}

func (c backupCommand) Run(r run) error {
	if c.Verify {
		return readBackup(r, c.File, func(file io.Reader) error {
			manifest, err := backup.Verify(file)
			if err == nil {
				table(r, "TABLE\tROWS", manifest.Tables, func(t backup.Table) string { return fmt.Sprintf("%s\t%d", t.Name, t.Rows) })
				r.say("The checksum holds: %s.", describeBackup(manifest))
			}
			return err
		})
	}
	if out, ok := r.Stdout.(*os.File); c.File == standardStream && ok && term.IsTerminal(int(out.Fd())) {
		return usagef("a backup is not for a terminal: name a file, or pipe it")
	}
	var manifest backup.Manifest
	save := func(to io.Writer) error {
		return withPostgres(r, c.Postgres, c.Data, func(url string) (err error) {
			manifest, err = backup.Write(r, url, to, time.Now().UTC())
			return err
		})
	}
	var err error
	if c.File == standardStream {
		err = save(r.Stdout)
	} else {
		err = writeWhole(c.File, save)
	}
	if err == nil {
		r.note("Backed up %s.", describeBackup(manifest))
		r.note("It holds players' data, cases, password hashes and signing secrets, and is not encrypted: keep it as safe as the database.")
	}
	return err
}

func describeBackup(m backup.Manifest) string {
	return fmt.Sprintf("%d rows in %d tables, as of %s, at schema %d", m.Rows(), len(m.Tables), instant(m.Taken), m.Schema)
}

// writeWhole gives a file its name only once it is complete and on disk. Only its owner can read it.
func writeWhole(name string, write func(io.Writer) error) error {
	if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists, and a backup never replaces anything: choose another name", name)
	}
	draft, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+".*.part")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(name), errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(draft.Name()) }() // It is gone if all went well.
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}

func readBackup(r run, name string, read func(io.Reader) error) error {
	if name == standardStream {
		return read(r.Stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return read(file)
}

func withPostgres(r run, url, data string, use func(url string) error) error {
	if url != "" && data != "" {
		return usagef("give --postgres (TICKWATCH_POSTGRES) or --data (TICKWATCH_DATA), not both")
	}
	if url != "" {
		return use(url)
	}
	dir, err := dataDir(data)
	if err != nil {
		return err
	}
	return stack.WithDevPostgres(r, embedded.Config{Dir: dir, Progress: r.Stderr, Log: r.log}, use)
}

// backupFlags turn "restore" from a match to a backup.
type backupFlags struct {
	Backup        string `group:"A backup" env:"-" placeholder:"FILE" help:"Restore this file, or - for standard input, into an empty database."`
	Postgres      string `group:"A backup" placeholder:"URL" help:"The PostgreSQL to fill (that of tickwatch dev, in --data)."`
	ErasuresFrom  string `group:"A backup" env:"-" placeholder:"FILE" help:"A later backup. The players it knows to be erased are erased again."`
	PauseWebhooks bool   `group:"A backup" help:"Pause every webhook, so that a rehearsal sends nothing to the real receivers."`
}

func (c backupFlags) restore(r run, data, reason string) error {
	order := backup.Order{PauseWebhooks: c.PauseWebhooks}
	if c.ErasuresFrom != "" {
		later, err := os.Open(c.ErasuresFrom)
		if err != nil {
			return err
		}
		defer func() { _ = later.Close() }()
		order.Later = later
	}
	return readBackup(r, c.Backup, func(file io.Reader) error {
		return withPostgres(r, c.Postgres, data, func(url string) error {
			order.Backup = file
			done, err := backup.Restore(r, url, audit.Intent{Actor: stack.DatabaseOwner(), Reason: reason, Now: time.Now()}, order)
			if err == nil {
				reportRestore(r, done, order)
			}
			return err
		})
	})
}

func reportRestore(r run, done backup.Restored, order backup.Order) {
	r.say("Restored %s. PostgreSQL is up to date.", describeBackup(done.Manifest))
	if len(done.Skipped) > 0 {
		r.note("Warning: these tables are not Tickwatch's, and were not restored: %s.", strings.Join(done.Skipped, ", "))
	}
	if order.Later != nil {
		r.note("Erasures to be repeated when serve starts: %d.", done.Erasures)
	} else {
		r.note("Players who were erased since then are back: erase them again.")
	}
	r.note("Halts, sanctions and revocations of tokens since then are gone: repeat them.")
	if done.Webhooks > 0 {
		r.note("Webhooks that serve will send to: %d.", done.Webhooks)
	}
}
