// Package filelock keeps processes out of each other's way with flock(2).
//
// A lock belongs to an open file: closing the file releases it, so does the
// death of its process, and a child that inherits the file holds it too.
package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// ErrHeld reports that someone else holds the lock.
var ErrHeld = errors.New("locked by another process")

const retryEvery = 20 * time.Millisecond

// Try locks the file or directory at path exclusively, or returns ErrHeld.
// A missing path is created as a file. The holder may remove it.
func Try(path string) (*os.File, error) { return lock(path, syscall.LOCK_EX) }

// TryShared is like Try, but any number of shared locks can be held at once.
func TryShared(path string) (*os.File, error) { return lock(path, syscall.LOCK_SH) }

// Wait is like Try, but waits for the lock until ctx ends.
func Wait(ctx context.Context, path string) (*os.File, error) {
	for {
		file, err := Try(path)
		if !errors.Is(err, ErrHeld) {
			return file, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(retryEvery):
		}
	}
}

func lock(path string, how int) (*os.File, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if errors.Is(err, syscall.EISDIR) {
			file, err = os.Open(path)
		}
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err != nil {
			_ = file.Close()
			if errors.Is(err, syscall.EWOULDBLOCK) {
				return nil, ErrHeld
			}
			return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
		}
		// A lock on a file that its last holder has removed excludes nobody.
		if !removed(file) {
			return file, nil
		}
		_ = file.Close()
	}
}

func removed(file *os.File) bool {
	named, err := os.Stat(file.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	opened, err := file.Stat()
	return err == nil && !os.SameFile(named, opened)
}
