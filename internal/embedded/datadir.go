package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/tickwatch/tickwatch/internal/filelock"
)

// ErrLocked is wrapped by LockDir's error when another process has the directory.
var ErrLocked = errors.New("in use")

// DefaultDataDir returns the user's data directory for Tickwatch, which need
// not exist yet.
func DefaultDataDir() (string, error) {
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "tickwatch"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find a data directory: %w", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "tickwatch"), nil
	}
	return filepath.Join(home, ".local", "share", "tickwatch"), nil
}

// LockDir creates dir if need be, and claims it until release is called or the
// process ends. The caller must keep release: the claim does not outlive it.
func LockDir(dir string) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	path := filepath.Join(dir, "lock")
	lock, err := filelock.Try(path)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, fmt.Errorf("the data directory %s is %w by %s", dir, ErrLocked, lockHolder(path))
	}
	if err != nil {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	}
	if err := os.WriteFile(path, fmt.Appendln(nil, os.Getpid()), 0o600); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("lock the data directory: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

func lockHolder(path string) string {
	content, _ := os.ReadFile(path)
	if pid, err := strconv.Atoi(strings.TrimSpace(string(content))); err == nil {
		return fmt.Sprintf("another tickwatch (pid %d)", pid)
	}
	return "another tickwatch"
}
