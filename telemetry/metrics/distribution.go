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
func (r *Reader) FrameTimes(ctx context.Context, filter map[string]string, from, to time.Time) ([]Bin, error) {
	request := Request{Metric: "frame_time_p50_ms", Filter: filter, From: from, To: to}
	metric, err := request.check()
	if err != nil {
		return nil, err
	}
	if !from.Before(to) {
		return nil, nil
	}
	query := buildStatement(metric, request, span{from, to})
	query.sql = fmt.Sprintf(`SELECT toFloat64(bucket), toInt64(frames) FROM (SELECT sumMap(frame_hist) AS merged FROM (%s))
ARRAY JOIN merged.1 AS bucket, merged.2 AS frames ORDER BY bucket`, query.rows)
	items, err := r.readItems(ctx, query, request)
	if err != nil {
		return nil, queryFailure(err)
	}
	bins := make([]Bin, len(items))
	for i, item := range items {
		bins[i] = Bin{US: logbucket.Value(int16(item.Value)), Frames: item.Samples}
	}
	return bins, nil
}
