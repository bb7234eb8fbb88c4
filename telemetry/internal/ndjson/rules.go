package ndjson

import (
	"bytes"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// streamRules returns the checks and derivations that need the whole row.
func (r *rowReader) streamRules() []func() error {
	rules := []func() error{r.defaultTime()}
	switch r.layout.Stream {
	case telemetry.Frames:
		return append(rules, r.requireMatch(), r.summariseFrames())
	case telemetry.Network:
		return append(rules, r.requireMatch(), r.resolveASN(),
			r.partOf("up_lost", "up_packets"), r.partOf("down_lost", "down_packets"),
			r.partOf("shots_clamped", "shots"), r.partOf("inputs_late", "inputs"))
	case telemetry.Tickets:
		return append(rules, r.checkOutcome())
	default:
		return append(rules, r.requireMatch())
	}
}

func (r *rowReader) cell(name string) *table.Value { return &r.row[r.layout.Index(name)] }

func (r *rowReader) defaultTime() func() error {
	at := r.cell("time")
	return func() error {
		if !at.Known {
			at.Known, at.Int = true, r.now.UnixMilli()
		}
		return nil
	}
}

func (r *rowReader) requireMatch() func() error {
	match := r.cell("match")
	return func() error {
		if !match.Known {
			return fault.AtField("match", "is required")
		}
		return nil
	}
}

func (r *rowReader) partOf(partName, wholeName string) func() error {
	part, whole := r.cell(partName), r.cell(wholeName)
	return func() error {
		if whole.Known && part.Int > whole.Int {
			return fault.AtField(partName, "is %d, more than the %d of %s, which includes them", part.Int, whole.Int, wholeName)
		}
		return nil
	}
}

func (r *rowReader) resolveASN() func() error {
	asn := r.cell("asn")
	return func() error {
		if resolved := r.resolver.Resolve(r.ip); resolved != 0 {
			asn.Known, asn.Int = true, int64(resolved)
		}
		return nil
	}
}

func (r *rowReader) checkOutcome() func() error {
	outcome, requireMatch := r.cell("outcome"), r.requireMatch()
	return func() error {
		outcome.Text = bytes.ToLower(outcome.Text)
		switch string(outcome.Text) {
		case telemetry.TicketMatched:
			return requireMatch()
		case "canceled":
			outcome.Text = []byte(telemetry.TicketCancelled)
		case telemetry.TicketCancelled, telemetry.TicketExpired, "":
		default:
			return fault.AtField("outcome", "must be matched, cancelled or expired")
		}
		return nil
	}
}
