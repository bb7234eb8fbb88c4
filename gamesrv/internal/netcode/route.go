package netcode

import (
	"fmt"
	"net/netip"
	"time"
)

// route is the part of a token that both sides read: where to connect, and with which keys.
type route struct {
	timeout   time.Duration // negative: never time out
	servers   []netip.AddrPort
	clientKey Key // seals what the client sends
	serverKey Key // seals what the server sends
}

func (r route) timedOut(heard, now time.Time) bool {
	return r.timeout >= 0 && now.Sub(heard) > r.timeout
}

func (r route) append(b []byte) []byte {
	b = le.AppendUint32(b, uint32(int32(r.timeout/time.Second)))
	b = le.AppendUint32(b, uint32(len(r.servers)))
	for _, server := range r.servers {
		if ip := server.Addr().Unmap(); ip.Is4() {
			b = append(append(b, addressIPv4), ip.AsSlice()...)
		} else {
			groups := swapPairs(ip.As16())
			b = append(append(b, addressIPv6), groups[:]...)
		}
		b = le.AppendUint16(b, server.Port())
	}
	return append(append(b, r.clientKey[:]...), r.serverKey[:]...)
}

// swapPairs converts an IPv6 address between network order and little-endian groups.
func swapPairs(ip [16]byte) [16]byte {
	for i := 0; i < len(ip); i += 2 {
		ip[i], ip[i+1] = ip[i+1], ip[i]
	}
	return ip
}

// reader consumes a token. It needs no bounds checks of its own: both parts of
// a token have a fixed size that holds the longest route.
type reader []byte

func (r *reader) take(n int) []byte {
	taken := (*r)[:n]
	*r = (*r)[n:]
	return taken
}

func (r *reader) uint64() uint64 { return le.Uint64(r.take(8)) }

func (r *reader) route() (route, error) {
	parsed := route{timeout: time.Duration(int32(le.Uint32(r.take(4)))) * time.Second}
	count := le.Uint32(r.take(4))
	if count < 1 || count > maxAddresses {
		return route{}, fmt.Errorf("it names %d servers; the range is 1 to %d", count, maxAddresses)
	}
	for range count {
		var ip netip.Addr
		switch kind := r.take(1)[0]; kind {
		case addressIPv4:
			ip = netip.AddrFrom4([4]byte(r.take(4)))
		case addressIPv6:
			ip = netip.AddrFrom16(swapPairs([16]byte(r.take(16)))).Unmap()
		default:
			return route{}, fmt.Errorf("it has an address of unknown type %d", kind)
		}
		parsed.servers = append(parsed.servers, netip.AddrPortFrom(ip, le.Uint16(r.take(2))))
	}
	parsed.clientKey = Key(r.take(len(Key{})))
	parsed.serverKey = Key(r.take(len(Key{})))
	return parsed, nil
}
