package cli

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/anticheat/detector"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/internal/prose"
	"github.com/tickwatch/tickwatch/internal/sheet"
)

type anticheatCommands struct {
	Run     anticheatRunCommand     `cmd:"" help:"Score the new shots, flag players for review, and wait."`
	Scores  anticheatScoresCommand  `cmd:"" help:"Print every player's score as CSV, the most suspect first."`
	Explain anticheatExplainCommand `cmd:"" help:"Explain a player's score by signal."`
	Models  anticheatModelsCommand  `cmd:"" help:"List the models, with their quality on unseen matches."`
	Set     anticheatSetCommand     `cmd:"" help:"Change the threshold or the pace. With no flag, show them."`
	Stop    anticheatStopCommand    `cmd:"" help:"Hold flags back from the desk."`
	Resume  anticheatResumeCommand  `cmd:"" help:"Send flags to the desk again, those held included."`
}

type anticheatRunCommand struct {
	Rebuild bool   `help:"Sum every stored shot again, not only the new ones."`
	Reason  string `short:"r" default:"run from the command line" help:"Why; it goes into the audit log."`
	remote
}

func (c anticheatRunCommand) Run(r run) error {
	job, err := ask[detector.Run](r, c.remote, http.MethodPost, "/v1/anticheat/runs", fields{"rebuild": c.Rebuild, "reason": c.Reason})
	for said, saidAt := "", time.Now(); err == nil && (job.State == detector.Requested || job.State == detector.Running); {
		if doing := cmp.Or(job.Progress, "Waiting for its turn"); doing != said && time.Since(saidAt) > 2*time.Second {
			r.note("Run %d: %s", job.ID, doing)
			said, saidAt = doing, time.Now()
		}
		select {
		case <-r.Done():
			return fmt.Errorf("stopped waiting; run %d goes on", job.ID)
		case <-time.After(250 * time.Millisecond):
		}
		job, err = ask[detector.Run](r, c.remote, http.MethodGet, fmt.Sprint("/v1/anticheat/runs/", job.ID), nil)
	}
	switch {
	case err != nil:
		return err
	case job.State == detector.Failed:
		return fmt.Errorf("run %d failed: %s", job.ID, job.Error)
	case c.JSON:
		return r.printJSON(job)
	case job.Model == 0:
		r.say("Run %d found no shots with a player. Send some, or load a file with: tickwatch import shots FILE", job.ID)
		return nil
	}
	r.say("Run %d summed %s and scored %s with model %d, in %.1f s.", job.ID, prose.Plural(job.Matches, "match", "matches"), prose.Plural(job.Scored, "player", "players"), job.Model, job.Seconds)
	r.say("%d of %d players are at the threshold of %.1f or above; %d went to the desk.", job.Over, job.Players, job.Threshold, job.Flagged)
	if job.CloseCalls > 0 {
		r.say("Waiting for a second look: %s, little over the threshold and still playing.", prose.Plural(job.CloseCalls, "close call", "close calls"))
	}
	if job.Held > 0 {
		r.note("Flagging is stopped, and %d flags are held. \"tickwatch anticheat set\" says why, and \"tickwatch anticheat resume\" sends them.", job.Held)
	}
	return nil
}

type anticheatScoresCommand struct{ remote }

func (c anticheatScoresCommand) Run(r run) error {
	var scores []detector.Score
	for cursor, more := "", true; more; more = cursor != "" {
		some, err := ask[page.Of[detector.Score]](r, c.remote, http.MethodGet, "/v1/anticheat/scores?limit=100000&cursor="+url.QueryEscape(cursor), nil)
		if err != nil {
			return err
		}
		scores, cursor = append(scores, some.Items...), some.Next
	}
	slices.SortStableFunc(scores, func(a, b detector.Score) int { return cmp.Compare(b.Score, a.Score) })
	if len(scores) == 0 {
		r.note("Nobody has a score yet. Load shots, and then: tickwatch anticheat run")
	}
	if c.JSON {
		return r.printJSON(page.Whole(scores))
	}
	out := csv.NewWriter(r.Stdout)
	_ = out.Write([]string{"player", "score", "matches", "shots", "band"}) // Error has the first failure.
	for _, s := range scores {
		_ = out.Write([]string{asText(s.Player), strconv.FormatFloat(s.Score, 'f', 6, 64), fmt.Sprint(s.Matches), fmt.Sprint(s.Shots), asText(s.Band)})
	}
	out.Flush()
	return out.Error()
}

// asText keeps a spreadsheet from running a cell as a formula. Numbers, such as negative ids, stay as they are.
func asText(cell string) string {
	if _, err := strconv.ParseFloat(cell, 64); err != nil {
		return sheet.Inert(cell)
	}
	return cell
}

