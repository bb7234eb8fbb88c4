package warroom

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tickwatch/tickwatch/internal/prose"
)

// maxTextRunes bounds one name or sentence. It is the length of the longest reason, with room for a prefix.
const maxTextRunes = 1100

var (
	// markup is what CommonMark or GitHub would act on within a line. An underscore inside a word is not.
	markup   = regexp.MustCompile("[\\\\`*\\[\\]<>|~&#$@]|://|[\\p{L}\\p{N}]_+[\\p{L}\\p{N}]|_")
	bareHost = regexp.MustCompile(`(?i)(www)\.`)
	// listMarker is what they would act on at the start of one.
	listMarker = regexp.MustCompile(`^[-+=]|^\d+[.)]( |$)`)
)

// inert makes text read as itself on one line of Markdown, a table's cell included.
func inert(text string) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "))
	if len(runes) > maxTextRunes {
		runes = append(runes[:maxTextRunes], '…')
	}
	escaped := markup.ReplaceAllStringFunc(string(runes), func(found string) string {
		switch {
		case found == "<" || found == "&": // Older dialects know no backslash before these.
			return html.EscapeString(found)
		case found == "://" || len(found) == 1:
			return `\` + found
		}
		return found
	})
	return listMarker.ReplaceAllStringFunc(bareHost.ReplaceAllString(escaped, `$1\.`), func(found string) string {
		at := strings.IndexAny(found, "-+=.)")
		return found[:at] + `\` + found[at:]
	})
}

// document writes Markdown. Its formats are trusted, and every string among their arguments is made inert.
type document struct {
	strings.Builder
	// layout has the date only where a report spans several.
	layout string
}

func (d *document) line(format string, args ...any) {
	for i, arg := range args {
		switch value := arg.(type) {
		case time.Time:
			args[i] = value.UTC().Format(d.layout)
		case int:
			args[i] = prose.Count(value)
		default:
			args[i] = inert(fmt.Sprint(value))
		}
	}
	fmt.Fprintf(d, format+"\n", args...)
}

func (d *document) table(headings ...string) {
	d.line("| " + strings.Join(headings, " | ") + " |\n|" + strings.Repeat("---|", len(headings)))
}

func (d *document) row(cells ...any) { d.line("|"+strings.Repeat(" %s |", len(cells)), cells...) }

func (d *document) leftOut(shown, total int, what string) {
	if shown < total {
		d.line("\nOnly the first %s of %s "+what+" are listed. Export a shorter period for the rest.", shown, total)
	}
}

// Markdown writes the report. Names and reasons stay text in it, whatever they hold.
func (r Report) Markdown(environment string) string {
	const day = "2006-01-02"
	d := &document{layout: time.TimeOnly}
	if r.From.Format(day) != r.To.Format(day) || slices.ContainsFunc(r.Incidents, func(i Incident) bool {
		return i.Since.UTC().Format(day) != r.From.Format(day) || r.end(i).UTC().Format(day) != r.From.Format(day)
	}) {
		d.layout = time.DateTime
	}
	d.line("# Incident report: %s to %s UTC\n", r.From.Format("2006-01-02 15:04"), r.To.Format("2006-01-02 15:04"))
	if environment != "" {
		d.line("Environment: %s.", environment)
	}
	d.line("Exported by %s on %s UTC. All times are UTC, and causes are Tickwatch's best explanation at the time.\n", r.WrittenBy, r.WrittenAt.Format("2006-01-02 15:04"))
	if slices.ContainsFunc(r.Incidents, func(i Incident) bool { return i.Restricted }) || slices.ContainsFunc(r.Deeds, func(e Event) bool { return e.Restricted }) {
		d.line("> **Restricted.** This report tells of trust and safety's cases. For one to share, export it with another role.\n")
	}
	r.writeSummary(d)
	for _, i := range r.Incidents {
		r.writeIncident(d, i)
	}
	r.writeDeeds(d)
	r.writeVoids(d)
	r.writeSignals(d)
	return d.String()
}

// end is when an incident ended, or else the moment of writing.
func (r Report) end(i Incident) time.Time { return *cmp.Or(i.EndedAt, &r.WrittenAt) }

func (r Report) lasted(i Incident) string {
	if i.EndedAt == nil {
		return Span(r.end(i).Sub(i.Since)) + " so far"
	}
	return Span(r.end(i).Sub(i.Since))
}

func (r Report) writeSummary(d *document) {
	t := r.Totals
	d.line("## Summary\n")
	d.line("%s, with %s fired. People made %s, and Tickwatch %s by itself. %s void, with %s.",
		prose.Plural(t.Incidents, "incident", "incidents"), prose.Plural(t.AlertsFired, "alert", "alerts"), prose.Plural(t.ByPeople, "change", "changes"), t.Deeds-t.ByPeople,
		prose.Plural(t.Voided, "match is", "matches are"), prose.Plural(t.VoidedPlayers, "player", "players"))
	if len(r.Incidents) == 0 {
		return
	}
	d.line("")
	d.table("Incident", "Players at worst", "Likely cause", "Began", "Lasted", "State")
	for _, i := range slices.SortedStableFunc(slices.Values(r.Incidents), func(a, b Incident) int { return b.Peak.weight() - a.Peak.weight() }) {
		d.row(fmt.Sprintf("%s (%d)", i.Title, i.ID), i.Peak, i.Cause.Sentence, i.Since, r.lasted(i), i.State)
	}
	d.leftOut(len(r.Incidents), t.Incidents, "incidents")
	d.line("\n## Incidents")
}

func (r Report) writeIncident(d *document, i Incident) {
	d.line("\n### Incident %s: %s\n", i.ID, i.Title)
	times := "began at " + i.Since.UTC().Format(d.layout)
	for _, step := range []struct {
		what string
		at   *time.Time
	}{{"reached the war room", &i.OpenedAt}, {"contained", i.ContainedAt}, {"ended", i.EndedAt}} {
		if step.at != nil {
			times += fmt.Sprintf("; %s at %s (+%s)", step.what, step.at.UTC().Format(d.layout), Span(step.at.Sub(i.Since)))
		}
	}
	d.line("- **Duration:** %s. It %s.", r.lasted(i), times)
	d.line("- **Players affected, at worst:** %s. %s", i.Peak, i.Peak.How)
	d.line("- **Likely cause:** %s", i.Cause.Sentence)
	for _, evidence := range i.Cause.Evidence {
		d.line("  - %s", evidence)
	}
	for _, change := range i.Cause.Changes {
		d.line("- **Changed %s before:** %s, by %s: “%s”", Span(i.Since.Sub(change.Time)), change.Summary, change.Actor, change.Reason)
	}
	for _, deed := range i.Handling {
		d.line("- **Response:** %s", deed)
	}
	for _, note := range i.Notes {
		d.line("- **Note:** %s", note)
	}
	if len(i.Signs) > 0 {
		d.line("- **Alerts:** %s", i.alertTitles())
	}
}

func (r Report) writeDeeds(d *document) {
	if d.line("\n## Who did what, and why\n"); len(r.Deeds) == 0 {
		d.line("Nothing was changed.")
		return
	}
	d.table("Time", "Who", "What", "Why", "Audit entry")
	for _, e := range r.Deeds {
		d.row(e.Time, e.Who(), e.Summary, e.Reason, e.ID)
	}
	d.leftOut(len(r.Deeds), r.Totals.Deeds, "changes")
}

func (r Report) writeVoids(d *document) {
	if d.line("\n## Voided matches\n"); len(r.Voids) == 0 {
		d.line("No match that ended in this period is void.")
		return
	}
	d.line("These ended in the period and are void now, so they change no rating.\n")
	d.table("Cause", "Build", "Map", "Matches", "Players")
	matches, players := r.Totals.Voided, r.Totals.VoidedPlayers
	for _, group := range r.Voids {
		d.row(group.Cause, group.Build, group.Map, group.Matches, group.Players)
		matches, players = matches-group.Matches, players-group.Players
	}
	if matches > 0 {
		d.row("all smaller groups", "", "", matches, players)
	}
}

func (r Report) writeSignals(d *document) {
	if d.line("\n## Timeline of alerts and incidents\n"); len(r.Signals) == 0 {
		d.line("No alert fired or resolved.")
		return
	}
	d.table("Time", "Event", "What")
	for _, e := range r.Signals {
		d.row(e.Time, e.Label(), e.Summary)
	}
	d.leftOut(len(r.Signals), r.Totals.Signals, "events")
}
