package matchmaking

import (
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/dbtest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/allocation"
	"github.com/tickwatch/tickwatch/server/network/steering"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

type twoRegions struct{ *world }

func (twoRegions) Regions() []string { return []string{"eu", "uk"} }

func TestSteeredTicketsMoveAsThePreviewSaidAndNobodyIsStranded(t *testing.T) {
	w := newWorld(t)
	w.matchmaker = New(w.db, allocation.New(allocation.Config{DB: w.db, Fleet: twoRegions{w}, Seed: 1}))
	Do(t, rotation.NoticeRegion(w.ctx, w.db, "uk"))
	queue := func(id string, asn uint32, uk float64) Ticket {
		request := Request{Mode: "ranked", ClientVersion: "1", Members: []Member{{ID: id, ASN: asn}}, RTTMS: map[string]float64{"eu": 20, "uk": uk}}
		return Must(Queue(w.ctx, w.db, backend, id, request, w.now))(t)
	}
	moves, stays := queue("ann", 7, 40), queue("bo", 7, 150)
	queue("cy", 8, 50)
	queue("di", 8, 150)

	route := steering.Route{ASN: 7, Region: "eu"}
	preview := Must(steering.PreviewOf(w.ctx, w.db, metrics.NewReader(dbtest.ClickHouse(t)), route, w.now))(t)
	Equal(t, []any{preview.Moves, preview.Stay, preview.Warnings}, []any{[]steering.Move{{Region: "uk", Players: 1, RTTMS: 40, BeforeMS: 20}}, 1, []string{
		"This ISP's loss in uk is unknown: no packets of its were reported there in the last minute.",
	}})
	Must(steering.Start(w.ctx, w.db, liveops, route, time.Hour))(t)
	w.step(time.Second)
	Equal(t, []string{w.match(moves).Region, w.match(stays).Region}, []string{"uk", "eu"})

	alone := queue("ed", 7, 40)
	queue("flo", 8, 150)
	w.step(steering.Patience - time.Second)
	Equal(t, w.ticket(alone).State, Waiting)
	w.step(time.Second)
	Equal(t, w.match(alone).Region, "eu")
}
