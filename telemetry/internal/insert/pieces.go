package insert

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/telemetry/internal/table"
	"github.com/tickwatch/tickwatch/telemetry/internal/wire"
)

const minutesADay = 24 * 60

// piece names rows of a batch that a table stores all or none of: a day is a
// partition, and the place decides the shard.
type piece struct {
	day   int64
	place string
}

// placeSQL is what a cluster shards by.
const placeSQL = "if(node = '', match, node)"

// eachRow calls do with every row, its piece and its Unix minute.
func (b Batch) eachRow(do func(row table.Row, of piece, minute int64)) error {
	packed, _, err := b.Load()
	row := b.Layout.NewRow()
	at, node, match := &row[b.Layout.Index("time")], &row[b.Layout.Index("node")], &row[b.Layout.Index("match")]
	var of piece
	for _, data := range packed {
		for in := (wire.Cursor{Data: data}); in.Left() > 0; {
			if _, err := b.Layout.Unpack(&in, row); err != nil {
				return err
			}
			minute, place := at.Int/60_000, node.Text
			if len(place) == 0 {
				place = match.Text
			}
			if of.day = minute / minutesADay; of.place != string(place) {
				of.place = string(place)
			}
			do(row, of, minute)
		}
	}
	return err
}

// only returns the rows of the pieces that are wanted.
func (b Batch) only(wanted map[piece]bool) Batch {
	return Batch{b.Layout, b.Token, func() ([][]byte, int, error) {
		packer := b.Layout.NewPacker()
		err := b.eachRow(func(row table.Row, of piece, _ int64) {
			if wanted[of] {
				packer.Add(row)
			}
		})
		return [][]byte{packer.Packed}, packer.Rows, err
	}}
}

// outline says where a batch's rows lie.
type outline struct {
	pieces map[piece]bool
	// all has every row's minute, and probes a minute of each piece.
	all, probes minutes
}

func (b Batch) outline() (outline, error) {
	filling.Lock()
	defer filling.Unlock()
	o := outline{map[piece]bool{}, minutes{}, minutes{}}
	return o, b.eachRow(func(_ table.Row, of piece, minute int64) {
		if o.all[minute] = true; !o.pieces[of] {
			o.pieces[of], o.probes[minute] = true, true
		}
	})
}

func (o outline) places() []string {
	seen := map[string]bool{}
	for of := range o.pieces {
		seen[of.place] = true
	}
	return slices.Collect(maps.Keys(seen))
}

// minutes is a set of Unix minutes.
type minutes map[int64]bool

// minuteSQL is text, which takes the type of its column. Asked for a DateTime64 that is less
// than a DateTime, ClickHouse skips the parts that begin in the last second before it.
func minuteSQL(minute int64) string {
	return time.Unix(60*minute, 0).UTC().Format("'" + time.DateTime + "'")
}

// condition covers the minutes with a few ranges of time, which a sorting key can narrow down.
func (m minutes) condition() string {
	const mostRanges = 50
	sorted := slices.Sorted(maps.Keys(m))
	for gap := int64(1); ; gap *= 2 {
		var ranges []string
		first := 0
		for i, minute := range sorted {
			if i+1 == len(sorted) || sorted[i+1]-minute > gap {
				ranges = append(ranges, fmt.Sprintf("(time >= %s AND time < %s)", minuteSQL(sorted[first]), minuteSQL(minute+1)))
				first = i + 1
			}
		}
		if len(ranges) <= mostRanges {
			return "(" + strings.Join(ranges, " OR ") + ")"
		}
	}
}
