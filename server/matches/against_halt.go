package matches

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/events"
)

// againstHaltEvery bounds the events of a matchmaker that ignores a halt: one for each build and map.
const againstHaltEvery = 10 * time.Minute

func publishAgainstHalt(ctx context.Context, tx pgx.Tx, m Match, now time.Time) error {
	return events.Publish(ctx, tx, events.Event{
		Type: "match.against_halt", Time: now, Subject: "match:" + m.ID, Link: "/matches/" + url.PathEscape(m.ID),
		Summary: fmt.Sprintf("Match %s started on %s, which is halted on %s", m.ID, m.Build, m.Map),
		Data:    map[string]any{"match": m.ID, "build": m.Build, "map": m.Map, "mode": m.Mode, "region": m.Region},
		Once:    fmt.Sprintf("against_halt %q %q %d", m.Build, m.Map, now.Truncate(againstHaltEvery).Unix()),
	})
}
