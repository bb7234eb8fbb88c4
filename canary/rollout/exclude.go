package rollout

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
)

const maxExclusions = 100

// Exclusion is an incident that says nothing about either build.
type Exclusion struct {
	ID     int64     `json:"id"`
	Since  time.Time `json:"from"`
	Until  time.Time `json:"to"`
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
}

func (x Exclusion) String() string {
	return x.Since.UTC().Format("2 Jan 15:04:05") + " to " + x.Until.UTC().Format("2 Jan 15:04:05") + " UTC"
}

// Exclusions lists a rollout's excluded windows, oldest first.
func Exclusions(ctx context.Context, db pg.DB, id string) ([]Exclusion, error) {
	return pg.Structs[Exclusion](ctx, db, `SELECT id, since, until, actor, reason FROM rollout_exclusions WHERE rollout = $1 ORDER BY since, id`, id)
}

// Exclude takes a window out of both builds' evidence. Its crashes halt nothing,
// and the matches in play during it prove nothing. No halt is lifted.
func Exclude(ctx context.Context, db pg.DB, intent audit.Intent, id string, from, to time.Time) (audit.ID, error) {
	return operate(ctx, db, intent, id, func(r operation) (*audit.Change, error) {
		present, err := Exclusions(ctx, r.tx, id)
		switch {
		case err != nil:
			return nil, err
		case !r.Active():
			return nil, r.checkActive()
		case from.IsZero() || !from.Before(to):
			return nil, fault.AtField("from", "must be a time before to")
		case !to.After(r.StartedAt):
			return nil, fault.AtField("to", "is before the rollout started, at %s", r.StartedAt.UTC().Format(time.RFC3339))
		case to.After(intent.Now.Add(time.Hour)):
			return nil, fault.AtField("to", "is more than an hour ahead, and nothing would halt the build until then; check the time zone")
		case len(present) >= maxExclusions:
			return nil, fault.New(fault.Conflict, "a rollout may have %d excluded windows; start a new one", maxExclusions)
		}
		added, err := pg.Structs[Exclusion](ctx, r.tx, `
			INSERT INTO rollout_exclusions (rollout, since, until, actor, reason) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT DO NOTHING RETURNING id, since, until`, id, from, to, intent.Actor.Name, intent.Reason)
		if err != nil || len(added) == 0 {
			return nil, err
		}
		return added[0].described(r.change("exclude", fmt.Sprintf("Excluded %s from the evidence on %s", added[0], r.Build))), nil
	})
}

// Include undoes Exclude.
func Include(ctx context.Context, db pg.DB, intent audit.Intent, id string, exclusion int64) (audit.ID, error) {
	return operate(ctx, db, intent, id, func(r operation) (*audit.Change, error) {
		if err := r.checkActive(); err != nil {
			return nil, err
		}
		removed, err := pg.Structs[Exclusion](ctx, r.tx, `DELETE FROM rollout_exclusions WHERE rollout = $1 AND id = $2 RETURNING id, since, until`, id, exclusion)
		if err != nil || len(removed) == 0 {
			return nil, err
		}
		return removed[0].described(r.change("include", fmt.Sprintf("Put %s back into the evidence on %s", removed[0], r.Build))), nil
	})
}

func (x Exclusion) described(change *audit.Change) *audit.Change {
	change.Detail["exclusion"] = strconv.FormatInt(x.ID, 10)
	change.Detail["from"], change.Detail["to"] = x.Since.UTC().Format(time.RFC3339Nano), x.Until.UTC().Format(time.RFC3339Nano)
	return change
}
