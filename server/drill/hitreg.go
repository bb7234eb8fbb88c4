package drill

import (
	"context"
	"fmt"
	"slices"

	"github.com/tickwatch/tickwatch/server/network"
)

// detourMS is the median RTT at which the model's jitter puts 9% of windows past clampsFromMS.
const detourMS = 138

func hitReg() Drill {
	fleet := twoRegions()
	fleet.MatchesPerS = 3 // Shots are far fewer than packets.
	return Drill{Name: "hit-reg", Story: "A routing change pushes 9% of two ISPs' shots past the rewind cap.", Fleet: fleet, script: hitRegScript}
}

func hitRegScript(f Fleet) script {
	route := newBadRoute(f, "network_clamps")
	return script{
		trouble: route.trouble(func(l link) link {
			l.rttMS = detourMS
			return l
		}),
		begin: func(context.Context, *Run) error { return nil },
		look: func(ctx context.Context, r *Run) (string, bool, error) {
			firing, err := route.firing(ctx, r)
			return route.standing(r, firing), false, err
		},
		longest: route.from + namedWithin,
		score: func(ctx context.Context, r *Run) ([]Check, error) {
			checks, err := route.score(ctx, r)
			if err != nil {
				return nil, err
			}
			blamed, err := route.blamedOnLatency(ctx, r)
			return append(checks, exactly("of those ISPs, whose page blames latency and not the servers", blamed, len(route.asns))), err
		},
	}
}

// blamedOnLatency asks what each ISP's page asks.
func (b badRoute) blamedOnLatency(ctx context.Context, r *Run) (count int, err error) {
	survey, err := network.NewDetector(r.stack.Metrics).Survey(ctx, network.DefaultLimits(), r.Now(), r.Now())
	if err != nil {
		return 0, err
	}
	for _, s := range survey.Standings() {
		if s.Region != b.region || !slices.ContainsFunc(b.asns, func(asn uint32) bool { return fmt.Sprint(asn) == s.ASN }) {
			continue
		}
		diagnosis, err := survey.ExplainClamps(ctx, r.stack.Metrics, s)
		if err != nil {
			return 0, err
		}
		if diagnosis.Culprit == network.Latency {
			count++
		}
	}
	return count, nil
}
