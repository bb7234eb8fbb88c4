package collector

import (
	"context"
	"time"

	"golang.org/x/sys/unix"
)

const (
	watchEvery = time.Second
	// resultsReserve is the free space, or a twentieth of a small disk, that
	// telemetry leaves for results.
	resultsReserve = 512 << 20
)

// watch repeats a check until ctx ends.
func watch(ctx context.Context, check func()) {
	for ; ctx.Err() == nil; sleep(ctx, watchEvery) {
		check()
	}
}

func (c *Collector) checkDisk() {
	var disk unix.Statfs_t
	if unix.Statfs(c.dir, &disk) != nil {
		return // A write will say what is wrong.
	}
	block := uint64(disk.Bsize)
	free := disk.Bavail * block
	full := free < min(resultsReserve, disk.Blocks*block/20)
	if c.diskFull.Swap(full) != full && full {
		c.log.Error("the spool's disk is nearly full; only results are taken", "free_bytes", free)
	}
}

func (c *Collector) checkASNFile() {
	taken, err := c.asnFile.Reload()
	if before := c.asnFailure.Swap(&err); describe(before) != describe(&err) {
		if signal(c.journal.news); err != nil {
			c.log.Warn("keeping the last good ASN file", "database", c.asnFile.Current().String(), "error", err)
		}
	}
	if taken {
		c.log.Info("reloaded the ASN file", "database", c.asnFile.Current().String())
	}
}
