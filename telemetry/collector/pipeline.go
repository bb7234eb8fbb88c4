package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/telemetry/internal/insert"
	"github.com/tickwatch/tickwatch/telemetry/internal/intake"
	"github.com/tickwatch/tickwatch/telemetry/internal/spool"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

const (
	// Each insert makes a part in the stream's table and in each rollup, which ClickHouse must merge.
	insertEvery   = time.Second
	insertTimeout = 2 * time.Minute
)

// pipeline moves one stream from its spool to ClickHouse, a segment at a time.
type pipeline struct {
	*Collector
	layout table.Table
	parser *intake.Parser
	spool  *spool.Log
	conn   driver.Conn
	meters streamMeters
	log    *slog.Logger
	wake   chan struct{}
	// turn is held while inserting, by run or by drain.
	turn chan struct{}
	// tried is the newest segment that may have reached ClickHouse, also before a restart.
	tried string
	// failure is set while inserts fail.
	failure atomic.Pointer[error]
}

func (c *Collector) newPipeline(layout table.Table, parser *intake.Parser, log *spool.Log, conn driver.Conn) *pipeline {
	return &pipeline{
		Collector: c, layout: layout, parser: parser, spool: log, conn: conn,
		meters: c.meters.of(layout.Stream), log: c.log.With("stream", layout.Stream),
		wake: make(chan struct{}, 1), turn: make(chan struct{}, 1), tried: log.Newest(),
	}
}

// run sleeps while there is nothing to insert.
func (p *pipeline) run(ctx context.Context) {
	for ctx.Err() == nil {
		started := time.Now()
		if errors.Is(p.drain(ctx), spool.ErrClosed) {
			return
		}
		sleep(ctx, insertEvery-time.Since(started))
		select {
		case <-p.wake:
		case <-ctx.Done():
		}
	}
}

// drain stores all that is in the spool now. It seals only once, so rows that
// arrive during an outage gather into few, large segments.
func (p *pipeline) drain(ctx context.Context) error {
	var newest string
	err := p.retry(ctx, func() (err error) {
		newest, err = p.spool.Seal()
		return err
	})
	for done := newest == ""; err == nil && !done; {
		err = p.retry(ctx, func() (err error) {
			done, err = p.storeOldest(ctx, newest)
			return err
		})
	}
	return err
}

func (p *pipeline) retry(ctx context.Context, attempt func() error) error {
	var cause error
	for failures := 0; ; {
		err := attempt()
		if err == nil && failures > 0 {
			p.failure.Store(nil)
			signal(p.journal.news)
			p.log.Info("rows are reaching ClickHouse again")
		}
		if err == nil || errors.Is(err, spool.ErrClosed) {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%s rows are still in the spool: %w", p.layout.Stream, errors.Join(ctx.Err(), cause))
		}
		if cause = err; p.failure.Swap(&err) == nil {
			signal(p.journal.news)
		}
		p.meters.insertFailures.Inc()
		// About once a minute, when the pauses have grown to their longest.
		if failures++; failures%10 == 1 {
			p.log.Warn("rows are waiting in the spool; retrying", "error", err)
		}
		sleep(ctx, backoff(failures))
	}
}

// storeOldest reports done when no segment up to newest is left.
func (p *pipeline) storeOldest(ctx context.Context, newest string) (done bool, err error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	segment, ok := p.spool.Oldest()
	if !ok || segment.ID > newest {
		return true, nil
	}
	p.relay.yield(ctx)
	var content spool.Content
	batch := insert.Batch{Layout: p.layout, Token: segment.ID, Load: func() (packed [][]byte, rows int, err error) {
		content, err = p.spool.Read(segment)
		packed, content.Packed = content.Packed, nil
		return packed, content.Rows, err
	}}
	store := batch.Ensure
	if segment.ID > p.tried {
		store, p.tried = batch.Insert, segment.ID
	}
	ctx, cancel := context.WithTimeout(ctx, insertTimeout)
	defer cancel()
	started := time.Now()
	switch err := store(ctx, p.conn); {
	case insert.Poisoned(err):
		return false, p.quarantine(segment, err)
	case err != nil:
		return false, err
	}
	p.meters.insertSeconds.Observe(time.Since(started).Seconds())
	p.meters.inserted.Add(float64(content.Rows))
	p.failure.Store(nil) // Perhaps a drain saw it, and gave up.
	p.journal.note(time.Now(), func(minute *status.Minute) { minute.Inserted += int64(content.Rows) })
	if content.Damaged {
		return false, p.quarantine(segment, fmt.Errorf("the file is damaged after %d rows, which are stored", content.Rows))
	}
	return false, p.spool.Remove(segment)
}

func (p *pipeline) quarantine(segment spool.Segment, cause error) error {
	path, err := p.spool.Quarantine(segment)
	if err == nil {
		p.meters.quarantined.Inc()
		p.log.Error("a batch cannot be stored and is set aside", "file", path, "error", cause)
	}
	return err
}
