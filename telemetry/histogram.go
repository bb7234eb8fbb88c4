package telemetry

import (
	"strconv"

	"github.com/tickwatch/tickwatch/telemetry/internal/logbucket"
)

// histogramSlots reaches 20 s. Slot 0 holds zero, and slot i+1 holds bucket i.
const histogramSlots = 851

// Histogram counts durations in microseconds, in buckets 2% wide. It is a plain
// value whose zero is empty. Durations from 1 µs to 20 s keep their precision;
// others count as the nearer end, and zero or less as zero.
type Histogram struct {
	slots [histogramSlots]uint32
	count uint64
	max   float64
}

// Add counts one duration.
func (h *Histogram) Add(us float64) {
	slot := 0
	if us > 0 {
		slot = min(max(int(logbucket.Of(us)), 0)+1, histogramSlots-1)
		h.max = max(h.max, us)
	}
	h.slots[slot]++
	h.count++
}

// Merge adds everything that other has counted.
func (h *Histogram) Merge(other *Histogram) {
	for slot, count := range &other.slots {
		h.slots[slot] += count
	}
	h.count += other.count
	h.max = max(h.max, other.max)
}

// Reset empties the histogram.
func (h *Histogram) Reset() { *h = Histogram{} }

// Count returns the number of durations added.
func (h *Histogram) Count() uint64 { return h.count }

// Max returns the longest duration added, exactly.
func (h *Histogram) Max() float64 { return h.max }

// Quantile returns the nearest-rank quantile q (0 to 1) to within 1%, or zero
// for an empty histogram.
func (h *Histogram) Quantile(q float64) float64 {
	rank, seen := logbucket.Rank(q, h.count), uint64(0)
	for slot, count := range &h.slots {
		if seen += uint64(count); seen >= rank {
			return min(logbucket.Value(bucketOfSlot(slot)), h.max)
		}
	}
	return 0
}

// MarshalJSON writes the occupied buckets as a list of [upper_us, count].
func (h Histogram) MarshalJSON() ([]byte, error) {
	out := append(make([]byte, 0, 1024), '[')
	for slot, count := range &h.slots {
		if count == 0 {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		// Just under the bound, so that rounding cannot move it to the next bucket.
		upper := logbucket.Upper(bucketOfSlot(slot)) * (1 - 1e-4)
		out = strconv.AppendFloat(append(out, '['), upper, 'g', 6, 64)
		out = strconv.AppendUint(append(out, ','), uint64(count), 10)
		out = append(out, ']')
	}
	return append(out, ']'), nil
}

func bucketOfSlot(slot int) int16 {
	if slot == 0 {
		return logbucket.Zero
	}
	return int16(slot - 1)
}
