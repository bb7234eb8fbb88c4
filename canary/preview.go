package canary

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/internal/pg"
)

// HaltEffect is what a halt would do to new matches.
type HaltEffect struct {
	TakenOverBy     []string `json:"taken_over_by,omitempty" doc:"The builds that get its matches."`
	MapsLost        []string `json:"maps_lost,omitempty" doc:"Maps that leave rotation, because no build is left for them."`
	NoMapLeft       bool     `json:"no_map_left" doc:"Tickets will wait until a build is resumed."`
	StrandedClients []string `json:"stranded_clients,omitempty" doc:"Client versions that no remaining build accepts."`
}

// PreviewHalt works out the effect of a halt without making it.
func PreviewHalt(ctx context.Context, db pg.DB, id, mapName string) (HaltEffect, error) {
	builds, err := Load(ctx, db)
	if err != nil {
		return HaltEffect{}, err
	}
	build, err := builds.Find(id)
	if err != nil {
		return HaltEffect{}, err
	}
	if err := checkMap(ctx, db, mapName); err != nil {
		return HaltEffect{}, err
	}
	rotation, err := pg.Column[string](ctx, db, `SELECT DISTINCT unnest(maps) FROM modes ORDER BY 1`)
	return builds.haltEffect(build, mapName, rotation), err
}

func (builds Builds) haltEffect(halted Build, haltedMap string, rotation []string) HaltEffect {
	var effect HaltEffect
	playable := 0
	for _, mapName := range rotation {
		others := slices.DeleteFunc(slices.Clone(builds), func(b Build) bool {
			return b.ID == halted.ID || !b.Serving() || b.HaltedOn(mapName)
		})
		hosts := halted.Serving() && !halted.HaltedOn(mapName)
		loses := hosts && (haltedMap == "" || haltedMap == mapName)
		if len(others) > 0 || (hosts && !loses) {
			playable++
		}
		switch {
		case !loses:
		case len(others) == 0:
			effect.MapsLost = append(effect.MapsLost, mapName)
		default:
			effect.addHandover(halted, others)
		}
	}
	effect.NoMapLeft = len(effect.MapsLost) > 0 && playable == 0
	effect.TakenOverBy = slices.Compact(slices.Sorted(slices.Values(effect.TakenOverBy)))
	effect.StrandedClients = slices.Compact(slices.Sorted(slices.Values(effect.StrandedClients)))
	return effect
}

// unlistedClients stands for the versions that only a build with no list accepts.
const unlistedClients = "any that the other builds do not list"

func (e *HaltEffect) addHandover(halted Build, others Builds) {
	versions := halted.ClientVersions
	if len(versions) == 0 {
		versions = []string{unlistedClients}
	}
	for _, version := range versions {
		if !slices.ContainsFunc(others, func(b Build) bool { return b.Accepts(version) }) {
			e.StrandedClients = append(e.StrandedClients, version)
		}
	}
	if baseline, ok := others.Baseline(); ok {
		others = Builds{baseline}
	}
	for _, build := range others {
		e.TakenOverBy = append(e.TakenOverBy, build.ID)
	}
}

// Sentences puts the effect into words: what happens, and what to think twice about.
func (e HaltEffect) Sentences() (effects, warnings []string) {
	if len(e.TakenOverBy) > 0 {
		effects = append(effects, "Its new matches go to "+strings.Join(e.TakenOverBy, ", ")+".")
	}
	switch {
	case e.NoMapLeft:
		warnings = append(warnings, "No build is left for any map, so every ticket waits until one is resumed.")
	case len(e.MapsLost) > 0:
		warnings = append(warnings, "No other build can host "+strings.Join(e.MapsLost, ", ")+", which leaves rotation.")
	case len(e.TakenOverBy) == 0:
		effects = append(effects, "Tickwatch gives it no matches there now; the halt keeps it so if its share grows.")
	}
	if len(e.StrandedClients) > 0 {
		warnings = append(warnings, fmt.Sprintf("No other build accepts these client versions, so their players cannot play there: %s.", strings.Join(e.StrandedClients, ", ")))
	}
	return effects, warnings
}
