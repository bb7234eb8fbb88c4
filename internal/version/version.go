// Package version says which Tickwatch this binary is. The Makefile stamps it
// at link time; any other build falls back on what the Go toolchain recorded.
package version

import (
	"cmp"
	"regexp"
	"runtime/debug"
	"strings"
)

// Set with -ldflags -X. Either may be empty.
var release, commit string

const commitLength = 7

// pseudoVersion matches the end of the version that Go gives an untagged commit.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})$`)

// String returns the release, such as "v1.2.0", or else Commit.
func String() string {
	s := current()
	return cmp.Or(s.release, s.commit)
}

// Commit returns the short git commit, with "-dirty" appended if the work tree
// had changes, or "unknown".
func Commit() string { return current().commit }

type stamp struct{ release, commit string }

func current() stamp {
	s := stamp{release, commit}
	if info, ok := debug.ReadBuildInfo(); ok && s == (stamp{}) {
		s = fromBuildInfo(info)
	}
	s.commit = cmp.Or(s.commit, "unknown")
	return s
}

func fromBuildInfo(info *debug.BuildInfo) stamp {
	var s stamp
	module, dirty := strings.CutSuffix(info.Main.Version, "+dirty")
	if match := pseudoVersion.FindStringSubmatch(module); match != nil {
		s.commit = match[1]
	} else if strings.HasPrefix(module, "v") && !dirty {
		s.release = module
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			s.commit = setting.Value
		case "vcs.modified":
			dirty = setting.Value == "true"
		}
	}
	s.commit = s.commit[:min(len(s.commit), commitLength)]
	if dirty && s.commit != "" {
		s.commit += "-dirty"
	}
	return s
}
