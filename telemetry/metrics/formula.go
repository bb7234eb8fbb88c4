package metrics

import (
	"fmt"
	"strings"

	"github.com/tickwatch/tickwatch/telemetry/internal/logbucket"
)

// formula is the SQL that aggregates a stream's measures into a metric. The raw
// table and the rollups offer the same measures; see the migrations.
type formula struct {
	measures []string
	value    string
	samples  string
}

func (f formula) usToMS() formula {
	f.value += " / 1000"
	return f
}

func (f formula) times(factor int) formula {
	f.value = fmt.Sprintf("%d * %s", factor, f.value)
	return f
}

func total(measure string) formula {
	sum := "sum(" + measure + ")"
	return formula{measures: []string{measure}, value: sum, samples: sum}
}

func highest(measure, base string) formula {
	return formula{measures: []string{measure, base}, value: "max(" + measure + ")", samples: "sum(" + base + ")"}
}

// mean is rounded, since the stored values have only seven digits.
func mean(sum, base string) formula {
	return formula{
		measures: []string{sum, base},
		value:    fmt.Sprintf("round(sum(%s) / sum(%s), 5)", sum, base),
		samples:  "sum(" + base + ")",
	}
}

func quotient(sum, base string) formula {
	return formula{measures: []string{sum, base}, value: fmt.Sprintf("sum(%s) / sum(%s)", sum, base), samples: "sum(" + base + ")"}
}

// ratio divides the measures NAME_count by the measures NAME_base.
func ratio(names ...string) formula {
	var counts, bases []string
	for _, name := range names {
		counts, bases = append(counts, name+"_count"), append(bases, name+"_base")
	}
	base := "sum(" + strings.Join(bases, " + ") + ")"
	value := "sum(" + strings.Join(counts, " + ") + ") / " + base
	return formula{measures: append(counts, bases...), value: value, samples: base}
}

// shareOfEnded is clamped, in case a window holds a correction without the row
// that it corrects.
func shareOfEnded(measure string) formula {
	return formula{
		measures: []string{measure, "ended_count"},
		value:    fmt.Sprintf("greatest(0, least(sum(%s), sum(ended_count))) / sum(ended_count)", measure),
		samples:  "sum(ended_count)",
	}
}

// quantile is logbucket.Rank and logbucket.Value in SQL.
func quantile(histogram string, q float64) formula {
	counts := fmt.Sprintf("mapValues(sumMap(%s))", histogram)
	samples := "arraySum(" + counts + ")"
	bucket := fmt.Sprintf("mapKeys(sumMap(%s))[arrayFirstIndex(seen -> seen >= %v * %s - 1e-9, arrayCumSum(%s))]", histogram, q, samples, counts)
	// The bucket of zero is so far down that rounding makes it zero.
	value := fmt.Sprintf("round(pow(%[1]v, %[2]s) * 2 / (1 + %[1]v), 12)", logbucket.Growth, bucket)
	return formula{measures: []string{histogram}, value: value, samples: samples}
}

// distinct estimates how many players a sketch has heard of; see the network
// migration. Words that are nearly full say little, so it skips them, counts the
// players of each other word from its clear bits, and scales up by the share skipped.
func distinct(sketch, base string) formula {
	const wordBits, nearlyFull = 256, 240
	set := fmt.Sprintf("arrayMap(word -> bitCount(word), groupBitOrForEach(%s))", sketch)
	skipped := fmt.Sprintf("arrayLastIndex(bits -> bits > %d, %s)", nearlyFull, set)
	value := fmt.Sprintf("round(exp2(%[1]s) * arraySum(bits -> %[3]d * log(%[3]d / (%[3]d - bits)), arraySlice(%[2]s, %[1]s + 1)))", skipped, set, wordBits)
	return formula{measures: []string{sketch, base}, value: value, samples: "sum(" + base + ")"}
}
