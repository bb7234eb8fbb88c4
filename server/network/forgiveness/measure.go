package forgiveness

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/internal/events"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	// step is the span over which loss is compared with the limit.
	step = 10 * time.Second
	// longestRow is the most time that one row is taken to cover.
	longestRow = time.Minute
	// clockMargin allows for a game server's clock.
	clockMargin = 2 * time.Minute
	mostItems   = 100_000
)

// claim is a defeated player who lost packets for long enough.
type claim struct {
	match  dueMatch
	player string
	lossy  time.Duration
}

// event asks a studio that keeps its own ratings to forgive the defeat.
func (c claim) event(mode string, now time.Time) events.Event {
	return events.Event{
		Type: "match.forgive", Time: now, Subject: "match:" + c.match.ID, Link: "/matches/" + url.PathEscape(c.match.ID),
		Summary: fmt.Sprintf("Forgave a defeat in match %s, for %.0f s of packet loss", c.match.ID, c.lossy.Seconds()),
		Data:    map[string]any{"match": c.match.ID, "mode": mode, "player": c.player, "lossy_s": int(c.lossy.Seconds())},
	}
}

func (m dueMatch) length() time.Duration { return m.EndedAt.Sub(m.StartedAt) }

// read asks one question about the rows of many matches, in as many queries as its size needs.
func read(ctx context.Context, reader *metrics.Reader, request metrics.Request, due []dueMatch, from func(dueMatch) time.Time, now time.Time) (items []metrics.Item, err error) {
	if len(due) == 0 {
		return nil, nil
	}
	request.Limit, request.Matches, request.From, request.To = mostItems, nil, from(due[0]), due[0].EndedAt
	for _, m := range due {
		request.Matches = append(request.Matches, m.ID)
		if from(m).Before(request.From) {
			request.From = from(m)
		}
		if m.EndedAt.After(request.To) {
			request.To = m.EndedAt
		}
	}
	request.From, request.To = request.From.Add(-clockMargin), request.To.Add(clockMargin)
	const mostSteps = 10_000
	if request.Step == 0 || request.To.Sub(request.From) <= mostSteps*request.Step {
		result, err := reader.Query(ctx, request, now)
		if err != nil || !result.Truncated {
			return result.Items, err
		}
	}
	if len(due) == 1 { // A match of days, or with hundreds of players.
		request.Step = max(2*request.Step, step)
		if request.Step > time.Hour {
			return nil, nil
		}
		return read(ctx, reader, request, due, from, now)
	}
	for half := range slices.Chunk(due, (len(due)+1)/2) {
		more, err := read(ctx, reader, request, half, from, now)
		if items = append(items, more...); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func started(m dueMatch) time.Time { return m.StartedAt }

// settled splits matches by whether their telemetry has arrived up to their end.
func settled(ctx context.Context, reader *metrics.Reader, due []dueMatch, now time.Time) (ready, waiting []dueMatch, err error) {
	request := metrics.Request{Metric: "network_rows", By: []string{"match"}, Step: step}
	items, err := read(ctx, reader, request, due, func(m dueMatch) time.Time { return m.EndedAt }, now)
	newest := map[string]time.Time{}
	for _, item := range items {
		newest[item.Dims["match"]] = item.Time
	}
	for _, m := range due {
		if len(m.Defeated) == 0 || newest[m.ID].After(m.EndedAt.Add(-3*step)) || now.Sub(m.QueuedAt) >= giveUp {
			ready = append(ready, m)
		} else {
			waiting = append(waiting, m)
		}
	}
	return ready, waiting, err
}

type seat struct{ match, player string }

func bySeat(items []metrics.Item) map[seat][]metrics.Item {
	seats := map[seat][]metrics.Item{}
	for _, item := range items {
		s := seat{item.Dims["match"], item.Dims["player"]}
		seats[s] = append(seats[s], item)
	}
	return seats
}

// claimsOf reads step by step only the matches where a defeated player has enough lossy rows.
func claimsOf(ctx context.Context, reader *metrics.Reader, due []dueMatch, now time.Time) (claims []claim, err error) {
	by := []string{"match", "player"}
	items, err := read(ctx, reader, metrics.Request{Metric: "lossy_row_ratio", By: by}, due, started, now)
	if err != nil {
		return nil, err
	}
	totals := bySeat(items)
	suspects := slices.DeleteFunc(slices.Clone(due), func(m dueMatch) bool {
		return !slices.ContainsFunc(m.Defeated, func(player string) bool {
			total := totals[seat{m.ID, player}]
			return len(total) > 0 && total[0].Value*m.length().Seconds() > float64(m.LossyS)/2
		})
	})
	for some := range slices.Chunk(suspects, 50) {
		if items, err = read(ctx, reader, metrics.Request{Metric: "loss_ratio", By: by, Step: step}, some, started, now); err != nil {
			return nil, err
		}
		steps := bySeat(items)
		for _, m := range some {
			for _, player := range slices.Sorted(slices.Values(m.Defeated)) {
				if lossy := timeAbove(m.LossRatio, steps[seat{m.ID, player}]); lossy > time.Duration(m.LossyS)*time.Second {
					claims = append(claims, claim{m, player, lossy})
				}
			}
		}
	}
	return claims, nil
}

// timeAbove adds up the steps with more loss than the limit. A row does not say
// how long it covers, so each counts for the player's usual time between two, and
// never for a silence: whoever was not connected was not playing.
func timeAbove(limit float64, steps []metrics.Item) (total time.Duration) {
	if len(steps) < 2 {
		return 0
	}
	gaps := make([]time.Duration, len(steps)-1)
	for i := range gaps {
		gaps[i] = steps[i+1].Time.Sub(steps[i].Time)
	}
	// Rows 15 s apart fall in steps 10 and 20 s apart, so a gap may pass the usual one by a step.
	usual := min(slices.Sorted(slices.Values(gaps))[len(gaps)/2], longestRow)
	for i, item := range steps {
		covered := usual
		if i > 0 && gaps[i-1] <= usual+step {
			covered = gaps[i-1]
		}
		if item.Value > limit {
			total += covered
		}
	}
	return total
}
