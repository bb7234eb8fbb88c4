package intake

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/status"
)

// The reasons that rejected rows are counted by.
const (
	notJSON      = "not a JSON object"
	tooLong      = "too long"
	wrongType    = "wrong type"
	outOfRange   = "out of range"
	missing      = "missing"
	tooOld       = "too old"
	tooNew       = "in the future"
	inconsistent = "inconsistent"
	invalid      = "invalid"
)

const maxFindings = 32

// flaw is what is wrong with a row.
type flaw struct{ field, reason, message string }

func (f *flaw) Error() string { return within(f.field, f.message) }

func within(field, text string) string {
	if field == "" {
		return text
	}
	return field + ": " + text
}

func flawed(reason, format string, args ...any) *flaw {
	return &flaw{reason: reason, message: fmt.Sprintf(format, args...)}
}

// at says which field an error is about.
func at(field string, err error) *flaw {
	placed := &flaw{field: field, reason: invalid, message: err.Error()}
	if cause, ok := errors.AsType[*flaw](err); ok {
		placed.reason = cause.reason
	}
	return placed
}

// reject counts a row. Only the first of each reason is asked for its sample.
func (r *rowReader) reject(line int, err error, sample func() string) {
	problem, ok := errors.AsType[*flaw](err)
	if !ok {
		problem = at("", err)
	}
	if receipt := &r.batch.Receipt; len(receipt.Rejected) == MaxListedRejections {
		receipt.RejectedUnlisted++
	} else {
		receipt.Rejected = append(receipt.Rejected, telemetry.Rejection{Line: line, Error: problem.Error()})
	}
	found := r.finding(status.Rejected, within(problem.field, problem.reason))
	if found.Count++; found.Count == 1 {
		found.Message, found.Sample = Scrub(problem.Error()), sample()
	}
}

func (r *rowReader) finding(kind status.Kind, reason string) *status.Finding {
	for {
		at := slices.IndexFunc(r.batch.Findings, func(f status.Finding) bool { return f.Kind == kind && f.Reason == reason })
		switch {
		case at >= 0:
			return &r.batch.Findings[at]
		case len(r.batch.Findings) >= maxFindings && reason != "other":
			reason = "other"
		default:
			r.batch.Findings = append(r.batch.Findings, status.Finding{Kind: kind, Stream: string(r.layout.Stream), Reason: reason})
		}
	}
}

func (r *rowReader) reportIgnored() {
	if r.ignoredValues > 0 {
		found := r.finding(status.Ignored, "unknown fields")
		found.Count, found.Sample = int64(r.ignoredValues), strings.Join(r.batch.Receipt.IgnoredFields, ", ")
	}
}

// listField adds an ignored name to a short list, if it looks like a field's.
func listField(names []string, name string) []string {
	if len(names) == maxListedFields || !nameable(name) || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// nameable keeps out addresses that are used as keys.
func nameable(name string) bool {
	const maxNameBytes = 64
	return len(name) <= maxNameBytes && !strings.ContainsAny(name, ".:")
}
