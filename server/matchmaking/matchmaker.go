package matchmaking

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/internal/pg"
	"github.com/tickwatch/tickwatch/server/fleet"
	"github.com/tickwatch/tickwatch/server/matchmaking/internal/matcher"
	"github.com/tickwatch/tickwatch/server/rotation"
	"github.com/tickwatch/tickwatch/server/schedule"
)

// Fleet hands out Ready game servers.
type Fleet interface {
	Regions() []string
	// Reserve takes a Ready server out of the buffer, if there is one.
	Reserve(region, build string) (fleet.Reservation, bool)
}

// Config is what a Matchmaker needs.
type Config struct {
	DB pg.DB
	// Fleet is nil where someone else allocates; tickets then wait, saying so.
	Fleet      Fleet
	Seed       uint64
	Registerer prometheus.Registerer
}

// Matchmaker turns waiting tickets into matches. One Step runs at a time.
type Matchmaker struct {
	db          pg.DB
	fleet       Fleet
	random      *rand.Rand
	allocations *prometheus.CounterVec
}

// New returns a matchmaker.
func New(config Config) *Matchmaker {
	return &Matchmaker{
		db: config.DB, fleet: config.Fleet,
		random: rand.New(rand.NewPCG(config.Seed, 0)),
		allocations: promauto.With(config.Registerer).NewCounterVec(prometheus.CounterOpts{
			Name: "tickwatch_allocations_total",
			Help: "Proposed matches by what became of them: allocated, fallback (to another build), no_server or withdrawn.",
		}, []string{"result"}),
	}
}

// pool is the tickets that may play together, with where they may do so.
type pool struct {
	mode          rotation.Mode
	clientVersion string
	tickets       map[string]Ticket
	schedule      schedule.Revision
	builds        canary.Builds
	maps, regions []string
}

// Step requeues, expires and matches once. It reads schedules, shares and
// halts afresh, so a change applies from the next step.
func (m *Matchmaker) Step(ctx context.Context, now time.Time) error {
	if err := errors.Join(requeue(ctx, m.db, now), expire(ctx, m.db, now)); err != nil {
		return err
	}
	waiting, err := pg.Structs[Ticket](ctx, m.db, `SELECT * FROM tickets WHERE state = 'waiting' ORDER BY priority DESC, key`)
	if err != nil || len(waiting) == 0 {
		return err
	}
	builds, err := canary.Load(ctx, m.db)
	if err != nil {
		return err
	}
	switches, err := rotation.LoadSwitches(ctx, m.db, now)
	if err != nil {
		return err
	}
	var failures []error
	for _, tickets := range byPool(waiting) {
		failures = append(failures, m.matchPool(ctx, tickets, builds, switches, now))
	}
	return errors.Join(failures...)
}

// byPool splits tickets by mode and client version, keeping their order.
func byPool(tickets []Ticket) (pools [][]Ticket) {
	index := map[[2]string]int{}
	for _, ticket := range tickets {
		key := [2]string{ticket.Mode, ticket.ClientVersion}
		if _, seen := index[key]; !seen {
			index[key], pools = len(pools), append(pools, nil)
		}
		pools[index[key]] = append(pools[index[key]], ticket)
	}
	return pools
}

