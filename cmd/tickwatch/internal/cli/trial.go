package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/schedule"
	"github.com/tickwatch/tickwatch/server/schedule/trial"
	"github.com/tickwatch/tickwatch/server/schedule/trial/verdict"
)

type trialCommands struct {
	Start  trialStartCommand  `cmd:"" help:"Let a file's schedule take turns with the standing one, until a verdict keeps it or takes it back."`
	List   trialListCommand   `cmd:"" help:"List the trials."`
	Status trialStatusCommand `cmd:"" help:"Print a trial's verdict. Exits 3 if its version was taken back."`
	Stop   trialStopCommand   `cmd:"" help:"End a trial, and keep the standing version."`
	Force  trialForceCommand  `cmd:"" help:"Let a trial's version stand, whatever its verdict."`
	Revert trialRevertCommand `cmd:"" help:"Put back what stood before a trial's version."`
}

// proposed is the arguments of a command that takes a schedule to time or to try.
type proposed struct {
	Mode string `arg:"" help:"The mode."`
	File string `arg:"" help:"A JSON schedule, or - for standard input. If it has a version, that must be the standing one."`
	reasoned
}

// body is the API's Proposal.
func (c proposed) body(r run) (fields, error) {
	ladders, err := readSchedule(r, c.File)
	if err != nil {
		return nil, err
	}
	if mode, named := ladders["mode"]; named && mode != c.Mode {
		return nil, fmt.Errorf(`%s is the schedule of %v; to copy it to %s, remove its "mode" and "version"`, c.File, mode, c.Mode)
	}
	body := fields{"schedule": ladders, "version": ladders["version"], "reason": c.Reason}
	for _, name := range []string{"mode", "version", "changed_by", "change_reason", "changed_at", "standing_version", "upcoming", "upcoming_schedules"} {
		delete(ladders, name)
	}
	if body["version"] == nil {
		outlook, err := ask[schedule.Outlook](r, c.remote, http.MethodGet, path("/v1/schedules/{}", c.Mode), nil)
		body["version"] = outlook.Standing
		return body, err
	}
	return body, nil
}

// awaiting is the flag of a command that can follow a trial.
type awaiting struct {
	Wait bool `help:"Wait until the trial ends, and exit 3 if its version was taken back."`
}

type trialStartCommand struct {
	proposed
	Accept []string      `placeholder:"[BAND:]METRIC=N%" help:"How much worse a metric may get: wait_p95_s (25%), rating_spread_p95 (15%), rtt_p95_ms (15%) or ticket_abandoned_ratio (2% of all tickets)."`
	Block  time.Duration `help:"The length of a block (five times the latest step, and at least 5m)."`
	For    time.Duration `help:"The longest that it may take (24h)."`
	awaiting
}

func (c trialStartCommand) Run(r run) error {
	trade := verdict.Trade{}
	for _, text := range c.Accept {
		allowance, err := verdict.ParseAllowance(text)
		if err != nil {
			return usagef("--%v", err)
		}
		trade = append(trade, allowance)
	}
	body, err := c.body(r)
	if err != nil {
		return err
	}
	body["accept"], body["block_s"], body["duration_s"] = trade, int(c.Block.Seconds()), int(c.For.Seconds())
	started, err := ask[struct {
		trial.Trial
		receipt
	}](r, c.remote, http.MethodPost, path("/v1/schedules/{}/trials", c.Mode), body)
	switch {
	case err != nil:
		return err
	case c.Wait:
		r.note("%s has started.", started.ID)
		return trialStatusCommand{aTrial{started.ID}, c.remote, c.awaiting}.Run(r)
	case c.JSON:
		return r.printJSON(started)
	}
	started.report(r, fmt.Sprintf("%s tries version %d against version %d, in blocks of %d s", started.ID, started.Version, started.Baseline, started.BlockS))
	return nil
}

type trialListCommand struct {
	Mode string `arg:"" optional:"" help:"Only this mode's."`
	remote
}

