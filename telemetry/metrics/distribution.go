package metrics

import (
	"context"
	"fmt"
	"time"

	"github.com/tickwatch/tickwatch/telemetry/internal/logbucket"
)

// Bin counts the frames that took about so long, to within 1%.
type Bin struct {
	US     float64
	Frames uint64
}

// FrameTimes returns the histogram that the frame time quantiles are read from,
// shortest first and without its empty bins.
func (r *Reader) FrameTimes(ctx context.Context, filter map[string]string, from, to, now time.Time) ([]Bin, error) {
	request := Request{Metric: "frame_time_p50_ms", Filter: filter, From: from, To: to}
	metric, err := request.check()
	if err != nil {
		return nil, err
	}
	if !from.Before(to) {
		return nil, nil
	}
	rows := selectRows(metric.Stream, request, period{from, to}, now)
	sql := fmt.Sprintf(`SELECT toFloat64(bucket), toInt64(frames) FROM (SELECT sumMap(frame_hist) AS merged FROM (%s))
ARRAY JOIN mapKeys(merged) AS bucket, mapValues(merged) AS frames ORDER BY bucket`, rows.read(metric.formula.measures, 0))
	items, _, err := r.readItems(ctx, statement{sql: sql, parameters: rows.parameters}, request, 1)
	if err != nil {
		return nil, queryFailure(err)
	}
	bins := make([]Bin, len(items[0]))
	for i, item := range items[0] {
		bins[i] = Bin{US: logbucket.Value(int16(item.Value)), Frames: item.Samples}
	}
	return bins, nil
}
