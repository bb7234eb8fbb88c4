// Package warehouse writes telemetry straight to ClickHouse, for a process that
// holds a connection and needs no collector. Rows pass the same checks as at a
// collector, but no label is capped and nothing is spooled: the caller retries.
package warehouse

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/asn"
	"github.com/tickwatch/tickwatch/telemetry/internal/insert"
	"github.com/tickwatch/tickwatch/telemetry/internal/intake"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// Config configures a Sink. Its zero value is usable.
type Config struct {
	ASN []telemetry.ASNRange
	// Clock gives the time of arrival; the default is time.Now.
	Clock func() time.Time
}

// Sink is the telemetry.Sink that inserts into ClickHouse. Unlike a collector,
// it takes telemetry.Outcomes too.
type Sink struct {
	conn    driver.Conn
	clock   func() time.Time
	parsers map[telemetry.Stream]*intake.Parser
}

// NewSink returns a sink that writes through conn.
func NewSink(conn driver.Conn, config Config) *Sink {
	sink := &Sink{conn: conn, clock: config.Clock, parsers: map[telemetry.Stream]*intake.Parser{}}
	if sink.clock == nil {
		sink.clock = time.Now
	}
	resolver := asn.NewResolver(config.ASN, nil)
	for _, layout := range table.All() {
		sink.parsers[layout.Stream] = intake.NewParser(layout, intake.Config{Resolver: resolver})
	}
	return sink
}

// TakesBinary makes this a telemetry.BinarySink.
func (*Sink) TakesBinary() {}

// Send returns once the good rows are in ClickHouse. Sending them again under
// the same key changes no count, provided that they carry their own times. A
// key must not be reused for other rows, which may be dropped unnoticed. With an
// empty key every call counts.
func (s *Sink) Send(ctx context.Context, stream telemetry.Stream, key string, rows []byte) (telemetry.Receipt, error) {
	layout, ok := table.Of(stream)
	if !ok {
		return telemetry.Receipt{}, fault.AtField("stream", "there is no stream %q", stream)
	}
	batch, err := s.parsers[stream].Parse(bytes.NewReader(rows), s.clock(), nil)
	if err != nil || batch.Receipt.Accepted == 0 {
		return batch.Receipt, err
	}
	store := insert.Batch.Ensure // Another process may have tried this key.
	if key == "" {
		// With no token, ClickHouse would drop a batch that equals an earlier one.
		store, key = insert.Batch.Insert, rand.Text()
	}
	load := func() ([][]byte, int, error) { return [][]byte{batch.Packed}, batch.Receipt.Accepted, nil }
	switch err := store(insert.Batch{Layout: layout, Token: fmt.Sprintf("%x", sha256.Sum256([]byte(key))), Load: load}, ctx, s.conn); {
	case insert.Poisoned(err):
		return telemetry.Receipt{}, fault.Wrap(fault.Invalid, err, "ClickHouse refused these rows")
	case err != nil:
		return telemetry.Receipt{}, fault.Wrap(fault.Unavailable, err, "ClickHouse did not take the rows")
	}
	return batch.Receipt, nil
}