func (c trialListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/trials?mode="+url.QueryEscape(c.Mode), nil, func(trials page.Of[trial.Trial]) {
		table(r, "TRIAL\tAGAINST\tSTATE\tSTARTED\tWHO\tWHY", trials.Items, func(t trial.Trial) string {
			return fmt.Sprintf("%s\t%d\t%s\t%s\t%s\t%s", t.ID, t.Baseline, t.State, instant(t.StartsAt), t.Actor, strings.Join(strings.Fields(t.Reason), " "))
		})
	})
}

type aTrial struct {
	Trial string `arg:"" help:"The trial's id, such as ranked-v3."`
}

func (c aTrial) route(verb string) string { return path("/v1/trials/{}", c.Trial) + verb }

type trialStatusCommand struct {
	aTrial
	remote
	awaiting
}

const trialPollEvery = 5 * time.Second

func (c trialStatusCommand) Run(r run) error {
	t, err := ask[trial.Trial](r, c.remote, http.MethodGet, c.route(""), nil)
	if err != nil {
		return err
	}
	for told := ""; c.Wait && t.State == trial.Running; {
		news := t.Verdict.Reason
		if err != nil { // A trial outlasts a restart of the control plane.
			news = "Still waiting, though " + err.Error()
		}
		if news != told {
			r.note("%s", news)
			told = news
		}
		select {
		case <-r.Done():
			return fmt.Errorf("stopped waiting; %s goes on", t.ID)
		case <-time.After(trialPollEvery):
		}
		var next trial.Trial
		if next, err = ask[trial.Trial](r, c.remote, http.MethodGet, c.route(""), nil); err == nil {
			t = next
		}
	}
	if c.JSON {
		err = r.printJSON(t)
	} else {
		describeTrial(r, t)
	}
	if err == nil && t.Verdict.Decision == verdict.Halt {
		return badVerdict{errors.New(t.ID + " was " + string(t.State))}
	}
	return err
}

func describeTrial(r run, t trial.Trial) {
	if r.say("%s is %s. %s", t.ID, t.State, t.Verdict.Reason); len(t.Verdict.Comparisons) == 0 {
		return
	}
	header := fmt.Sprintf("BAND\tMETRIC\tVERSION %d\tVERSION %d\tCHANGE\tLIKELY RANGE\tACCEPTED\tROUNDS\tSTANDING", t.Baseline, t.Version)
	table(r, header, t.Verdict.Comparisons, func(c verdict.Comparison) string {
		m, values, likely := c.Metric, "-\t-\t-", "-"
		if c.Rounds > 0 {
			values = m.Value(c.Baseline) + "\t" + m.Value(c.Tried) + "\t" + m.Change(c.Change)
		}
		if c.Standing != verdict.Thin {
			likely = m.Change(c.Low) + " to " + m.Change(c.High)
		}
		return fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%d\t%s", c.Band, m, values, likely, m.Change(c.Accepted), c.Rounds, c.Standing)
	})
}

type trialStopCommand struct {
	aTrial
	reasoned
}

func (c trialStopCommand) Run(r run) error {
	return c.act(r, c.route("/stop"), fields{}, "Stopped "+c.Trial)
}

type trialRevertCommand trialStopCommand

func (c trialRevertCommand) Run(r run) error {
	return c.act(r, c.route("/revert"), fields{}, "Took back the version of "+c.Trial)
}

type trialForceCommand struct {
	aTrial
	reasoned
	wary
}

func (c trialForceCommand) Run(r run) error {
	t, err := ask[trial.Trial](r, c.remote, http.MethodGet, c.route(""), nil)
	if err == nil && !t.State.Passed() {
		err = c.warn(r, "It has not been shown to be safe. "+t.Verdict.Reason)
	}
	if err != nil {
		return err
	}
	return c.act(r, c.route("/force"), fields{}, fmt.Sprintf("Version %d of the %s schedule is in force", t.Version, t.Mode))
}
