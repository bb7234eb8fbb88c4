package api

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/rotation"
)

// receipt answers an action that has nothing else to show.
type receipt struct {
	AuditID audit.ID `json:"audit_id,omitempty" doc:"Absent when there was nothing to change."`
}

func receiptOf(entry audit.ID, err error) (receipt, error) { return receipt{entry}, err }

func (a *api) rotationRoutes() {
	route(a, "GET /v1/modes", "List modes", actor.Read, func(ctx context.Context, _ call, _ *struct{}) (page.Of[rotation.Mode], error) {
		return whole(rotation.Modes(ctx, a.DB))
	})
	route(a, "GET /v1/modes/{id}", "Get a mode", actor.Read, func(ctx context.Context, _ call, in *byID) (rotation.Mode, error) {
		return rotation.GetMode(ctx, a.DB, in.ID)
	})
	route(a, "PUT /v1/modes/{id}", "Create a mode, or change the fields that are given", actor.Operate, func(ctx context.Context, c call, in *struct {
		ID   string `path:"id"`
		Body struct {
			rotation.Rules
			Name   string `json:"name,omitempty" readOnly:"true"`
			Reason string `json:"reason"`
		}
	}) (rotation.Mode, error) {
		if _, err := rotation.SaveMode(ctx, a.DB, c.intent(in.Body.Reason), rotation.Mode{Name: in.ID, Rules: in.Body.Rules}); err != nil {
			return rotation.Mode{}, err
		}
		return rotation.GetMode(ctx, a.DB, in.ID)
	})
	route(a, "GET /v1/bands", "List the rating bands", actor.Read, func(ctx context.Context, _ call, _ *struct{}) (page.Of[rotation.Band], error) {
		return whole[rotation.Band](rotation.LoadBands(ctx, a.DB))
	})
	route(a, "PUT /v1/bands", "Replace the rating bands", actor.Operate, func(ctx context.Context, c call, in *struct {
		Body struct {
			Bands  rotation.Bands `json:"bands"`
			Reason string         `json:"reason"`
		}
	}) (receipt, error) {
		return receiptOf(rotation.SaveBands(ctx, a.DB, c.intent(in.Body.Reason), in.Body.Bands))
	})
	for _, kind := range []rotation.Kind{rotation.KindMap, rotation.KindMode, rotation.KindRegion} {
		path := "POST /v1/" + string(kind) + "s/{id}/"
		route(a, path+"off", "Switch a "+string(kind)+" off for a while", actor.Operate, func(ctx context.Context, c call, in *struct {
			ID   string `path:"id"`
			Body struct {
				DurationS int    `json:"duration_s" minimum:"1" maximum:"2592000"`
				Reason    string `json:"reason"`
			}
		}) (receipt, error) {
			return receiptOf(rotation.SwitchOff(ctx, a.DB, c.intent(in.Body.Reason), kind, in.ID, time.Duration(in.Body.DurationS)*time.Second))
		})
		route(a, path+"on", "Switch a "+string(kind)+" back on", actor.Operate, func(ctx context.Context, c call, in *reasoned) (receipt, error) {
			return receiptOf(rotation.SwitchOn(ctx, a.DB, c.intent(in.Body.Reason), kind, in.ID))
		})
	}
}
