package intake

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tickwatch/tickwatch/telemetry/internal/logbucket"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// sample is a duration and the number of frames that took it.
type sample struct {
	us     float64
	bucket int16
	count  uint64
}

func newSample(us float64, count uint64) sample {
	return sample{us: us, bucket: logbucket.Of(us), count: count}
}

func errBothLists() error { return flawed(inconsistent, "give frame_us or frame_histogram, not both") }

func (r *rowReader) readSamples(samples *[]sample, readOne func() (sample, error)) error {
	if r.json.PeekKind() != '[' {
		return r.wrongType("a list")
	}
	if _, err := r.json.ReadToken(); err != nil {
		return err
	}
	alreadyGiven := len(*samples) > 0
	for entry := 1; r.json.PeekKind() != ']'; entry++ {
		next, err := readOne()
		if err != nil {
			return fmt.Errorf("entry %d: %w", entry, explain(err))
		}
		if alreadyGiven {
			return errBothLists()
		}
		if entry > maxSamples {
			return errTooManyEntries(maxSamples, "entries")
		}
		if next.count > 0 {
			*samples = append(*samples, next)
		}
	}
	_, err := r.json.ReadToken()
	return err
}

func (r *rowReader) readDuration() (sample, error) {
	us, err := r.readNumber(0, maxAmount)
	return newSample(us, 1), err
}

func (r *rowReader) readBucket() (sample, error) {
	const want = "a pair [upper_us, count]"
	if r.json.PeekKind() != '[' {
		return sample{}, r.wrongType(want)
	}
	if _, err := r.json.ReadToken(); err != nil {
		return sample{}, err
	}
	if r.json.PeekKind() == ']' {
		return sample{}, errors.New("must be " + want)
	}
	upper, err := r.readNumber(0, maxAmount)
	if err != nil {
		return sample{}, err
	}
	if r.json.PeekKind() == ']' {
		return sample{}, errors.New("must be " + want)
	}
	count, err := r.readWhole(0, math.MaxUint32)
	if err != nil {
		return sample{}, err
	}
	end, err := r.json.ReadToken()
	if err == nil && end.Kind() != ']' {
		err = errors.New("must be " + want)
	}
	return newSample(upper, uint64(count)), err
}

// summariseFrames returns the rule that fills the histograms and what is
// derived from them. Overruns are counted first, while the times are exact.
func (r *rowReader) summariseFrames() func() error {
	tickRate, budget := r.cell("tick_rate"), r.output("budget_us")
	frames, lateness := r.output("frame_histogram"), r.output("late_histogram")
	longest, overruns := r.output("max_us"), r.output("overruns")
	var frameBuckets, lateBuckets []table.Bucket
	return func() error {
		budgetUS := cmp.Or(float64(budget.Int), defaultBudgetUS(tickRate.Int))
		if budgetUS > 0 {
			budget.Known, budget.Int = true, int64(budgetUS)
		}
		for _, frame := range r.frames {
			longest.Known, overruns.Known = true, budgetUS > 0
			longest.Float = max(longest.Float, float32(frame.us))
			if frame.us > budgetUS {
				overruns.Int += int64(frame.count)
			}
		}
		frameBuckets = fillHistogram(frames, frameBuckets[:0], r.frames)
		lateBuckets = fillHistogram(lateness, lateBuckets[:0], r.lateness)
		return nil
	}
}

// defaultBudgetUS is 30% of a tick, or the customary 2.5 ms at 64 Hz. It is zero
// when the tick rate is unknown.
func defaultBudgetUS(tickRate int64) float64 {
	switch tickRate {
	case 0:
		return 0
	case 64:
		return 2500
	default:
		return 0.3e6 / float64(tickRate)
	}
}

// fillHistogram gives value its buckets in buffer, and returns that for reuse.
func fillHistogram(value *table.Value, buffer []table.Bucket, samples []sample) []table.Bucket {
	value.Buckets = buffer
	slices.SortFunc(samples, func(a, b sample) int { return int(a.bucket) - int(b.bucket) })
	for _, next := range samples {
		index, last := next.bucket, len(value.Buckets)-1
		if last >= 0 && value.Buckets[last].Index == index {
			value.Buckets[last].Count += next.count
		} else {
			value.Buckets = append(value.Buckets, table.Bucket{Index: index, Count: next.count})
		}
	}
	value.Known = len(samples) > 0
	return value.Buckets
}
