package assignment_test

import (
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/internal/fault"
)

func valid() assignment.Assignment {
	return assignment.Assignment{
		Match: "m-1", Mode: "ranked", Map: "harbor", DurationS: 30, Key: make([]byte, 32), Seed: 7,
		Teams: [][]assignment.Player{{{ID: "ana", ASN: 64512, InputDevice: "mouse"}}, {{ID: "bo"}}},
	}
}

func TestTheWireFormatIsStable(t *testing.T) {
	a := valid()
	line, err := json.Marshal(assignment.Command{Command: assignment.CommandPlay, Assignment: &a})
	want := `{"command":"play","assignment":{"match":"m-1","mode":"ranked","map":"harbor",` +
		`"teams":[[{"id":"ana","asn":64512,"input_device":"mouse"}],[{"id":"bo"}]],` +
		`"duration_s":30,"key":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=","seed":7}}`
	if diff := cmp.Diff(want, string(line)); diff != "" || err != nil || a.Validate() != nil {
		t.Errorf("errors %v and %v (-want +got):\n%s", err, a.Validate(), diff)
	}
}

func TestABadAssignmentIsRefusedAtItsField(t *testing.T) {
	for want, change := range map[string]func(*assignment.Assignment){
		"match: must not be empty":                               func(a *assignment.Assignment) { a.Match = "" },
		"key: has 3 bytes; it must have 32":                      func(a *assignment.Assignment) { a.Key = a.Key[:3] },
		"duration_s: is 0; it must be above 0 and at most 86400": func(a *assignment.Assignment) { a.DurationS = 0 },
		"teams: must not be empty":                               func(a *assignment.Assignment) { a.Teams = nil },
		"teams[1]: has no players":                               func(a *assignment.Assignment) { a.Teams[1] = nil },
		`teams[1][0].id: "ana" is on the roster twice`:           func(a *assignment.Assignment) { a.Teams[1][0].ID = "ana" },
	} {
		a := valid()
		change(&a)
		if err := a.Validate(); !fault.Is(err, fault.Invalid) || err.Error() != want {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}

func TestConnectTokensTakeTheLongestIDsAndNeedAnAddress(t *testing.T) {
	key, long, server := make([]byte, 32), strings.Repeat("x", 128), netip.MustParseAddrPort("127.0.0.1:4000")
	if token, err := assignment.ConnectToken(key, long, long, server, time.Now()); err != nil || len(token) != 2048 {
		t.Errorf("got %d bytes and error %v", len(token), err)
	}
	if _, err := assignment.ConnectToken(key, "m", "p", netip.AddrPort{}, time.Now()); fault.From(err).Field != "server" {
		t.Errorf("no address: error = %v", err)
	}
	if _, err := assignment.ConnectToken(nil, "m", "p", server, time.Now()); fault.From(err).Field != "key" {
		t.Errorf("no key: error = %v", err)
	}
}
