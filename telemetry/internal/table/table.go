// Package table describes the columns of each stream, and packs validated rows
// into the bytes that the spool stores and an insert reads.
//
// A column's position is its bit in packed rows, and spools outlive upgrades:
// add columns at the end, and never reorder or remove one.
package table

import (
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/telemetry"
)

// A row's time must lie within these bounds of its arrival, so that one bad
// clock can neither scatter partitions nor pass for the newest data.
const (
	MaxAge  = 366 * 24 * time.Hour
	MaxLead = time.Hour
)

// Kind is the type of a column.
type Kind uint8

// The kinds of column, each with its ClickHouse type.
const (
	Time         Kind = iota // DateTime64(3)
	OptionalTime             // Nullable(DateTime64(3))
	Text                     // String; empty is unknown
	Label                    // Text that may arrive as a whole number
	ASN                      // UInt32; 0 is unknown
	Count                    // Nullable(UInt32)
	BigCount                 // Nullable(UInt64)
	Step                     // Int8, from -1 to 1
	Flag                     // Nullable(Bool)
	Amount                   // Nullable(Float32), never negative
	Number                   // Nullable(Float32)
	Histogram                // NAME_buckets Array(Int16) and NAME_counts Array(UInt64)
	Amounts                  // Map(String, Float32)

	// These are the kinds of fields that fill another column, and have none of their own.
	Address   // ip
	Durations // frame_us
)

// Column is a field of a stream and the ClickHouse column of the same name.
type Column struct {
	Name string
	Kind Kind
	// Derived columns are computed on arrival, and cannot be sent.
	Derived bool
	// Choices, if set, are the only texts allowed.
	Choices []string
}

// Table is the layout of one stream.
type Table struct {
	Stream telemetry.Stream
	// Columns are at most 60, so that a mask covers them.
	Columns []Column
	// Private streams are written by the control plane alone.
	Private bool
	// Required names the fields that every row must give.
	Required []string
	// Parts pairs a count with the whole that includes it.
	Parts [][2]string
}

// Index returns the position of a column, or -1.
func (t Table) Index(name string) int {
	return slices.IndexFunc(t.Columns, func(column Column) bool { return column.Name == name })
}

// Of returns the table of a stream.
func Of(stream telemetry.Stream) (Table, bool) {
	for _, layout := range All() {
		if layout.Stream == stream {
			return layout, true
		}
	}
	return Table{}, false
}

// Public returns the tables of the streams that may be posted and imported.
func Public() []Table {
	return slices.DeleteFunc(All(), func(layout Table) bool { return layout.Private })
}

// PublicNames lists those streams, for a message.
func PublicNames() string {
	var names []string
	for _, layout := range Public() {
		names = append(names, string(layout.Stream))
	}
	return strings.Join(names, ", ")
}
