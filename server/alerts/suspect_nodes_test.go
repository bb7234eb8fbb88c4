package alerts

import (
	"fmt"
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
)

func TestSlowFramesNameTheNodesThatStandOut(t *testing.T) {
	f := newFleet(t, "frame_time").withTelemetry()
	f.edit("frame_time", Edit{ForS: new(0)})
	// Each round is alone in the rule's window.
	round := func(frames int, ms ...int) *Suspect {
		f.now = f.now.Add(10 * time.Minute)
		for n, took := range ms {
			f.send(telemetry.Frames, 1, fmt.Sprintf(`{"match":"m%d","node":"n%[1]d","build":"1.0","map":"dust","frame_histogram":[[%d,%d]]}`, n, 1000*took, frames))
		}
		f.after(time.Minute)
		return f.only().Suspect
	}
	named := round(6000, 2, 20, 40, 1)
	Equal(t, named.Nodes, []string{"n2", "n1"})
	Contains(t, named.Evidence, "Frame time p99 is ", " or more on 2 of 4 nodes, and at most ")
	Equal(t, round(3000, 2, 20, 40, 1), named) // Too few frames to judge a node.
	Equal(t, round(3000, 20, 2, 2, 1), nil)    // The suspects have recovered.
	Equal(t, round(6000, 2, 20, 40, 1), named)
	Equal(t, round(6000, 20, 20, 40, 1), nil)
	Equal(t, round(6000, 14, 17, 13, 14), nil)
	Equal(t, round(6000, 40), nil)
}
