package filelock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestSharedLocksExcludeOnlyAnExclusiveOne(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "file")} {
		first, firstErr := TryShared(path)
		second, secondErr := TryShared(path)
		if err := errors.Join(firstErr, secondErr, first.Close()); err != nil {
			t.Fatal(err)
		}
		if _, err := Try(path); !errors.Is(err, ErrHeld) {
			t.Errorf("with one sharer left got %v, want ErrHeld", err)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := Wait(cancelled, path); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a cancellation", err)
		}
		_ = second.Close()
		last, err := Try(path)
		if err != nil {
			t.Fatalf("with no sharer left: %v", err)
		}
		_ = last.Close()
	}
}

func TestHoldersThatRemoveTheFileStillTakeTurns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var holders atomic.Int32
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for range 500 {
				lock, err := Try(path)
				if errors.Is(err, ErrHeld) {
					continue
				}
				if holders.Add(1) != 1 || err != nil {
					t.Errorf("two holders at once, or an error: %v", err)
				}
				_, _ = lock.WriteString("busy")
				holders.Add(-1)
				if err := errors.Join(os.Remove(path), lock.Close()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
}