func (m *Matchmaker) matchPool(ctx context.Context, tickets []Ticket, builds canary.Builds, switches rotation.Switches, now time.Time) (err error) {
	p := pool{clientVersion: tickets[0].ClientVersion, builds: builds, tickets: map[string]Ticket{}}
	if p.mode, err = rotation.GetMode(ctx, m.db, tickets[0].Mode); err != nil {
		return err
	}
	if p.schedule, err = schedule.Current(ctx, m.db, p.mode.Name); err != nil {
		return err
	}
	obstacle := p.open(m.fleet, switches)
	waitingFor := map[string]string{}
	var candidates []matcher.Ticket
	for _, t := range tickets {
		p.tickets[t.ID] = t
		if waitingFor[t.ID] = obstacle; obstacle == "" {
			waitingFor[t.ID] = p.outOfReach(t)
			candidates = append(candidates, matcher.Ticket{ID: t.ID, CreatedAt: t.CreatedAt, Priority: t.Priority, Ratings: t.ratings(), RTTMS: t.RTTMS})
		}
	}
	rules := matcher.Rules{Schedule: p.schedule.Schedule, Teams: p.mode.Teams, TeamSize: p.mode.TeamSize, Regions: p.regions}
	for _, proposal := range matcher.Match(candidates, rules, now) {
		result, err := m.allocate(ctx, p, proposal, now)
		if err != nil {
			return err
		}
		m.allocations.WithLabelValues(string(result)).Inc()
		if result == noServer {
			for _, t := range slices.Concat(proposal.Teams...) {
				waitingFor[t.ID] = "a Ready server in " + proposal.Regions[0]
			}
		}
	}
	return m.explain(ctx, tickets, waitingFor)
}

// open finds the pool's maps and regions, or says why nothing can be played.
func (p *pool) open(servers Fleet, switches rotation.Switches) (obstacle string) {
	if servers == nil {
		return "a fleet: none is configured"
	}
	p.regions = slices.DeleteFunc(slices.Clone(servers.Regions()), func(name string) bool { return switches.Off(rotation.KindRegion, name) })
	on := slices.DeleteFunc(slices.Clone(p.mode.Maps), func(name string) bool { return switches.Off(rotation.KindMap, name) })
	p.maps = slices.DeleteFunc(slices.Clone(on), func(name string) bool {
		return !slices.ContainsFunc(p.regions, func(region string) bool {
			return len(p.builds.Odds(canary.Slot{Mode: p.mode.Name, Map: name, Region: region, ClientVersion: p.clientVersion})) > 0
		})
	})
	switch {
	case switches.Off(rotation.KindMode, p.mode.Name):
		return "the mode to be switched on"
	case len(p.regions) == 0:
		return "a region to be switched on"
	case len(p.mode.Maps) == 0:
		return "a map: the mode lists none"
	case len(on) == 0:
		return "a map to be switched on"
	case len(p.maps) == 0 && slices.ContainsFunc(p.builds, canary.Build.Serving) &&
		!slices.ContainsFunc(p.builds, func(b canary.Build) bool { return b.Serving() && b.Accepts(p.clientVersion) }):
		return fmt.Sprintf("a build that accepts client version %q", p.clientVersion)
	case len(p.maps) == 0:
		return "a build that is not halted"
	}
	return ""
}

// outOfReach says so if even the last step of the schedule gives the ticket no region.
func (p *pool) outOfReach(ticket Ticket) string {
	limit := p.schedule.At(schedule.ExpiryS, p.mode.TeamSize).LatencyMS
	reachable := func(region string) bool {
		rtt, measured := ticket.RTTMS[region]
		return len(ticket.RTTMS) == 0 || (measured && rtt <= limit)
	}
	if slices.ContainsFunc(p.regions, reachable) {
		return ""
	}
	return "an open region within the latency limit"
}

// explain stores what each ticket waits for, where that has changed.
func (m *Matchmaker) explain(ctx context.Context, tickets []Ticket, waitingFor map[string]string) error {
	var keys []int64
	var reasons []string
	for _, t := range tickets {
		if t.WaitingFor != waitingFor[t.ID] {
			keys, reasons = append(keys, t.Key), append(reasons, waitingFor[t.ID])
		}
	}
	if len(keys) == 0 {
		return nil
	}
	_, err := m.db.Exec(ctx, `
		UPDATE tickets t SET waiting_for = reason FROM unnest($1::bigint[], $2::text[]) AS w (key, reason)
		WHERE t.key = w.key AND state = 'waiting'`, keys, reasons)
	return err
}
