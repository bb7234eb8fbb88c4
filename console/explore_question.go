package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const maxExplorePoints = 1500

// question is what the address of Explore asks. Its parameters are those of GET /v1/query.
type question struct {
	metric metrics.Metric
	by     []string
	where  filter
	// ignored are dimensions of other metrics, left over from choosing another.
	ignored []string
}

// tidyExploreAddress turns what the form sends, a parameter for each grouping,
// into an address to share. It returns "" if this already is one.
func (v *visit) tidyExploreAddress() string {
	query, by := maps.Clone(v.query), splitDimensions(v.query["by"])
	for n := 2; n <= len(v.query)+1; n++ {
		name := "by" + strconv.Itoa(n)
		by = splitDimensions(append(by, query[name]...))
		query.Del(name)
	}
	if len(query) == len(v.query) {
		return ""
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return ui.With(url.URL{Path: explorePath, RawQuery: query.Encode()}, "by", strings.Join(by, ","))
}

func splitDimensions(lists []string) (names []string) {
	for name := range strings.FieldsFuncSeq(strings.Join(lists, ","), func(char rune) bool { return char == ',' || char == ' ' }) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// readQuestion also sets the window's step. It fills in the question even when that is at fault.
func (v *visit) readQuestion() (q question, err error) {
	name := cmp.Or(v.query.Get("metric"), frameP99)
	q.metric, _ = metrics.Lookup(name)
	q.where = v.filterFrom(q.metric.Dimensions...)
	elsewhere := func(dimension string) bool {
		return !slices.Contains(q.metric.Dimensions, dimension) &&
			slices.ContainsFunc(metrics.Catalogue(), func(other metrics.Metric) bool { return slices.Contains(other.Dimensions, dimension) })
	}
	by := splitDimensions(v.query["by"])
	if len(v.query) == 0 || len(v.query) == 1 && v.query.Has("range") {
		by = []string{"build"}
	}
	for _, dimension := range splitDimensions(slices.Concat(by, slices.Sorted(maps.Keys(v.query)))) {
		if elsewhere(dimension) {
			q.ignored = append(q.ignored, dimension)
		}
	}
	q.by = slices.DeleteFunc(by, elsewhere)
	parameters := q.parameters()
	parameters.Set("metric", name)
	parameters.Set("step", v.query.Get("step"))
	request, err := metrics.ParseRequest(parameters)
	if err != nil || request.Step == 0 {
		return q, err
	}
	if length := v.window.to.Sub(v.window.from); length/request.Step > maxExplorePoints || request.Step > maxWindow {
		return q, fault.AtField("step", "must give from 1 to %s points; choose another step or period", ui.Count(maxExplorePoints))
	}
	v.window = v.window.inSteps(request.Step)
	return q, nil
}

func (q question) parameters() url.Values {
	values := url.Values{"metric": {q.metric.Name}}
	if len(q.by) > 0 {
		values.Set("by", strings.Join(q.by, ","))
	}
	for dimension, value := range q.where {
		values.Set(dimension, value)
	}
	return values
}

// exploreFields is the form. It always has one grouping and one filter to spare.
func (v *visit) exploreFields(q question) []ui.Field {
	metric := ui.Field{Name: "metric", Label: "Metric", Value: q.metric.Name}
	for _, entry := range metrics.Catalogue() {
		metric.Options = append(metric.Options, ui.Option{Value: entry.Name, Text: fmt.Sprintf("%s (%s)", entry.Title, entry.Stream)})
	}
	fields := []ui.Field{metric}
	dimensions := []ui.Option{{Text: "Nothing"}}
	for _, dimension := range q.metric.Dimensions {
		dimensions = append(dimensions, ui.Option{Value: dimension, Text: label(dimensionWords(dimension))})
	}
	for i, dimension := range append(slices.Clone(q.by), "") {
		field := ui.Field{Name: "by" + strconv.Itoa(i+1), Label: "And by", Value: dimension, Options: dimensions}
		if i == 0 {
			field.Name, field.Label = "by", "By"
		}
		fields = append(fields, field)
	}
	fields = append(fields, v.choice("step", "Step", ui.Options("Automatic", []string{"10s", "1m", "5m", "10m", "1h", "6h", "1d"})))
	for _, dimension := range q.metric.Dimensions {
		if adding := v.query.Get("filter") == dimension; adding || q.where[dimension] != "" {
			fields = append(fields, ui.Field{Name: dimension, Label: label(dimensionWords(dimension)) + " is", Value: q.where[dimension], Focus: adding})
		}
	}
	return append(fields, ui.Field{Name: "filter", Label: "Add a filter on", Options: dimensions})
}

// inSteps gives the window a step of the visitor's choosing. As in queries, steps count from 1970.
func (w window) inSteps(step time.Duration) window {
	seconds := int64(step / time.Second)
	down := func(at time.Time) time.Time { return time.Unix(at.Unix()-at.Unix()%seconds, 0).UTC() }
	w.step, w.from, w.to = step, down(w.from), down(w.to.Add(step-1))
	return w
}
