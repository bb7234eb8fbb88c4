package bot

import (
	"net/netip"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
)

// maxDelay keeps a handshake within a bot's patience.
const maxDelay = time.Second

// Link is an emulated network path. Each figure applies in each direction, so
// the round trip is twice Delay.
type Link struct {
	// Delay is the mean. A packet's own delay is uniform within Jitter of it.
	Delay, Jitter time.Duration
	// Loss is the chance, from 0 to 1, that a packet is dropped.
	Loss float64
}

// Validate refuses a link that cannot be emulated.
func (l Link) Validate() error {
	switch {
	case l.Delay < 0 || l.Delay > maxDelay:
		return fault.AtField("delay", "is %s; it must be from 0 to %s", l.Delay, maxDelay)
	case l.Jitter < 0 || l.Jitter > maxDelay:
		return fault.AtField("jitter", "is %s; it must be from 0 to %s", l.Jitter, maxDelay)
	case !(l.Loss >= 0 && l.Loss <= 1):
		return fault.AtField("loss", "is %g; it must be from 0 to 1", l.Loss)
	}
	return nil
}

// ISP is a network that bots play from.
type ISP struct {
	Name string
	ASN  uint32
	// Prefix holds its bots' source addresses.
	Prefix netip.Prefix
	Link   Link
}

// ISPs returns six fictional networks, nearest first, with private ASNs and
// loopback prefixes. None loses packets. The last is beyond the default rewind cap.
func ISPs() []ISP {
	isp := func(n byte, name string, rtt, jitter time.Duration) ISP {
		return ISP{
			Name:   name,
			ASN:    64511 + uint32(n),
			Prefix: netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 10 + n}), 16),
			Link:   Link{Delay: rtt / 2, Jitter: jitter},
		}
	}
	const ms = time.Millisecond
	return []ISP{
		isp(1, "Alder Fibre", 12*ms, ms/2),
		isp(2, "Brightwire", 24*ms, ms),
		isp(3, "Cobalt Cable", 40*ms, 2*ms),
		isp(4, "Dunmore DSL", 58*ms, 3*ms),
		isp(5, "Ember Mobile", 84*ms, 6*ms),
		isp(6, "Farreach Satellite", 230*ms, 5*ms),
	}
}
