package ui

import (
	"encoding/json"
	"strings"
)

// Chart is series over time. Its JSON is what assets/charts.js draws.
type Chart struct {
	Unit string `json:"unit"`
	// Times are in Unix seconds, and each series has a value or a gap for each.
	Times  []int64  `json:"times"`
	Series []Series `json:"series"`
	Limit  *Limit   `json:"limit,omitempty"`
	Marks  []Mark   `json:"marks,omitempty"`
	// Unfinished is the start of a last bucket that is still filling.
	Unfinished int64 `json:"unfinished,omitempty"`
	// Zooms says that dragging sets the page's range, not only this chart's.
	Zooms bool `json:"zooms"`
}

// Series is one line.
type Series struct {
	Label  string     `json:"label"`
	Values []*float64 `json:"values"`
	// Previous is the same line one period earlier.
	Previous []*float64 `json:"previous,omitempty"`
}

// Limit is a budget or objective.
type Limit struct {
	Value float64 `json:"value"`
	Label string  `json:"label"`
}

// Mark is something that an operator did.
type Mark struct {
	Time int64  `json:"time"`
	Text string `json:"text"`
}

func (c *Chart) data() (string, error) {
	text, err := json.Marshal(c)
	return string(text), err
}

// description is the chart for a screen reader: each line's last value.
func (c *Chart) description() string {
	var lines []string
	for _, series := range c.Series {
		for i := len(series.Values) - 1; i >= 0; i-- {
			if value := series.Values[i]; value != nil {
				lines = append(lines, series.Label+" "+Quantity(*value, c.Unit))
				break
			}
		}
	}
	return "Latest values: " + strings.Join(lines, ", ")
}
