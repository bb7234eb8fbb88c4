package steering

import (
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/rotation"
)

func TestAPartyMovesOnlyWithinTheLatencyLimit(t *testing.T) {
	rules := Rules{routes: map[uint32][]Route{1: {{1, "eu", ""}}, 2: {{2, "eu", "us"}}, 3: {{3, "uk", ""}}}}
	type rtt = map[string]float64
	near := rtt{"eu": 20, "uk": 40, "us": 85}
	for name, c := range map[string]struct {
		asns []uint32
		rtt  rtt
		want []string
	}{
		"not steered":                    {[]uint32{9}, near, nil},
		"one member is steered":          {[]uint32{9, 1}, near, []string{"uk", "us"}},
		"two members, from two regions":  {[]uint32{1, 3}, near, []string{"us"}},
		"nowhere else within the limit":  {[]uint32{1}, rtt{"eu": 20, "uk": 91}, nil},
		"nowhere else that is open":      {[]uint32{1}, rtt{"eu": 20, "mars": 30}, nil},
		"to a named region":              {[]uint32{2}, near, []string{"us"}},
		"the named region is too far":    {[]uint32{2}, rtt{"eu": 20, "uk": 40, "us": 95}, nil},
		"at home elsewhere":              {[]uint32{2}, rtt{"eu": 60, "uk": 10, "us": 85}, []string{"uk", "us"}},
		"a party that may play anywhere": {[]uint32{1}, nil, []string{"uk", "us"}},
	} {
		t.Run(name, func(t *testing.T) {
			Equal(t, rules.Regions(Party{"ranked", c.asns, c.rtt}, []string{"eu", "uk", "us"}), c.want)
		})
	}
}

func TestASteerActsOnceEndsAndExpires(t *testing.T) {
	ctx, db, liveops := t.Context(), dbtest.Postgres(t), As(actor.LiveOps)
	Do(t, rotation.NoticeRegion(ctx, db, "eu"))
	route := Route{ASN: 4_200_000_000, Region: "eu"}
	Refused(t, Err(Start(ctx, db, As(actor.Viewer), route, time.Hour)), fault.Forbidden, "")
	Refused(t, Err(Start(ctx, db, liveops, route, 8*24*time.Hour)), fault.Invalid, "7 days")
	Refused(t, Err(Start(ctx, db, liveops, Route{Region: "eu"}, time.Hour)), fault.Invalid, "AS64500")
	Refused(t, Err(Start(ctx, db, liveops, Route{1, "eu", "eu"}, time.Hour)), fault.Invalid, "another region")
	Refused(t, Err(Start(ctx, db, liveops, Route{1, "eu", "mars"}, time.Hour)), fault.NotFound, "the regions are eu")

	Must(Start(ctx, db, liveops, route, time.Hour))(t)
	Equal(t, Must(Start(ctx, db, liveops, route, time.Hour))(t), 0)
	Equal(t, Must(List(ctx, db, At(time.Hour-time.Second)))(t), []Steer{{route, At(time.Hour), "liveops", "because"}})
	Equal(t, Must(List(ctx, db, At(time.Hour)))(t), []Steer{})
	Must(End(ctx, db, liveops, route.ASN, "eu"))(t)
	Equal(t, Must(End(ctx, db, liveops, route.ASN, "eu"))(t), 0)
	Equal(t, Must(List(ctx, db, At(0)))(t), []Steer{})
}
