package cli

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/server/matchmaking/preview"
)

type schedulePreviewCommand struct {
	Mode     string    `arg:"" help:"The mode, as its tickets name it."`
	File     string    `arg:"" help:"A JSON schedule, or - for standard input."`
	Window   string    `placeholder:"NAME" help:"peak (the default), night or recent: an hour of the newest week of tickets."`
	From     time.Time `placeholder:"TIME" help:"With --to, any window of up to 24 hours; RFC 3339."`
	To       time.Time `placeholder:"TIME"`
	Whole    bool      `help:"Replay every ticket of a large window, and not slices of it."`
	Baseline string    `placeholder:"FILE" help:"Compare with this schedule, and not with the mode's."`
	By       string    `default:"band" enum:"band,region,party" help:"What the table's rows are: band, region or party."`
	shaped
	remote
}

func (c schedulePreviewCommand) Run(r run) error {
	proposed, err := readRevision(r, c.File)
	if err != nil {
		return err
	}
	request := preview.Request{Schedule: proposed.Schedule, Window: c.Window, From: c.From, To: c.To, Whole: c.Whole, Teams: c.Teams, TeamSize: c.TeamSize}
	if c.Baseline != "" {
		baseline, err := readRevision(r, c.Baseline)
		if err != nil {
			return err
		}
		request.Baseline = &baseline.Schedule
	}
	return show(r, c.remote, http.MethodPost, path("/v1/schedules/{}/preview", c.Mode), request, func(report preview.Report) {
		r.say("%s\n", report.Verdict())
		header := strings.ToUpper(c.By) + "\tUNDER\tTICKETS"
		for _, m := range report.Measures() {
			header += "\t" + strings.ToUpper(m.Title)
		}
		rows := map[string][]preview.Row{"band": report.Bands, "region": report.Regions, "party": report.PartySizes}[c.By]
		var lines [][]string
		for _, row := range append(rows, report.All) {
			lines = append(lines, previewLines(row, report.Measures())...)
		}
		table(r, header, lines, func(cells []string) string { return strings.Join(cells, "\t") })
		r.say("\nReplayed %s", report.Coverage())
		for _, effect := range report.Pays {
			r.say("Pays: %s", effect)
		}
		for _, effect := range report.Gains {
			r.say("Gains: %s", effect)
		}
		for _, warning := range report.Warnings {
			r.note("Warning: %s", warning.Text)
		}
		for _, caveat := range report.Caveats {
			r.note("Note: %s", caveat)
		}
	})
}

func previewLines(row preview.Row, measures []preview.Measure) (lines [][]string) {
	name := strings.Join(strings.Fields(row.Name), " ")
	if row.Thin {
		name += " (thin)"
	}
	for i, figures := range []preview.Figures{row.Recorded, row.Now, row.Proposed} {
		line := []string{name, []string{"recorded", "now", "proposed"}[i], strconv.Itoa(figures.Tickets)}
		for _, m := range measures {
			line = append(line, m.Text(figures))
		}
		lines, name = append(lines, line), ""
	}
	ranges := []string{"", "  its range", ""}
	for _, m := range measures {
		ranges = append(ranges, m.RangeText(row.Proposed))
	}
	return append(lines, ranges)
}
