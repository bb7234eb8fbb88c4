package allocation

import (
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/network/steering"
	"github.com/tickwatch/tickwatch/server/rotation"
)

func TestAnOutsideMatchIsSteeredOnlyWhereItsCallerSaysEnough(t *testing.T) {
	w := newWorld(t)
	Do(t, rotation.NoticeRegion(w.ctx, w.db, "eu"))
	Must(steering.Start(w.ctx, w.db, liveops, steering.Route{ASN: 7, Region: "eu"}, time.Hour))(t)
	from := func(asn uint32, uk float64) func(*Placement) {
		return func(p *Placement) {
			p.ASNs, p.RTTMS = map[string]uint32{"ann": asn}, map[string]float64{"eu": 20, "uk": uk}
		}
	}
	region := func(p Placement, at time.Duration) string { return Must(w.Route(w.ctx, backend, p, At(at)))(t).Region }
	Equal(t, []string{
		region(duel("steered", from(7, 60)), 0),
		region(duel("another ISP", from(8, 10)), 0),
		region(duel("too far", from(7, 91)), 0),
		region(duel("no RTTs", from(7, 60), func(p *Placement) { p.RTTMS = nil }), 0),
		region(duel("own server", from(7, 60), func(p *Placement) { p.Server = "s1" }), 0),
		region(duel("expired", from(7, 60)), time.Hour),
		region(duel("steered", from(7, 60)), time.Hour),
	}, []string{"uk", "eu", "eu", "eu", "eu", "eu", "uk"})
	Equal(t, Must(w.withFleet(1).Route(w.ctx, backend, duel("not hosted there", from(7, 60)), At(0)))(t).Region, "eu")
	Refused(t, Err(w.Route(w.ctx, backend, duel("bad", from(7, -1)), At(0))), fault.Invalid, "from 0 to 60000")
}
