package network

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tickwatch/tickwatch/server/objective"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// clampsFromMS is about the least RTT at which a 200 ms rewind cap is reached: 133 ms at 30 Hz, 169 ms at 64 Hz.
const clampsFromMS = 130

// Culprit is why shots pass the rewind cap.
type Culprit string

// The culprits.
const (
	Latency Culprit = "latency"
	Servers Culprit = "servers"
	Both    Culprit = "latency and servers"
	Unclear Culprit = "unclear"
)

// Diagnosis says why an ISP's shots are clamped in a region.
type Diagnosis struct {
	Culprit  Culprit
	Sentence string
}

// ExplainClamps weighs an ISP's RTT against the state of the servers that its players share with others.
func (s *Survey) ExplainClamps(ctx context.Context, reader *metrics.Reader, standing Standing) (Diagnosis, error) {
	var rtt, overruns metrics.Item
	group, ctx := errgroup.WithContext(ctx)
	ask := func(into *metrics.Item, metric string, filter map[string]string) {
		group.Go(func() error {
			result, err := reader.Query(ctx, metrics.Request{Metric: metric, Filter: filter, From: s.From, To: s.To}, s.To)
			if len(result.Items) > 0 {
				*into = result.Items[0]
			}
			return err
		})
	}
	ask(&rtt, "rtt_p95_ms", map[string]string{"region": standing.Region, "asn": standing.ASN})
	ask(&overruns, "frame_overrun_ratio", map[string]string{"region": standing.Region})
	if err := group.Wait(); err != nil {
		return Diagnosis{}, err
	}
	blamed := slices.ContainsFunc(s.Troubles, func(t Trouble) bool {
		return t.Symptom == Clamps && (t.Cause == Build || (t.Cause == Node && t.Region == standing.Region))
	})
	return diagnose(standing, rtt, overruns, blamed), nil
}

// diagnose is told whether a node or a build already stands out for clamps.
func diagnose(standing Standing, rttP95, overruns metrics.Item, serverBlamed bool) Diagnosis {
	clamps, rtt := standing.Level(Clamps), standing.Level(RTT)
	frames := objective.Of("frame_overrun_ratio").Judge(overruns.Value, overruns.Samples)
	slow := rttP95.Samples > 0 && rttP95.Value >= clampsFromMS
	shared := clamps.HasPeers && clamps.Peers >= clamps.Value/2

	facts := []string{"Its rows give no RTT."}
	if rttP95.Samples > 0 {
		facts[0] = fmt.Sprintf("Its RTT is %s at p95 and %s at the median", RTT.format(rttP95.Value), RTT.format(rtt.Value))
		if rtt.OfWeek || rtt.HasPeers {
			facts[0] += ", where " + RTT.format(rtt.Usual) + " is usual"
		}
		facts[0] += fmt.Sprintf("; clamping starts from about %d ms.", clampsFromMS)
	}
	if clamps.HasPeers {
		facts = append(facts, "On the same servers, the healthiest ISPs have "+Clamps.format(clamps.Peers)+" clamped.")
	}
	if frames == objective.Thin {
		facts = append(facts, "There is too little frames telemetry to judge the servers' own timing.")
	} else {
		facts = append(facts, Clamps.format(overruns.Value)+" of the servers' frames overran.")
	}

	culprit, verdict := Unclear, "Neither latency nor the servers explain"
	switch servers := frames == objective.Missed || serverBlamed; {
	case slow && servers && (shared || !clamps.HasPeers): // Servers that spare other ISPs are not the cause.
		culprit, verdict = Both, "Both latency and the servers may explain"
	case slow:
		culprit, verdict = Latency, "Latency, not the servers, explains"
	case servers || (shared && rttP95.Samples > 0):
		culprit, verdict = Servers, "The servers or their rewind cap, not latency, explain"
	}
	return Diagnosis{culprit, fmt.Sprintf("%s its %s of clamped shots in %s. %s", verdict, Clamps.format(clamps.Value), standing.Region, strings.Join(facts, " "))}
}
