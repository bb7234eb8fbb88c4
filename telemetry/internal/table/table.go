// Package table describes the columns of each stream, and packs validated rows
// into the bytes that the spool stores and an insert reads.
//
// A column's position is its tag in packed rows, and spools outlive upgrades:
// add columns at the end, and never reorder or remove one.
package table

import (
	"slices"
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
)

// Column is a field of a stream and the ClickHouse column of the same name.
type Column struct {
	Name string
	Kind Kind
	// Derived columns are computed on arrival, and cannot be sent.
	Derived bool
}

// Table is the layout of one stream.
type Table struct {
	Stream  telemetry.Stream
	Columns []Column
}

// Index returns the position of a column, or -1.
func (t Table) Index(name string) int {
	return slices.IndexFunc(t.Columns, func(column Column) bool { return column.Name == name })
}

// Of returns the table of a stream.
func Of(stream telemetry.Stream) (Table, bool) {
	origin := slices.Concat(columns(Time, "time"), columns(Text, "match", "region", "node", "build", "map", "mode"))
	client := columns(Text, "platform", "input_device", "client_version")
	var own []Column
	switch stream {
	case telemetry.Frames:
		own = slices.Concat(
			columns(Count, "tick_rate", "players", "budget_us"),
			columns(BigCount, "bytes_sent"),
			columns(Histogram, "frame_histogram", "late_histogram"),
			[]Column{{Name: "max_us", Kind: Amount, Derived: true}, {Name: "overruns", Kind: BigCount, Derived: true}},
		)
	case telemetry.Network:
		own = slices.Concat(
			columns(Text, "player"), client, columns(ASN, "asn"),
			columns(Count, "up_packets", "up_lost", "down_packets", "down_lost"),
			columns(Amount, "rtt_ms", "jitter_ms"),
			columns(Count, "shots", "shots_clamped", "shots_implausible", "shots_no_history"),
			columns(Count, "inputs", "inputs_late", "inputs_rejected", "corrections", "buffer_starved"),
		)
	case telemetry.Shots:
		own = slices.Concat(
			columns(Text, "player"), client, columns(Label, "band"), columns(Text, "weapon"),
			columns(BigCount, "tick"), columns(Count, "tick_rate"),
			columns(Flag, "hit", "headshot", "kill", "occluded"),
			columns(Text, "victim"), columns(Amount, "damage", "distance_m"),
			columns(Number, "aim_yaw_deg", "aim_pitch_deg", "rewind_requested_ms", "rewind_applied_ms"),
			columns(Text, "rewind_outcome"), columns(Amount, "rtt_ms"),
		)
	case telemetry.Tickets:
		own = slices.Concat(
			columns(Text, "ticket"), client, columns(Label, "band"), columns(Text, "outcome"),
			columns(Label, "schedule_version"), columns(OptionalTime, "created_at"), columns(Count, "players"),
			columns(Number, "rating"), columns(Amount, "wait_s", "rating_spread"), columns(Amounts, "rtt_ms"),
		)
	case telemetry.Outcomes:
		own = columns(Step, "ended", "crashed", "voided")
	default:
		return Table{}, false
	}
	return Table{Stream: stream, Columns: slices.Concat(origin, own)}, true
}

func columns(kind Kind, names ...string) []Column {
	list := make([]Column, len(names))
	for i, name := range names {
		list[i] = Column{Name: name, Kind: kind}
	}
	return list
}
