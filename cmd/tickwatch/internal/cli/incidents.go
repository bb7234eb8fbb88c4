package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/warroom"
)

type incidentCommands struct {
	List incidentListCommand `cmd:"" default:"withargs" help:"List what is wrong now, by players affected."`
	Show incidentShowCommand `cmd:"" help:"Print one incident, with its evidence and remedies."`
	Take incidentTakeCommand `cmd:"" help:"Say that you are dealing with an incident, and acknowledge its alerts."`
}

// oneLine keeps a name or a reason from breaking a table, or driving the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

type incidentListCommand struct{ remote }

func (c incidentListCommand) Run(r run) error {
	return show(r, c.remote, http.MethodGet, "/v1/incidents", nil, func(room warroom.Room) {
		if len(room.Incidents) == 0 {
			r.say("No open incident.")
		} else {
			table(r, "INCIDENT\tPLAYERS\tSTATE\tSINCE\tWHAT\tLIKELY CAUSE\tNEXT", room.Incidents, func(i warroom.Incident) string {
				next, _ := i.Next()
				return fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%s\t%s", i.ID, i.Players, i.State, instant(i.Since), oneLine(i.Title), oneLine(i.Cause.Sentence), oneLine(next.Text))
			})
		}
		if room.Stale {
			r.note("Warning: alerts and incidents are not being checked, so this is not how things are now.")
		} else if room.Blind > 0 {
			r.note("Warning: %d alert rules cannot judge; tickwatch alert rules says why.", room.Blind)
		}
	})
}

type incidentShowCommand struct {
	Incident int64 `arg:"" help:"The incident's number."`
	remote
}

func (c incidentShowCommand) Run(r run) error {
	base, _, err := c.locate()
	if err != nil {
		return err
	}
	return show(r, c.remote, http.MethodGet, fmt.Sprint("/v1/incidents/", c.Incident), nil, func(i warroom.Incident) {
		line := func(label, format string, args ...any) {
			r.say("%-9s %s", label, oneLine(fmt.Sprintf(format, args...)))
		}
		line("Incident", "%d: %s", i.ID, i.Title)
		line("State", "%s, and began at %s", i.State, instant(i.Since))
		line("Players", "%s. %s", i.Players, i.Players.How)
		line("Cause", "%s", i.Cause.Sentence)
		for _, evidence := range i.Cause.Evidence {
			line("", "%s", evidence)
		}
		for _, change := range i.Cause.Changes {
			line("Before", "%s: %s", instant(change.Time), warroom.Deed{Text: change.Summary, Actor: change.Actor, Reason: change.Reason})
		}
		for _, deed := range i.Handling {
			line("Response", "%s", deed)
		}
		for _, note := range i.Notes {
			line("Note", "%s", note)
		}
		for _, remedy := range i.Remedies {
			if remedy.Done == nil && i.State != warroom.Ended {
				line("Remedy", "%s: %s%s", remedy.Text, base, remedy.Href)
			}
		}
		for _, sign := range i.Signs {
			line("Alert", "%d: %s", sign.AlertID, sign.Summary)
		}
		line("Runbook", "%s/runbook/%s", base, i.Runbook)
	})
}

type incidentTakeCommand struct {
	Incident int64 `arg:"" help:"The incident's number."`
	reasoned
	Undo bool `help:"Hand it back."`
}

func (c incidentTakeCommand) Run(r run) error {
	if c.Undo {
		return c.act(r, fmt.Sprintf("/v1/incidents/%d/hand-back", c.Incident), fields{}, fmt.Sprint("Handed back incident ", c.Incident))
	}
	return c.act(r, fmt.Sprintf("/v1/incidents/%d/take", c.Incident), fields{}, fmt.Sprint("Took incident ", c.Incident))
}

// between is the flags of a period.
type between struct {
	From string `env:"TICKWATCH_PERIOD_FROM" placeholder:"TIME" help:"An RFC 3339 time, or this long ago, such as 90m."`
	To   string `env:"TICKWATCH_PERIOD_TO" placeholder:"TIME" help:"Likewise (now)."`
}

func (b between) query() (url.Values, error) {
	query := url.Values{}
	for _, edge := range [][2]string{{"from", b.From}, {"to", b.To}} {
		if edge[1] == "" {
			continue
		}
		at, err := readMoment(edge[0], edge[1])
		if err != nil {
			return nil, err
		}
		query.Set(edge[0], at.UTC().Format(time.RFC3339Nano))
	}
	return query, nil
}

// readMoment takes a flag that gives a time, or how long ago.
func readMoment(flag, given string) (time.Time, error) {
	if ago, err := time.ParseDuration(given); err == nil {
		return time.Now().Add(-ago.Abs()).UTC().Truncate(time.Second), nil
	}
	at, err := time.Parse(time.RFC3339, given)
	if err != nil {
		return at, usagef("--%s must be a time with its zone, such as 2030-03-01T18:00:00Z, or how long ago, such as 90m", flag)
	}
	return at, nil
}

type timelineCommand struct {
	between
	Kind     string `env:"TICKWATCH_TIMELINE_KIND" default:"" enum:",incident,alert,rollout,action" help:"Only incident, alert, rollout or action."`
	Actor    string `env:"TICKWATCH_TIMELINE_ACTOR" help:"Only what this user, token or controller did."`
	Contains string `env:"TICKWATCH_TIMELINE_CONTAINS" placeholder:"TEXT" help:"Only events with this in their summary or reason."`
	Incident int64  `env:"TICKWATCH_TIMELINE_INCIDENT" placeholder:"N" help:"Only what bears on this incident."`
	Last     int    `env:"TICKWATCH_TIMELINE_LAST" default:"100" help:"How many of the latest events to print, up to 1,000."`
	remote
}

func (c timelineCommand) Run(r run) error {
	query, err := c.query()
	if err != nil {
		return err
	}
	if c.Last < 1 || c.Last > page.MaxLimit {
		return usagef("--last must be from 1 to %d", page.MaxLimit)
	}
	for name, value := range map[string]string{"kind": c.Kind, "actor": c.Actor, "q": c.Contains, "incident": strconv.FormatInt(c.Incident, 10), "limit": strconv.Itoa(c.Last)} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return show(r, c.remote, http.MethodGet, "/v1/timeline?"+query.Encode(), nil, func(events page.Of[warroom.Event]) {
		slices.Reverse(events.Items)
		table(r, "TIME\tEVENT\tWHO\tWHAT", events.Items, func(e warroom.Event) string {
			return fmt.Sprintf("%s\t%s\t%s\t%s", instant(e.Time), e.Label(), oneLine(e.Who()), oneLine(warroom.Deed{Text: e.Summary, Reason: e.Reason}.String()))
		})
		if events.Next != "" {
			r.note("Only the latest %d are shown.", len(events.Items))
		}
	})
}

type reportCommand struct {
	between
	remote
}

func (c reportCommand) Run(r run) error {
	query, err := c.query()
	if err != nil {
		return err
	}
	return show(r, c.remote, http.MethodGet, "/v1/incident-report?"+query.Encode(), nil, func(report struct{ Markdown string }) {
		r.say("%s", strings.TrimSuffix(report.Markdown, "\n"))
	})
}
