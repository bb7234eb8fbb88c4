package stack

import (
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/drill"
)

// brief is a drill with matches of a minute.
func brief(t *testing.T, name string) DrillConfig {
	config := reduced(t, name, 0)
	config.Drill = Must(drill.Find(name))(t)
	config.Drill.Fleet.MatchesPerS, config.Drill.Fleet.MatchLength = 3, time.Minute
	return config
}

func TestTwoLossyISPsAreNamedSteeredAndForgiven(t *testing.T) {
	t.Parallel()
	passed(t, launch(t, brief(t, "isp-loss"))())
}

func TestClampedShotsAreNamedAndBlamedOnLatency(t *testing.T) {
	t.Parallel()
	passed(t, launch(t, brief(t, "hit-reg"))())
}
