package schedule

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/rotation"
)

// Revision is one version of a mode's schedule. Version 1 is the default.
type Revision struct {
	Mode    string `json:"mode" required:"false"`
	Version int    `json:"version"`
	Schedule
	Actor  string    `json:"changed_by,omitempty"`
	Reason string    `json:"change_reason,omitempty"`
	Time   time.Time `json:"changed_at,omitzero" required:"false"`
}

// read returns up to limit revisions from a version back, newest first.
func read(ctx context.Context, db pg.DB, mode string, from, limit int) ([]Revision, error) {
	if _, err := rotation.GetMode(ctx, db, mode); err != nil {
		return nil, err
	}
	revisions, err := pg.Column[Revision](ctx, db, `
		SELECT schedule || jsonb_build_object('mode', mode, 'version', version, 'changed_by', actor, 'change_reason', reason, 'changed_at', time)
		FROM schedules WHERE mode = $1 AND version <= $2::bigint ORDER BY version DESC LIMIT $3`, mode, from, limit)
	if len(revisions) < limit {
		revisions = append(revisions, Revision{Mode: mode, Version: 1, Schedule: Default()})
	}
	return revisions, err
}

const (
	anyVersion = 1<<31 - 1
	maxHistory = 200
)

// History returns a mode's newest 200 revisions, newest first.
func History(ctx context.Context, db pg.DB, mode string) ([]Revision, error) {
	return read(ctx, db, mode, anyVersion, maxHistory)
}

// Current returns the revision in force.
func Current(ctx context.Context, db pg.DB, mode string) (Revision, error) {
	revisions, err := read(ctx, db, mode, anyVersion, 1)
	if err != nil {
		return Revision{}, err
	}
	return revisions[0], nil
}

// Get returns one revision.
func Get(ctx context.Context, db pg.DB, mode string, version int) (Revision, error) {
	revisions, err := read(ctx, db, mode, version, 1)
	if err != nil {
		return Revision{}, err
	}
	if revisions[0].Version != version {
		return Revision{}, fault.New(fault.NotFound, "the %s schedule has no version %d", mode, version)
	}
	return revisions[0], nil
}

// Save puts a schedule in force, if the version that it was edited from still is.
func Save(ctx context.Context, db pg.DB, intent audit.Intent, mode string, editedFrom int, next Schedule) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		return addVersion(ctx, tx, intent, mode, editedFrom, next)
	})
}

// Revert puts an earlier version's schedule back in force, as a new version.
func Revert(ctx context.Context, db pg.DB, intent audit.Intent, mode string, editedFrom, to int) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		earlier, err := Get(ctx, tx, mode, to)
		if err != nil {
			return nil, err
		}
		change, err := addVersion(ctx, tx, intent, mode, editedFrom, earlier.Schedule)
		if change != nil {
			change.Action, change.Summary = "schedule.revert", fmt.Sprintf("Reverted the %s schedule to version %d, as version %d", mode, to, editedFrom+1)
		}
		return change, err
	})
}

func addVersion(ctx context.Context, tx pgx.Tx, intent audit.Intent, modeName string, editedFrom int, next Schedule) (*audit.Change, error) {
	mode, err := rotation.GetMode(ctx, tx, modeName)
	if err != nil {
		return nil, err
	}
	if err := next.Validate(mode.TeamSize); err != nil {
		return nil, err
	}
	target := "schedule:" + modeName
	if err := pg.Lock(ctx, tx, target); err != nil {
		return nil, err
	}
	current, err := Current(ctx, tx, modeName)
	if err != nil {
		return nil, err
	}
	if current.Version != editedFrom {
		return nil, stale(ctx, tx, current, editedFrom)
	}
	changes := current.Changes(next)
	if len(changes) == 0 {
		return nil, nil
	}
	version := current.Version + 1
	_, err = tx.Exec(ctx, `INSERT INTO schedules (mode, version, schedule, actor, reason, time) VALUES ($1, $2, $3, $4, $5, $6)`,
		modeName, version, next.normal(), intent.Actor.Name, intent.Reason, intent.Now)
	return &audit.Change{
		Action: "schedule.update", Target: target, Summary: fmt.Sprintf("Changed the %s schedule to version %d", modeName, version),
		Detail: map[string]string{"from_version": strconv.Itoa(current.Version), "changes": strings.Join(changes, "\n")},
	}, err
}

// stale refuses an edit, and tells its author what they have not seen.
func stale(ctx context.Context, db pg.DB, current Revision, editedFrom int) error {
	message := fmt.Sprintf("the %s schedule is at version %d, not %d", current.Mode, current.Version, editedFrom)
	if seen, err := Get(ctx, db, current.Mode, editedFrom); err == nil {
		message += "; " + current.Actor + " changed it meanwhile"
		if changes := seen.Changes(current.Schedule); len(changes) > 0 {
			message += ": " + strings.Join(changes, "; ")
		}
	}
	return fault.New(fault.Conflict, "%s", message)
}
