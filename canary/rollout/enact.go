package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/canary/internal/rule"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/events"
)

// enact does what a verdict says, as the controller, with the verdict's sentence as the reason.
func (r *Rollout) enact(ctx context.Context, tx pgx.Tx, j judgement, builds canary.Builds) (err error) {
	verdict := j.verdict
	reason := []rune(verdict.Reason)
	intent := audit.Intent{Actor: actor.Controller("canary"), Reason: string(reason[:min(len(reason), audit.MaxReason)]), Now: j.now}
	var change *audit.Change
	switch {
	case verdict.Decision == rule.Hold:
		return r.wait(ctx, tx, j)
	case j.neverReady:
		r.end(Failed, verdict.Reason, j.now)
		change = r.change("fail", "Gave up the rollout of "+r.Build+", which hosted no match")
	case verdict.Decision == rule.Halt:
		_, err = canary.Halt(ctx, tx, intent, r.Build, verdict.Map)
		change = r.halt(verdict, intent)
	case verdict.Done:
		err = builds.Succeed(ctx, tx, r.Baseline, r.Build, r.Regions)
		r.end(Completed, verdict.Reason, j.now)
		change = r.change("complete", fmt.Sprintf("Completed the rollout of %s in place of %s%s", r.Build, r.Baseline, r.where()))
	default:
		left := r.StageName()
		r.Position, r.Share = verdict.Next, r.Plan.Stages[verdict.Next.Stage].Share
		r.State, r.Approved, r.Stalled = Running, false, false
		change = r.change("advance", fmt.Sprintf("Advanced %s from %s to %s%s", r.Build, left, r.StageName(), r.where()))
	}
	if err != nil {
		return err
	}
	_, err = audit.Commit(ctx, tx, intent, actor.Operate, func(pgx.Tx) (*audit.Change, error) { return change, nil })
	return err
}

// halt returns no change for one map: the halt of the build is its audit entry.
func (r *Rollout) halt(verdict rule.Verdict, intent audit.Intent) *audit.Change {
	if verdict.Map == "" {
		r.end(Halted, verdict.Reason, intent.Now)
		return r.change("halt", fmt.Sprintf("Ended the rollout of %s at %s", r.Build, r.StageName()))
	}
	r.HaltedMaps, r.Approved = append(r.HaltedMaps, verdict.Map), false
	if r.State == AwaitingApproval {
		r.State = Running
	}
	return nil
}

// wait follows a hold, and announces the ones that a person or an outside matchmaker must act on.
func (r *Rollout) wait(ctx context.Context, tx pgx.Tx, j judgement) error {
	only := func(kind rule.WaitKind) bool {
		return len(j.verdict.Waiting) > 0 && !slices.ContainsFunc(j.verdict.Waiting, func(w Wait) bool { return w.Kind != kind })
	}
	var news []string
	if len(j.verdict.Next.Resting) > len(r.Position.Resting) {
		news = append(news, "pilot_filled")
	} else if len(j.verdict.Next.Resting) < len(r.Position.Resting) {
		news = append(news, "pilot_repeated")
	}
	r.Position = j.verdict.Next
	switch {
	case only(waitApproval) && r.State == Running:
		r.State, news = AwaitingApproval, append(news, "awaiting_approval")
	case !only(waitApproval) && r.State == AwaitingApproval:
		r.State = Running
	}
	slow := slices.ContainsFunc(j.verdict.Waiting, func(w Wait) bool {
		return w.EstimateS == 0 || w.EstimateS > stallLifetimes*float64(r.Plan.LifetimeS)
	})
	if only(rule.WaitMap) && slow && len(j.verdict.Waiting) < len(j.evidence.Maps) && !r.Stalled {
		r.Stalled, news = true, append(news, "stalled")
	}
	for _, verb := range news {
		err := events.Publish(ctx, tx, events.Event{
			Type: "rollout." + verb, Time: j.now, Subject: "rollout:" + r.ID, Link: r.Path(),
			Summary: fmt.Sprintf("%s at %s: %s", r.Build, r.StageName(), j.verdict.Reason),
			Data:    map[string]any{"build": r.Build, "baseline": r.Baseline, "state": r.State, "share": r.Share, "resting_maps": r.Position.Resting},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// stallLifetimes is how long some maps may be expected to hold a stage before that is announced.
const stallLifetimes = 4
