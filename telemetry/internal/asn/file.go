package asn

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
)

const maxFileBytes = 1 << 30

// File is an mmdb file that may be replaced, or rewritten in place, while in use.
// It is read into memory, since a mapped file that shrinks kills its reader.
type File struct {
	path    string
	current atomic.Pointer[Database]
	// tried is the version last read, and failure what was wrong with it.
	tried   os.FileInfo
	failure error
}

// OpenFile reads the file at path.
func OpenFile(path string) (*File, error) {
	f := &File{path: path}
	if _, err := f.Reload(); err != nil {
		return nil, err
	}
	return f, nil
}

// Current returns the last version that was good.
func (f *File) Current() *Database { return f.current.Load() }

// Reload takes the file anew if it has changed. It fails for as long as what is
// at the path is not in use. Only one goroutine may call it.
func (f *File) Reload() (taken bool, err error) {
	info, err := os.Stat(f.path)
	if err != nil {
		return false, fmt.Errorf("the ASN file cannot be read: %w", err)
	}
	if f.tried != nil && same(f.tried, info) {
		return false, f.failure
	}
	database, err := f.read(info)
	if f.tried, f.failure = info, nil; err != nil {
		f.failure = fmt.Errorf("the ASN file %s cannot be used: %w", f.path, err)
		if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
			f.tried = nil // Mending its permissions changes neither size nor time.
		}
		return false, f.failure
	}
	f.current.Store(database)
	return true, nil
}

func (f *File) read(before os.FileInfo) (*Database, error) {
	if !before.Mode().IsRegular() || before.Size() > maxFileBytes {
		return nil, fmt.Errorf("it must be a file of at most %d bytes", maxFileBytes)
	}
	content, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	if after, err := os.Stat(f.path); err != nil || !same(before, after) {
		return nil, errors.New("it is still being written")
	}
	return parse(content)
}

func same(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
