package schedule

import (
	"math"
	"testing"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestAStepAppliesFromItsTimeOn(t *testing.T) {
	s := Default()
	s.MinTeamSize = Ladder{{60, 4}}
	none := math.Inf(1)
	Equal(t, []Limits{s.At(9.99, 5), s.At(10, 5), s.At(45, 5), s.At(599, 5)},
		[]Limits{{100, none, 60, 5}, {150, none, 60, 5}, {300, none, 90, 5}, {400, none, 90, 4}})
}

func TestAScheduleThatGoesBackwardsIsRefusedAtItsField(t *testing.T) {
	for field, s := range map[string]Schedule{
		"rating_window[2].after_s": {RatingWindow: Ladder{{0, 100}, {20, 200}, {10, 150}}},
		"rating_window[1].after_s": {RatingWindow: Ladder{{10, 150}, {0, 100}}},
		"team_gap[1].after_s":      {TeamGap: Ladder{{0, 10}, {0, 20}}},
		"team_gap[0].after_s":      {TeamGap: Ladder{{5, 10}}},
		"latency_ms[1].value":      {LatencyMS: Ladder{{0, 90}, {10, 60}}},
		"latency_ms[1].after_s":    {LatencyMS: Ladder{{0, 60}, {601, 90}}},
		"latency_ms[0].value":      {LatencyMS: Ladder{{0, -1}}},
		"min_team_size[1].value":   {MinTeamSize: Ladder{{10, 3}, {20, 4}}},
		"min_team_size[0].value":   {MinTeamSize: Ladder{{10, 6}}},
		"rating_window":            {RatingWindow: make(Ladder, MaxSteps+1)},
		"age_of":                   {AgeOf: "average"},
	} {
		Refused(t, s.Validate(5), fault.Invalid, field+":")
	}
	Do(t, Default().Validate(5))
}

func TestVersionsOnlyGrowAndAStaleEditShowsWhatItMissed(t *testing.T) {
	db, ctx, liveops := dbtest.Postgres(t), t.Context(), As(actor.LiveOps)
	wide := Default()
	wide.LatencyMS = Ladder{{0, 120}}
	Equal(t, Must(Save(ctx, db, liveops, "ranked", 1, Default()))(t), 0)
	Must(Save(ctx, db, liveops, "ranked", 1, wide))(t)
	Refused(t, Err(Save(ctx, db, liveops, "ranked", 1, Schedule{})), fault.Conflict, "liveops changed it meanwhile: latency_ms at 0 s: 60 → 120; latency_ms at 45 s: 90 → no step")
	Refused(t, Err(Save(ctx, db, As(actor.Viewer), "ranked", 2, Schedule{})), fault.Forbidden, "viewer")
	Refused(t, Err(Revert(ctx, db, liveops, "ranked", 2, 7)), fault.NotFound, "version 7")
	Must(Revert(ctx, db, liveops, "ranked", 2, 1))(t)
	Equal(t, Must(History(ctx, db, "ranked"))(t), []Revision{
		{"ranked", 3, Default(), "liveops", "because", At(0)},
		{"ranked", 2, wide, "liveops", "because", At(0)},
		{Mode: "ranked", Version: 1, Schedule: Default()},
	})
	Equal(t, Must(Current(ctx, db, "casual"))(t).Version, 1)
}
