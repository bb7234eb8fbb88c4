package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/web"
	"github.com/tickwatch/tickwatch/server/capacity"
	"github.com/tickwatch/tickwatch/server/objective"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	explorePath = "/explore"
	// seriesTable has a row for each group and step. It is only ever exported.
	seriesTable = "series"
)

// explorePage shows any metric by any dimensions, and how to get the same elsewhere.
func explorePage(v *visit) (ui.Page, error) {
	if tidy := v.tidyExploreAddress(); tidy != "" {
		return ui.Page{}, redirect(tidy)
	}
	q, err := v.readQuestion()
	p := ui.Page{Title: "Explore", Ranges: v.ranges(), Filters: v.exploreFields(q)}
	if err != nil && !v.exporting() { // The form stays, to put it right with.
		v.status = int(web.Explain(v.ctx, v.Log, err).Kind)
		p.Answer = []ui.Notice{{Tone: ui.Bad, Text: v.explain(err)}}
		return p, nil
	}
	if err != nil {
		return p, err
	}
	request := metrics.Request{Metric: q.metric.Name, By: q.by, Filter: q.where, From: v.window.from, To: v.window.to, Limit: maxExportRows}
	if v.exporting() {
		p.Panels = []ui.Panel{v.exportedValues(request)}
		return p, nil
	}
	fresh, read, lines := v.freshness(q.metric.Stream), v.ask(request), v.readLines([]string{q.metric.Name}, q.by, q.where)
	result, err := read()
	values := ui.Panel{
		ID: "values", Title: "Over the whole period", Note: "Highest first; grey is too few samples to judge", Table: v.valuesTable(request, result), Error: v.explain(err),
		Empty: "No " + string(q.metric.Stream) + " telemetry fits " + v.window.words + ".",
	}
	v.offerDrains(values.Table, q.by, result.Items) // valuesTable has sorted them as its rows.
	if len(q.where) == 0 && slices.Contains([]telemetry.Stream{telemetry.Frames, telemetry.Network, telemetry.Tickets}, q.metric.Stream) {
		values.Hint = v.hint(q.metric.Stream)
	}
	sql := ui.Panel{ID: "sql", Title: "SQL", Note: "For clickhouse-client", Hidden: err != nil, Code: "-- The table\n" + result.Script()}
	if series, err := lines.current(); err == nil {
		sql.Code += "\n\n-- The chart\n" + series[q.metric.Name].Script()
	}
	chart := v.drawLines(q.metric.Name, lines)
	chart.ID = "chart"
	p.Panels = []ui.Panel{chart, values, {ID: "api", Title: "From the API", Note: "Leave out step for the table's values", Code: v.queryCommand(q)}, sql}
	p.Answer, p.Live = v.exploreNotices(q, result), !result.Raw // Raw rows are too costly to read every few seconds.
	p.Actions = []ui.Link{{Text: "CSV of every step", Href: ui.With(*v.request.Request().URL, "csv", seriesTable)}}
	fresh(&p)
	return p, nil
}

func (v *visit) exploreNotices(q question, result metrics.Result) []ui.Notice {
	const layout = "Jan 2 15:04:05"
	notices := []ui.Notice{{Tone: ui.Info, Text: fmt.Sprintf("%s: %s Shown from %s to %s, in whole steps of %s.", q.metric.Title, q.metric.Help,
		v.window.from.In(v.zone()).Format(layout), v.window.to.In(v.zone()).Format(layout+" MST"), ui.Span(v.window.step))}}
	warn := func(tone ui.Tone, format string, args ...any) {
		notices = append(notices, ui.Notice{Tone: tone, Text: fmt.Sprintf(format, args...)})
	}
	if len(q.ignored) > 0 {
		warn(ui.Warn, "%s has no %s, so that was left out.", q.metric.Title, dimensionWords(strings.Join(q.ignored, " or ")))
	}
	if result.Truncated {
		warn(ui.Warn, "There are more than %s groups, and the table has only the first by name. Add a filter.", ui.Count(maxExportRows))
	}
	if result.Raw {
		warn(ui.Thin, "No rollup has these dimensions together, so this reads raw rows. Those are slower and expire sooner, and the page does not update by itself.")
	}
	return notices
}

