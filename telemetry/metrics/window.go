package metrics

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// Newest returns the time of a stream's newest row, or zero if it has none. A
// sender's clock may put that up to an hour after now.
func (r *Reader) Newest(ctx context.Context, stream telemetry.Stream, now time.Time) (time.Time, error) {
	horizon := timeLiteral(now.Add(table.MaxLead + time.Second))
	// The history is searched only if the stream has fallen silent.
	for _, since := range []time.Time{now.Add(-2 * time.Hour).Truncate(time.Hour), {}} {
		var newest *time.Time
		if err := r.askHours(ctx, stream, "maxOrNull(newest)", since, "newest < "+horizon, &newest); err != nil {
			return time.Time{}, err
		}
		if newest != nil {
			return newest.UTC(), nil
		}
	}
	return time.Time{}, nil
}

// HasRows reports whether a stream has any row in the hours that start from one time and before another.
func (r *Reader) HasRows(ctx context.Context, stream telemetry.Stream, from, to time.Time) (found bool, err error) {
	err = r.askHours(ctx, stream, "count() > 0", from, "time < "+timeLiteral(to), &found)
	return found, err
}

// askHours computes one aggregate over the hours of a stream's smallest rollup.
func (r *Reader) askHours(ctx context.Context, stream telemetry.Stream, aggregate string, since time.Time, condition string, answer any) error {
	smallest, ok := familyWith(stream, nil)
	if !ok {
		return fault.AtField("stream", "there is no stream %q", stream)
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if sortedByBlock(stream) {
		condition += " AND block >= " + timeLiteral(since.Add(-bucketsInBlock*time.Hour))
	}
	sql := fmt.Sprintf("SELECT %s FROM %s WHERE family = '%s' AND span = 3600 AND time >= %s AND %s", aggregate, rollupTable(stream), smallest, timeLiteral(since), condition)
	if err := r.conn.QueryRow(ctx, sql).Scan(answer); err != nil {
		return queryFailure(err)
	}
	return nil
}

// window fills in the defaults, and returns the window to report and the one to
// read. Bounds are cut to the millisecond, as rows are. A default bound never
// needs raw rows: nothing follows the newest row, so its whole bucket is read.
func (r *Reader) window(ctx context.Context, stream telemetry.Stream, request Request, now time.Time) (shown, read period, err error) {
	from, to, hourEnd := request.From, request.To, request.To
	if to.IsZero() {
		newest, err := r.Newest(ctx, stream, now)
		if err != nil {
			return shown, read, err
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
		from = hourEnd.Add(-defaultWindow).Truncate(finestSpan)
	}
	shown = period{from: from.UTC().Truncate(time.Millisecond), to: to.UTC().Truncate(time.Millisecond)}
	if read = shown; request.To.IsZero() {
		read.to = roundUp(read.to, finestSpan)
	}
	if length := shown.to.Sub(shown.from); request.Step > 0 && length/request.Step > maxSteps {
		shortest := (length / maxSteps).Truncate(time.Second) + time.Second
		return shown, read, fault.AtField("step", "gives more than %d steps; use at least %s, or a shorter window", maxSteps, shortest)
	}
	return shown, read, nil
}
