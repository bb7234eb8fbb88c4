package version

import (
	"runtime/debug"
	"testing"
)

func TestAnUnstampedBinaryUsesItsBuildInfo(t *testing.T) {
	checkout := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123"}, {Key: "vcs.modified", Value: modified}}
	}
	for _, build := range []struct {
		module   string
		settings []debug.BuildSetting
		want     stamp
	}{
		{"(devel)", nil, stamp{}},
		{"v1.2.0", nil, stamp{release: "v1.2.0"}},
		{"v1.2.1-0.20260102030405-abcdef012345", nil, stamp{commit: "abcdef0"}},
		{"v0.0.0-20260102030405-0123456789ab+dirty", checkout("true"), stamp{commit: "0123456-dirty"}},
		{"v1.2.0", checkout("false"), stamp{"v1.2.0", "0123456"}},
		{"v1.2.0+dirty", checkout("true"), stamp{commit: "0123456-dirty"}},
	} {
		if got := fromBuildInfo(&debug.BuildInfo{Main: debug.Module{Version: build.module}, Settings: build.settings}); got != build.want {
			t.Errorf("%s: got %+v, want %+v", build.module, got, build.want)
		}
	}
}
