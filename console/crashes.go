package console

import (
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/server/matches"
)

const (
	maxExcerpts = 3
	lastLines   = 12
)

// crashesPanel groups the crashes of a build, or of a rollout, and quotes the most frequent.
func (v *visit) crashesPanel(build, rollout string) ui.Panel {
	groups, err := matches.CrashGroups(v.ctx, v.DB, build, rollout, v.window.from, v.window.to)
	table := &ui.Table{Columns: append(ui.Columns("Signature", "Build", "Maps", "Exit status"),
		ui.Column{Title: "Crashes", Unit: "count"}, ui.Column{Title: "Last"}, ui.Column{Title: "Last match"})}
	panel := ui.Panel{ID: "crashes", Title: "Crashes by signature", Note: label(v.window.words), Table: table, Error: v.explain(err), Hidden: err == nil && len(groups) == 0}
	for _, g := range groups {
		signature := ui.Cell{Text: orUnknown(g.Crash.Signature), Prose: true, Mono: true}
		table.Add(signature, v.buildCell(g.Build), ui.Text(strings.Join(g.Maps, ", ")), textOrMissing(g.Crash.ExitStatus), ui.Whole(g.Count), ui.When(g.Last, v.now), matchCell(g.LastMatch))
		if output := strings.TrimSpace(g.Crash.Output); output != "" && len(panel.Excerpts) < maxExcerpts {
			panel.Excerpts = append(panel.Excerpts, ui.Excerpt{
				Facts: []ui.Fact{{Label: "Last lines of " + g.LastMatch + ", on " + g.Build, Value: signature.To(matchPath(g.LastMatch) + "#crash")}},
				Text:  lastWords(output, g.Crash.Signature),
			})
		}
	}
	return panel
}

// lastWords starts where the output names the cause, since a stack trace ends far from that.
func lastWords(output, signature string) string {
	lines := strings.Split(output, "\n")
	from := max(len(lines)-lastLines, 0)
	if i := slices.IndexFunc(lines[:from], func(line string) bool { return signature != "" && strings.Contains(line, signature) }); i >= 0 {
		from = i
	}
	return strings.Join(lines[from:], "\n")
}
