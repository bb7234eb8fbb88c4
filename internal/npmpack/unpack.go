package npmpack

import (
	"archive/tar"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
)

func verify(tarball, want string) error {
	if want == "" {
		return nil
	}
	file, err := os.Open(tarball)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := sha512.New()
	if _, err := io.Copy(digest, file); err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(digest.Sum(nil)); got != want {
		return fmt.Errorf("integrity check failed: the registry sent %s, but the pin is %s", got, want)
	}
	return nil
}

// unpack writes the package's wanted files into dir. It writes only paths that
// the pin names, so an archive cannot reach outside dir.
func unpack(ctx context.Context, pkg Package, tarball, dir string, progress io.Writer) (err error) {
	file, err := os.Open(tarball)
	if err != nil {
		return err
	}
	defer file.Close()
	source := &countingReader{ctx: ctx, from: file}
	if pkg.Size > 0 {
		meter := startMeter(progress, "Unpacking "+pkg.String(), pkg.Size, source.count.Load)
		defer func() { meter.finish(err) }()
	}
	plain, err := gzip.NewReader(source)
	if err != nil {
		return err
	}
	archive := tar.NewReader(plain)
	for missing := slices.Clone(pkg.Files); len(missing) > 0; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("the package has no %s", strings.Join(missing, ", "))
		}
		if err != nil {
			return err
		}
		_, name, _ := strings.Cut(header.Name, "/") // below the one top folder
		i := slices.Index(missing, name)
		if i < 0 || header.Typeflag != tar.TypeReg {
			continue
		}
		if err := writeFile(filepath.Join(dir, missing[i]), archive); err != nil {
			return err
		}
		missing = slices.Delete(missing, i, i+1)
	}
	return nil
}

func writeFile(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// countingReader counts the bytes read, and stops when ctx ends.
type countingReader struct {
	ctx   context.Context
	from  io.Reader
	count atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	n, err := r.from.Read(p)
	r.count.Add(int64(n))
	return n, err
}
