package api

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/matchmaking"
	"github.com/tickwatch/tickwatch/server/schedule"
)

type ticketDetail struct {
	matchmaking.Ticket
	ConnectTokens map[string][]byte `json:"connect_tokens,omitempty" doc:"While its match is live: a fresh netcode token for each player, good for 30 s."`
}

type changedSchedule struct {
	schedule.Revision
	AuditID audit.ID `json:"audit_id,omitempty" doc:"Absent when there was nothing to change."`
}

type byMode struct {
	Mode string `path:"mode"`
}

func (a *api) matchmakingRoutes() {
	detail := func(ctx context.Context, c call, ticket matchmaking.Ticket, err error) (ticketDetail, error) {
		if err != nil {
			return ticketDetail{}, err
		}
		tokens, err := matchmaking.ConnectTokens(ctx, a.DB, c.who, ticket, time.Now())
		return ticketDetail{ticket, tokens}, err
	}
	route(a, "POST /v1/parties/{id}/queue", "Put a party in the queue", actor.ManagePlayers, func(ctx context.Context, c call, in *struct {
		ID   string `path:"id"`
		Body matchmaking.Request
	}) (ticketDetail, error) {
		ticket, err := matchmaking.Queue(ctx, a.DB, c.who, in.ID, in.Body, c.now)
		return detail(ctx, c, ticket, err)
	})
	route(a, "GET /v1/tickets/{id}", "Get a ticket", actor.ManagePlayers, func(ctx context.Context, c call, in *byID) (ticketDetail, error) {
		ticket, err := matchmaking.GetTicket(ctx, a.DB, in.ID)
		return detail(ctx, c, ticket, err)
	})
	route(a, "DELETE /v1/tickets/{id}", "Cancel a ticket", actor.ManagePlayers, func(ctx context.Context, c call, in *byID) (matchmaking.Ticket, error) {
		return matchmaking.Cancel(ctx, a.DB, c.who, in.ID, c.now)
	})

	changed := func(ctx context.Context, mode string, entry audit.ID, err error) (changedSchedule, error) {
		if err != nil {
			return changedSchedule{}, err
		}
		current, err := schedule.Current(ctx, a.DB, mode)
		return changedSchedule{current, entry}, err
	}
	route(a, "GET /v1/schedules/{mode}", "Get the expansion schedule in force", actor.Read, func(ctx context.Context, _ call, in *byMode) (schedule.Revision, error) {
		return schedule.Current(ctx, a.DB, in.Mode)
	})
	route(a, "GET /v1/schedules/{mode}/versions", "List a schedule's versions", actor.Read, func(ctx context.Context, _ call, in *byMode) (page.Of[schedule.Revision], error) {
		return whole(schedule.History(ctx, a.DB, in.Mode))
	})
	route(a, "PUT /v1/schedules/{mode}", "Replace a schedule; version is the one that was edited", actor.Operate, func(ctx context.Context, c call, in *struct {
		Mode string `path:"mode"`
		Body struct {
			schedule.Revision
			AuditID audit.ID `json:"audit_id,omitempty" readOnly:"true"`
			Why     string   `json:"reason"`
		}
	}) (changedSchedule, error) {
		entry, err := schedule.Save(ctx, a.DB, c.intent(in.Body.Why), in.Mode, in.Body.Version, in.Body.Schedule)
		return changed(ctx, in.Mode, entry, err)
	})
	route(a, "POST /v1/schedules/{mode}/revert", "Put an earlier version back in force", actor.Operate, func(ctx context.Context, c call, in *struct {
		Mode string `path:"mode"`
		Body struct {
			Version int    `json:"version" doc:"The version now in force."`
			To      int    `json:"to"`
			Reason  string `json:"reason"`
		}
	}) (changedSchedule, error) {
		entry, err := schedule.Revert(ctx, a.DB, c.intent(in.Body.Reason), in.Mode, in.Body.Version, in.Body.To)
		return changed(ctx, in.Mode, entry, err)
	})
}
