package metrics

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/telemetry"
)

// Panel describes a Grafana query. Its text is trusted, and goes into the SQL as it is.
type Panel struct {
	Metric string
	By     []string
	// Series asks for the columns time, label (if there is a By) and value.
	// Otherwise they are the By dimensions, value and samples, the highest first.
	Series bool
	// Where maps a dimension to the rest of its condition, such as "IN (${region:singlequote})".
	Where map[string]string
	// Top, if not zero, keeps so many groups: those with the highest value.
	Top int
}

// DashboardSQL returns a panel's query, with Grafana's time macros. It reads the
// buckets that start within the dashboard's range, and never raw rows.
func DashboardSQL(panel Panel) (string, error) {
	request := Request{Metric: panel.Metric, By: panel.By}
	metric, err := request.check()
	if err != nil {
		return "", err
	}
	// An interval of whole hours reads a sixtieth of the rows.
	source, err := dashboardSource(metric.Stream, panel, "if($__interval_s % 3600 = 0, 3600, 60)")
	if err != nil {
		return "", err
	}
	how, by := metric.formula, strings.Join(panel.By, ", ")
	rows := fmt.Sprintf("SELECT %s\n  %s", strings.Join(slices.Concat([]string{"time AS bucket_start"}, panel.By, how.measures), ", "), source)
	if !panel.Series {
		sql := fmt.Sprintf("SELECT %s\nFROM (\n  %s\n)\n", strings.Join(append(slices.Clone(panel.By), how.value+" AS value", how.samples+" AS samples"), ", "), rows)
		if by == "" {
			return sql + "HAVING samples > 0", nil
		}
		return fmt.Sprintf("%sGROUP BY %s\nHAVING samples > 0\nORDER BY value DESC\nLIMIT %d", sql, by, cmp.Or(panel.Top, defaultLimit)), nil
	}
	label, groups := "", "time"
	if by != "" {
		label, groups = fmt.Sprintf("concatWithSeparator(' ', %s) AS label, ", strings.Join(shownDimensions(panel.By), ", ")), "time, label"
		if panel.Top > 0 {
			rows += fmt.Sprintf("\n    AND (%[1]s) IN (SELECT %[1]s %[2]s GROUP BY %[1]s HAVING %[3]s > 0 ORDER BY %[4]s DESC LIMIT %[5]d)", by, source, how.samples, how.value, panel.Top)
		}
	}
	return fmt.Sprintf("SELECT $__timeInterval(bucket_start) AS time, %s%s AS value\nFROM (\n  %s\n)\nGROUP BY %s\nHAVING %s > 0\nORDER BY time", label, how.value, rows, groups, how.samples), nil
}

// ValuesSQL returns the query of a Grafana variable: a dimension's values within the dashboard's range.
func ValuesSQL(stream telemetry.Stream, dimension string) (string, error) {
	source, err := dashboardSource(stream, Panel{By: []string{dimension}}, "60")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("SELECT DISTINCT toString(%s) AS value %s ORDER BY value", dimension, source), nil
}

func dashboardSource(stream telemetry.Stream, panel Panel, span string) (string, error) {
	filtered := slices.Sorted(maps.Keys(panel.Where))
	dimensions := slices.Concat(panel.By, filtered)
	chosen, found := familyWith(stream, dimensions)
	if !found {
		families, _ := familiesOf(stream)
		return "", fmt.Errorf("no rollup of %s has %s; its families are %q", stream, strings.Join(dimensions, ", "), families)
	}
	source := fmt.Sprintf("FROM %s WHERE family = '%s' AND span = %s AND $__timeFilter(time)", rollupTable(stream), chosen, span)
	if sortedByBlock(stream) {
		// A range that starts in 1970 would wrap around.
		source += fmt.Sprintf(" AND block > greatest($__fromTime, toDateTime(86400)) - %d * %s AND block <= $__toTime", bucketsInBlock, span)
	}
	for _, name := range filtered {
		source += " AND " + name + " " + panel.Where[name]
	}
	return source, nil
}
