package npmpack

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

const (
	redrawEvery = 100 * time.Millisecond
	// In a log, each update is a line of its own, so there are fewer.
	logEvery = time.Second
	megabyte = 1_000_000
)

// meter shows how far a long step has come.
type meter struct {
	out      io.Writer
	terminal bool
	label    string
	total    int64 // 0 if unknown
	stop     chan struct{}
	stopped  chan struct{}
}

func startMeter(out io.Writer, label string, total int64, done func() int64) *meter {
	file, isFile := out.(*os.File)
	m := &meter{
		out: out, terminal: isFile && term.IsTerminal(int(file.Fd())), label: label, total: total,
		stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	m.show("starting")
	go m.follow(done)
	return m
}

func (m *meter) follow(done func() int64) {
	defer close(m.stopped)
	every := logEvery
	if m.terminal {
		every = redrawEvery
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	var shown int64
	for {
		select {
		case <-m.stop:
			return
		case <-ticker.C:
			if bytes := done(); bytes/megabyte > shown/megabyte {
				shown = bytes
				m.show(m.describe(bytes))
			}
		}
	}
}

func (m *meter) describe(bytes int64) string {
	if m.total == 0 {
		return fmt.Sprintf("%d MB", bytes/megabyte)
	}
	bytes = min(bytes, m.total)
	return fmt.Sprintf("%d of %d MB (%d%%)", bytes/megabyte, m.total/megabyte, 100*bytes/m.total)
}

func (m *meter) show(state string) {
	if m.terminal {
		fmt.Fprintf(m.out, "\r%s: %s\x1b[K", m.label, state)
		return
	}
	fmt.Fprintf(m.out, "%s: %s\n", m.label, state)
}

func (m *meter) finish(err error) {
	close(m.stop)
	<-m.stopped
	if err != nil {
		m.show("failed")
	} else {
		m.show("done")
	}
	if m.terminal {
		fmt.Fprintln(m.out)
	}
}
