package rotation

import (
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestASwitchEndsByItselfOrEarlyAndADoubleClickActsOnce(t *testing.T) {
	db, ctx, liveops := dbtest.Postgres(t), t.Context(), As(actor.LiveOps)
	off := func(at time.Duration) bool { return Must(LoadSwitches(ctx, db, At(at)))(t).Off(KindMode, "casual") }
	Refused(t, Err(SwitchOff(ctx, db, liveops, KindMode, "casaul", time.Hour)), fault.NotFound, "the modes are casual, ranked")
	Refused(t, Err(SwitchOff(ctx, db, liveops, KindMode, "casual", 31*24*time.Hour)), fault.Invalid, "30 days")
	Must(SwitchOff(ctx, db, liveops, KindMode, "casual", time.Hour))(t)
	liveops.Now = At(time.Second)
	Equal(t, Must(SwitchOff(ctx, db, liveops, KindMode, "casual", time.Hour))(t), 0)
	Equal(t, []bool{off(59 * time.Minute), off(time.Hour)}, []bool{true, false})
	Must(SwitchOn(ctx, db, liveops, KindMode, "casual"))(t)
	Equal(t, off(time.Second), false)
}

func TestBandsAreDataAndCoverEveryRating(t *testing.T) {
	db, ctx, liveops := dbtest.Postgres(t), t.Context(), As(actor.LiveOps)
	Refused(t, Err(SaveBands(ctx, db, liveops, Bands{{"gold", 1500}, {"iron", 0}})), fault.Invalid, "bands[1].min_rating")
	Must(SaveBands(ctx, db, liveops, Bands{{"iron", 0}, {"gold", 1500}}))(t)
	bands := Must(LoadBands(ctx, db))(t)
	Equal(t, []string{bands.Of(-20), bands.Of(1499.9), bands.Of(1500)}, []string{"iron", "iron", "gold"})
}
