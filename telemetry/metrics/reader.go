package metrics

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

const (
	queryTimeout    = 30 * time.Second
	queryMemory     = 2 << 30
	retryQueryAfter = 5 * time.Second
)

// Item is a metric's value for one group, and one step if there are steps.
type Item struct {
	// Dims holds the By dimensions; "" is unknown.
	Dims map[string]string
	// Time is the start of the step, or zero.
	Time    time.Time
	Value   float64
	Samples uint64
}

// MarshalJSON writes the item as /v1/query does: the dimensions beside value,
// samples and, if there is one, time.
func (i Item) MarshalJSON() ([]byte, error) {
	flat := map[string]any{"value": i.Value, "samples": i.Samples}
	for name, value := range i.Dims {
		flat[name] = value
	}
	if !i.Time.IsZero() {
		flat["time"] = i.Time
	}
	return json.Marshal(flat)
}

// Result answers a Request.
type Result struct {
	Metric Metric
	// From and To are the window, with its defaults filled in.
	From, To time.Time
	Step     time.Duration
	// Items are sorted by dimensions, then time. Without samples there is no item.
	Items []Item
	// Truncated says that the limit cut Items short.
	Truncated bool
	// SQL is the query that ran. Its {name:Type} parameters are the filters.
	SQL string
}

// Reader answers queries from ClickHouse.
type Reader struct {
	conn driver.Conn
}

// NewReader returns a reader that queries through conn.
func NewReader(conn driver.Conn) *Reader { return &Reader{conn: conn} }

// Query computes a metric. Its errors are fault.Invalid or fault.Unavailable.
func (r *Reader) Query(ctx context.Context, request Request, now time.Time) (Result, error) {
	metric, err := request.check()
	if err != nil {
		return Result{}, err
	}
	window, err := r.window(ctx, metric.Stream, request, now)
	if err != nil {
		return Result{}, err
	}
	if length := window.to.Sub(window.from); request.Step > 0 && length/request.Step > maxSteps {
		shortest := (length / maxSteps).Truncate(time.Second) + time.Second
		return Result{}, fault.AtField("step", "gives more than %d steps; use at least %s, or a shorter window", maxSteps, shortest)
	}
	query := buildStatement(metric, request, window)
	items, err := r.readItems(ctx, query, request)
	if err != nil {
		return Result{}, queryFailure(err)
	}
	limit := cmp.Or(request.Limit, defaultLimit)
	return Result{
		Metric: metric.Metric, From: window.from, To: window.to, Step: request.Step,
		Items: items[:min(len(items), limit)], Truncated: len(items) > limit, SQL: query.sql,
	}, nil
}

// Ping reports whether ClickHouse answers.
func (r *Reader) Ping(ctx context.Context) error {
	if err := r.conn.Ping(ctx); err != nil {
		return queryFailure(err)
	}
	return nil
}

// Newest returns the time of a stream's newest row, or zero if it has none. A
// sender's clock may put that up to an hour after now.
func (r *Reader) Newest(ctx context.Context, stream telemetry.Stream, now time.Time) (time.Time, error) {
	if _, ok := table.Of(stream); !ok {
		return time.Time{}, fault.AtField("stream", "there is no stream %q", stream)
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	// The rollup is sorted by time, so it narrows the search to ten seconds of rows.
	horizon := now.Add(table.MaxLead + time.Second).Truncate(time.Second)
	sql := fmt.Sprintf(`SELECT maxOrNull(time) FROM %[1]s
WHERE time < %[2]s AND time >= (SELECT time FROM %[1]s_10s WHERE time < %[2]s ORDER BY time DESC LIMIT 1)`, stream, timeLiteral(horizon))
	var newest *time.Time
	if err := r.conn.QueryRow(ctx, sql).Scan(&newest); err != nil {
		return time.Time{}, queryFailure(err)
	}
	if newest == nil {
		return time.Time{}, nil
	}
	return newest.UTC(), nil
}

// window fills in the defaults. Bounds are cut to the millisecond, as rows are.
func (r *Reader) window(ctx context.Context, stream telemetry.Stream, request Request, now time.Time) (span, error) {
	from, to, hourEnd := request.From, request.To, request.To
	if to.IsZero() {
		newest, err := r.Newest(ctx, stream, now)
		if err != nil {
			return span{}, err
		}
		to = cmp.Or(newest, now).Add(time.Millisecond)
		if hourEnd = to; to.After(now) {
			hourEnd = now // One fast clock must not push the others' rows out.
		}
		if to.Before(from) {
			to = from
		}
	}
	if from.IsZero() {
		from = hourEnd.Add(-defaultWindow)
	}
	return span{from: from.UTC().Truncate(time.Millisecond), to: to.UTC().Truncate(time.Millisecond)}, nil
}

func (r *Reader) readItems(ctx context.Context, query statement, request Request) ([]Item, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_memory_usage": queryMemory}))
	if request.Matches != nil {
		wanted, err := matchTable(request.Matches)
		if err != nil {
			return nil, err
		}
		ctx = clickhouse.Context(ctx, clickhouse.WithExternalTable(wanted))
	}
	rows, err := r.conn.Query(ctx, query.sql, query.parameters...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()

	var (
		item    Item
		samples int64
		dims    = make([]string, len(request.By))
		targets []any
	)
	for i := range dims {
		targets = append(targets, &dims[i])
	}
	if request.Step > 0 {
		targets = append(targets, &item.Time)
	}
	targets = append(targets, &item.Value, &samples)
	items := []Item{}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		item.Time, item.Samples, item.Dims = item.Time.UTC(), uint64(samples), make(map[string]string, len(dims))
		for i, name := range request.By {
			item.Dims[name] = dims[i]
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

func matchTable(ids []string) (*ext.Table, error) {
	wanted, err := ext.NewTable(wantedMatches, ext.Column("match", "String"))
	for i := 0; i < len(ids) && err == nil; i++ {
		err = wanted.Append(ids[i])
	}
	return wanted, err
}

func queryFailure(err error) error {
	const timeoutExceeded, memoryLimitExceeded = 159, 241
	failure := fault.Wrap(fault.Unavailable, err, "ClickHouse did not answer the query")
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok && (exception.Code == timeoutExceeded || exception.Code == memoryLimitExceeded) {
		failure.Message = "ClickHouse ran out of time or memory; ask for a shorter window or fewer dimensions"
	}
	failure.RetryAfter = retryQueryAfter
	return failure
}
