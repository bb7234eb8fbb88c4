package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/asn"
	"github.com/tickwatch/tickwatch/telemetry/internal/insert"
	"github.com/tickwatch/tickwatch/telemetry/internal/ndjson"
	"github.com/tickwatch/tickwatch/telemetry/internal/spool"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

const (
	// Each insert makes a part in three tables, which ClickHouse must merge.
	insertEvery   = time.Second
	insertTimeout = 2 * time.Minute
)

// pipeline moves one stream from its spool to ClickHouse, a segment at a time.
type pipeline struct {
	layout table.Table
	parser *ndjson.Parser
	spool  *spool.Log
	conn   driver.Conn
	meters streamMeters
	log    *slog.Logger
	wake   chan struct{}
	// turn is held while inserting, by run or by drain.
	turn chan struct{}
}

func newPipeline(stream telemetry.Stream, log *spool.Log, resolver asn.Resolver, config Config, meters *meters) *pipeline {
	layout, _ := table.Of(stream)
	return &pipeline{
		layout: layout, parser: ndjson.NewParser(layout, resolver), spool: log, conn: config.ClickHouse,
		meters: meters.of(stream), log: config.Log.With("stream", stream),
		wake: make(chan struct{}, 1), turn: make(chan struct{}, 1),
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
			p.log.Info("rows are reaching ClickHouse again")
		}
		if err == nil || errors.Is(err, spool.ErrClosed) {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%s rows are still in the spool: %w", p.layout.Stream, errors.Join(ctx.Err(), cause))
		}
		cause = err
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
	content, err := p.spool.Read(segment)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, insertTimeout)
	defer cancel()
	started := time.Now()
	switch err := insert.Rows(ctx, p.conn, p.layout, segment.ID, content.Packed); {
	case insert.Poisoned(err):
		return false, p.quarantine(segment, err)
	case err != nil:
		return false, err
	}
	p.meters.insertSeconds.Observe(time.Since(started).Seconds())
	p.meters.inserted.Add(float64(content.Rows))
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
