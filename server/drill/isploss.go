package drill

import (
	"context"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/server/network/forgiveness"
	"github.com/tickwatch/tickwatch/server/network/steering"
	"github.com/tickwatch/tickwatch/server/schedule"
)

const (
	ispLossRatio = 0.04
	// judgedWithin is how long after its end a match has been looked at for forgiveness.
	judgedWithin = forgiveness.Settle + 20*time.Second
)

func ispLoss() Drill {
	return Drill{Name: "isp-loss", Story: "Two ISPs into one region lose 4% of packets, and every server is healthy.", Fleet: twoRegions(), script: ispLossScript}
}

func ispLossScript(f Fleet) script {
	route := newBadRoute(f, "network_loss")
	terms := forgiveness.Terms{LossRatio: forgivableLoss, LossyS: int(min(2*time.Minute, f.MatchLength/2).Seconds()), PerWeek: 10}
	steeredAt := map[uint32]time.Time{}
	return script{
		trouble: route.trouble(func(l link) link {
			l.loss += ispLossRatio
			return l
		}),
		begin: func(ctx context.Context, r *Run) error {
			_, err := forgiveness.Save(ctx, r.stack.DB, r.intent(), forgiveness.Policy{Mode: modeName, Enabled: true, Terms: terms})
			return err
		},
		// The script plays the operator, who steers whomever an alert names.
		look: func(ctx context.Context, r *Run) (string, bool, error) {
			firing, err := route.firing(ctx, r)
			for _, alert := range firing {
				asn, notISP := steering.ParseASN(alert.Labels["asn"])
				if _, done := steeredAt[asn]; err == nil && notISP == nil && !done {
					steeredAt[asn] = r.Now()
					_, err = steering.Start(ctx, r.stack.DB, r.intent(), steering.Route{ASN: asn, Region: alert.Labels["region"]}, time.Hour)
				}
			}
			if len(steeredAt) > 0 {
				return route.standing(r, firing) + "; steering", false, err
			}
			return route.standing(r, firing), false, err
		},
		// The matches that were running when the loss began must end and be judged.
		longest: route.from + max(f.MatchLength+judgedWithin, namedWithin),
		score: func(ctx context.Context, r *Run) ([]Check, error) {
			named, err := route.score(ctx, r)
			if err != nil {
				return nil, err
			}
			steered, err := route.scoreSteering(ctx, r, steeredAt)
			if err != nil {
				return nil, err
			}
			forgiven, err := scoreForgiveness(ctx, r, time.Duration(terms.LossyS)*time.Second)
			return slices.Concat(named, steered, forgiven), err
		},
	}
}

func (b badRoute) scoreSteering(ctx context.Context, r *Run, steeredAt map[uint32]time.Time) ([]Check, error) {
	limit := schedule.Default().At(schedule.ExpiryS, 1).LatencyMS
	var ids, homes, kinds []string
	for _, g := range r.world.linked {
		kind := "other"
		if g.home == b.region && slices.ContainsFunc(g.players, func(p *player) bool {
			at, steered := steeredAt[p.ASN]
			return steered && g.match.StartedAt.After(at)
		}) {
			if kind = "movable"; g.rttMS[r.drill.Fleet.Regions[1]] > limit {
				kind = "too far"
			}
		}
		ids, homes, kinds = append(ids, g.match.ID), append(homes, g.home), append(kinds, kind)
	}
	var moved, left, tooFar, needless int
	err := r.stack.DB.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE kind = 'movable' AND region <> home), count(*) FILTER (WHERE kind = 'movable' AND region = home),
			count(*) FILTER (WHERE kind = 'too far' AND region <> home), count(*) FILTER (WHERE kind = 'other' AND region <> home)
		FROM unnest($1::text[], $2::text[], $3::text[]) AS asked (id, home, kind) JOIN matches USING (id)`, ids, homes, kinds,
	).Scan(&moved, &left, &tooFar, &needless)
	return []Check{
		atLeast("matches steered to the neighbouring region", moved, 1),
		atMost("matches of those ISPs that could have moved and did not", left, 0),
		atMost("matches moved past the latency limit", tooFar, 0),
		atMost("matches moved with no steered player", needless, 0),
	}, err
}

// scoreForgiveness holds the ledger to how long each defeated player's rows showed loss.
func scoreForgiveness(ctx context.Context, r *Run, after time.Duration) ([]Check, error) {
	var ids, players []string
	var due []bool
	owed := 0
	for _, g := range r.world.linked {
		for i, p := range g.players {
			if g.result.Outcome != matches.OutcomeCompleted || g.result.Ranks[i%2] == 1 || g.lossy[p.ID] <= after {
				continue
			}
			judged := r.Now().Sub(g.result.EndedAt) >= judgedWithin
			if ids, players, due = append(ids, g.match.ID), append(players, p.ID), append(due, judged); judged {
				owed++
			}
		}
	}
	var repaid, undeserved int
	err := r.stack.DB.QueryRow(ctx, `
		WITH deserving AS (
			SELECT m.key AS match_key, p.key AS player_key, due
			FROM unnest($1::text[], $2::text[], $3::boolean[]) AS d (match, player, due) JOIN matches m ON m.id = d.match JOIN players p ON p.id = d.player)
		SELECT (SELECT count(*) FROM deserving d WHERE due AND 0 = (
				SELECT sum(mu_delta) FROM rating_ledger l WHERE (l.match_key, l.player_key) = (d.match_key, d.player_key))),
			(SELECT count(*) FROM rating_ledger WHERE kind = 'forgive' AND (match_key, player_key) NOT IN (SELECT match_key, player_key FROM deserving))`,
		ids, players, due).Scan(&repaid, &undeserved)
	return []Check{
		exactly("defeats under heavy loss that cost no rating", repaid, max(owed, 1)),
		atMost("other defeats forgiven", undeserved, 0),
	}, err
}
