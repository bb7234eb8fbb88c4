package rollout

import (
	"context"
	"time"

	"github.com/tickwatch/tickwatch/canary/internal/rule"
	"github.com/tickwatch/tickwatch/internal/pg"
)

// anyGate is the gate under which every match that was read is counted, with or without data.
const anyGate = ""

// silentAfter is how many of the baseline's matches must have had no data before a gate does without it.
const silentAfter = 100

type measureRow struct {
	cell
	Gate        string
	Past, Alone bool
	Share       float64
	Matches     int
	Newest      time.Time
}

// coverage counts the matches of each gate and build, over all maps.
type coverage map[string]struct{ canary, baseline int }

// tilt is how much likelier a canary match is than the baseline's to have data for a gate.
func (c coverage) tilt(gate string) float64 {
	with, all := c[gate], c[anyGate]
	if all.canary == 0 {
		return 1
	}
	// A baseline with no data yet is taken to have half a match's, which keeps this finite.
	return float64(with.canary) / float64(all.canary) * float64(all.baseline) / max(float64(with.baseline), 0.5)
}

func (g *gathering) measures(ctx context.Context) error {
	rows, err := pg.Structs[measureRow](ctx, g.db, excluded+`
		SELECT map, canary, gate, past, alone, share, sum(matches) AS matches, max(newest_at) AS newest
		FROM rollout_measures, x WHERE rollout = @id AND NOT bucket <@ cohorts AND `+sinceResumed("bucket")+`
		GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3, 4, 5, 6`, g.args)
	covered := coverage{}
	for _, row := range rows {
		counts := covered[row.Gate]
		if row.Canary {
			counts.canary += row.Matches
		} else {
			counts.baseline += row.Matches
		}
		covered[row.Gate] = counts
	}
	for _, row := range rows {
		if row.Gate != anyGate {
			row.Alone = row.Alone || (covered[row.Gate].baseline == 0 && covered[anyGate].baseline >= silentAfter)
			row.Share = raised(row.Share, covered.tilt(row.Gate))
			g.addMeasure(row)
		}
	}
	return err
}

func (g *gathering) addMeasure(row measureRow) {
	m, tally := g.at(row.cell)
	measured := tally.Measured[row.Gate]
	if measured.Matches += row.Matches; row.Alone {
		measured.Alone += row.Matches
	}
	if row.Past {
		measured.Past += row.Matches
		m.Events = append(m.Events, rule.Event{Gate: row.Gate, Canary: row.Canary, Share: row.Share, Alone: row.Alone, Finished: true, Count: row.Matches})
	}
	if tally.Measured == nil {
		tally.Measured = map[string]rule.Measured{}
	}
	if tally.Measured[row.Gate] = measured; row.Canary {
		g.newestMeasure[row.Gate] = latest(g.newestMeasure[row.Gate], row.Newest)
	}
}
