package rule

import "math"

// ceiling keeps evidence finite, and is far past any halt line.
const ceiling = 1e12

// wager is the log likelihood ratio of each of four guesses at how much worse the canary is.
type wager [4]float64

func (w *wager) add(other wager, times float64) {
	for i := range w {
		w[i] += other[i] * times
	}
}

// value is the e-value: the mean of the likelihood ratios.
func (w wager) value() float64 {
	sum := 0.0
	for _, log := range w {
		sum += math.Exp(log)
	}
	return min(sum/float64(len(w)), ceiling)
}

// odds prices events for one set of guesses r.
type odds struct {
	guesses [4]float64
	// win is ln r, gained when an event is the canary's.
	win wager
	// A rollout has few distinct shares, and logarithms are most of a verdict's cost.
	shares [8]float64
	stakes [8]wager
	known  int
}

func oddsFor(gate string) odds {
	o := odds{guesses: [4]float64{1.25, 1.75, 4, 16}}
	if gate == Crashes {
		o.guesses = [4]float64{2, 4, 16, 256}
	}
	for i, r := range o.guesses {
		o.win[i] = math.Log(r)
	}
	return o
}

// stake is ln(1 − s + s·r), paid for each event that had the chance s of being the canary's.
func (o *odds) stake(s float64) (stake wager) {
	for i := range o.known {
		if o.shares[i] == s {
			return o.stakes[i]
		}
	}
	for i, r := range o.guesses {
		stake[i] = math.Log(1 - s + s*r)
	}
	if o.known < len(o.shares) {
		o.shares[o.known], o.stakes[o.known] = s, stake
		o.known++
	}
	return stake
}

// compares is false where the build was not left to chance: such an event says nothing of which is worse.
func (e *Event) compares() bool { return !e.Alone && e.Share > 0 && e.Share < 1 && e.Count > 0 }
