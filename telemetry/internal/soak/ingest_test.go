package soak

import (
	"context"
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
)

var (
	sideDuration = flag.Duration("ingest.duration", time.Minute, "how long each side of BenchmarkIngest sends")
	requestRows  = flag.Int("ingest.rows", 1000, "rows in each request to the collector")
)

const (
	bareBatchRows, bareWriters = 200_000, 3
	senders                    = 8
)

// mix hands out batches so that the streams keep the shares of the design load.
type mix struct {
	mu   sync.Mutex
	sent [3]int
}

var (
	streams = [3]telemetry.Stream{telemetry.Frames, telemetry.Network, telemetry.Shots}
	shares  = [3]int{framesPerSecond, networkPerSecond, shotsPerSecond}
)

func (m *mix) next(rows int) (stream telemetry.Stream, from int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A batch is due when half of its rows are, so that no stream leads on average.
	due := func(i int) float64 { return float64(m.sent[i]+rows/2) / float64(shares[i]) }
	first := 0
	for i := range streams {
		if due(i) < due(first) {
			first = i
		}
	}
	m.sent[first] += rows
	return streams[first], m.sent[first] - rows
}

// side is one way of getting the fleet's rows into fresh tables.
type side struct {
	*testing.B
	url  string
	conn driver.Conn
	mix  mix
}

func newSide(b *testing.B) *side {
	s := &side{B: b, url: dbtest.ClickHouseURL(b)}
	s.conn = Must(database.OpenClickHouse(s.url))(b)
	b.Cleanup(func() { _ = s.conn.Close() })
	return s
}

// run sends for the side's duration. The clock stops only when every row is
// stored and no merge is running.
func (s *side) run(workers, batchRows int, send func(context.Context, telemetry.Stream, int) error, drain func()) (rows, perSecond float64) {
	started := time.Now()
	group, ctx := errgroup.WithContext(s.Context())
	for range workers {
		group.Go(func() (err error) {
			for err == nil && time.Since(started) < *sideDuration {
				stream, from := s.mix.next(batchRows)
				err = send(ctx, stream, from)
			}
			return err
		})
	}
	Do(s, group.Wait())
	drain()
	Eventually(s, "the merges are done", func() bool {
		return s.number("SELECT count() FROM system.merges WHERE database = currentDatabase()") == 0
	})
	elapsed := time.Since(started)
	for i, stream := range streams {
		Equal(s, s.number("SELECT count() FROM "+string(stream)), float64(s.mix.sent[i]))
		rows += float64(s.mix.sent[i])
	}
	const parts = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase()"
	s.ReportMetric(0, "ns/op")
	s.ReportMetric(rows/elapsed.Seconds(), "rows/s")
	s.ReportMetric(rows/elapsed.Seconds()/designLoad, "of-design-load")
	s.ReportMetric(s.number(parts)/rows, "B-stored/row")
	s.ReportMetric(s.number(parts+" AND table IN ('frames', 'network', 'shots')")/rows, "B-raw/row")
	return rows, rows / elapsed.Seconds()
}

func (s *side) number(sql string) (number float64) {
	Do(s, s.conn.QueryRow(s.Context(), "SELECT toFloat64(("+sql+"))").Scan(&number))
	return number
}

// BenchmarkIngest stores the design load's mix of rows as fast as it can: bare,
// and through a collector in each format. Making the rows is part of every side.
func BenchmarkIngest(b *testing.B) {
	f := theFleet()
	var barePerSecond float64
	b.Run("bare", func(b *testing.B) {
		s := newSide(b)
		_, barePerSecond = s.run(bareWriters, bareBatchRows, func(ctx context.Context, stream telemetry.Stream, from int) error {
			return insertBare(ctx, s.conn, f, stream, from, bareBatchRows)
		}, func() {})
	})
	for _, format := range []string{"binary", "ndjson"} {
		b.Run(format, func(b *testing.B) {
			s := newSide(b)
			// A small spool pushes back, so that what is sent is stored within seconds.
			c := startCollector(b, s.url, "--spool-mib", "96")
			sink := telemetry.NewCollectorSink(c.url, "t")
			var mu sync.Mutex
			var bytesSent int
			rows, perSecond := s.run(senders, *requestRows, func(ctx context.Context, stream telemetry.Stream, from int) error {
				body := encodeBatch(f, stream, from, *requestRows, format == "binary")
				mu.Lock()
				bytesSent += len(body)
				mu.Unlock()
				return deliver(ctx, sink, stream, fmt.Sprint(stream, from), body)
			}, c.drain)
			cpu, peakMB := c.finish()
			b.ReportMetric(rows/cpu.Seconds(), "rows/collector-CPU-s")
			b.ReportMetric(peakMB, "collector-MB")
			b.ReportMetric(float64(bytesSent)/rows, "B-sent/row")
			if barePerSecond > 0 {
				b.ReportMetric(perSecond/barePerSecond, "of-bare")
			}
		})
	}
}

func deliver(ctx context.Context, sink telemetry.Sink, stream telemetry.Stream, key string, body []byte) error {
	for {
		_, err := sink.Send(ctx, stream, key, body)
		if err == nil || fault.From(err).RetryAfter == 0 {
			return err
		}
		time.Sleep(fault.From(err).RetryAfter)
	}
}

func encodeBatch(f *fleet, stream telemetry.Stream, from, count int, binary bool) []byte {
	switch stream {
	case telemetry.Frames:
		return encodeRows(f.frames, from, count, binary)
	case telemetry.Network:
		return encodeRows(f.network, from, count, binary)
	default:
		return encodeRows(f.shot, from, count, binary)
	}
}

func encodeRows[R telemetry.Row](row func(int) R, from, count int, binary bool) []byte {
	rows := make([]R, count)
	for i := range rows {
		rows[i] = row(from + i)
	}
	if binary {
		return telemetry.EncodeBinary(rows...)
	}
	lines, _ := telemetry.Encode(rows...) // The fleet makes no NaN, and run counts what is stored.
	return lines
}

func TestBothSidesOfTheBenchmarkStoreTheSameRows(t *testing.T) {
	t.Parallel()
	const rows = 500
	bareURL, collectedURL := dbtest.ClickHouseURL(t), dbtest.ClickHouseURL(t)
	bare, collected := Must(database.OpenClickHouse(bareURL))(t), Must(database.OpenClickHouse(collectedURL))(t)
	defer bare.Close()
	defer collected.Close()
	c := startCollector(t, collectedURL)
	for _, stream := range streams {
		Do(t, insertBare(t.Context(), bare, theFleet(), stream, 0, rows))
		Do(t, deliver(t.Context(), telemetry.NewCollectorSink(c.url, "t"), stream, "", encodeBatch(theFleet(), stream, 0, rows, true)))
	}
	c.drain()
	for _, stream := range streams {
		read := func(conn driver.Conn) (all []string) {
			Do(t, conn.QueryRow(t.Context(), "SELECT arraySort(groupArray(toString(tuple(* EXCEPT (stored_at, batch))))) FROM "+string(stream)).Scan(&all))
			return all
		}
		Equal(t, len(read(bare)), rows)
		Equal(t, read(collected), read(bare))
	}
}
