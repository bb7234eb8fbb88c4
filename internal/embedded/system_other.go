//go:build !linux

package embedded

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// signalIfOrphaned does nothing: only Linux has a parent-death signal.
func signalIfOrphaned(*syscall.SysProcAttr, syscall.Signal) {}

// pathForOtherUser returns the home's path, if other users can reach it.
func (h *home) pathForOtherUser() (string, error) {
	for dir := filepath.Dir(h.dir); dir != "/"; dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err != nil {
			return "", err
		}
		if info.Mode().Perm()&0o001 == 0 {
			return "", fmt.Errorf("it cannot run as root, and no other user can enter %s: run without sudo, or choose another data directory", dir)
		}
	}
	return h.dir, nil
}