// exportedValues is the table that a CSV link asks for. A file that lacks rows would not show it, so that is refused.
func (v *visit) exportedValues(request metrics.Request) ui.Panel {
	panel := ui.Panel{ID: "values"}
	if v.query.Get("csv") == seriesTable {
		panel.ID, request.Step = seriesTable, v.window.step
	}
	result, err := v.Metrics.Query(v.ctx, v.marked(request), v.now)
	if panel.Table, panel.Error = v.valuesTable(request, result), v.explain(err); result.Truncated {
		panel.Error = fmt.Sprintf("An export holds at most %s rows; add a filter, or choose a longer step.", ui.Count(maxExportRows))
	}
	return panel
}

func (v *visit) valuesTable(request metrics.Request, result metrics.Result) *ui.Table {
	metric, _ := metrics.Lookup(request.Metric)
	goal, table := objective.Of(metric.Name), &ui.Table{}
	if request.Step > 0 {
		table.Columns = ui.Columns("Time")
	} else {
		thinLast := func(item metrics.Item) int {
			if item.Samples < goal.MinSamples {
				return 1
			}
			return 0
		}
		slices.SortStableFunc(result.Items, func(a, b metrics.Item) int { return cmp.Or(thinLast(a)-thinLast(b), cmp.Compare(b.Value, a.Value)) })
	}
	for _, dimension := range request.By {
		table.Columns = append(table.Columns, ui.Column{Title: label(dimensionWords(dimension))})
	}
	table.Columns = append(table.Columns, ui.Column{Title: metric.Title, Unit: metric.Unit}, ui.Column{Title: label(metric.SamplesOf) + " seen", Unit: "count"})
	if slices.Contains(request.By, "asn") {
		v.nameASNs(len(result.Items), func(i int) string { return result.Items[i].Dims["asn"] })
	}
	known := map[group]ui.Cell{}
	for _, item := range result.Items {
		var row []ui.Cell
		if request.Step > 0 {
			row = append(row, ui.When(item.Time, v.now))
		}
		for _, dimension := range request.By {
			g := group{dimension, item.Dims[dimension]}
			if _, seen := known[g]; !seen {
				known[g] = v.dimensionCell(g[0], g[1])
			}
			row = append(row, known[g])
		}
		own := v.objectives().For(metric.Name, cmp.Or(item.Dims["mode"], request.Filter["mode"]), cmp.Or(item.Dims["band"], request.Filter["band"]))
		value := ui.Number(item.Value, metric.Unit).Toned(toneOf(own.Judge(item.Value, item.Samples)))
		table.Add(append(row, value, ui.Number(float64(item.Samples), "count"))...)
	}
	return table
}

// offerDrains leads from the row of a node that sends heartbeats to its page and its drain.
func (v *visit) offerDrains(table *ui.Table, by []string, rows []metrics.Item) {
	if !slices.Contains(by, "node") {
		return
	}
	nodes, _ := capacity.Nodes(v.ctx, v.DB, v.now) // The values need only ClickHouse.
	offers := map[string][]ui.Link{}
	for _, node := range nodes {
		offers[node.ID] = append([]ui.Link{{Text: "Its page", Label: "Its page: " + node.ID, Href: v.link(nodePath(node.ID))}}, v.drainOffer(node)...)
	}
	if len(offers) == 0 {
		return
	}
	table.Columns = append(table.Columns, ui.ActionColumn())
	for i, row := range rows {
		table.Rows[i] = append(table.Rows[i], ui.Cell{Actions: offers[row.Dims["node"]]})
	}
}

// dimensionCell links to the value's own page or, if it has none, narrows this one to it.
func (v *visit) dimensionCell(dimension, value string) ui.Cell {
	switch {
	case value == "":
		return ui.Text("unknown")
	case dimension == "build":
		return v.buildCell(value)
	case dimension == "asn":
		return v.asnCell(value)
	case dimension == "match":
		return matchCell(value)
	case dimension == "player":
		return ui.Text(value).To(playerPath(value))
	}
	return ui.Text(value).To(ui.With(*v.request.Request().URL, dimension, value, "page", "", "filter", ""))
}

func (v *visit) queryCommand(q question) string {
	parameters := q.parameters()
	parameters.Set("from", v.window.from.UTC().Format(time.RFC3339))
	parameters.Set("to", v.window.to.UTC().Format(time.RFC3339))
	parameters.Set("step", fmt.Sprintf("%ds", v.window.step/time.Second))
	// Encoding leaves nothing that a shell reads inside double quotes.
	readable := strings.NewReplacer("%2C", ",", "%3A", ":").Replace(parameters.Encode())
	return "curl -H \"Authorization: Bearer $TICKWATCH_TOKEN\" \\\n  \"$TICKWATCH_URL/v1/query?" + readable + "\""
}
