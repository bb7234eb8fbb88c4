package npmpack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// tethered runs its arguments, and kills its process group once its standard
// input closes. So npm does not outlive us, however we end.
const tethered = `exec 3<&0; (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-`

// download runs npm pack in scratch and returns the tarball's path.
func download(ctx context.Context, pkg Package, scratch string, progress io.Writer) (string, error) {
	npm, err := exec.LookPath("npm")
	if err != nil {
		return "", errors.New("npm is not on PATH; install Node.js, which includes it")
	}
	// npm reports no progress. With a cache of its own, the one large file in
	// there is the download so far.
	cache := filepath.Join(scratch, "cache")
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", tethered, "sh", npm, "pack", pkg.String(),
		"--cache", cache, "--pack-destination", scratch, "--ignore-scripts", "--loglevel=error", "--logs-max=0", "--no-update-notifier")
	cmd.Dir = scratch
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	tether, err := cmd.StdinPipe()
	if err != nil {
		return "", err
	}
	defer tether.Close()

	meter := startMeter(progress, "Downloading "+pkg.String(), pkg.Size, func() int64 { return largestFile(cache) })
	err = cmd.Run()
	meter.finish(err)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("npm pack: %w\n%s", err, strings.TrimSpace(complaints.String()))
	}
	tarballs, err := fs.Glob(os.DirFS(scratch), "*.tgz")
	if err != nil || len(tarballs) != 1 {
		return "", fmt.Errorf("npm pack wrote %d tarballs, not one", len(tarballs))
	}
	return filepath.Join(scratch, tarballs[0]), nil
}

func largestFile(dir string) int64 {
	var largest int64
	// npm moves files while we look, so errors are expected and skipped.
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			largest = max(largest, info.Size())
		}
		return nil
	})
	return largest
}
