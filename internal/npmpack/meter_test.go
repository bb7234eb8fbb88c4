package npmpack

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestProgressInALogIsALineForEachChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		var done atomic.Int64
		meter := startMeter(&log, "Downloading", 200*megabyte, done.Load)
		for _, megabytes := range []int64{0, 50, 50, 150} {
			done.Store(megabytes * megabyte)
			time.Sleep(logEvery)
			synctest.Wait()
		}
		meter.finish(nil)
		want := "Downloading: starting\nDownloading: 50 of 200 MB (25%)\nDownloading: 150 of 200 MB (75%)\nDownloading: done\n"
		if diff := cmp.Diff(want, log.String()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