type anticheatExplainCommand struct {
	Player string `arg:"" help:"The player's id."`
	remote
}

func (c anticheatExplainCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, path("/v1/anticheat/scores/{}", c.Player), nil, func(e detector.Evidence) {
		r.say("%s scores %.1f on %s in %s. The threshold is %.1f, under model %d.\n", e.Player, e.Score,
			prose.Plural(e.Shots, "shot", "shots"), prose.Plural(len(e.History), "match", "matches"), e.Threshold, e.Model)
		table(r, "SIGNAL\tVALUE\tPEERS\tUNIT\tSHOTS\tZ\tADDS", e.Signals, func(s detector.Signal) string {
			return fmt.Sprintf("%s\t%.4g\t%.4g\t%s\t%d\t%.1f\t%+.1f", s.Title, s.Value, s.Expected, s.Unit, s.Samples, s.Z, s.Contribution)
		})
	})
}

type anticheatModelsCommand struct{ remote }

func (c anticheatModelsCommand) Run(r run) error {
	quality := func(e *detector.Evaluation) string {
		if e == nil {
			return "-"
		}
		return fmt.Sprintf("%.3f, %.1f%%", e.AUC, 100*e.Recall)
	}
	return show(r, c.remote, http.MethodGet, "/v1/anticheat/models", nil, func(models page.Of[detector.Model]) {
		table(r, "VERSION\tFITTED\tWEIGHTS\tCHEATERS\tCLEAN\tDAY ONE: AUC, RECALL AT 1%\tLEARNED", models.Items, func(m detector.Model) string {
			return fmt.Sprintf("%d\t%s\t%s\t%d\t%d\t%s\t%s", m.Version, instant(m.CreatedAt),
				map[bool]string{true: "learned", false: "day one"}[m.Learned], m.Cheaters, m.Clean, quality(m.DayOne), quality(m.HeldOut))
		})
	})
}

type anticheatSetCommand struct {
	FalsePositiveRate *float64       `xor:"threshold" placeholder:"RATIO" help:"Set the threshold so that this share of honest players pass it, such as 0.001."`
	BudgetPerDay      *int           `xor:"threshold" placeholder:"N" help:"Set the threshold so that at most N new players are flagged a day."`
	Every             *time.Duration `placeholder:"DURATION" help:"The time between scheduled runs, such as 5m."`
	MassShare         *float64       `placeholder:"RATIO" help:"Stop flagging if a run would newly flag more than this share of its players."`
	Reason            string         `short:"r" help:"Why; it goes into the audit log."`
	remote
}

func (c anticheatSetCommand) Run(r run) error {
	const route = "/v1/anticheat/settings"
	if c.FalsePositiveRate == nil && c.BudgetPerDay == nil && c.Every == nil && c.MassShare == nil {
		return show(r, c.remote, http.MethodGet, route, nil, func(s detector.Settings) {
			if r.say("The detector has %s.", s.Policy); s.StoppedAt != nil {
				r.say("Flagging has been stopped since %s: %s", instant(*s.StoppedAt), s.StoppedWhy)
			}
		})
	}
	if c.Reason == "" {
		return usagef("a change needs --reason")
	}
	s, err := ask[detector.Settings](r, c.remote, http.MethodGet, route, nil)
	if err != nil {
		return err
	}
	if c.FalsePositiveRate != nil {
		s.FalsePositiveRate, s.BudgetPerDay = *c.FalsePositiveRate, 0
	}
	if c.Every != nil {
		s.EveryS = int(c.Every.Seconds())
	}
	s.BudgetPerDay, s.MassShare = *cmp.Or(c.BudgetPerDay, &s.BudgetPerDay), *cmp.Or(c.MassShare, &s.MassShare)
	return show(r, c.remote, http.MethodPut, route, fields{
		"false_positive_rate": s.FalsePositiveRate, "budget_per_day": s.BudgetPerDay, "every_s": s.EveryS, "mass_share": s.MassShare, "version": s.Version, "reason": c.Reason,
	}, func(a receipt) { a.report(r, "The detector has "+s.String()) })
}

type anticheatStopCommand struct{ reasoned }

func (c anticheatStopCommand) Run(r run) error {
	return c.act(r, "/v1/anticheat/stop", fields{}, "Flags are held back from the desk")
}

type anticheatResumeCommand struct{ reasoned }

func (c anticheatResumeCommand) Run(r run) error {
	return c.act(r, "/v1/anticheat/resume", fields{}, "Flags go to the desk again, from a run that starts now")
}
