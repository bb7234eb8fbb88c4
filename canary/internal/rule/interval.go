package rule

import "math"

// Interval is Wilson's 95% interval for k out of n. It is for showing, and decides nothing.
func Interval(k, n int) (low, high float64) {
	if n <= 0 {
		return 0, 1
	}
	const z = 1.959964
	size := float64(n)
	seen := float64(min(max(k, 0), n)) / size
	middle := seen + z*z/(2*size)
	spread := z * math.Sqrt(seen*(1-seen)/size+z*z/(4*size*size))
	scale := 1 + z*z/size
	// Rounding must not put the observed ratio outside its own interval.
	return min(max((middle-spread)/scale, 0), seen), max(min((middle+spread)/scale, 1), seen)
}
