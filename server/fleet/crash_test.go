package fleet

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestACrashIsNamedByItsOwnLineHoweverLongItsDump(t *testing.T) {
	for _, c := range []struct {
		frames int
		want   string
	}{{0, "fatal error: index N"}, {10, "fatal error: index N"}, {5_000, "fatal error: index N"}, {20_000, "signal: aborted"}} {
		var output tail
		fmt.Fprint(&output, strings.Repeat("a line of the match's log\n", 30_000), "fatal error: index 7\n")
		for range c.frames {
			fmt.Fprint(&output, "panic({0x1, 0x2})\n\tmain.go:12\n")
		}
		fmt.Fprint(&output, "the end\n")
		crash := DescribeCrash("signal: aborted", output.String())
		Equal(t, crash.Signature, c.want)
		if len(crash.Output) > 8<<10 || !strings.HasSuffix(crash.Output, "the end\n") {
			t.Errorf("after %d frames the output has %d bytes, and ends %q", c.frames, len(crash.Output), last([]byte(crash.Output), 20))
		}
	}
}
