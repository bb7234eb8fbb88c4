package embedded

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strconv"
)

// oldestClickHouse is the oldest installed binary that is used.
var oldestClickHouse = release{25, 8}

var releasePattern = regexp.MustCompile(`(\d+)\.(\d+)`)

// release is a ClickHouse major version, such as 25.8.
type release struct{ year, month int }

// parseRelease reads the first version in text. It is zero if there is none.
func parseRelease(text string) release {
	var r release
	if match := releasePattern.FindStringSubmatch(text); match != nil {
		r.year, _ = strconv.Atoi(match[1])
		r.month, _ = strconv.Atoi(match[2])
	}
	return r
}

func (r release) String() string { return fmt.Sprintf("%d.%d", r.year, r.month) }

func (r release) before(other release) bool {
	return cmp.Or(cmp.Compare(r.year, other.year), cmp.Compare(r.month, other.month)) < 0
}

// clickHouseSource is a clickhouse binary, or the chDB library.
type clickHouseSource struct {
	path    string
	library bool
	release release
}

// findClickHouse picks an engine no older than the one that wrote the data.
func findClickHouse(ctx context.Context, data release, progress io.Writer) (clickHouseSource, error) {
	if path, err := exec.LookPath("clickhouse"); err == nil {
		banner, _ := exec.CommandContext(ctx, path, "server", "--version").Output() // one that cannot say is too old
		if found := parseRelease(string(banner)); !found.before(oldestClickHouse) && !found.before(data) {
			return clickHouseSource{path: path, release: found}, nil
		}
	}
	if chDBRelease.before(data) {
		return clickHouseSource{}, fmt.Errorf("the data was written by ClickHouse %s, and the embedded engine is %s: put clickhouse %[1]s or newer on PATH", data, chDBRelease)
	}
	path, err := fetchChDB(ctx, progress)
	return clickHouseSource{path: path, library: true, release: chDBRelease}, err
}

// FindClickHouse returns the path of the binary or library that a new data
// directory would use, downloading the library if need be. Progress may be nil.
func FindClickHouse(ctx context.Context, progress io.Writer) (string, error) {
	source, err := findClickHouse(ctx, release{}, progress)
	return source.path, err
}
