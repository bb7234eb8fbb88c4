package pg

import (
	"strconv"
	"strings"
)

// Where gathers the conditions of a filter. Only those in use reach the SQL,
// so that the planner can pick an index for them.
type Where struct {
	conditions []string
	Args       []any
}

// Add appends a condition, binding one value to each ? in it.
func (w *Where) Add(condition string, values ...any) {
	for _, value := range values {
		w.Args = append(w.Args, value)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(w.Args)), 1)
	}
	w.conditions = append(w.conditions, condition)
}

// Equal adds column = value, unless value is empty.
func (w *Where) Equal(column, value string) {
	if value != "" {
		w.Add(column+" = ?", value)
	}
}

func (w *Where) String() string {
	if len(w.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(w.conditions, " AND ")
}
