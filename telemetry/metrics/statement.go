package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/tickwatch/tickwatch/telemetry"
)

// wantedMatches names the table that carries Request.Matches beside the query.
const wantedMatches = "wanted_matches"

// statement is a query and the values of its parameters. Only names from the
// catalogue, numbers and times are written into the text.
type statement struct {
	sql        string
	parameters []any
	// raw says that no family has its dimensions.
	raw bool
}

// selection is the rows that a request is about.
type selection struct {
	stream     telemetry.Stream
	window     period
	ongoing    bool
	now        time.Time
	dimensions []string
	conditions []string
	parameters []any
}

func selectRows(stream telemetry.Stream, request Request, window period, now time.Time) selection {
	s := selection{stream: stream, window: window, ongoing: request.Ongoing, now: now, dimensions: slices.Clone(request.By)}
	for _, name := range slices.Sorted(maps.Keys(request.Filter)) {
		s.require(name, "= "+s.bind(name, name, request.Filter[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(request.Among)) {
		var places []string
		for i, value := range request.Among[name] {
			places = append(places, s.bind(name, fmt.Sprint(name, "_", i+1), value))
		}
		s.require(name, "IN ("+strings.Join(places, ", ")+")")
	}
	if request.Matches != nil {
		s.require("match", "IN "+wantedMatches)
	}
	return s
}

func (s *selection) require(dimension, test string) {
	s.dimensions, s.conditions = append(s.dimensions, dimension), append(s.conditions, dimension+" "+test)
}

func (s *selection) bind(dimension, parameter, value string) (placeholder string) {
	kind := "String"
	if dimension == "asn" {
		number, _ := parseASN(value)
		kind, value = "UInt32", strconv.FormatUint(number, 10)
	}
	s.parameters = append(s.parameters, clickhouse.Named(parameter, value)) // Named escapes; WithParameters does not.
	return "{" + parameter + ":" + kind + "}"
}

// read is the SQL that gives the columns of the selected rows, in buckets that fit the step.
func (s *selection) read(columns []string, step time.Duration) string {
	var reads []string
	add := func(table, when string) {
		where := strings.Join(append([]string{when}, s.conditions...), "\n    AND ")
		reads = append(reads, fmt.Sprintf("  SELECT %s\n  FROM %s\n  WHERE %s", strings.Join(columns, ", "), table, where))
	}
	window := s.window
	if s.ongoing && step == 0 {
		window.to = roundUp(window.to, day)
	}
	planned := plan(s.stream, s.dimensions, window, step, s.now)
	if len(planned.tiers) > 0 {
		var buckets []string
		for _, next := range planned.tiers {
			buckets = append(buckets, bucketCondition(s.stream, next))
		}
		add(rollupTable(s.stream), fmt.Sprintf("family = '%s' AND (\n      %s)", planned.family, strings.Join(buckets, "\n      OR ")))
	}
	if len(planned.raw) > 0 {
		add(string(s.stream), timeCondition(planned.raw))
	}
	return strings.Join(reads, "\n  UNION ALL\n")
}

// keepHighest narrows the selection to the request's Top groups.
func (s *selection) keepHighest(ranked formula, request Request) {
	by := strings.Join(request.By, ", ")
	highest := fmt.Sprintf("SELECT %[1]s FROM (\n%[2]s\n) GROUP BY %[1]s HAVING %[3]s > 0\nORDER BY %[3]s >= %[4]d DESC, %[5]s DESC, %[1]s LIMIT %[6]d",
		by, s.read(slices.Concat(request.By, ranked.measures), 0), ranked.samples, request.Enough, ranked.value, request.Top)
	s.conditions = append(s.conditions, fmt.Sprintf("(%s) IN (\n      %s)", by, strings.ReplaceAll(highest, "\n", "\n      ")))
}

// buildStatement selects the By dimensions, the time if there is a step, and the
// value and samples of each metric. It asks for one row past the limit, to notice it.
func buildStatement(asked []definition, request Request, window period, now time.Time) statement {
	rows := selectRows(asked[0].Stream, request, window, now)
	if request.Top > 0 && len(request.By) > 0 {
		ranked, _ := lookup(cmp.Or(request.Metric, asked[0].Name))
		rows.keepHighest(ranked.formula, request)
	}
	groups, read, shown := slices.Clone(request.By), slices.Clone(request.By), shownDimensions(request.By)
	if request.Step > 0 {
		read = append(read, fmt.Sprintf("toDateTime(intDiv(toUnixTimestamp(time), %[1]d) * %[1]d, 'UTC') AS step_start", int64(request.Step/time.Second)))
		groups, shown = append(groups, "step_start"), append(shown, "step_start")
	}
	var sampled []string
	for i, metric := range asked {
		for _, measure := range metric.formula.measures {
			if !slices.Contains(read, measure) {
				read = append(read, measure)
			}
		}
		suffix := ""
		if len(asked) > 1 {
			suffix = fmt.Sprint("_", i+1)
		}
		shown = append(shown, "toFloat64("+metric.formula.value+") AS value"+suffix, "toInt64("+metric.formula.samples+") AS samples"+suffix)
		sampled = append(sampled, "samples"+suffix+" > 0")
	}
	sql := fmt.Sprintf("SELECT\n  %s\nFROM (\n%s\n)\n", strings.Join(shown, ",\n  "), rows.read(read, request.Step))
	ending := "HAVING " + strings.Join(sampled, " OR ")
	if len(groups) > 0 {
		ending = fmt.Sprintf("GROUP BY %[1]s\n%[2]s\nORDER BY %[1]s\nLIMIT %[3]d", strings.Join(groups, ", "), ending, request.limit()+1)
	}
	_, rolledUp := familyWith(rows.stream, rows.dimensions)
	return statement{sql: sql + ending, parameters: rows.parameters, raw: !rolledUp}
}

// shownDimensions gives each as text, which is empty for the unknown.
func shownDimensions(names []string) (shown []string) {
	for _, name := range names {
		if name == "asn" {
			name = "if(asn = 0, '', toString(asn))"
		}
		shown = append(shown, name)
	}
	return shown
}

func bucketCondition(stream telemetry.Stream, buckets tier) string {
	condition := fmt.Sprintf("span = %d AND %s", buckets.span/time.Second, timeCondition(buckets.periods))
	if !sortedByBlock(stream) {
		return condition
	}
	var lead time.Duration
	if buckets.span > finestSpan {
		lead = (bucketsInBlock - 1) * buckets.span
	}
	return condition + " AND " + within("block", buckets.periods, lead)
}

func timeCondition(periods []period) string { return within("time", periods, 0) }

func within(column string, periods []period, lead time.Duration) string {
	var ranges []string
	for _, next := range periods {
		ranges = append(ranges, fmt.Sprintf("%[1]s >= %[2]s AND %[1]s < %[3]s", column, timeLiteral(next.from.Add(-lead)), timeLiteral(next.to)))
	}
	return "(" + strings.Join(ranges, " OR ") + ")"
}

// timeLiteral keeps within the years that a rollup's DateTime can hold.
func timeLiteral(at time.Time) string {
	const lastSecond = 1<<32 - 1
	at = time.UnixMilli(max(0, min(at.UnixMilli(), lastSecond*1000))).UTC()
	return "'" + at.Format("2006-01-02 15:04:05.999") + "'"
}
