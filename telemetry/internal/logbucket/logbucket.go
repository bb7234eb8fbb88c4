// Package logbucket is the one scale that every histogram uses, from the game
// server to the rollups, so that histograms merge without further error.
//
// Bucket i holds the values in (Growth^(i-1), Growth^i]. The ClickHouse schema
// repeats Growth and Zero: changing either needs new tables.
package logbucket

import "math"

const (
	// Growth is the ratio between neighbouring bounds.
	Growth = 1.02
	// Zero is the bucket of zero, which no logarithm reaches.
	Zero = math.MinInt16
)

// Of returns the bucket of a finite value.
func Of(value float64) int16 {
	if value <= 0 {
		return Zero
	}
	index := math.Ceil(math.Log(value) / math.Log(Growth))
	return int16(max(Zero, min(index, math.MaxInt16)))
}

// Upper returns the largest value in a bucket.
func Upper(bucket int16) float64 {
	if bucket == Zero {
		return 0
	}
	if bucket >= 0 && int(bucket) < len(uppers) {
		return uppers[bucket]
	}
	return math.Pow(Growth, float64(bucket))
}

// uppers spares the common buckets a call of math.Pow.
var uppers = func() (bounds [1024]float64) {
	for bucket := range bounds {
		bounds[bucket] = math.Pow(Growth, float64(bucket))
	}
	return bounds
}()

// Value returns the number that is within 1% of everything in a bucket.
func Value(bucket int16) float64 {
	return Upper(bucket) * 2 / (1 + Growth)
}

// Rank returns the position, from 1, of quantile q among total sorted samples.
func Rank(q float64, total uint64) uint64 {
	// Without the margin 0.07 × 100 would round up to 8.
	rank := math.Ceil(q*float64(total) - 1e-9)
	return uint64(max(1, min(rank, float64(total))))
}
