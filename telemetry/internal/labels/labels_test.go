package labels

import (
	"fmt"
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestJunkOfYesterdayHoldsNoPlace(t *testing.T) {
	set := NewSet(10)
	set.Advance(At(0))
	for i := range 1000 {
		Equal(t, set.Admit(fmt.Append(nil, "junk-", i)), i < 10)
	}
	set.Advance(At(idleLimit + round))
	Equal(t, set.Admit([]byte("1.1")), true)
	Equal(t, set.Held(), []string{"1.1"})
}

func TestANewBuildGetsItsPlaceWhileTheFloodGoesOn(t *testing.T) {
	for name, junk := range map[string]func(n int) string{
		"junk that never recurs":      func(n int) string { return fmt.Sprint("junk-", n) },
		"junk that recurs constantly": func(n int) string { return fmt.Sprint("junk-", n%3000) },
	} {
		const limit, rounds, shipped = 100, 12, 6
		set, stored := NewSet(limit), map[string]bool{}
		for n := range rounds * 20_000 {
			number := n / 20_000
			set.Advance(At(time.Duration(number) * round))
			if n%100 == 0 && !set.Admit([]byte("1.0")) {
				t.Fatalf("%s displaced a build in use", name)
			}
			if n%100 == 0 && number >= shipped && !set.Admit([]byte("1.1")) && number > shipped+1 {
				t.Fatalf("%s keeps the new build out in round %d", name, number)
			}
			if set.Admit([]byte(junk(n))) {
				stored[junk(n)] = true
			}
		}
		if len(set.Held()) != limit || len(stored) > limit+rounds*swapsPerRound {
			t.Errorf("%s: %d values are held, and %d were stored", name, len(set.Held()), len(stored))
		}
	}
}
