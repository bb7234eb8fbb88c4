package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/server/objective"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// maxLines is as many as can be told apart by colour.
const maxLines = 6

// keySeparator joins the dimensions of a line. No id can hold it.
const keySeparator = "\x00"

// chart starts the queries for a metric over the page's period, with a line for
// each value of a dimension, and returns what makes its panel.
func (v *visit) chart(name, by string, where filter, columns int) func() ui.Panel {
	draw := v.chartBy(name, []string{by}, where)
	return func() ui.Panel {
		panel, _ := draw()
		panel.Columns = columns
		return panel
	}
}

// chartBy is chart for any number of dimensions. It gives the query's result too.
func (v *visit) chartBy(name string, by []string, where filter) func() (ui.Panel, metrics.Result) {
	request := metrics.Request{Metric: name, By: by, Filter: where, From: v.window.from, To: v.window.to, Step: v.window.step}
	if len(by) > 1 || slices.ContainsFunc(by, hasManyValues) {
		request.Top, request.Enough = maxLines+1, objective.Of(name).MinSamples // One more shows that there are more.
	}
	return v.chartAs(request)
}

// chartAs charts a request that spans the page's period.
func (v *visit) chartAs(request metrics.Request) func() (ui.Panel, metrics.Result) {
	name, by := request.Metric, request.By
	current, limit := v.ask(request), v.limit(name, v.window, request.Filter)
	previous := start(func() (metrics.Result, error) {
		if !v.window.compare {
			return metrics.Result{}, nil
		}
		before := request
		before.From, before.To = v.window.previous().from, v.window.previous().to
		if request.Top > 0 {
			result, err := current()
			if err != nil || len(result.Items) == 0 {
				return metrics.Result{}, err
			}
			before.Top, before.Among = 0, valuesIn(result.Items)
		}
		return v.ask(before)()
	})
	return func() (ui.Panel, metrics.Result) {
		metric, _ := metrics.Lookup(name)
		result, err := current()
		before, previousErr := previous()
		chart := v.timeChart(metric.Unit)
		chart.Limit = limit()
		panel := ui.Panel{
			ID: "chart-" + name, Title: metric.Title + byWords(by), Chart: chart,
			Error: v.explain(cmp.Or(err, previousErr)), Empty: "No data " + v.window.words + ".",
		}
		lines, earlier := toLines(result.Items, by, v.window), toLines(before.Items, by, v.window.previous())
		if len(lines) > maxLines || result.Truncated {
			panel.Note = fmt.Sprintf("The highest %d; filter to see others", min(maxLines, len(lines)))
		}
		for _, key := range highest(lines, maxLines) {
			chart.Series = append(chart.Series, ui.Series{Label: cmp.Or(v.lineLabel(by, key), metric.Title), Values: lines[key], Previous: earlier[key]})
		}
		return panel, result
	}
}

// hasManyValues is true of the dimensions whose lines ClickHouse had better choose.
func hasManyValues(dimension string) bool {
	return slices.Contains([]string{"asn", "node", "match", "player"}, dimension)
}

func valuesIn(items []metrics.Item) map[string][]string {
	values := map[string][]string{}
	for _, item := range items {
		for dimension, value := range item.Dims {
			if !slices.Contains(values[dimension], value) {
				values[dimension] = append(values[dimension], value)
			}
		}
	}
	return values
}

func dimensionWords(dimension string) string {
	return strings.NewReplacer("asn", "ASN", "_", " ").Replace(dimension)
}

// byWords follow a metric's title.
func byWords(by []string) string {
	if len(by) == 0 {
		return ""
	}
	return " by " + dimensionWords(strings.Join(by, " × "))
}

func (v *visit) lineLabel(by []string, key string) string {
	values := strings.Split(key, keySeparator)
	for i, dimension := range by {
		if dimension == "asn" {
			values[i] = v.asnLabel(values[i])
		}
		values[i] = orUnknown(values[i])
	}
	return strings.Join(values, " · ")
}

// timeChart has a point for every step of the page's period, and no lines yet.
func (v *visit) timeChart(unit string) *ui.Chart {
	chart := &ui.Chart{Unit: unit, Marks: v.chartMarks(), Zooms: true}
	for t := v.window.from; t.Before(v.window.to); t = t.Add(v.window.step) {
		chart.Times = append(chart.Times, t.Unix())
	}
	if v.window.to.After(v.now) {
		chart.Unfinished = v.now.Truncate(v.window.step).Unix()
	}
	return chart
}

