// Package canary keeps the builds and decides which one each match gets.
//
// One build is the baseline: it takes every match that no other build's share
// claims, and those of any build that is halted. Once Halt returns, no
// transaction that called Admit for that build and map can commit.
package canary

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/ident"
	"github.com/tickwatch/tickwatch/internal/pg"
)

const (
	maxSettingsBytes  = 16 << 10
	maxClientVersions = 100
	// lateReports is how long before a rollout a match that is reported during it may have started.
	lateReports = 24 * time.Hour
)

// Definition is the part of a build that never changes.
type Definition struct {
	ID             string         `json:"id"`
	Binary         string         `json:"binary,omitempty" db:"binary_name" doc:"A file name in the local fleet's builds directory."`
	Settings       map[string]any `json:"settings,omitempty" doc:"Handed to the game server as they are."`
	ClientVersions []string       `json:"client_versions,omitempty" doc:"The client versions it accepts. Empty accepts any."`
}

// Build is a game server binary with its settings, and its place in the routing.
type Build struct {
	Definition
	Registered bool       `json:"registered" doc:"False for a build that only a match report has named."`
	Baseline   bool       `json:"baseline"`
	Share      float64    `json:"share" doc:"Of new matches, 0 to 1, set by hand or by a fleet-wide rollout. The baseline has what the others leave."`
	CreatedAt  time.Time  `json:"created_at"`
	Halts      []HaltInfo `json:"halts" nullable:"false"`

	Rollouts        []Trial  `json:"rollouts,omitempty" doc:"Those under way."`
	BaselineRegions []string `json:"baseline_regions,omitempty" doc:"Regions where it takes the baseline's place."`
	PinnedModes     []string `json:"pinned_modes,omitempty" doc:"Modes whose matches all go to it."`
}

// Accepts reports whether a client of that version can play on the build.
func (b Build) Accepts(clientVersion string) bool {
	return len(b.ClientVersions) == 0 || slices.Contains(b.ClientVersions, clientVersion)
}

// AcceptsAllOf reports whether every client that can play on the other build can play on this one.
func (b Build) AcceptsAllOf(other Build) bool {
	if len(other.ClientVersions) == 0 {
		return len(b.ClientVersions) == 0
	}
	return !slices.ContainsFunc(other.ClientVersions, func(version string) bool { return !b.Accepts(version) })
}

// Builds is every build at one moment, newest first.
type Builds []Build

// Load reads every build with its share and halts.
func Load(ctx context.Context, db pg.DB) (Builds, error) {
	builds, err := pg.Structs[Build](ctx, db, `
		SELECT b.*, coalesce((SELECT jsonb_agg(to_jsonb(h) ORDER BY h.map) FROM halts h WHERE h.build = b.id), '[]') AS halts,
			(SELECT jsonb_agg(jsonb_build_object('id', r.id, 'baseline', r.baseline, 'share', r.share, 'regions', r.regions,
				'resting_maps', (SELECT jsonb_agg(map) FROM jsonb_object_keys(r.position->'resting') AS map)) ORDER BY r.key)
				FROM rollouts r WHERE r.build = b.id AND r.ended_at IS NULL) AS rollouts,
			(SELECT array_agg(region ORDER BY region) FROM regional_baselines WHERE build = b.id) AS baseline_regions,
			(SELECT array_agg(mode ORDER BY mode) FROM pins WHERE build = b.id) AS pinned_modes
		FROM builds b ORDER BY created_at DESC, id`)
	if err != nil {
		return nil, err
	}
	return Builds(builds).withRemainder(), nil
}

func (builds Builds) first(is func(Build) bool) (Build, bool) {
	if i := slices.IndexFunc(builds, is); i >= 0 {
		return builds[i], true
	}
	return Build{}, false
}

// Find returns the build with that id.
func (builds Builds) Find(id string) (Build, error) {
	if build, ok := builds.first(func(b Build) bool { return b.ID == id }); ok {
		return build, nil
	}
	return Build{}, fault.New(fault.NotFound, "there is no build %q", id)
}

// Get reads one build.
func Get(ctx context.Context, db pg.DB, id string) (Build, error) {
	builds, err := Load(ctx, db)
	if err != nil {
		return Build{}, err
	}
	return builds.Find(id)
}

