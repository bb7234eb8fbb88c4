package matcher

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/server/schedule"
)

func TestMain(m *testing.M) {
	SeedProperties()
	m.Run()
}

func party(id string, ageS int, ratings ...float64) Ticket {
	return Ticket{ID: id, CreatedAt: At(-time.Duration(ageS) * time.Second), Ratings: ratings}
}

func duels() Rules {
	return Rules{Schedule: schedule.Default(), Teams: 2, TeamSize: 1, Regions: []string{"eu", "us"}}
}

// lineups writes each match as its sorted teams.
func lineups(rules Rules, tickets ...Ticket) (all []string) {
	for _, proposal := range Match(tickets, rules, At(0)) {
		var teams []string
		for _, team := range proposal.Teams {
			var ids []string
			for _, ticket := range team {
				ids = append(ids, ticket.ID)
			}
			teams = append(teams, fmt.Sprint(slices.Sorted(slices.Values(ids))))
		}
		slices.Sort(teams)
		all = append(all, fmt.Sprint(teams, proposal.Regions))
	}
	return all
}

func TestTheWindowWidensWithTheOldestOrNewestTicket(t *testing.T) {
	rules := duels()
	Equal(t, lineups(rules, party("a", 9, 1500), party("b", 0, 1800)), nil)
	Equal(t, lineups(rules, party("a", 10, 1500), party("b", 0, 1800)), []string{"[[a] [b]] [eu us]"})
	rules.Schedule.AgeOf = schedule.Newest
	Equal(t, lineups(rules, party("a", 99, 1500), party("b", 9, 1800)), nil)
	Equal(t, lineups(rules, party("a", 99, 1500), party("b", 10, 1800)), []string{"[[a] [b]] [eu us]"})
}

func TestPriorityComesBeforeAgeAndAgeBeforeTheRest(t *testing.T) {
	old, young, between := party("old", 5, 1400), party("young", 1, 1600), party("between", 0, 1500)
	Equal(t, lineups(duels(), young, between, old), []string{"[[between] [old]] [eu us]"})
	young.Priority = true
	Equal(t, lineups(duels(), young, between, old), []string{"[[between] [young]] [eu us]"})
}

func TestAMatchIsHostedWhereItsWorstRTTIsLowest(t *testing.T) {
	a, b := party("a", 0, 1500), party("b", 0, 1500)
	a.RTTMS, b.RTTMS = map[string]float64{"eu": 10, "us": 70}, map[string]float64{"eu": 85, "us": 20}
	Equal(t, lineups(duels(), a, b), nil)
	a.CreatedAt = At(-45 * time.Second)
	Equal(t, lineups(duels(), a, b), []string{"[[a] [b]] [us eu]"})
	delete(b.RTTMS, "us")
	Equal(t, lineups(duels(), a, b), []string{"[[a] [b]] [eu]"})
}

func TestTeamsAreBalancedAndPartiesStayTogether(t *testing.T) {
	rules := duels()
	rules.TeamSize = 2
	Equal(t, lineups(rules, party("a", 0, 1450), party("b", 0, 1460), party("c", 0, 1540), party("d", 0, 1550)), []string{"[[a d] [b c]] [eu us]"})
	Equal(t, lineups(rules, party("duo", 0, 1450, 1460), party("c", 0, 1540), party("d", 0, 1550)), []string{"[[c d] [duo]] [eu us]"})
	rules.Schedule.TeamGap = schedule.Ladder{{AfterS: 0, Value: 50}}
	Equal(t, lineups(rules, party("duo", 0, 1450, 1460), party("c", 0, 1540), party("d", 0, 1550)), nil)
}

func TestPartiesThatFitTogetherAreFoundPastOnesThatDoNot(t *testing.T) {
	rules := duels()
	rules.TeamSize = 5
	of := func(id string, size int, rating float64) Ticket {
		return party(id, 0, slices.Repeat([]float64{rating}, size)...)
	}
	Equal(t, lineups(rules, of("a", 5, 1490), of("solo", 1, 1500), of("b", 5, 1510)), []string{"[[a] [b]] [eu us]"})
	Equal(t, len(lineups(rules, of("a", 3, 1480), of("b", 2, 1490), of("c", 2, 1500), of("d", 2, 1510), of("e", 3, 1520))), 1)
	Equal(t, lineups(rules, of("a", 4, 1500), of("b", 4, 1500), of("c", 2, 1500)), nil)
}

