package match

import (
	"crypto/sha256"
	"fmt"
	"time"
)

// Faults make a match misbehave for real, to rehearse a bad build.
type Faults struct {
	// CrashAfter, if positive, is how far into play the server panics.
	CrashAfter time.Duration
	// SlowFrame is extra work in every frame.
	SlowFrame time.Duration
}

func (m *Match) injectFaults(now time.Time) {
	faults := m.config.Faults
	if m.stage != Running {
		return
	}
	if faults.CrashAfter > 0 && now.Sub(m.startedAt) >= faults.CrashAfter {
		panic(fmt.Sprintf("injected fault: crash on map %s", m.config.Arena.Name))
	}
	if faults.SlowFrame > 0 {
		var digest [sha256.Size]byte
		for began := m.config.Clock(); m.config.Clock().Sub(began) < faults.SlowFrame; {
			digest = sha256.Sum256(digest[:])
		}
	}
}
