package webhooks

import (
	"net/netip"
	"testing"
)

func TestLinkLocalAndMetadataAddressesAreForbiddenHoweverWritten(t *testing.T) {
	for address, want := range map[string]bool{
		"169.254.169.254": true, "::ffff:169.254.169.254": true, "64:ff9b::a9fe:a9fe": true, "fe80::1%eth0": true,
		"fd00:ec2::254": true, "fd00:ec2:0::254%eth0": true, "100.100.100.200": true, "0.0.0.0": true, "::": true, "224.0.0.1": true,
		"127.0.0.1": false, "::1": false, "10.0.0.7": false, "fd12::1": false, "192.0.2.1": false, "64:ff9b::c000:201": false,
	} {
		if got := forbidden(netip.MustParseAddr(address)); got != want {
			t.Errorf("forbidden(%s) = %t", address, got)
		}
	}
}
