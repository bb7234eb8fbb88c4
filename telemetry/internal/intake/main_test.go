package intake

import (
	"flag"
	"testing"
)

// TestMain seeds the property tests; -rapid.seed=0 asks for a random seed.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}
