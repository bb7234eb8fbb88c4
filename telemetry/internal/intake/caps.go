package intake

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/tickwatch/tickwatch/telemetry/internal/labels"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

// cappedColumn applies a field's cap to the rows of one batch.
type cappedColumn struct {
	table.Column
	set  *labels.Set
	cell *table.Value
	bit  uint64
	// admitted is the last value let through, which the next row mostly repeats.
	admitted, digits []byte
	overflows        int
	sample           string
}

func (r *rowReader) cappedColumns() (capped []*cappedColumn) {
	for i, column := range r.layout.Columns {
		if set := r.config.Labels[column.Name]; set != nil {
			capped = append(capped, &cappedColumn{Column: column, set: set, cell: &r.row[i], bit: 1 << i})
		}
	}
	return capped
}

func (c *cappedColumn) begin(now time.Time) {
	c.set.Advance(now)
	c.admitted, c.overflows = c.admitted[:0], 0
}

// apply returns the column's bit if it replaced the value.
func (c *cappedColumn) apply() (overflowed uint64) {
	name := c.cell.Text
	if c.Kind == table.ASN && c.cell.Int != 0 {
		c.digits = strconv.AppendInt(c.digits[:0], c.cell.Int, 10)
		name = c.digits
	}
	if len(name) == 0 || bytes.Equal(name, c.admitted) {
		return 0
	}
	if c.set.Admit(name) {
		c.admitted = append(c.admitted[:0], name...)
		return 0
	}
	if c.overflows++; c.overflows == 1 {
		c.sample = sampleValue(string(name))
	}
	c.cell.Text, c.cell.Int = []byte(labels.Overflow), labels.OverflowASN
	return c.bit
}

func (c *cappedColumn) report(r *rowReader) {
	if c.overflows == 0 {
		return
	}
	if r.batch.Receipt.Capped == nil {
		r.batch.Receipt.Capped = map[string]int{}
	}
	r.batch.Receipt.Capped[c.Name] = c.overflows
	found := r.finding(status.Capped, c.Name)
	found.Count += int64(c.overflows)
	found.Message, found.Sample = fmt.Sprintf("more than %d values are in use", c.set.Limit()), c.sample
}
