package dashboards

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Panels stand two abreast on Grafana's grid of 24 columns.
const (
	gridWidth   = 24
	panelWidth  = 12
	panelHeight = 9
)

type object = map[string]any

// view is what a panel shows.
type view interface {
	panel(board, Objectives) (panel, error)
}

// panel is a panel in Grafana's JSON model.
type panel struct {
	ID          int         `json:"id"`
	Type        string      `json:"type"`
	Title       string      `json:"title"`
	Description string      `json:"description,omitempty"`
	GridPos     object      `json:"gridPos"`
	Datasource  object      `json:"datasource,omitempty"`
	Interval    string      `json:"interval,omitempty"`
	MaxPoints   int         `json:"maxDataPoints,omitempty"`
	Targets     []object    `json:"targets,omitempty"`
	FieldConfig fieldConfig `json:"fieldConfig,omitzero"`
	Options     object      `json:"options,omitempty"`
}

type fieldConfig struct {
	Defaults  object   `json:"defaults"`
	Overrides []object `json:"overrides"`
}

// Panels name their data source by a variable, so that a dashboard can be imported without the provisioning.
func clickHouseSource() object {
	return object{"type": "grafana-clickhouse-datasource", "uid": "${clickhouse}"}
}

func prometheusSource() object { return object{"type": "prometheus", "uid": "${prometheus}"} }

func (b board) render(objectives Objectives) ([]byte, error) {
	panels, err := b.layOut(objectives)
	if err != nil {
		return nil, err
	}
	variables := []object{newSourceVariable("ClickHouse", clickHouseSource())}
	if b.scraped {
		variables = append(variables, newSourceVariable("Prometheus", prometheusSource()), collectorVariable())
	}
	for _, dimension := range b.filters {
		variable, err := filterVariable(b.stream, dimension)
		if err != nil {
			return nil, err
		}
		variables = append(variables, variable)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(object{
		"uid": "tickwatch-" + b.name, "title": "Tickwatch / " + b.title, "description": b.about, "tags": []string{"tickwatch"},
		"schemaVersion": 39, "editable": true, "graphTooltip": 1, "refresh": "1m", "time": object{"from": "now-3h", "to": "now"},
		"links":      []object{{"type": "dashboards", "tags": []string{"tickwatch"}, "keepTime": true, "includeVars": true}},
		"templating": object{"list": variables}, "panels": panels,
	})
	return text.Bytes(), err
}

func (b board) layOut(objectives Objectives) (panels []panel, err error) {
	place := func(p panel, x, y, w, h int) {
		p.ID, p.GridPos = len(panels)+1, object{"x": x, "y": y, "w": w, "h": h}
		panels = append(panels, p)
	}
	top := 0
	for _, s := range b.sections {
		place(panel{Type: "row", Title: s.title}, 0, top, gridWidth, 1)
		for i, v := range s.panels {
			p, err := v.panel(b, objectives)
			if err != nil {
				return nil, err
			}
			place(p, i%2*panelWidth, top+1+i/2*panelHeight, panelWidth, panelHeight)
		}
		top += 1 + (len(s.panels)+1)/2*panelHeight
	}
	return panels, nil
}

// newTimeSeries shows its points, so that a line across missing data does not pass for data.
func newTimeSeries(title, about, unit string, source object) panel {
	return panel{
		Type: "timeseries", Title: title, Description: about, Datasource: source,
		FieldConfig: fieldConfig{Overrides: []object{}, Defaults: object{
			"unit": unit, "min": 0, "color": object{"mode": "palette-classic"},
			"custom": object{"drawStyle": "line", "lineWidth": 1, "showPoints": "always", "pointSize": 3, "spanNulls": false},
		}},
		Options: object{
			"legend":  object{"showLegend": true, "displayMode": "list", "placement": "bottom"},
			"tooltip": object{"mode": "multi", "sort": "desc"},
		},
	}
}

func (p *panel) drawLimit(limit float64) {
	p.FieldConfig.Defaults["thresholds"] = thresholds(limit)
	if custom, ok := p.FieldConfig.Defaults["custom"].(object); ok {
		custom["thresholdsStyle"], custom["axisSoftMax"] = object{"mode": "dashed"}, limit
	}
}

func thresholds(limit float64) object {
	return object{"mode": "absolute", "steps": []object{{"color": "text", "value": nil}, {"color": "red", "value": limit}}}
}

func newSourceVariable(label string, source object) object {
	name := strings.ToLower(label)
	return object{
		"type": "datasource", "name": name, "label": label, "query": source["type"], "refresh": 1,
		"current": object{"text": "Tickwatch " + label, "value": "tickwatch-" + name},
	}
}

func newQueryVariable(name string, source object, query string) object {
	const onTimeRangeChange, alphabetically = 2, 1
	return object{
		"type": "query", "name": name, "datasource": source, "query": query, "definition": query,
		"multi": true, "includeAll": true, "refresh": onTimeRangeChange, "sort": alphabetically,
		"current": object{"text": "All", "value": "$__all"},
	}
}