func (d Definition) validate() error {
	if err := ident.Check("id", d.ID); err != nil {
		return err
	}
	if d.Binary != "" {
		if err := ident.Check("binary", d.Binary); err != nil {
			return err
		}
		if strings.ContainsAny(d.Binary, `/\`) {
			return fault.AtField("binary", "must be a file name in the builds directory, not a path or a command")
		}
	}
	if len(d.ClientVersions) > maxClientVersions {
		return fault.AtField("client_versions", "has %d entries; the limit is %d", len(d.ClientVersions), maxClientVersions)
	}
	for i, version := range d.ClientVersions {
		if err := ident.Check(fmt.Sprintf("client_versions[%d]", i), version); err != nil {
			return err
		}
	}
	if settings, err := json.Marshal(d.Settings); err != nil || len(settings) > maxSettingsBytes {
		return fault.AtField("settings", "must be JSON of at most %d bytes", maxSettingsBytes)
	}
	return nil
}

// Register adds a build with no share; the first one becomes the baseline.
// Builds are immutable, so a repeat must say the same.
func Register(ctx context.Context, db pg.DB, intent audit.Intent, d Definition) (audit.ID, error) {
	return audit.Commit(ctx, db, intent, actor.Operate, func(tx pgx.Tx) (*audit.Change, error) {
		if err := d.validate(); err != nil {
			return nil, err
		}
		if err := pg.Lock(ctx, tx, sharesLock); err != nil {
			return nil, err
		}
		versions := append([]string{}, slices.Compact(slices.Sorted(slices.Values(d.ClientVersions)))...)
		if d.Settings == nil {
			d.Settings = map[string]any{}
		}
		written, err := tx.Exec(ctx, `
			INSERT INTO builds (id, binary_name, settings, client_versions, registered, baseline, created_at)
			VALUES ($1, $2, $3, $4, true, NOT EXISTS (SELECT FROM builds WHERE baseline), $5)
			ON CONFLICT (id) DO UPDATE
			SET binary_name = $2, settings = $3, client_versions = $4, registered = true, baseline = builds.baseline OR excluded.baseline
			WHERE NOT builds.registered`, d.ID, d.Binary, d.Settings, versions, intent.Now)
		if err != nil {
			return nil, err
		}
		if written.RowsAffected() == 1 {
			return &audit.Change{Action: "build.register", Target: target(d.ID), Summary: "Registered build " + d.ID}, nil
		}
		var same bool
		err = tx.QueryRow(ctx, `SELECT binary_name = $2 AND settings = $3 AND client_versions = $4 FROM builds WHERE id = $1`,
			d.ID, d.Binary, d.Settings, versions).Scan(&same)
		if err == nil && !same {
			err = fault.New(fault.Conflict, "build %q exists with another binary, settings or client versions; builds never change, so give this one a new id", d.ID)
		}
		return nil, err
	})
}

// Standing is what a reported match means for its build.
type Standing struct {
	Halted bool
	// Rollout is the one that the match is evidence for, if any.
	Rollout string
}

// Notice records a build that a match report named, and says how the match stands.
func Notice(ctx context.Context, tx pgx.Tx, id string, slot Slot, startedAt, now time.Time) (standing Standing, err error) {
	if err := Mention(ctx, tx, id, now); err != nil {
		return Standing{}, err
	}
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM halts WHERE build = $1 AND map IN ('', $2)), coalesce((
			SELECT id FROM rollouts r WHERE ended_at IS NULL AND $1 IN (build, baseline) AND (regions = '{}' OR $3 = ANY(regions))
			AND started_at - $6::interval <= $5 AND NOT EXISTS (SELECT FROM rollouts earlier WHERE earlier.build = r.build AND earlier.ended_at > $5)
			AND NOT EXISTS (SELECT FROM pins WHERE mode = $4)
			AND NOT EXISTS (SELECT FROM regional_baselines g WHERE g.region = $3 AND g.build <> r.baseline) LIMIT 1), '')`,
		id, slot.Map, slot.Region, slot.Mode, startedAt, lateReports).Scan(&standing.Halted, &standing.Rollout)
	return standing, err
}

// Mention creates an unregistered build, unless one has that id.
func Mention(ctx context.Context, tx pgx.Tx, id string, now time.Time) error {
	_, err := tx.Exec(ctx, `INSERT INTO builds (id, registered, created_at) VALUES ($1, false, $2) ON CONFLICT DO NOTHING`, id, now)
	return err
}

func target(build string) string { return "build:" + build }
