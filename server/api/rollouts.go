package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/internal/pg"
)

type changedRollout struct {
	rollout.Rollout
	AuditID  audit.ID          `json:"audit_id,omitempty" doc:"Absent when there was nothing to change."`
	Forecast *rollout.Proposal `json:"forecast,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
}

func (a *api) rolloutRoutes() {
	route(a, "GET /v1/rollout-presets", "List the ready-made plans", actor.Read, func(context.Context, call, *struct{}) (page.Of[rollout.Preset], error) {
		return page.Whole(rollout.Presets()), nil
	})
	route(a, "GET /v1/rollouts", "List rollouts", actor.Read, func(ctx context.Context, _ call, in *struct {
		Paging
		Build string `query:"build"`
	}) (page.Of[rollout.Rollout], error) {
		return rollout.List(ctx, a.DB, in.Build, in.request())
	})
	route(a, "GET /v1/rollouts/{id}", "Get a rollout", actor.Read, func(ctx context.Context, _ call, in *byID) (rollout.Rollout, error) {
		return rollout.Get(ctx, a.DB, in.ID)
	})
	route(a, "POST /v1/rollouts", "Start a rollout", actor.Operate, func(ctx context.Context, c call, in *struct {
		Body struct {
			rollout.Request
			Reason string `json:"reason,omitempty" doc:"Needed unless dry_run is set."`
			DryRun bool   `json:"dry_run,omitempty" doc:"Only work out the plan and how long it should take."`
		}
	}) (changedRollout, error) {
		proposal, err := rollout.Propose(ctx, a.DB, in.Body.Request, a.Metrics, c.now)
		answer := changedRollout{Rollout: proposal.Rollout, Forecast: &proposal, Warnings: proposal.Warnings}
		if err == nil && !in.Body.DryRun {
			answer.Rollout, answer.AuditID, err = proposal.Start(ctx, a.DB, c.intent(in.Body.Reason))
		}
		return answer, err
	})
	route(a, "GET /v1/rollouts/{id}/verdict", "Ask whether to advance, hold or halt", actor.Read, func(ctx context.Context, c call, in *struct {
		ID    string  `path:"id"`
		Share float64 `query:"share" minimum:"0" maximum:"1" doc:"Answer advance as soon as the rollout has gone past this share."`
	}) (rollout.Answer, error) {
		answer, err := rollout.Ask(ctx, a.DB, in.ID, in.Share, c.now)
		if held, ok := holdFor(err); ok {
			return held, nil
		}
		return answer, err
	})
	route(a, "GET /v1/rollouts/{id}/verdicts", "List a rollout's verdicts with their inputs", actor.Read, func(ctx context.Context, _ call, in *struct {
		ID string `path:"id"`
		Paging
	}) (page.Of[rollout.Record], error) {
		if _, err := rollout.Get(ctx, a.DB, in.ID); err != nil {
			return page.Of[rollout.Record]{}, err
		}
		return rollout.Records(ctx, a.DB, in.ID, in.request())
	})
	a.rolloutActionRoutes()
	a.exclusionRoutes()
}

// holdFor turns our own outage into a hold, since Argo Rollouts aborts after five errors in a row.
func holdFor(err error) (rollout.Answer, bool) {
	if err == nil || pg.Explain(err).Kind != fault.Unavailable {
		return rollout.Answer{}, false
	}
	return rollout.Answer{Verdict: rollout.Hold, Reason: "PostgreSQL is not answering, so nothing is known of the rollout.", HaltedMaps: []string{}}, true
}

func asksVerdict(request *http.Request) bool {
	return request.Method == http.MethodGet && strings.HasPrefix(request.URL.Path, "/v1/rollouts/") && strings.HasSuffix(request.URL.Path, "/verdict")
}

func (a *api) changedRollout(ctx context.Context, id string, entry audit.ID, err error) (changedRollout, error) {
	if err != nil {
		return changedRollout{}, err
	}
	r, err := rollout.Get(ctx, a.DB, id)
	return changedRollout{Rollout: r, AuditID: entry}, err
}

func (a *api) rolloutActionRoutes() {
	type action func(context.Context, pg.DB, audit.Intent, string) (audit.ID, error)
	simple := func(verb, summary string, act action) {
		route(a, "POST /v1/rollouts/{id}/"+verb, summary, actor.Operate, func(ctx context.Context, c call, in *reasoned) (changedRollout, error) {
			entry, err := act(ctx, a.DB, c.intent(in.Body.Reason), in.ID)
			return a.changedRollout(ctx, in.ID, entry, err)
		})
	}
	retreat := func(verb, summary string, act action) {
		route(a, "POST /v1/rollouts/{id}/"+verb, summary, actor.Operate, func(ctx context.Context, c call, in *struct {
			ID   string `path:"id"`
			Body struct {
				Reason string `json:"reason"`
				DryRun bool   `json:"dry_run,omitempty" doc:"Only work out the warnings."`
			}
		}) (changedRollout, error) {
			builds, err := canary.Load(ctx, a.DB)
			var entry audit.ID
			if err == nil && !in.Body.DryRun {
				entry, err = act(ctx, a.DB, c.intent(in.Body.Reason), in.ID)
			}
			answer, err := a.changedRollout(ctx, in.ID, entry, err)
			answer.Warnings = answer.RetreatWarnings(builds)
			return answer, err
		})
	}
	simple("pause", "Keep a rollout at its share; it can still halt", rollout.Pause)
	simple("resume", "Undo a pause", rollout.Resume)
	retreat("abort", "End a rollout and give its share back", rollout.Abort)
	retreat("rollback", "Give every match back to the former baseline", rollout.RollBack)
	route(a, "POST /v1/rollouts/{id}/approve", "Let a rollout leave its stage", actor.Operate, func(ctx context.Context, c call, in *struct {
		ID   string `path:"id"`
		Body struct {
			Stage  string `json:"stage,omitempty" doc:"The verdict's stage. If the rollout has moved on, the approval is refused."`
			Reason string `json:"reason"`
		}
	}) (changedRollout, error) {
		entry, err := rollout.Approve(ctx, a.DB, c.intent(in.Body.Reason), in.ID, in.Body.Stage)
		return a.changedRollout(ctx, in.ID, entry, err)
	})
	route(a, "POST /v1/rollouts/{id}/waive", "Advance without proof for a map that is seldom played", actor.Operate, func(ctx context.Context, c call, in *struct {
		ID   string `path:"id"`
		Body struct {
			Map    string `json:"map"`
			Undo   bool   `json:"undo,omitempty"`
			Reason string `json:"reason"`
		}
	}) (changedRollout, error) {
		entry, err := rollout.Waive(ctx, a.DB, c.intent(in.Body.Reason), in.ID, in.Body.Map, !in.Body.Undo)
		return a.changedRollout(ctx, in.ID, entry, err)
	})
}

func (a *api) exclusionRoutes() {
	route(a, "GET /v1/rollouts/{id}/exclusions", "List the windows left out of the evidence", actor.Read, func(ctx context.Context, _ call, in *byID) (page.Of[rollout.Exclusion], error) {
		if _, err := rollout.Get(ctx, a.DB, in.ID); err != nil {
			return page.Of[rollout.Exclusion]{}, err
		}
		return whole(rollout.Exclusions(ctx, a.DB, in.ID))
	})
	route(a, "POST /v1/rollouts/{id}/exclude", "Leave an incident out of both builds' evidence", actor.Operate, func(ctx context.Context, c call, in *struct {
		ID   string `path:"id"`
		Body struct {
			From   time.Time `json:"from"`
			To     time.Time `json:"to"`
			Reason string    `json:"reason"`
		}
	}) (receipt, error) {
		return receiptOf(rollout.Exclude(ctx, a.DB, c.intent(in.Body.Reason), in.ID, in.Body.From, in.Body.To))
	})
	route(a, "POST /v1/rollouts/{id}/include", "Undo an exclusion", actor.Operate, func(ctx context.Context, c call, in *struct {
		ID   string `path:"id"`
		Body struct {
			Exclusion int64  `json:"exclusion"`
			Reason    string `json:"reason"`
		}
	}) (receipt, error) {
		return receiptOf(rollout.Include(ctx, a.DB, c.intent(in.Body.Reason), in.ID, in.Body.Exclusion))
	})
}
