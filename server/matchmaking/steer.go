package matchmaking

import (
	"time"

	"github.com/tickwatch/tickwatch/server/network/steering"
)

// steeredRTT is the ticket's RTTs without the regions that a steer keeps it from.
func (p *pool) steeredRTT(t Ticket, rules steering.Rules, now time.Time) map[string]float64 {
	if !rules.Any() || now.Sub(t.CreatedAt) >= steering.Patience {
		return t.RTTMS
	}
	party := steering.Party{Mode: t.Mode, RTTMS: t.RTTMS}
	for _, member := range t.Members {
		party.ASNs = append(party.ASNs, member.ASN)
	}
	regions := rules.Regions(party, p.regions)
	if regions == nil {
		return t.RTTMS
	}
	kept := make(map[string]float64, len(regions))
	for _, region := range regions {
		kept[region] = t.RTTMS[region]
	}
	return kept
}
