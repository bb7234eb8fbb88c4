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
)

// wantedMatches names the table that carries Request.Matches beside the query.
const wantedMatches = "wanted_matches"

// statement is a query and the values of its parameters. Only names from the
// catalogue, numbers and times are written into the text.
type statement struct {
	sql        string
	parameters []any
	// rows is the part of sql that reads the measures from their tables.
	rows string
}

// buildStatement selects the By dimensions, the time if there is a step, the
// value and the samples. It asks for one item past the limit, to notice it.
func buildStatement(metric definition, request Request, window span) statement {
	conditions, parameters := filterConditions(request.Filter)
	groups, shown := slices.Clone(request.By), []string{}
	for _, name := range request.By {
		if name == "asn" {
			name = "if(asn = 0, '', toString(asn))"
		}
		shown = append(shown, name)
	}
	read := slices.Concat(request.By, metric.formula.measures)
	if request.Step > 0 {
		read = append(read, fmt.Sprintf("toDateTime(intDiv(toUnixTimestamp(time), %[1]d) * %[1]d, 'UTC') AS step_start", int64(request.Step/time.Second)))
		groups, shown = append(groups, "step_start"), append(shown, "step_start")
	}

	var reads []string
	dimensions := slices.AppendSeq(slices.Clone(request.By), maps.Keys(request.Filter))
	if request.Matches != nil {
		dimensions, conditions = append(dimensions, "match"), append(conditions, "match IN "+wantedMatches)
	}
	for _, from := range plan(metric.Stream, dimensions, window, request.Step) {
		where := append([]string{timeCondition(from.spans)}, conditions...)
		reads = append(reads, fmt.Sprintf("  SELECT %s\n  FROM %s\n  WHERE %s", strings.Join(read, ", "), from.table, strings.Join(where, " AND ")))
	}

	shown = append(shown, "toFloat64("+metric.formula.value+") AS value", "toInt64("+metric.formula.samples+") AS samples")
	rows := strings.Join(reads, "\n  UNION ALL\n")
	sql := fmt.Sprintf("SELECT\n  %s\nFROM (\n%s\n)\n", strings.Join(shown, ",\n  "), rows)
	if len(groups) == 0 {
		return statement{sql: sql + "HAVING samples > 0", parameters: parameters, rows: rows}
	}
	sql += fmt.Sprintf("GROUP BY %[1]s\nHAVING samples > 0\nORDER BY %[1]s\nLIMIT %d", strings.Join(groups, ", "), cmp.Or(request.Limit, defaultLimit)+1)
	return statement{sql: sql, parameters: parameters, rows: rows}
}

func filterConditions(filter map[string]string) (conditions []string, parameters []any) {
	for _, name := range slices.Sorted(maps.Keys(filter)) {
		kind, value := "String", filter[name]
		if name == "asn" {
			number, _ := parseASN(value)
			kind, value = "UInt32", strconv.FormatUint(number, 10)
		}
		conditions = append(conditions, fmt.Sprintf("%[1]s = {%[1]s:%s}", name, kind))
		parameters = append(parameters, clickhouse.Named(name, value)) // Named escapes; WithParameters does not.
	}
	return conditions, parameters
}

func timeCondition(spans []span) string {
	var ranges []string
	for _, next := range spans {
		ranges = append(ranges, fmt.Sprintf("time >= %s AND time < %s", timeLiteral(next.from), timeLiteral(next.to)))
	}
	return "(" + strings.Join(ranges, " OR ") + ")"
}

// timeLiteral keeps within the years that a rollup's DateTime can hold.
func timeLiteral(at time.Time) string {
	const lastSecond = 1<<32 - 1
	at = time.UnixMilli(max(0, min(at.UnixMilli(), lastSecond*1000))).UTC()
	return "'" + at.Format("2006-01-02 15:04:05.999") + "'"
}
