package capacity

import (
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/matches"
)

func TestADrainedNodeCountsForNothingAndIsDoneOnceItIsEmpty(t *testing.T) {
	s := newStudio(t)
	s.start(1)
	busy := matches.Heartbeat{LiveMatches: []string{"m1"}, Ready: map[string]int{"b1": 3}}
	s.beat("n1", busy, 0)
	s.beat("n2", ready("b1", 4), 0)
	state := func(at time.Duration) NodeState { return Must(GetNode(s.ctx, s.db, "n1", At(at)))(t).State }
	admit := func() error {
		return pgx.BeginFunc(s.ctx, s.db, func(tx pgx.Tx) error { return Admit(s.ctx, tx, []string{"n2", "n1"}) })
	}
	Equal(t, Must(PreviewDrain(s.ctx, s.db, "n1", At(0)))(t), DrainPreview{Matches: 1, Players: 2, EmptyBy: new(At(45 * time.Minute)), Ready: 3, ReadyLeft: 4, NodesLeft: 1, Warnings: []string{
		"Someone else puts matches on this node. For them a drain is advice, published in GET /v1/routing and in the answer to its heartbeat.",
	}})
	Equal(t, Must(PreviewDrain(s.ctx, s.db, "n2", At(0)))(t).Warnings, []string{})
	Refused(t, Err(DrainNode(s.ctx, s.db, As(actor.Viewer), "n1")), fault.Forbidden, "liveops")
	Refused(t, Err(DrainNode(s.ctx, s.db, liveops, "n9")), fault.NotFound, `no node "n9"; a node is known only once it has sent a heartbeat`)

	Must(DrainNode(s.ctx, s.db, liveops, "n1"))(t)
	Equal(t, Must(DrainNode(s.ctx, s.db, liveops, "n1"))(t), 0)
	Equal(t, errors.Is(admit(), ErrDrained), true)
	Equal(t, *SumOf(Must(Nodes(s.ctx, s.db, At(0)))(t), "eu", At(0)).Ready, 4)
	Equal(t, []NodeState{state(0), state(2 * time.Minute)}, []NodeState{Draining, Silent})
	s.beat("n1", busy, 46*time.Minute)
	Equal(t, state(46*time.Minute), Overdue)
	s.beat("n1", matches.Heartbeat{}, 47*time.Minute)
	Equal(t, []NodeState{state(47 * time.Minute), state(time.Hour)}, []NodeState{Drained, Gone})

	Must(UndrainNode(s.ctx, s.db, liveops, "n1"))(t)
	Do(t, admit())
	Equal(t, state(47*time.Minute), Active)
}

func TestAHeartbeatWithNoListOfMatchesDoesNotEmptyItsNode(t *testing.T) {
	s := newStudio(t)
	s.start(2)
	s.beat("n1", ready("b1", 4), 0)
	Must(DrainNode(s.ctx, s.db, liveops, "n1"))(t)
	hear := func(beat matches.Heartbeat, at time.Duration) []any {
		s.beat("n1", beat, at)
		node := Must(GetNode(s.ctx, s.db, "n1", At(at)))(t)
		return []any{node.State, node.Live}
	}
	Equal(t, hear(matches.Heartbeat{}, time.Minute), []any{Draining, 2})
	Equal(t, hear(matches.Heartbeat{LiveMatches: []string{}}, 2*time.Minute), []any{Drained, 0})
	Must(matches.ApplyResult(s.ctx, s.db, backend, "m1", matches.Result{Outcome: matches.OutcomeCrashed}, matches.Proof{}, At(3*time.Minute)))(t)
	Equal(t, hear(matches.Heartbeat{}, 3*time.Minute), []any{Draining, 1})
}