func TestAThinPoolPlaysShortHandedOnlyOnceTheScheduleAllows(t *testing.T) {
	rules := duels()
	rules.TeamSize, rules.Schedule.MinTeamSize = 5, schedule.Ladder{{AfterS: 60, Value: 1}}
	Equal(t, lineups(rules, party("a", 59, 1500), party("b", 0, 1500)), nil)
	Equal(t, lineups(rules, party("a", 60, 1500), party("b", 0, 1500)), []string{"[[a] [b]] [eu us]"})
}

func TestNoTicketIsMatchedTwiceAndNoMatchBreaksTheSchedule(t *testing.T) {
	matched := 0
	rapid.Check(t, func(r *rapid.T) {
		rules := duels()
		rules.Teams, rules.TeamSize = rapid.IntRange(1, 4).Draw(r, "teams"), rapid.IntRange(1, 5).Draw(r, "size")
		rules.Schedule.AgeOf = rapid.SampledFrom([]string{schedule.Oldest, schedule.Newest}).Draw(r, "age of")
		rules.Schedule.TeamGap = schedule.Ladder{{AfterS: 0, Value: 20}, {AfterS: 25, Value: 120}}
		rules.Schedule.MinTeamSize = schedule.Ladder{{AfterS: 50, Value: float64(max(rules.TeamSize-2, 1))}}
		var tickets []Ticket
		for i := range rapid.IntRange(0, 80).Draw(r, "tickets") {
			ticket := party(fmt.Sprint(i), rapid.IntRange(0, 90).Draw(r, "age"), rapid.SliceOfN(rapid.Float64Range(1200, 1900), 1, 3).Draw(r, "ratings")...)
			ticket.RTTMS = rapid.MapOf(rapid.SampledFrom(rules.Regions), rapid.Float64Range(5, 110)).Draw(r, "rtt")
			ticket.Priority = rapid.Bool().Draw(r, "priority")
			tickets = append(tickets, ticket)
		}
		seen := map[string]bool{}
		for _, proposal := range Match(tickets, rules, At(0)) {
			matched++
			for _, ticket := range slices.Concat(proposal.Teams...) {
				if seen[ticket.ID] {
					r.Fatalf("ticket %s is in two matches", ticket.ID)
				}
				seen[ticket.ID] = true
			}
			if broken := breach(proposal, rules); broken != "" {
				r.Fatalf("a match breaks %s", broken)
			}
		}
	})
	if matched < 100 {
		t.Errorf("only %d matches were checked", matched)
	}
}

func breach(proposal Proposal, rules Rules) string {
	mean := func(values []float64) (sum float64) {
		for _, value := range values {
			sum += value / float64(len(values))
		}
		return sum
	}
	var ages, all, means, sizes []float64
	for _, team := range proposal.Teams {
		var ratings []float64
		for _, ticket := range team {
			ages, ratings = append(ages, At(0).Sub(ticket.CreatedAt).Seconds()), append(ratings, ticket.Ratings...)
		}
		all, means, sizes = append(all, ratings...), append(means, mean(ratings)), append(sizes, float64(len(ratings)))
	}
	age := map[string]float64{schedule.Oldest: slices.Max(ages), schedule.Newest: slices.Min(ages)}[rules.Schedule.AgeOf]
	limits := rules.Schedule.At(age, rules.TeamSize)
	for _, ticket := range slices.Concat(proposal.Teams...) {
		for _, region := range proposal.Regions {
			if rtt, measured := ticket.RTTMS[region]; rtt > limits.LatencyMS || (!measured && len(ticket.RTTMS) > 0) {
				return "latency_ms"
			}
		}
	}
	const rounding = 1e-9
	switch {
	case len(proposal.Regions) == 0 || len(proposal.Teams) != rules.Teams || slices.Max(sizes) > float64(rules.TeamSize):
		return "the mode"
	case slices.Min(sizes) < float64(limits.MinTeamSize):
		return "min_team_size"
	case math.Max(slices.Max(all)-mean(all), mean(all)-slices.Min(all)) > limits.RatingWindow+rounding:
		return "rating_window"
	case slices.Max(means)-slices.Min(means) > limits.TeamGap+rounding:
		return "team_gap"
	case proposal.Spread != slices.Max(all)-slices.Min(all):
		return "its own spread"
	}
	return ""
}