// toLines gives each group a point for every step; nil is a gap.
func toLines(items []metrics.Item, by []string, w window) map[string][]*float64 {
	lines := map[string][]*float64{}
	for _, item := range items {
		values := make([]string, len(by))
		for i, dimension := range by {
			values[i] = item.Dims[dimension]
		}
		key := strings.Join(values, keySeparator)
		if lines[key] == nil {
			lines[key] = make([]*float64, w.to.Sub(w.from)/w.step)
		}
		if i := int(item.Time.Sub(w.from) / w.step); i >= 0 && i < len(lines[key]) {
			lines[key][i] = &item.Value
		}
	}
	return lines
}

// highest picks the lines with the highest peaks, in order of name so that colours stay put.
func highest(lines map[string][]*float64, most int) []string {
	peak := map[string]float64{}
	for key, values := range lines {
		for _, value := range values {
			if value != nil {
				peak[key] = max(peak[key], *value)
			}
		}
	}
	keys := slices.SortedFunc(maps.Keys(lines), func(a, b string) int { return cmp.Or(cmp.Compare(peak[b], peak[a]), cmp.Compare(a, b)) })
	return slices.Sorted(slices.Values(keys[:min(len(keys), most)]))
}

// limit finds the line to draw: the rows' own budget for frame times, or else the objective.
func (v *visit) limit(name string, w window, where filter) func() *ui.Limit {
	line := func(word string, value float64) *ui.Limit {
		metric, _ := metrics.Lookup(name)
		return &ui.Limit{Value: value, Label: word + " " + ui.Quantity(value, metric.Unit)}
	}
	if name == frameP99 {
		budgets := v.measure(w, where, nil, frameBudget)
		return func() *ui.Limit {
			if budget, found := budgets().items[frameBudget][group{}]; found {
				return line("budget", budget.Value)
			}
			return nil
		}
	}
	return func() *ui.Limit {
		if goal := objective.Of(name); goal.Limited() {
			return line("objective", goal.Limit)
		}
		return nil
	}
}

func (v *visit) loadMarks() ([]audit.Entry, error) {
	entries, err := audit.List(v.ctx, v.DB, audit.Filter{From: v.window.from, To: v.window.to}, page.Request{Limit: 100})
	return entries.Items, err
}

// chartMarks is the actions that can move a line. Without them a chart is still worth drawing.
func (v *visit) chartMarks() (marks []ui.Mark) {
	entries, _ := v.marks()
	for _, entry := range entries {
		noun, _, _ := strings.Cut(entry.Action, ".")
		if !slices.Contains([]string{"user", "token", "match", "player"}, noun) {
			marks = append(marks, ui.Mark{Time: entry.Time.Unix(), Text: entry.Actor + ": " + entry.Summary})
		}
	}
	return marks
}

// matchChart draws one match's frame times, a point for each row that it sent.
func (v *visit) matchChart(id string, w window) func() ui.Panel {
	where := filter{"match": id}
	step := max(w.to.Sub(w.from)/5000, time.Second).Truncate(time.Second)
	labels, names := []string{"p99", "p50", "longest"}, []string{frameP99, "frame_time_p50_ms", "frame_time_max_ms"}
	read := start(func() (map[string]metrics.Result, error) {
		ctx, cancel := v.queryContext()
		defer cancel()
		return v.Metrics.QueryMany(ctx, metrics.Request{Filter: where, From: w.from, To: w.to, Step: step}, names, v.now)
	})
	limit := v.limit(frameP99, w, where)
	return func() ui.Panel {
		chart := &ui.Chart{Unit: "ms", Limit: limit()}
		panel := ui.Panel{ID: "frames", Title: "Frame time", Note: "Work in each frame, without the wait for the next", Chart: chart, Empty: "This match has sent no frames telemetry."}
		results, err := read()
		panel.Error = v.explain(err)
		for i, name := range names {
			result := results[name]
			if len(result.Items) == 0 {
				break
			}
			values := map[int64]*float64{}
			for _, item := range result.Items {
				values[item.Time.Unix()] = &item.Value
			}
			if i == 0 {
				chart.Times = withGaps(slices.Sorted(maps.Keys(values)))
			}
			series := ui.Series{Label: labels[i]}
			for _, t := range chart.Times {
				series.Values = append(series.Values, values[t])
			}
			chart.Series = append(chart.Series, series)
		}
		return panel
	}
}

// withGaps adds a time with no value wherever rows are missing, so that no line bridges them.
func withGaps(times []int64) []int64 {
	var spacings []int64
	for i := 1; i < len(times); i++ {
		spacings = append(spacings, times[i]-times[i-1])
	}
	if len(spacings) == 0 {
		return times
	}
	usual := slices.Sorted(slices.Values(spacings))[len(spacings)/2]
	all := slices.Clone(times)
	for i, spacing := range spacings {
		if spacing > usual+usual/2+1 {
			all = append(all, times[i]+usual)
		}
	}
	slices.Sort(all)
	return all
}
