package scenario

import "math"

// LeastAllocations repeats a measurement, up to five times, until it counts none.
// testing.AllocsPerRun counts the whole process's, and on a busy machine other
// goroutines get a turn. What the measured code allocates is there every time.
func LeastAllocations(measureAfresh func() float64) float64 {
	least := math.Inf(1)
	for attempt := 0; attempt < 5 && least > 0; attempt++ {
		least = min(least, measureAfresh())
	}
	return least
}
