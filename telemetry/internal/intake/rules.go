package intake

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// streamRules returns the checks and derivations that need the whole row. A rule
// changes only cells that it got from output, and never writes into a text.
func (r *rowReader) streamRules() []func() error {
	rules := []func() error{r.defaultTime()}
	for _, name := range r.layout.Required {
		rules = append(rules, r.require(name))
	}
	for _, pair := range r.layout.Parts {
		rules = append(rules, r.partOf(pair[0], pair[1]))
	}
	for _, column := range r.layout.Columns {
		switch {
		case column.Choices != nil:
			rules = append(rules, r.oneOf(column))
		case column.Kind == table.ASN:
			rules = append(rules, r.resolveASN(column.Name))
		case column.Name == "frame_histogram":
			rules = append(rules, r.summariseFrames())
		}
	}
	if r.layout.Stream == telemetry.Tickets {
		rules = append(rules, r.matchedHasMatch())
	}
	return rules
}

func (r *rowReader) cell(name string) *table.Value { return &r.row[r.layout.Index(name)] }

func (r *rowReader) output(name string) *table.Value {
	r.rewritten |= 1 << r.layout.Index(name)
	return r.cell(name)
}

func (r *rowReader) defaultTime() func() error {
	at := r.output("time")
	return func() error {
		if !at.Known {
			at.Known, at.Int = true, r.now.UnixMilli()
		}
		return nil
	}
}

func (r *rowReader) require(name string) func() error {
	value, absent := r.cell(name), &flaw{name, missing, "is required"}
	return func() error {
		if !value.Known {
			return absent
		}
		return nil
	}
}

func (r *rowReader) partOf(partName, wholeName string) func() error {
	part, whole := r.cell(partName), r.cell(wholeName)
	return func() error {
		if whole.Known && part.Int > whole.Int {
			return &flaw{partName, inconsistent, fmt.Sprintf("is %d, more than the %d of %s, which includes them", part.Int, whole.Int, wholeName)}
		}
		return nil
	}
}

func (r *rowReader) resolveASN(name string) func() error {
	asn := r.output(name)
	return func() error {
		if resolved := r.config.Resolver.Resolve(r.ip); resolved != 0 {
			asn.Known, asn.Int = true, int64(resolved)
		}
		return nil
	}
}

// oneOf takes a choice in any letter case, and "canceled" for "cancelled".
func (r *rowReader) oneOf(column table.Column) func() error {
	value, last := r.output(column.Name), len(column.Choices)-1
	other := &flaw{column.Name, invalid, "must be " + strings.Join(column.Choices[:last], ", ") + " or " + column.Choices[last]}
	return func() error {
		if !value.Known || slices.Contains(column.Choices, string(value.Text)) {
			return nil
		}
		word := bytes.Replace(bytes.ToLower(value.Text), []byte("canceled"), []byte("cancelled"), 1)
		if !slices.Contains(column.Choices, string(word)) {
			return other
		}
		value.Text = word
		return nil
	}
}

func (r *rowReader) matchedHasMatch() func() error {
	outcome, requireMatch := r.cell("outcome"), r.require("match")
	return func() error {
		if string(outcome.Text) == telemetry.TicketMatched {
			return requireMatch()
		}
		return nil
	}
}
