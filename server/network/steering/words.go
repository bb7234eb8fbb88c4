package steering

import (
	"fmt"
	"slices"
)

// describe puts the preview into the sentences that console and command line both show.
func (p *Preview) describe(open []string) {
	p.Effects, p.Warnings = []string{}, []string{}
	say := func(format string, args ...any) { p.Effects = append(p.Effects, fmt.Sprintf(format, args...)) }
	warn := func(format string, args ...any) { p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...)) }
	for _, move := range p.Moves {
		say("%s with recent tickets would play in %s, at a median RTT of %.0f ms in place of %.0f ms.", count(move.Players), move.Region, move.RTTMS, move.BeforeMS)
	}
	if p.Stay > 0 {
		say("%s would stay in %s, since every other region is past their latency limit, off, or steered from too.", count(p.Stay), p.Region)
	}
	for _, seen := range p.Seen {
		loss := ""
		if seen.LossRatio != nil {
			loss = fmt.Sprintf(", and %.1f%% packet loss in the last minute", 100**seen.LossRatio)
		}
		say("%s of this ISP in %s had a median RTT of %.0f ms lately%s.", count(seen.Players), seen.Region, seen.RTTMS, loss)
	}
	say("Running matches play on. A ticket that has waited %.0f minutes may use %s again.", Patience.Minutes(), p.Region)
	say("An outside matchmaker is steered if it gives /v1/allocations asns and rtt_ms, or reads /v1/routing.")

	switch {
	case p.To != "" && !slices.Contains(open, p.To):
		warn("%s is switched off, so nobody would move.", p.To)
	case !slices.ContainsFunc(open, func(region string) bool { return region != p.Region }):
		warn("No other region is open, so nobody would move.")
	case len(p.Moves) == 0 && p.Stay > 0:
		warn("Nobody with a recent ticket could move.")
	case len(p.Moves) == 0:
		warn("No recent ticket from this ISP has %s as its nearest region, so how many can move is unknown.", p.Region)
	}
	if p.Unread {
		warn("ClickHouse did not answer, so this is from tickets alone.")
		return
	}
	for _, region := range p.destinations(open) {
		switch at := slices.IndexFunc(p.Seen, func(seen Presence) bool { return seen.Region == region }); {
		case at >= 0 && p.Seen[at].Lossy:
			warn("This ISP loses %.1f%% of packets in %s too, so moving its players there may not help.", 100**p.Seen[at].LossRatio, region)
		case (at < 0 || p.Seen[at].LossRatio == nil) && (len(p.Moves) > 0 || p.To != ""):
			warn("This ISP's loss in %s is unknown: no packets of its were reported there in the last minute.", region)
		}
	}
}

// destinations is where players would go or, if no ticket shows that, where they might.
func (p *Preview) destinations(open []string) (regions []string) {
	for _, move := range p.Moves {
		regions = append(regions, move.Region)
	}
	if len(regions) > 0 {
		return regions
	}
	return slices.DeleteFunc(slices.Clone(open), func(region string) bool { return region == p.Region || (p.To != "" && region != p.To) })
}

func count(players int) string {
	if players == 1 {
		return "1 player"
	}
	return fmt.Sprintf("%d players", players)
}
