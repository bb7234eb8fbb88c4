// Package steering keeps an ISP's players away from a region for a while.
//
// Nobody is sent past the mode's latency limit: whoever has no other region
// within it stays. Running matches are never moved.
package steering

import (
	"context"
	"fmt"
	"math"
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

const longest = 7 * 24 * time.Hour

// Route is an ISP, the region to keep it from, and where its players go instead.
type Route struct {
	ASN    uint32 `json:"asn"`
	Region string `json:"region" doc:"The region to keep its players from."`
	To     string `json:"to,omitempty" db:"to_region" doc:"Where they go. Absent for each party's nearest other region."`
}

// Steer is a route that is in force until a time.
type Steer struct {
	Route
	Until  time.Time `json:"until"`
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
}

// ParseASN reads 64500 or AS64500.
func ParseASN(text string) (uint32, error) {
	asn, err := strconv.ParseUint(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "AS"), 10, 32)
	if err != nil || asn == 0 || asn == math.MaxUint32 {
		return 0, fault.AtField("asn", "must be a number from 1 to %d, such as 64500 or AS64500", uint32(math.MaxUint32-1))
	}
	return uint32(asn), nil
}

func (r Route) check(ctx context.Context, db pg.DB) error {
	if _, err := ParseASN(r.number()); err != nil {
		return err
	}
	if err := rotation.CheckName(ctx, db, rotation.KindRegion, r.Region); err != nil || r.To == "" {
		return err
	}
	if r.To == r.Region {
		return fault.AtField("to", "must be another region than %s", r.Region)
	}
	return rotation.CheckName(ctx, db, rotation.KindRegion, r.To)
}

func (r Route) number() string { return strconv.FormatUint(uint64(r.ASN), 10) }

// List returns the steers in force at now.
func List(ctx context.Context, db pg.DB, now time.Time) ([]Steer, error) {
	return pg.Structs[Steer](ctx, db, `SELECT * FROM steers WHERE until > $1 ORDER BY asn, region`, now)
}

// Start steers an ISP away from a region, or changes where to and until when.
func Start(ctx context.Context, db pg.DB, intent audit.Intent, route Route, duration time.Duration) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		if duration < time.Second || duration > longest {
			return nil, fault.AtField("duration_s", "must be from a second to 7 days")
		}
		if err := route.check(ctx, tx); err != nil {
			return nil, err
		}
		// The same request moments later is a double click, not an extension.
		until := intent.Now.Add(duration)
		written, err := tx.Exec(ctx, `
			INSERT INTO steers (asn, region, to_region, until, actor, reason) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (asn, region) DO UPDATE SET to_region = $3, until = $4, actor = $5, reason = $6
			WHERE (steers.to_region, steers.actor, steers.reason) <> ($3, $5, $6) OR steers.until <= $7
			   OR steers.until NOT BETWEEN $4::timestamptz - interval '10 s' AND $4::timestamptz + interval '10 s'`,
			route.ASN, route.Region, route.To, until, intent.Actor.Name, intent.Reason, intent.Now)
		if err != nil || written.RowsAffected() == 0 {
			return nil, err
		}
		change := route.change("asn.steer", fmt.Sprintf("Steered AS%d away from %s", route.ASN, route.Region))
		if route.To != "" {
			change.Summary += " to " + route.To
		}
		change.Summary += " until " + until.UTC().Format("2006-01-02 15:04 UTC")
		change.Detail["until"] = until.UTC().Format(time.RFC3339)
		return change, nil
	})
}

// End lifts a steer early.
func End(ctx context.Context, db pg.DB, intent audit.Intent, asn uint32, region string) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		route := Route{ASN: asn, Region: region}
		if err := route.check(ctx, tx); err != nil {
			return nil, err
		}
		ended, err := pg.Column[string](ctx, tx, `
			UPDATE steers SET until = $3 WHERE asn = $1 AND region = $2 AND until > $3 RETURNING to_region`, asn, region, intent.Now)
		if err != nil || len(ended) == 0 {
			return nil, err
		}
		route.To = ended[0]
		return route.change("asn.unsteer", fmt.Sprintf("Stopped steering AS%d away from %s", asn, region)), nil
	})
}

func (r Route) change(action, summary string) *audit.Change {
	change := &audit.Change{Action: action, Target: "asn:" + r.number(), Summary: summary, Detail: map[string]string{"region": r.Region}}
	if r.To != "" {
		change.Detail["to"] = r.To
	}
	return change
}
