package gamesrv

import (
	"fmt"
	"io"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
)

// progress reports on a local match from a goroutine of its own, so that a slow
// terminal cannot hold up a tick.
type progress struct {
	began  time.Time
	played chan time.Duration
	done   chan struct{}
}

func startProgress(out io.Writer, a assignment.Assignment) *progress {
	if out == nil {
		out = io.Discard
	}
	p := &progress{played: make(chan time.Duration, 8), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		for played := range p.played {
			// Progress is a courtesy, so failing to show it is no error.
			if played == 0 {
				_, _ = fmt.Fprintf(out, "Playing %s on %s for %g s\n", a.Mode, a.Map, a.DurationS)
			} else {
				_, _ = fmt.Fprintf(out, "  %.0f of %g s\n", played.Seconds(), a.DurationS)
			}
		}
	}()
	return p
}

func (p *progress) running() {
	p.began = time.Now()
	p.report(0)
}

func (p *progress) window() { p.report(time.Since(p.began)) }

func (p *progress) report(played time.Duration) {
	select {
	case p.played <- played:
	default:
	}
}

func (p *progress) stop() {
	close(p.played)
	<-p.done
}
