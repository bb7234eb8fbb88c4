package dashboards

import (
	"fmt"
	"strings"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

const (
	maxLines = 12
	maxRows  = 50
	// maxPoints makes a week's interval an hour, which has a rollup.
	maxPoints = 200
)

// The ClickHouse plugin's result formats.
const (
	formatSeries = 0
	formatTable  = 1
)

// metricView is a metric of the catalogue, over time or as a table with the highest first.
type metricView struct {
	name     string
	by       []string
	overTime bool
}

func series(metric string, by ...string) view  { return metricView{metric, by, true} }
func ranking(metric string, by ...string) view { return metricView{metric, by, false} }

func (v metricView) panel(b board, objectives Objectives) (panel, error) {
	sql, ignored, err := v.query(b.filters)
	if err != nil {
		return panel{}, err
	}
	metric, _ := metrics.Lookup(v.name) // The query has checked it.
	unit, err := grafanaUnit(metric.Unit)
	if err != nil {
		return panel{}, err
	}
	title := metric.Title + " by " + strings.NewReplacer("_", " ", "asn", "ASN").Replace(strings.Join(v.by, " × "))
	about := fmt.Sprintf("%s The metric is `%s`.", metric.Help, metric.Name)
	if len(ignored) > 0 {
		title += " (any " + strings.Join(ignored, ", ") + ")"
		about += " No rollup lets it be filtered by " + strings.Join(ignored, " or ") + "."
	}

	var p panel
	target := object{"refId": "A", "datasource": clickHouseSource(), "editorType": "sql", "rawSql": sql}
	if v.overTime {
		p = newTimeSeries(title, fmt.Sprintf("%s Each point covers one interval; the %d highest lines are shown.", about, maxLines), unit, clickHouseSource())
		p.FieldConfig.Defaults["displayName"] = "${__field.labels.label}"
		target["format"], target["queryType"] = formatSeries, "timeseries"
	} else {
		p = newTable(title, fmt.Sprintf("%s The %d highest over the whole range; distrust one with few samples.", about, maxRows), unit, metric)
		target["format"], target["queryType"] = formatTable, "table"
	}
	p.Targets, p.Interval, p.MaxPoints = []object{target}, "1m", maxPoints
	if limit, limited := objectives(v.name); limited {
		p.drawLimit(limit)
		p.Description += " Red marks the objective."
	}
	return p, nil
}

// query applies each filter that a rollup has together with the view's dimensions, and names the others.
func (v metricView) query(filters []string) (sql string, ignored []string, err error) {
	asked := metrics.Panel{Metric: v.name, By: v.by, Series: v.overTime, Where: map[string]string{}, Top: maxRows}
	if v.overTime {
		asked.Top = maxLines
	}
	if sql, err = metrics.DashboardSQL(asked); err != nil {
		return "", nil, err
	}
	var rewrites []string
	for _, name := range filters {
		asked.Where[name] = fmt.Sprintf("IN (${%s:singlequote})", name)
		filtered, err := metrics.DashboardSQL(asked)
		if err != nil {
			delete(asked.Where, name)
			ignored = append(ignored, name)
			continue
		}
		// All must also match the values that the variable does not list.
		condition := name + " " + asked.Where[name]
		sql, rewrites = filtered, append(rewrites, condition, fmt.Sprintf("$__conditionalAll(%s, $%s)", condition, name))
	}
	return strings.NewReplacer(rewrites...).Replace(sql), ignored, nil
}

func newTable(title, about, unit string, metric metrics.Metric) panel {
	column := func(name, heading, unit string, more ...object) object {
		return object{
			"matcher":    object{"id": "byName", "options": name},
			"properties": append([]object{{"id": "displayName", "value": heading}, {"id": "unit", "value": unit}}, more...),
		}
	}
	return panel{
		Type: "table", Title: title, Description: about, Datasource: clickHouseSource(), Options: object{"showHeader": true},
		FieldConfig: fieldConfig{
			Defaults: object{"color": object{"mode": "thresholds"}, "thresholds": object{"mode": "absolute", "steps": []object{{"color": "text", "value": nil}}}},
			Overrides: []object{
				column("value", metric.Title, unit, object{"id": "custom.cellOptions", "value": object{"type": "color-text"}}),
				column("samples", "samples ("+metric.SamplesOf+")", "short"),
			},
		},
	}
}

func grafanaUnit(unit string) (string, error) {
	known, ok := map[string]string{
		"ms": "ms", "s": "s", "ratio": "percentunit", "rating": "none", "count": "short", "B/s": "Bps",
		"per_1k": "suffix: per 1k", "per_10k": "suffix: per 10k",
	}[unit]
	if !ok {
		return "", fmt.Errorf("the unit %q has no counterpart in Grafana", unit)
	}
	return known, nil
}

func filterVariable(stream telemetry.Stream, dimension string) (object, error) {
	sql, err := metrics.ValuesSQL(stream, dimension)
	return newQueryVariable(dimension, clickHouseSource(), sql), err
}
