// Package npmpack fetches files from pinned npm packages into the user's cache.
//
// It runs "npm pack", so the user's registry, proxy and certificates apply, and
// no package script runs. A package appears in the cache whole or not at all,
// and is fetched once however many processes ask for it.
package npmpack

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tickwatch/tickwatch/internal/filelock"
)

// Package pins one version of an npm package and the files wanted from it.
type Package struct {
	Name    string
	Version string
	// Integrity is the tarball's "sha512-…" digest. When it is empty, the only
	// check is npm's own, against the digest that the registry lists.
	Integrity string
	// Size is the tarball's size in bytes, if known. It only shapes the progress.
	Size int64
	// Files are slash-separated paths inside the package.
	Files []string
}

// String returns name@version.
func (p Package) String() string { return p.Name + "@" + p.Version }

// CacheDir returns the directory for things that Tickwatch can fetch or make
// again: $TICKWATCH_CACHE, or "tickwatch" in the user's cache directory.
func CacheDir() (string, error) {
	if dir := os.Getenv("TICKWATCH_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a cache directory (set TICKWATCH_CACHE): %w", err)
	}
	return filepath.Join(dir, "tickwatch"), nil
}

// Fetch returns the directory that holds the package's Files, downloading them
// first if the cache lacks them. Progress, which may be nil, is written to only
// when there is something to wait for.
func Fetch(ctx context.Context, pkg Package, progress io.Writer) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "npm", pkg.cacheName())
	if pkg.isIn(dir) {
		return dir, nil
	}
	if progress == nil {
		progress = io.Discard
	}
	if err := install(ctx, pkg, dir, progress); err != nil {
		return "", fmt.Errorf("fetch %s: %w", pkg, err)
	}
	return dir, nil
}

// cacheName differs for any two pins, so a changed pin never finds old files.
func (p Package) cacheName() string {
	pin := sha256.Sum256(fmt.Appendf(nil, "%s %s %q", p, p.Integrity, p.Files))
	return fmt.Sprintf("%s-%s-%x", strings.NewReplacer("@", "", "/", "-").Replace(p.Name), p.Version, pin[:4])
}

func (p Package) isIn(dir string) bool {
	for _, name := range p.Files {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	return true
}

func install(ctx context.Context, pkg Package, dir string, progress io.Writer) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock, err := filelock.Try(dir + ".lock")
	if errors.Is(err, filelock.ErrHeld) {
		fmt.Fprintf(progress, "Waiting for another process to fetch %s\n", pkg)
		lock, err = filelock.Wait(ctx, dir+".lock")
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if pkg.isIn(dir) {
		return nil
	}

	// The name is fixed, so what a killed download left behind is cleared here.
	scratch := dir + ".partial"
	if err := errors.Join(os.RemoveAll(scratch), os.RemoveAll(dir), os.Mkdir(scratch, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	tarball, err := download(ctx, pkg, scratch, progress)
	if err != nil {
		return err
	}
	if err := verify(tarball, pkg.Integrity); err != nil {
		return err
	}
	unpacked := filepath.Join(scratch, "unpacked")
	if err := unpack(ctx, pkg, tarball, unpacked, progress); err != nil {
		return err
	}
	return os.Rename(unpacked, dir)
}
