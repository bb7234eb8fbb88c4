package alerts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/events"
)

const (
	// remindAfter is how long a firing alert may go unacknowledged before it is sent again.
	remindAfter = time.Hour
	// refreshEvery keeps an alert alive in Alertmanager, which forgets those that it stops hearing of.
	refreshEvery = time.Minute
)

// notify queues an event for each group with news. What is silenced waits until its silence ends.
func notify(ctx context.Context, tx pgx.Tx, resolved []Alert, now time.Time) error {
	open, err := Open(ctx, tx)
	if err != nil || len(open)+len(resolved) == 0 {
		return err
	}
	silences, err := LoadSilences(ctx, tx, now)
	if err != nil {
		return err
	}
	var fired, reminded, refreshed []Alert
	for _, alert := range open {
		switch _, silenced := silences.Covering(alert); {
		case alert.State != Firing || silenced:
		case alert.NotifiedAt == nil:
			fired = append(fired, alert)
		case alert.Acknowledgement == nil && now.Sub(*alert.NotifiedAt) >= remindAfter:
			reminded = append(reminded, alert)
		case now.Sub(*alert.RefreshedAt) >= refreshEvery-jitter:
			refreshed = append(refreshed, alert)
		}
	}
	// Whoever heard that it fired hears that it ended, silenced or not.
	resolved = slices.DeleteFunc(resolved, func(a Alert) bool { return a.NotifiedAt == nil })
	for _, news := range []struct {
		alerts       []Alert
		kind, prefix string
	}{
		{fired, events.AlertFiring, "Firing (%s): "}, {reminded, events.AlertFiring, "Still firing (%s): "},
		{resolved, events.AlertResolved, "Resolved. The %s alert was: "}, {refreshed, events.AlertRefresh, "Still firing (%s): "},
	} {
		for _, group := range Groups(news.alerts) {
			first := group.Alerts[0]
			err := events.Publish(ctx, tx, events.Event{
				Type: news.kind, Time: now, Subject: first.Target(), Summary: fmt.Sprintf(news.prefix, first.Severity) + group.Summary(), Link: first.Link,
				Data: map[string]any{"rule": group.Rule, "severity": first.Severity, "group": group.Labels, "alerts": group.Alerts},
			})
			if err != nil {
				return err
			}
		}
	}
	told := ids(slices.Concat(fired, reminded))
	_, err = tx.Exec(ctx, `UPDATE alerts SET refreshed_at = $1, notified_at = CASE WHEN id = ANY($2) THEN $1 ELSE notified_at END WHERE id = ANY($2) OR id = ANY($3)`,
		now, told, ids(refreshed))
	return err
}

func ids(alerts []Alert) []int64 {
	all := make([]int64, len(alerts))
	for i, alert := range alerts {
		all[i] = alert.ID
	}
	return all
}
