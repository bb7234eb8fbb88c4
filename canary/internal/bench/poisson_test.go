package bench

import (
	"math"
	"math/rand/v2"
	"testing"
)

// poisson is exact: inversion for small means, and Hörmann's transformed rejection for the rest.
func poisson(random *rand.Rand, mean float64) int {
	if mean <= 0 {
		return 0
	}
	if mean < 20 {
		u := random.Float64()
		if u < 1-mean {
			return 0
		}
		k := 0
		for p := math.Exp(-mean); u > p && p > 0; p *= mean / float64(k) {
			u -= p
			k++
		}
		return k
	}
	b := 0.931 + 2.53*math.Sqrt(mean)
	a := -0.059 + 0.02483*b
	for {
		u, v := random.Float64()-0.5, random.Float64()
		edge := 0.5 - math.Abs(u)
		k := math.Floor((2*a/edge+b)*u + mean + 0.43)
		if edge >= 0.07 && v <= 0.9277-3.6224/(b-2) {
			return int(k)
		}
		if k < 0 || edge < 0.013 && v > edge {
			continue
		}
		logFactorial, _ := math.Lgamma(k + 1)
		if math.Log(v*(1.1239+1.1328/(b-3.4))/(a/(edge*edge)+b)) <= k*math.Log(mean)-mean-logFactorial {
			return int(k)
		}
	}
}

func TestPoissonHasItsMeanAndVariance(t *testing.T) {
	const draws = 100_000
	random := rand.New(rand.NewPCG(1, 1))
	for _, mean := range []float64{0.01, 0.7, 19, 20, 950} {
		var sum, squares float64
		for range draws {
			off := float64(poisson(random, mean)) - mean
			sum += off
			squares += off * off
		}
		if math.Abs(sum/draws) > 4*math.Sqrt(mean/draws) || math.Abs(squares/draws-mean) > 4*math.Sqrt((mean+2*mean*mean)/draws) {
			t.Errorf("mean %v: drew a mean of %v and a variance of %v", mean, mean+sum/draws, squares/draws)
		}
	}
}
