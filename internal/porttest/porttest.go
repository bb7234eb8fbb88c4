// Package porttest finds ports for tests that cannot keep a listener open.
package porttest

import (
	"math/rand/v2"
	"net"
)

// Spare returns a loopback port that is free for UDP and TCP. It is below the
// ports that the system hands out, so no other test's socket is given it.
func Spare() int {
	for {
		port := 20_000 + rand.N(10_000)
		udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err != nil {
			continue
		}
		tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if udp.Close() == nil && err == nil && tcp.Close() == nil {
			return port
		}
	}
}

// SpareAddress is Spare as host:port. Until the test listens there, it refuses connections.
func SpareAddress() string {
	return (&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: Spare()}).String()
}
