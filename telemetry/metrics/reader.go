package metrics

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/fault"
)

const (
	queryTimeout    = 30 * time.Second
	queryMemory     = 2 << 30
	retryQueryAfter = 5 * time.Second
)

// Item is a metric's value for one group, and one step if there are steps.
type Item struct {
	// Dims holds the By dimensions; "" is unknown. The results of QueryMany share it.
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
	// Raw says that no rollup has the dimensions together, so only raw rows could answer.
	Raw bool

	parameters []any
}

// Script is the SQL after the values of its parameters, for a ClickHouse client to run.
func (r Result) Script() string {
	// A parameter's value is unescaped twice: as a literal, and then as its type.
	escape := strings.NewReplacer(`\`, `\\\\`, `'`, `\'`, "\t", `\\t`, "\n", `\\n`)
	var script strings.Builder
	for _, parameter := range r.parameters {
		if named, ok := parameter.(driver.NamedValue); ok {
			fmt.Fprintf(&script, "SET param_%s = '%s';\n", named.Name, escape.Replace(fmt.Sprint(named.Value)))
		}
	}
	return script.String() + r.SQL + ";"
}

// Reader answers queries from ClickHouse.
type Reader struct {
	conn driver.Conn
}

// NewReader returns a reader that queries through conn.
func NewReader(conn driver.Conn) *Reader { return &Reader{conn: conn} }

// Query computes a metric. Its errors are fault.Invalid or fault.Unavailable.
func (r *Reader) Query(ctx context.Context, request Request, now time.Time) (Result, error) {
	results, err := r.QueryMany(ctx, request, []string{request.Metric}, now)
	return results[request.Metric], err
}

// QueryMany computes several metrics of one stream in one statement, and returns
// them by name. The request's own Metric matters only to Top.
func (r *Reader) QueryMany(ctx context.Context, request Request, names []string, now time.Time) (map[string]Result, error) {
	asked, err := request.checkMany(names)
	if err != nil {
		return nil, err
	}
	shown, read, err := r.window(ctx, asked[0].Stream, request, now)
	if err != nil {
		return nil, err
	}
	query := buildStatement(asked, request, read, now)
	items, truncated, err := r.readItems(ctx, query, request, len(asked))
	if err != nil {
		return nil, queryFailure(err)
	}
	results := map[string]Result{}
	for i, metric := range asked {
		results[metric.Name] = Result{
			Metric: metric.Metric, From: shown.from, To: shown.to, Step: request.Step,
			Items: items[i], Truncated: truncated, SQL: query.sql, Raw: query.raw, parameters: query.parameters,
		}
	}
	return results, nil
}

// Ping reports whether ClickHouse answers.
func (r *Reader) Ping(ctx context.Context) error {
	if err := r.conn.Ping(ctx); err != nil {
		return queryFailure(err)
	}
	return nil
}

// readItems returns the items of each of so many metrics.
func (r *Reader) readItems(ctx context.Context, query statement, request Request, metrics int) (items [][]Item, truncated bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_memory_usage": queryMemory}))
	if request.Matches != nil {
		wanted, err := matchTable(request.Matches)
		if err != nil {
			return nil, false, err
		}
		ctx = clickhouse.Context(ctx, clickhouse.WithExternalTable(wanted))
	}
	rows, err := r.conn.Query(ctx, query.sql, query.parameters...)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = rows.Close() }()

	var (
		at      time.Time
		dims    = make([]string, len(request.By))
		values  = make([]float64, metrics)
		samples = make([]int64, metrics)
		targets []any
	)
	for i := range dims {
		targets = append(targets, &dims[i])
	}
	if request.Step > 0 {
		targets = append(targets, &at)
	}
	for i := range metrics {
		targets, items = append(targets, &values[i], &samples[i]), append(items, []Item{})
	}
	for read := 0; rows.Next(); read++ {
		if truncated = read >= request.limit(); truncated {
			continue
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, false, err
		}
		group := make(map[string]string, len(dims))
		for i, name := range request.By {
			group[name] = dims[i]
		}
		for i := range metrics {
			if samples[i] > 0 {
				items[i] = append(items[i], Item{Dims: group, Time: at.UTC(), Value: values[i], Samples: uint64(samples[i])})
			}
		}
	}
	return items, truncated, rows.Err()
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
