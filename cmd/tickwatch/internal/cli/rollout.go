package cli

import (
	"net/http"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/canary/rollout"
	"github.com/tickwatch/tickwatch/internal/page"
)

type rolloutCommands struct {
	Start    rolloutStartCommand    `cmd:"" help:"Move a build through rising shares, halting it on evidence."`
	List     rolloutListCommand     `cmd:"" help:"List the newest rollouts."`
	Status   rolloutStatusCommand   `cmd:"" help:"Say how a rollout stands, and what it waits for. Exits 3 on a halt."`
	Wait     rolloutWaitCommand     `cmd:"" help:"Follow a rollout to its end. Exits 3 on a halt."`
	Pause    rolloutPauseCommand    `cmd:"" help:"Keep a rollout at its share. It can still halt."`
	Resume   rolloutResumeCommand   `cmd:"" help:"Undo a pause."`
	Approve  rolloutApproveCommand  `cmd:"" help:"Let a rollout leave the stage that it waits in."`
	Abort    rolloutAbortCommand    `cmd:"" help:"End a rollout, and give its share back to the baseline."`
	Rollback rolloutRollbackCommand `cmd:"" help:"Give every match back to the former baseline, even after the rollout has completed."`
	Exclude  rolloutExcludeCommand  `cmd:"" help:"Leave an incident out of both builds' evidence."`
	Include  rolloutIncludeCommand  `cmd:"" help:"Undo an exclusion."`
	Waive    rolloutWaiveCommand    `cmd:"" help:"Advance without proof for a map that is seldom played."`
}

// aRollout names the rollout that a command works on.
type aRollout struct {
	Rollout string `arg:"" help:"The rollout's id."`
}

func (c aRollout) route(verb string) string { return path("/v1/rollouts/{}/"+verb, c.Rollout) }

type rolloutListCommand struct{ remote }

func (c rolloutListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/rollouts", nil, func(all page.Of[rollout.Rollout]) {
		table(r, "ROLLOUT\tBUILD\tBASELINE\tREGIONS\tSTATE\tSTAGE\tHALTED ON", all.Items, func(one rollout.Rollout) string {
			regions := "all"
			if len(one.Regions) > 0 {
				regions = strings.Join(one.Regions, ", ")
			}
			return strings.Join([]string{one.ID, one.Build, one.Baseline, regions, string(one.State), one.StageName(), strings.Join(one.HaltedMaps, ", ")}, "\t")
		})
	})
}

type rolloutStatusCommand struct {
	aRollout
	remote
}

func (c rolloutStatusCommand) Run(r run) error {
	answer, err := ask[rollout.Answer](r, c.remote, http.MethodGet, c.route("verdict"), nil)
	if err != nil {
		return err
	}
	verdict := conclude(r, c.remote, c.Rollout, answer)
	if c.JSON || answer.State == "" {
		return verdict
	}
	r.say("Stage %s, %s.", answer.Stage, strings.ReplaceAll(string(answer.State), "_", " "))
	for _, wait := range answer.Waiting {
		r.say("  Waiting: %s", wait.Text)
	}
	excluded, err := ask[page.Of[rollout.Exclusion]](r, c.remote, http.MethodGet, c.route("exclusions"), nil)
	if err != nil {
		return err
	}
	for _, window := range excluded.Items {
		r.say("  Exclusion %d: %s, by %s", window.ID, window, window.Actor)
	}
	return verdict
}

type rolloutWaitCommand struct {
	aRollout
	remote
	following
}

func (c rolloutWaitCommand) Run(r run) error { return c.follow(r, c.remote, c.Rollout) }

type rolloutPauseCommand struct {
	aRollout
	reasoned
}

func (c rolloutPauseCommand) Run(r run) error {
	return c.act(r, c.route("pause"), fields{}, "Paused "+c.Rollout)
}

type rolloutResumeCommand rolloutPauseCommand

func (c rolloutResumeCommand) Run(r run) error {
	return c.act(r, c.route("resume"), fields{}, "Resumed "+c.Rollout)
}

type rolloutApproveCommand struct {
	aRollout
	reasoned
	Stage string `help:"Refuse if it is no longer at this stage, such as pilot or 25%."`
}

func (c rolloutApproveCommand) Run(r run) error {
	return c.act(r, c.route("approve"), fields{"stage": c.Stage}, "Approved; "+c.Rollout+" advances at its next verdict")
}

// retreat is a command that takes a rollout's matches away.
type retreat struct {
	aRollout
	reasoned
	wary
}

func (c retreat) run(r run, verb, done string) error {
	preview, err := ask[struct{ Warnings []string }](r, c.remote, http.MethodPost, c.route(verb), fields{"reason": c.Reason, "dry_run": true})
	if err != nil {
		return err
	}
	if err := c.warn(r, preview.Warnings...); err != nil {
		return err
	}
	return c.act(r, c.route(verb), fields{}, done+" "+c.Rollout)
}

type rolloutAbortCommand struct{ retreat }

func (c rolloutAbortCommand) Run(r run) error { return c.run(r, "abort", "Aborted") }

type rolloutRollbackCommand struct{ retreat }

func (c rolloutRollbackCommand) Run(r run) error { return c.run(r, "rollback", "Rolled back") }

type rolloutExcludeCommand struct {
	aRollout
	reasoned
	From time.Time `required:"" placeholder:"TIME" help:"Its start, such as 2026-03-01T18:05:00Z."`
	To   time.Time `required:"" placeholder:"TIME" help:"Its end."`
}

func (c rolloutExcludeCommand) Run(r run) error {
	return c.act(r, c.route("exclude"), fields{"from": c.From, "to": c.To}, "Excluded "+rollout.Exclusion{Since: c.From, Until: c.To}.String())
}

type rolloutIncludeCommand struct {
	aRollout
	Exclusion int64 `arg:"" help:"Its number, as rollout status shows it."`
	reasoned
}

func (c rolloutIncludeCommand) Run(r run) error {
	return c.act(r, c.route("include"), fields{"exclusion": c.Exclusion}, "The window counts again")
}

type rolloutWaiveCommand struct {
	aRollout
	Map string `arg:"" help:"The map."`
	reasoned
	Undo bool `help:"Require its proof again."`
}

func (c rolloutWaiveCommand) Run(r run) error {
	done := "Waived " + c.Map
	if c.Undo {
		done = c.Map + " needs its proof again"
	}
	return c.act(r, c.route("waive"), fields{"map": c.Map, "undo": c.Undo}, done)
}
