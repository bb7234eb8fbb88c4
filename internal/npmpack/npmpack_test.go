package npmpack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// registry serves one package to the real npm, and gives the test an empty cache.
type registry struct {
	pkg        Package
	cache      string
	downloads  atomic.Int32
	onDownload func(*http.Request)
}

func newRegistry(t *testing.T) *registry {
	t.Helper()
	tarball := pack(t, map[string]string{
		"package/package.json": `{"name": "widget", "version": "1.0.0"}`,
		"package/dist/lib.js":  "the library",
		"package/README":       "not wanted",
	})
	digest := sha512.Sum512(tarball)
	integrity := "sha512-" + base64.StdEncoding.EncodeToString(digest[:])
	r := &registry{
		pkg:        Package{Name: "widget", Version: "1.0.0", Integrity: integrity, Files: []string{"dist/lib.js"}},
		cache:      t.TempDir(),
		onDownload: func(*http.Request) {},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/widget", func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, `{"name": "widget", "versions": {"1.0.0": {"name": "widget", "version": "1.0.0",
			"dist": {"tarball": "http://%s/widget.tgz", "integrity": %q}}}}`, req.Host, integrity)
	})
	mux.HandleFunc("/widget.tgz", func(w http.ResponseWriter, req *http.Request) {
		r.downloads.Add(1)
		r.onDownload(req)
		_, _ = w.Write(tarball)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("npm_config_registry", server.URL)
	t.Setenv("npm_config_noproxy", "127.0.0.1")
	t.Setenv("TICKWATCH_CACHE", r.cache)
	return r
}

func pack(t *testing.T, files map[string]string) []byte {
	t.Helper()
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for name, content := range files {
		headerErr := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		if _, err := archive.Write([]byte(content)); errors.Join(headerErr, err) != nil {
			t.Fatal(headerErr, err)
		}
	}
	if err := errors.Join(archive.Close(), compressor.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

// wantCached compares all that the cache holds, lock files aside, by base name.
func (r *registry) wantCached(t *testing.T, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	err := filepath.WalkDir(r.cache, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) == ".lock" {
			return err
		}
		content, err := os.ReadFile(path)
		got[entry.Name()] = string(content)
		return err
	})
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("the cache (error: %v; -want +got):\n%s", err, diff)
	}
}

func TestManyCallersShareOneDownload(t *testing.T) {
	r := newRegistry(t)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			dir, err := Fetch(t.Context(), r.pkg, nil)
			if _, statErr := os.Stat(filepath.Join(dir, "dist", "lib.js")); err != nil || statErr != nil {
				t.Error(err, statErr)
			}
		})
	}
	callers.Wait()
	var progress strings.Builder
	if _, err := Fetch(t.Context(), r.pkg, &progress); err != nil || progress.Len() > 0 || r.downloads.Load() != 1 {
		t.Errorf("a cached fetch gave error %v and progress %q, after %d downloads", err, &progress, r.downloads.Load())
	}
	r.wantCached(t, map[string]string{"lib.js": "the library"})
}

func TestAFailedFetchSaysWhyAndCachesNothing(t *testing.T) {
	for complaint, spoil := range map[string]func(*testing.T, *Package){
		"integrity check failed":     func(_ *testing.T, p *Package) { p.Integrity = "sha512-AAAA" },
		"the package has no gone.js": func(_ *testing.T, p *Package) { p.Files = append(p.Files, "gone.js") },
		"No matching version":        func(_ *testing.T, p *Package) { p.Version = "2.0.0" },
		"npm is not on PATH":         func(t *testing.T, _ *Package) { t.Setenv("PATH", "") },
	} {
		t.Run(complaint, func(t *testing.T) {
			r := newRegistry(t)
			spoil(t, &r.pkg)
			if _, err := Fetch(t.Context(), r.pkg, nil); err == nil || !strings.Contains(err.Error(), complaint) {
				t.Errorf("got %v", err)
			}
			r.wantCached(t, map[string]string{})
		})
	}
}

func TestACancelledDownloadEndsNpmAndCanBeRepeated(t *testing.T) {
	r := newRegistry(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hungUp := make(chan struct{})
	r.onDownload = func(req *http.Request) {
		if r.downloads.Load() == 1 {
			cancel()
			<-req.Context().Done()
			close(hungUp)
		}
	}
	if _, err := Fetch(ctx, r.pkg, nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancellation", err)
	}
	<-hungUp
	if _, err := Fetch(t.Context(), r.pkg, nil); err != nil {
		t.Fatal(err)
	}
	r.wantCached(t, map[string]string{"lib.js": "the library"})
}
