package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	// settle lets a match's last rows follow its result.
	settle = 10 * time.Second
	// telemetryPatience is how long matches with no rows at all are tried again.
	telemetryPatience = 5 * time.Minute
	maxMeasureLag     = 2 * time.Minute
	measureBatch      = 20_000
	// readTimeout leaves the step time to record that ClickHouse did not answer.
	readTimeout = 20 * time.Second
	// clockSlack allows for the clocks of game servers.
	clockSlack = time.Minute
)

// Measure judges each newly completed match against the gates of its rollout, once.
func Measure(ctx context.Context, db pg.DB, reader *metrics.Reader, now time.Time) error {
	active, err := UnderWay(ctx, db)
	deadline := time.Now().Add(readTimeout)
	for _, r := range active {
		if len(r.Plan.Gates) > 0 {
			err = errors.Join(err, r.measure(ctx, db, reader, deadline, now))
		}
	}
	return err
}

type completedMatch struct {
	ID                     string
	StartedAt, CompletedAt time.Time
}

// readings has one entry for each match and gate with data.
type readings struct {
	matches, gates []string
	past           []bool
}

func (r *readings) add(match, gate string, past bool) {
	r.matches, r.gates, r.past = append(r.matches, match), append(r.gates, gate), append(r.past, past)
}

func (r Rollout) measure(ctx context.Context, db pg.DB, reader *metrics.Reader, deadline, now time.Time) error {
	until := latest(now.Add(-settle), r.MeasuredUntil)
	batch, err := pg.Structs[completedMatch](ctx, db, `
		SELECT id, started_at, completed_at FROM matches WHERE rollout = $1 AND rollout <> '' AND completed_at > $2 AND completed_at <= $3
		ORDER BY completed_at FETCH FIRST $4 ROWS WITH TIES`, r.ID, r.MeasuredUntil, until, measureBatch)
	if err != nil {
		return err
	}
	if len(batch) >= measureBatch {
		until = batch[len(batch)-1].CompletedAt
	}
	reading, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	found, readErr := r.read(reading, reader, batch, now)
	problem := ""
	switch {
	case readErr != nil:
		until, problem = r.MeasuredUntil, fault.From(readErr).Public()
	case len(batch) > 0 && len(found.matches) == 0:
		// The rows may be in a collector's spool, so only the oldest matches are given up.
		until = latest(r.MeasuredUntil, until.Add(-telemetryPatience))
		if now.Sub(batch[0].CompletedAt) > time.Minute {
			problem = fmt.Sprintf("none of the last %d completed matches has sent %s; a game with no telemetry needs a rollout with no gates", len(batch), r.Plan.Gates[0].Metric)
		}
	}
	return errors.Join(readErr, r.record(ctx, db, found, until, problem, now))
}

func (r Rollout) read(ctx context.Context, reader *metrics.Reader, batch []completedMatch, now time.Time) (found readings, err error) {
	if len(batch) == 0 {
		return found, reader.Ping(ctx) // An advance must know that ClickHouse is there, however quiet the fleet.
	}
	request := metrics.Request{By: []string{"match"}, From: now, To: now.Add(clockSlack), Limit: 5 * measureBatch}
	for _, match := range batch {
		request.Matches = append(request.Matches, match.ID)
		if from := match.StartedAt.Add(-clockSlack); from.Before(request.From) {
			request.From = from
		}
	}
	for _, gate := range r.Plan.Gates {
		request.Metric = gate.Metric
		result, err := reader.Query(ctx, request, now)
		if err != nil {
			return readings{}, err
		}
		for _, item := range result.Items {
			found.add(item.Dims["match"], gate.Metric, past(gate, item.Value))
		}
	}
	if len(found.matches) > 0 {
		for _, match := range batch {
			found.add(match.ID, anyGate, false)
		}
	}
	return found, nil
}

// record adds the readings and moves the cursor together, unless another replica already has.
func (r Rollout) record(ctx context.Context, db pg.DB, found readings, until time.Time, problem string, now time.Time) error {
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		moved, err := tx.Exec(ctx, `UPDATE rollouts SET measured_until = $3, measure_error = $4 WHERE id = $1 AND measured_until = $2`,
			r.ID, r.MeasuredUntil, until, problem)
		if err != nil || moved.RowsAffected() == 0 || len(found.matches) == 0 {
			return err
		}
		if _, err := tx.Exec(ctx, `SET LOCAL jit = off`); err != nil {
			return err
		}
		args := r.args(now)
		args["matches"], args["gates"], args["past"] = found.matches, found.gates, found.past
		// A share that cannot be told makes an event that favours neither build.
		_, err = tx.Exec(ctx, `WITH `+lonely+`
			INSERT INTO rollout_measures AS known
			SELECT @id, `+startBucket+`, gate, map, build = @build, past, `+matchIsAlone()+`,
				CASE WHEN past THEN coalesce(`+shareOfMatch+`, (build = @build)::int) ELSE 0 END, count(*), max(completed_at)
			FROM unnest(@matches::text[], @gates::text[], @past::boolean[]) AS found (id, gate, past) JOIN matches m USING (id)
			GROUP BY 2, 3, 4, 5, 6, 7, 8
			ON CONFLICT (rollout, bucket, gate, map, canary, past, alone, share) DO UPDATE
			SET matches = known.matches + excluded.matches, newest_at = greatest(known.newest_at, excluded.newest_at)`, args)
		return err
	})
}
