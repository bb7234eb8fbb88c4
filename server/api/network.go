package api

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/network/forgiveness"
	"github.com/tickwatch/tickwatch/server/network/steering"
)

func (a *api) networkRoutes() {
	route(a, "GET /v1/asns/{asn}/steer-preview", "Say what steering an ISP away from a region would do", actor.Read, func(ctx context.Context, c call, in *struct {
		ASN    string `path:"asn"`
		Region string `query:"region" required:"true"`
		To     string `query:"to"`
	}) (steering.Preview, error) {
		asn, err := steering.ParseASN(in.ASN)
		if err != nil {
			return steering.Preview{}, err
		}
		return steering.PreviewOf(ctx, a.DB, a.Metrics, steering.Route{ASN: asn, Region: in.Region, To: in.To}, c.now)
	})
	route(a, "POST /v1/asns/{asn}/steer", "Steer an ISP away from a region for a while", actor.Operate, func(ctx context.Context, c call, in *struct {
		ASN  string `path:"asn"`
		Body struct {
			Region    string `json:"region"`
			To        string `json:"to,omitempty" doc:"Leave it out for each party's nearest other region."`
			DurationS int    `json:"duration_s" minimum:"1" maximum:"604800"`
			Reason    string `json:"reason"`
		}
	}) (receipt, error) {
		asn, err := steering.ParseASN(in.ASN)
		if err != nil {
			return receipt{}, err
		}
		asked := steering.Route{ASN: asn, Region: in.Body.Region, To: in.Body.To}
		return receiptOf(steering.Start(ctx, a.DB, c.intent(in.Body.Reason), asked, time.Duration(in.Body.DurationS)*time.Second))
	})
	route(a, "POST /v1/asns/{asn}/unsteer", "End a steer early", actor.Operate, func(ctx context.Context, c call, in *struct {
		ASN  string `path:"asn"`
		Body struct {
			Region string `json:"region"`
			Reason string `json:"reason"`
		}
	}) (receipt, error) {
		asn, err := steering.ParseASN(in.ASN)
		if err != nil {
			return receipt{}, err
		}
		return receiptOf(steering.End(ctx, a.DB, c.intent(in.Body.Reason), asn, in.Body.Region))
	})
	route(a, "GET /v1/forgiveness", "List each mode's policy of forgiving defeats under packet loss", actor.Read, func(ctx context.Context, _ call, _ *struct{}) (page.Of[forgiveness.Policy], error) {
		return whole(forgiveness.Policies(ctx, a.DB))
	})
	route(a, "PUT /v1/forgiveness/{mode}", "Switch a mode's forgiveness on or off, and change the terms that are given", actor.Operate, func(ctx context.Context, c call, in *struct {
		Mode string `path:"mode"`
		Body struct {
			Enabled bool `json:"enabled"`
			forgiveness.Terms
			Reason string `json:"reason"`
		}
	}) (receipt, error) {
		return receiptOf(forgiveness.Save(ctx, a.DB, c.intent(in.Body.Reason), forgiveness.Policy{Mode: in.Mode, Enabled: in.Body.Enabled, Terms: in.Body.Terms}))
	})
}
