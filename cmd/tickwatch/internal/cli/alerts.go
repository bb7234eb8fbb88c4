package cli

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/alerts"
)

type alertCommands struct {
	List      alertListCommand      `cmd:"" help:"List the alerts that are firing."`
	Ack       alertAckCommand       `cmd:"" help:"Say that you are dealing with an alert, which stops its reminders."`
	Rules     alertRulesCommand     `cmd:"" help:"List what is watched, with its limits."`
	Set       alertSetCommand       `cmd:"" help:"Change a rule."`
	Silence   alertSilenceCommand   `cmd:"" help:"Keep some alerts from being sent for a while."`
	Silences  alertSilencesCommand  `cmd:"" help:"List the silences in force."`
	Unsilence alertUnsilenceCommand `cmd:"" help:"End a silence."`
}

type alertListCommand struct {
	remote
	State string `default:"firing" enum:"pending,firing,resolved" help:"pending, firing or resolved."`
}

func (c alertListCommand) Run(r run) error {
	silences, err := ask[page.Of[alerts.Silence]](r, c.remote, http.MethodGet, "/v1/silences", nil)
	if err != nil {
		return err
	}
	return show(r, c.remote, http.MethodGet, "/v1/alerts?limit=200&state="+c.State, nil, func(all page.Of[alerts.Alert]) {
		table(r, "ALERT\tRULE\tSEVERITY\tSINCE\tHANDLING\tWHAT", all.Items, func(a alerts.Alert) string {
			var handling []string
			if a.Acknowledgement != nil {
				handling = append(handling, "taken by "+a.Acknowledgement.Actor)
			}
			if silence, ok := alerts.Silences(silences.Items).Covering(a); ok && a.State != alerts.Resolved {
				handling = append(handling, "silenced by "+silence.Actor)
			}
			return fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%s", a.ID, a.Rule, a.Severity, instant(a.StartedAt), strings.Join(handling, ", "), a.Summary)
		})
		if all.Next != "" {
			r.note("Only the newest %d are shown.", len(all.Items))
		}
	})
}

type alertAckCommand struct {
	Alert int64 `arg:"" help:"The alert's number."`
	reasoned
	Undo bool `help:"Hand it back."`
}

func (c alertAckCommand) Run(r run) error {
	if c.Undo {
		return c.act(r, fmt.Sprintf("/v1/alerts/%d/unacknowledge", c.Alert), fields{}, fmt.Sprint("Handed back alert ", c.Alert))
	}
	return c.act(r, fmt.Sprintf("/v1/alerts/%d/acknowledge", c.Alert), fields{}, fmt.Sprint("Acknowledged alert ", c.Alert))
}

type alertRulesCommand struct{ remote }

func (c alertRulesCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/alert-rules", nil, func(all page.Of[alerts.Rule]) {
		table(r, "RULE\tSETTINGS\tCANNOT JUDGE", all.Items, func(rule alerts.Rule) string {
			return rule.Name + "\t" + rule.Describe(rule.Settings) + "\t" + rule.Error
		})
	})
}

type alertSetCommand struct {
	Rule string `arg:"" help:"The rule's name."`
	reasoned
	Limit    string         `help:"In the rule's unit. A ratio may be given as 2% or 0.02."`
	For      *time.Duration `help:"How long an alert is pending before it fires."`
	Severity string         `help:"critical or warning."`
	Enabled  *bool          `negatable:"" help:"Turn the rule on or off."`
}

func (c alertSetCommand) Run(r run) error {
	body := struct {
		alerts.Edit
		Reason string `json:"reason"`
	}{alerts.Edit{Enabled: c.Enabled, Severity: alerts.Severity(c.Severity)}, c.Reason}
	if c.For != nil {
		body.ForS = new(int(c.For.Seconds()))
	}
	if c.Limit != "" {
		number, percent := strings.CutSuffix(c.Limit, "%")
		limit, err := strconv.ParseFloat(number, 64)
		if err != nil || !(limit >= 0 && limit < 1e15) {
			return usagef("--limit %q must be a number from 0 up, with no unit but %%", c.Limit)
		}
		if body.Limit = &limit; percent {
			if err := c.checkRatio(r); err != nil {
				return err
			}
			limit /= 100
		}
	}
	if body.Edit == (alerts.Edit{}) {
		return usagef("give --limit, --for, --severity, --enabled or --no-enabled")
	}
	return show(r, c.remote, http.MethodPut, path("/v1/alert-rules/{}", c.Rule), body, func(a receipt) { a.report(r, "Changed "+c.Rule) })
}

func (c alertSetCommand) checkRatio(r run) error {
	rules, err := ask[page.Of[alerts.Rule]](r, c.remote, http.MethodGet, "/v1/alert-rules", nil)
	if i := slices.IndexFunc(rules.Items, func(rule alerts.Rule) bool { return rule.Name == c.Rule }); i >= 0 && rules.Items[i].Unit != "ratio" {
		return usagef("the limit of %s is not a ratio but in %q, so it takes no %%", c.Rule, rules.Items[i].Unit)
	}
	return err
}

type alertSilenceCommand struct {
	Scope []string `arg:"" help:"A rule's name, labels such as asn=64512, or both."`
	reasoned
	For string `default:"1h" help:"For how long, such as 15m, 6h or 2d; up to 30d."`
}

func (c alertSilenceCommand) Run(r run) error {
	length, err := parseFor(c.For)
	if err != nil {
		return err
	}
	scope := alerts.Scope{Labels: alerts.Labels{}}
	for _, word := range c.Scope {
		name, value, isLabel := strings.Cut(word, "=")
		switch _, twice := scope.Labels[name]; {
		case twice || (!isLabel && scope.Rule != ""):
			return usagef("a silence takes one rule, and one value for each label; make another for %q", word)
		case isLabel:
			scope.Labels[name] = value
		default:
			scope.Rule = word
		}
	}
	body := fields{"rule": scope.Rule, "labels": scope.Labels, "duration_s": int(length.Seconds())}
	return c.act(r, "/v1/silences", body, fmt.Sprintf("Silenced %s for %s", scope, c.For))
}

type alertSilencesCommand struct{ remote }

func (c alertSilencesCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/silences", nil, func(all page.Of[alerts.Silence]) {
		table(r, "SILENCE\tCOVERS\tUNTIL\tBY\tWHY", all.Items, func(s alerts.Silence) string {
			return fmt.Sprintf("%d\t%s\t%s\t%s\t%q", s.ID, s.Scope, instant(s.Until), s.Actor, s.Reason)
		})
	})
}

type alertUnsilenceCommand struct {
	Silence int64 `arg:"" help:"The silence's number."`
	reasoned
}

func (c alertUnsilenceCommand) Run(r run) error {
	return c.act(r, fmt.Sprintf("/v1/silences/%d/end", c.Silence), fields{}, fmt.Sprint("Ended silence ", c.Silence))
}
