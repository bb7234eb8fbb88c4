package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/telemetry/internal/wire"
)

const (
	defaultFlushEvery   = time.Second
	defaultQueueRows    = 1024
	defaultBacklogBytes = 16 << 20
	// A frame row is some thirty times the size of the others, and as much rarer.
	frameQueueShare = 16
	maxBatchBytes   = 1 << 20
)

// EmitterConfig configures an Emitter. Only Sink is required.
type EmitterConfig struct {
	Sink       Sink
	Log        *slog.Logger
	Registerer prometheus.Registerer
	// Source opens each batch's identity, to tell senders apart in logs.
	Source string
	// FlushEvery is the longest a row waits to be sealed in a batch (1 s).
	FlushEvery time.Duration
	// QueueRows bounds each stream's queue (1,024); frames get a sixteenth.
	QueueRows int
	// BacklogBytes bounds the sealed batches that wait for the sink (16 MiB).
	// Past it the oldest are dropped.
	BacklogBytes int
}

// Emitter carries rows from a game loop to a Sink. Its row methods are safe for
// concurrent use, never wait for the sink and never allocate. Every row is
// either acknowledged by the sink or counted in Dropped. A row with no Time is
// given the time of the call.
type Emitter struct {
	frames  chan FrameRow
	network chan NetworkRow
	shots   chan ShotRow
	tickets chan TicketRow
	events  chan EventRow

	// gate orders every enqueue before or after Close, so no row is left uncounted.
	gate     sync.RWMutex
	closed   bool
	closing  chan struct{}
	halfFull chan struct{}
	done     chan struct{}
	abandon  context.CancelFunc

	identity string
	sequence uint64
	binary   bool
	writer   wire.Writer
	lines    bytes.Buffer
	backlog  *backlog
	drops    *drops
}

// NewEmitter starts an emitter. Close stops it.
func NewEmitter(config EmitterConfig) *Emitter {
	queueRows := cmp.Or(max(config.QueueRows, 0), defaultQueueRows)
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	ctx, abandon := context.WithCancel(context.Background())
	e := &Emitter{
		frames:   make(chan FrameRow, max(queueRows/frameQueueShare, 4)),
		network:  make(chan NetworkRow, queueRows),
		shots:    make(chan ShotRow, queueRows),
		tickets:  make(chan TicketRow, queueRows),
		events:   make(chan EventRow, queueRows),
		closing:  make(chan struct{}),
		halfFull: make(chan struct{}, 1),
		done:     make(chan struct{}),
		abandon:  abandon,
		identity: fmt.Sprintf("%.64s/%s", headerSafe(cmp.Or(config.Source, "emitter")), ident.New("boot")),
		drops:    &drops{},
	}
	_, e.binary = config.Sink.(BinarySink)
	e.backlog = newBacklog(config.Sink, cmp.Or(max(config.BacklogBytes, 0), defaultBacklogBytes), e.drops, log)
	if config.Registerer != nil {
		e.drops.register(config.Registerer, log)
	}
	go e.sealUntilClosed(cmp.Or(max(config.FlushEvery, 0), defaultFlushEvery))
	go func() {
		defer close(e.done)
		e.backlog.deliver(ctx)
	}()
	return e
}

// Frames queues a frames row.
func (e *Emitter) Frames(row FrameRow) { row.stamp(); enqueue(e, e.frames, &row) }

// Network queues a network row.
func (e *Emitter) Network(row NetworkRow) { row.stamp(); enqueue(e, e.network, &row) }

// Shot queues a shot.
func (e *Emitter) Shot(row ShotRow) { row.stamp(); enqueue(e, e.shots, &row) }

// Ticket queues a finished ticket. Its RTTMS map must not change afterwards.
func (e *Emitter) Ticket(row TicketRow) { row.stamp(); enqueue(e, e.tickets, &row) }

// Event queues something that happened in the fleet.
func (e *Emitter) Event(row EventRow) { row.stamp(); enqueue(e, e.events, &row) }

// Dropped returns the number of rows lost so far, for each reason that occurred.
func (e *Emitter) Dropped() map[string]uint64 { return e.drops.byReason() }

// Close delivers what is queued. If ctx ends first, the rest is dropped and the
// error says how much.
func (e *Emitter) Close(ctx context.Context) error {
	e.gate.Lock()
	if !e.closed {
		e.closed = true
		close(e.closing)
	}
	e.gate.Unlock()
	select {
	case <-e.done:
	case <-ctx.Done():
	}
	e.abandon()
	<-e.done
	if lost := e.drops[dropUndelivered].Load(); lost > 0 {
		return fmt.Errorf("%d telemetry rows were not delivered: %w", lost, e.backlog.lastFailure)
	}
	return nil
}

func (o *Origin) stamp() {
	if o.Time.IsZero() {
		o.Time = time.Now()
	}
}

func enqueue[R Row](e *Emitter, queue chan R, row *R) {
	e.gate.RLock()
	defer e.gate.RUnlock()
	if e.closed {
		e.drops.add(dropClosed, 1)
		return
	}
	select {
	case queue <- *row:
	default:
		e.drops.add(dropQueueFull, 1)
	}
	if len(queue) > cap(queue)/2 {
		signal(e.halfFull)
	}
}

func (e *Emitter) sealUntilClosed(every time.Duration) {
	defer e.backlog.finish()
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for open := true; open; {
		select {
		case <-ticker.C:
		case <-e.halfFull:
		case <-e.closing:
			open = false
		}
		seal(e, Frames, e.frames)
		seal(e, Network, e.network)
		seal(e, Shots, e.shots)
		seal(e, Tickets, e.tickets)
		seal(e, Events, e.events)
	}
}

// seal turns the rows now in a queue into batches, which never change again.
func seal[R Row](e *Emitter, stream Stream, queue chan R) {
	rows := 0
	for waiting := len(queue); waiting > 0; waiting-- {
		if encode(e, <-queue) {
			rows++
		} else {
			e.drops.add(dropUnencodable, 1)
		}
		if rows > 0 && (waiting == 1 || e.lines.Len()+e.writer.Len() >= maxBatchBytes) {
			e.sequence++
			e.backlog.push(batch{stream: stream, key: fmt.Sprintf("%s/%d", e.identity, e.sequence), rows: rows, body: e.takeEncoded()})
			rows = 0
		}
	}
}

func encode[R Row](e *Emitter, row R) (ok bool) {
	if !e.binary {
		return json.NewEncoder(&e.lines).Encode(row) == nil
	}
	row.write(&e.writer)
	e.writer.EndRow()
	return true
}

func (e *Emitter) takeEncoded() []byte {
	if e.binary {
		return e.writer.Finish()
	}
	defer e.lines.Reset()
	return bytes.Clone(e.lines.Bytes())
}

func headerSafe(text string) []byte {
	return bytes.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return '_'
		}
		return r
	}, []byte(text))
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
