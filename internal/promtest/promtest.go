// Package promtest finds the Prometheus programs that tests run.
package promtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Program returns the path of prometheus, promtool or alertmanager. Without it
// the test is skipped, except under CI=true, where it fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	// .tools/need-prometheus looks in the same places.
	for _, candidate := range []string{filepath.Join(source, "../../../bin/tools", name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is neither in bin/tools nor on PATH, and CI must run its tests", name)
	}
	t.Skipf("%s is neither in bin/tools nor on PATH; make test installs it where it can", name)
	return ""
}
