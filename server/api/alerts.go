package api

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/alerts"
)

type numbered struct {
	ID   int64 `path:"id"`
	Body struct {
		Reason string `json:"reason"`
	}
}

type addedSilence struct {
	alerts.Silence
	AuditID int64 `json:"audit_id,omitempty" doc:"Absent when there was nothing to change."`
}

func (a *api) alertRoutes() {
	route(a, "GET /v1/alerts", "List alerts", actor.Read, func(ctx context.Context, _ call, in *struct {
		Paging
		alerts.Filter
	}) (page.Of[alerts.Alert], error) {
		return alerts.List(ctx, a.DB, in.Filter, in.request())
	})
	route(a, "GET /v1/alerts/{id}", "Get an alert", actor.Read, func(ctx context.Context, _ call, in *struct {
		ID int64 `path:"id"`
	}) (alerts.Alert, error) {
		return alerts.Get(ctx, a.DB, in.ID)
	})
	route(a, "POST /v1/alerts/{id}/acknowledge", "Say that you are dealing with an alert", actor.Operate, func(ctx context.Context, c call, in *numbered) (receipt, error) {
		return receiptOf(alerts.Acknowledge(ctx, a.DB, c.intent(in.Body.Reason), in.ID, true))
	})
	route(a, "POST /v1/alerts/{id}/unacknowledge", "Undo an acknowledgement", actor.Operate, func(ctx context.Context, c call, in *numbered) (receipt, error) {
		return receiptOf(alerts.Acknowledge(ctx, a.DB, c.intent(in.Body.Reason), in.ID, false))
	})
	route(a, "GET /v1/alert-rules", "List what is watched", actor.Read, func(ctx context.Context, _ call, _ *struct{}) (page.Of[alerts.Rule], error) {
		return whole(alerts.Rules(ctx, a.DB))
	})
	route(a, "PUT /v1/alert-rules/{id}", "Change the settings that are given", actor.Operate, func(ctx context.Context, c call, in *struct {
		ID   string `path:"id"`
		Body struct {
			alerts.Edit
			Reason string `json:"reason"`
		}
	}) (receipt, error) {
		return receiptOf(alerts.EditRule(ctx, a.DB, c.intent(in.Body.Reason), in.ID, in.Body.Edit))
	})
	route(a, "GET /v1/silences", "List the silences in force", actor.Read, func(ctx context.Context, c call, _ *struct{}) (page.Of[alerts.Silence], error) {
		return whole[alerts.Silence](alerts.LoadSilences(ctx, a.DB, c.now))
	})
	route(a, "POST /v1/silences", "Keep some alerts from being sent for a while", actor.Operate, func(ctx context.Context, c call, in *struct {
		Body struct {
			alerts.Scope
			DurationS int32  `json:"duration_s" doc:"Up to 30 days."`
			Reason    string `json:"reason"`
		}
	}) (addedSilence, error) {
		silence, entry, err := alerts.AddSilence(ctx, a.DB, c.intent(in.Body.Reason), in.Body.Scope, time.Duration(in.Body.DurationS)*time.Second)
		return addedSilence{silence, int64(entry)}, err
	})
	route(a, "POST /v1/silences/{id}/end", "End a silence", actor.Operate, func(ctx context.Context, c call, in *numbered) (receipt, error) {
		return receiptOf(alerts.EndSilence(ctx, a.DB, c.intent(in.Body.Reason), in.ID))
	})
}
