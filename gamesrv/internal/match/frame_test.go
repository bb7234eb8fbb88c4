package match

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/internal/link"
	"github.com/tickwatch/tickwatch/telemetry"
)

// fightingLab returns a lab in mid-fight, with the real emitter and short windows.
func fightingLab(t testing.TB) *lab {
	emitter := telemetry.NewEmitter(telemetry.EmitterConfig{Sink: nullSink{}, FlushEvery: time.Hour, QueueRows: 1 << 14})
	t.Cleanup(func() { _ = emitter.Close(context.Background()) })
	l := newLab(t, 10, func(c *Config) { c.Emitter, c.Window = emitter, 2*time.Second })
	l.joinBots(link.Conditions{Delay: 20 * ms})
	l.run(10 * time.Second)
	return l
}

type nullSink struct{}

func (nullSink) Send(context.Context, telemetry.Stream, string, []byte) (telemetry.Receipt, error) {
	return telemetry.Receipt{}, nil
}

// around runs the players up to the server's next tick, and then that tick inside wrap.
func (l *lab) around(wrap func(frame func())) {
	l.run(l.ticks.due().Sub(l.now) - 1)
	l.now = l.ticks.due()
	wrap(func() { l.match.Frame(l.now) })
	l.ticks.advance(l.now)
}

func TestAFrameAllocatesNothing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only the Linux socket is free of allocation")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // as testing.AllocsPerRun does, to keep other goroutines out
	l := fightingLab(t)
	const frames = 640
	var before, after runtime.MemStats
	allocating := 0
	for range frames {
		l.around(func(frame func()) {
			runtime.ReadMemStats(&before)
			frame()
			if runtime.ReadMemStats(&after); after.Mallocs != before.Mallocs {
				allocating++
			}
		})
	}
	// The count is the whole process's, and the runtime may allocate once or twice by
	// itself. The rarest thing that a frame does, closing a window, happens five times.
	if allocating > 2 {
		t.Errorf("%d of %d frames allocated", allocating, frames)
	}
}

// BenchmarkFrame times the server's share of a 5 v 5 fight, socket calls and telemetry included.
func BenchmarkFrame(b *testing.B) {
	l := fightingLab(b)
	b.ReportAllocs()
	b.ResetTimer()
	for range b.N {
		b.StopTimer()
		l.around(func(frame func()) {
			b.StartTimer()
			frame()
		})
	}
}
