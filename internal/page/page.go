// Package page cuts long lists into pages that a cursor continues.
package page

import (
	"strconv"
	"strings"

	"github.com/tickwatch/tickwatch/internal/fault"
)

// The size of a page unless asked otherwise, and the most that can be asked.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// Request says which page is wanted.
type Request struct {
	Cursor      string
	Limit       int
	OldestFirst bool
}

// Of is one page of a list.
type Of[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"Pass as cursor for the next page. Absent on the last."`
}

// Whole returns a list that needs no second page.
func Whole[T any](items []T) Of[T] {
	if items == nil {
		items = []T{}
	}
	return Of[T]{Items: items}
}

func (r Request) size() int {
	if r.Limit <= 0 {
		return DefaultLimit
	}
	return min(r.Limit, MaxLimit)
}

// After returns the comparison that continues past the cursor.
func (r Request) After() string {
	if r.OldestFirst {
		return ">"
	}
	return "<"
}

// OrderBy returns SQL that reads one row more than the page, for Cut.
func (r Request) OrderBy(columns ...string) string {
	direction := " DESC"
	if r.OldestFirst {
		direction = " ASC"
	}
	return " ORDER BY " + strings.Join(columns, direction+", ") + direction + " LIMIT " + strconv.Itoa(r.size()+1)
}

// Position reads the n numbers in the cursor; there are none on the first page.
func (r Request) Position(n int) ([]int64, error) {
	if r.Cursor == "" {
		return nil, nil
	}
	parts := strings.Split(r.Cursor, "_")
	position := make([]int64, len(parts))
	for i, part := range parts {
		var err error
		if position[i], err = strconv.ParseInt(part, 36, 60); err != nil || len(parts) != n || position[i] < 0 {
			return nil, fault.AtField("cursor", "is not one that this list gave out")
		}
	}
	return position, nil
}

// Cut makes a page of the rows that OrderBy read.
func Cut[T any](r Request, rows []T, position func(T) []int64) Of[T] {
	if len(rows) <= r.size() {
		return Whole(rows)
	}
	rows = rows[:r.size()]
	var parts []string
	for _, number := range position(rows[len(rows)-1]) {
		parts = append(parts, strconv.FormatInt(number, 36))
	}
	return Of[T]{Items: rows, Next: strings.Join(parts, "_")}
}
