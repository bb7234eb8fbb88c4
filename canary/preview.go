package canary

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/pg"
)

// HaltEffect is what a halt would do to new matches.
type HaltEffect struct {
	TakenOverBy     []string `json:"taken_over_by,omitempty" doc:"The builds that get its matches."`
	MapsLost        []string `json:"maps_lost,omitempty" doc:"Maps that leave rotation, because no build is left for them."`
	ModesStalled    []string `json:"modes_stalled,omitempty" doc:"Modes left with no map, whose tickets will wait."`
	Advice          bool     `json:"advice,omitempty" doc:"Someone else allocates matches to it, and must act on GET /v1/routing."`
	NoOtherBuild    bool     `json:"no_other_build,omitempty" doc:"With advice: routing gives no other build a share there."`
	StrandedClients []string `json:"stranded_clients,omitempty" doc:"Client versions that no remaining build accepts."`
}

// PreviewHalt works out the effect of a halt without making it.
func PreviewHalt(ctx context.Context, db pg.DB, id, mapName string, now time.Time) (HaltEffect, error) {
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
	playable, err := pg.Structs[modeMap](ctx, db, `
		SELECT name AS mode, map FROM modes, unnest(maps) AS map
		WHERE NOT EXISTS (SELECT FROM switches s WHERE s.kind = 'map' AND s.name = map AND until > $1)`, now)
	if err != nil {
		return HaltEffect{}, err
	}
	effect := builds.haltEffect(build, mapName, playable)
	err = db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM matches WHERE build = $1 AND started_at > $2 AND origin = 'reported')`,
		id, now.Add(-24*time.Hour)).Scan(&effect.Advice)
	effect.NoOtherBuild = effect.Advice && !slices.ContainsFunc(builds, func(b Build) bool { return b.ID != id && b.Serving() && !b.HaltedOn(mapName) })
	return effect, err
}

type modeMap struct{ Mode, Map string }

func (builds Builds) haltEffect(halted Build, haltedMap string, playable []modeMap) HaltEffect {
	var effect HaltEffect
	hosted := map[string]bool{}
	for _, place := range playable {
		others := slices.DeleteFunc(slices.Clone(builds), func(b Build) bool {
			return b.ID == halted.ID || !b.Serving() || b.HaltedOn(place.Map)
		})
		hosts := halted.Serving() && !halted.HaltedOn(place.Map)
		loses := hosts && (haltedMap == "" || haltedMap == place.Map)
		hosted[place.Mode] = hosted[place.Mode] || len(others) > 0 || (hosts && !loses)
		switch {
		case !loses:
		case len(others) == 0:
			effect.MapsLost, effect.ModesStalled = append(effect.MapsLost, place.Map), append(effect.ModesStalled, place.Mode)
		default:
			effect.addHandover(halted, others)
		}
	}
	effect.ModesStalled = slices.DeleteFunc(effect.ModesStalled, func(mode string) bool { return hosted[mode] })
	for _, list := range []*[]string{&effect.TakenOverBy, &effect.MapsLost, &effect.ModesStalled, &effect.StrandedClients} {
		*list = slices.Compact(slices.Sorted(slices.Values(*list)))
	}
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
	if len(e.MapsLost) > 0 {
		warnings = append(warnings, "No other build can host these maps, so they leave rotation: "+strings.Join(e.MapsLost, ", ")+".")
	}
	if len(e.ModesStalled) > 0 {
		warnings = append(warnings, "These modes have no map left, so their tickets wait until a build is resumed: "+strings.Join(e.ModesStalled, ", ")+".")
	}
	if e.NoOtherBuild && len(e.MapsLost) == 0 {
		warnings = append(warnings, "Routing has no other build for these matches.")
	}
	if e.Advice {
		warnings = append(warnings, "Someone else allocates matches to this build. For them a halt is advice, published in GET /v1/routing.")
	} else if len(e.TakenOverBy)+len(e.MapsLost) == 0 {
		effects = append(effects, "It gets no such matches now, and the halt keeps it so if its share grows.")
	}
	if len(e.StrandedClients) > 0 {
		warnings = append(warnings, fmt.Sprintf("No other build accepts these client versions, so their players cannot play there: %s.", strings.Join(e.StrandedClients, ", ")))
	}
	return effects, warnings
}

// BaselineWarnings says what to think twice about before making a build the baseline.
func (builds Builds) BaselineWarnings(build Build) (warnings []string) {
	if former, ok := builds.Baseline(); ok && !build.AcceptsAllOf(former) {
		warnings = append(warnings, fmt.Sprintf("%s accepts only the client versions %s. Players on others that %s accepts will have to wait.",
			build.ID, strings.Join(build.ClientVersions, ", "), former.ID))
	}
	for _, halt := range build.Halts {
		warnings = append(warnings, fmt.Sprintf("%s is halted on %s, so no baseline will be left to host there.", build.ID, cmp.Or(halt.Map, "every map")))
	}
	return warnings
}
