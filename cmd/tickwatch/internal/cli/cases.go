package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/anticheat/cases"
	"github.com/tickwatch/tickwatch/anticheat/sanctions"
	"github.com/tickwatch/tickwatch/internal/page"
)

type caseCommands struct {
	Queue    caseQueueCommand    `cmd:"" help:"List the undecided cases, in the order to review them."`
	Open     caseOpenCommand     `cmd:"" help:"Open a case on a player."`
	Show     caseShowCommand     `cmd:"" help:"Print a case's evidence."`
	Shots    caseShotsCommand    `cmd:"" help:"Print a case's preserved shots as NDJSON."`
	Claim    caseClaimCommand    `cmd:"" help:"Claim a case, or the next in the queue."`
	Decide   caseDecideCommand   `cmd:"" help:"Give a verdict on a case that you hold."`
	TakeBack caseTakeBackCommand `cmd:"" help:"Take a verdict back, with its sanction, and reopen the case."`
}

type caseID struct {
	Case string `arg:"" help:"The case's id."`
}

func sayCase(r run) func(cases.Case) {
	return func(c cases.Case) {
		line := c.ID + " " + cmp.Or(string(c.Outcome), string(c.State))
		switch {
		case c.ClaimedBy != "" && c.ClaimedUntil != nil:
			line += fmt.Sprintf(", claimed by %s until %s", c.ClaimedBy, c.ClaimedUntil.UTC().Format("15:04 UTC"))
		case c.State == cases.SecondReview:
			line += ": nothing follows until another reviewer agrees"
		}
		r.say("%s", line)
	}
}

type caseQueueCommand struct {
	Limit int `default:"50" help:"The most cases to list."`
	remote
}

func (c caseQueueCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, fmt.Sprint("/v1/review/queue?limit=", c.Limit), nil, func(queue page.Of[cases.Case]) {
		table(r, "CASE\tPLAYER\tSTATE\tOPENED BY\tPRIORITY\tCLAIMED BY", queue.Items, func(c cases.Case) string {
			return fmt.Sprintf("%s\t%s\t%s\t%s\t%.2f\t%s", c.ID, cmp.Or(c.Player, cases.Hidden), c.State, c.Origin, c.Priority, c.ClaimedBy)
		})
	})
}

type caseOpenCommand struct {
	Player string `arg:"" help:"An id, or a name that only one player has."`
	reasoned
}

func (c caseOpenCommand) Run(r run) error {
	return show(r, c.remote, http.MethodPost, "/v1/cases", fields{"player": c.Player, "reason": c.Reason}, sayCase(r))
}

type caseShowCommand struct {
	caseID
	remote
}

func (c caseShowCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, path("/v1/cases/{}", c.Case), nil, func(f cases.File) {
		sayCase(r)(f.Case)
		r.say("Player %s; shots %d, matches %d, reporters %d", cmp.Or(f.Player, cases.Hidden), f.Shots, f.Matches, f.Reporters)
		if found := f.Findings; found != nil {
			r.say("Score %.1f; the threshold is %.1f", found.Score, found.Threshold)
			for _, s := range found.Signals {
				r.say("  %+5.1f  %s: %.3g against %.3g expected, over %d", s.Contribution, s.Title, s.Value, s.Expected, s.Samples)
			}
		}
		for _, caveat := range f.Caveats {
			r.say("Doubt: %s", caveat)
		}
		for _, v := range f.Verdicts {
			ruling := v.Outcome.Words()
			if v.Sanction != nil {
				ruling += ", " + v.Sanction.Words()
			}
			if v.TakenBack {
				ruling += ", taken back"
			}
			r.say("Verdict of %s: %s, because %q", v.Reviewer, ruling, v.Reason)
		}
		sayWhatFollows(r, f)
	})
}

func sayWhatFollows(r run, f cases.File) {
	if f.State == cases.SecondReview && f.NeedsTwo != "" {
		r.say("It takes two because %s.", f.NeedsTwo)
	}
	for _, s := range f.Sanctions {
		state := string(s.State)
		switch {
		case s.State == sanctions.Pending:
			state += " in wave " + s.Wave
		case s.State == sanctions.Active && s.EndsAt != nil:
			state += " until " + instant(*s.EndsAt)
		}
		r.say("Sanction %s: %s, %s.", s.ID, s.Describe(), state)
	}
}

type caseShotsCommand struct {
	caseID
	remote
}

func (c caseShotsCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, path("/v1/cases/{}/shots", c.Case), nil, func(shots page.Of[json.RawMessage]) {
		for _, shot := range shots.Items {
			r.say("%s", shot)
		}
	})
}

type caseClaimCommand struct {
	Case string `arg:"" optional:"" help:"The case's id (the next in the queue)."`
	remote
}

func (c caseClaimCommand) Run(r run) error {
	if c.Case == "" {
		return show(r, c.remote, http.MethodPost, "/v1/review/next", nil, sayCase(r))
	}
	return show(r, c.remote, http.MethodPost, path("/v1/cases/{}/claim", c.Case), nil, sayCase(r))
}

type caseDecideCommand struct {
	caseID
	Outcome string `arg:"" enum:"cheating,clean,insufficient_evidence" help:"cheating, clean or insufficient_evidence."`
	Measure string `help:"With cheating: warning, ranked_restriction, timed_ban or permanent_ban."`
	For     string `placeholder:"DURATION" help:"How long a restriction or timed ban lasts, such as 12h or 14d."`
	AtOnce  bool   `help:"Start the sanction now, and not with the next wave."`
	Facts   string `help:"What the player is told."`
	reasoned
}

func (c caseDecideCommand) Run(r run) (err error) {
	switch measure := sanctions.Measure(c.Measure); {
	case c.Outcome != string(cases.Cheating):
		if c.Measure != "" || c.For != "" || c.AtOnce || c.Facts != "" {
			return usagef("--measure, --for, --at-once and --facts go only with cheating")
		}
	case !slices.Contains(sanctions.Measures(), measure):
		return usagef("cheating needs --measure: warning, ranked_restriction, timed_ban or permanent_ban")
	case measure.Timed() && c.For == "":
		return usagef("%s needs --for, such as 12h or 14d", measure)
	}
	var duration time.Duration
	if c.For != "" {
		if duration, err = parseFor(c.For); err != nil {
			return err
		}
	}
	body := fields{"outcome": c.Outcome, "reason": c.Reason}
	if c.Measure != "" {
		body["sanction"] = fields{"measure": c.Measure, "duration_s": int64(duration.Seconds()), "at_once": c.AtOnce, "facts": c.Facts}
	}
	if err := show(r, c.remote, http.MethodPost, path("/v1/cases/{}/verdict", c.Case), body, sayCase(r)); err != nil || c.JSON {
		return err
	}
	// The verdict stands, so failing to read on is no failure of the command.
	if f, err := ask[cases.File](r, c.remote, http.MethodGet, path("/v1/cases/{}", c.Case), nil); err == nil {
		sayWhatFollows(r, f)
	}
	return nil
}

type caseTakeBackCommand struct {
	caseID
	reasoned
}

func (c caseTakeBackCommand) Run(r run) error {
	return c.act(r, path("/v1/cases/{}/take-back", c.Case), fields{}, "Took the verdict back")
}
