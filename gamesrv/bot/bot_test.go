package bot

import (
	"context"
	"errors"
	"net/netip"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/gamesrv/internal/udp"
)

// silentServer returns a socket that never answers, and a token for it.
func silentServer(t *testing.T) (*udp.Socket, []byte) {
	t.Helper()
	socket, err := udp.Listen(netip.MustParseAddrPort("127.0.0.1:0"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	token, err := assignment.ConnectToken(make([]byte, 32), "m", "ana", socket.Address(), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return socket, token
}

func TestABotCallsFromItsISPAndGivesUpOnSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, token := silentServer(t)
		isp, began := ISPs()[2], time.Now()
		err := Play(t.Context(), Config{Token: token, Player: "ana", ISP: isp})
		want := "bot ana: the game server did not answer in time: nothing from " + server.Address().String() + " for 3s"
		if err == nil || err.Error() != want || time.Since(began) != 3*time.Second {
			t.Errorf("after %s: error = %v, want %s", time.Since(began), err, want)
		}
		if request, ok := server.Read(make([]byte, 2000)); runtime.GOOS == "linux" && (!ok || !isp.Prefix.Contains(request.From.Addr())) {
			t.Errorf("the request came from %s, want %s", request.From, isp.Prefix)
		}
	})
}

func TestABotStopsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, token := silentServer(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := Play(ctx, Config{Token: token}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error = %v", err)
		}
	})
}

func TestABadConfigIsRefused(t *testing.T) {
	_, token := silentServer(t)
	for want, config := range map[string]Config{
		"token: invalid connect token: it has 5 bytes, not 2048": {Token: token[:5]},
		"skill: is 2; it must be from 0 to 1":                    {Token: token, Skill: 2},
		"loss: is 4; it must be from 0 to 1":                     {Token: token, Link: func() Link { return Link{Loss: 4} }},
		"delay: is -1s; it must be from 0 to 1s":                 {Token: token, ISP: ISP{Link: Link{Delay: -time.Second}}},
	} {
		if err := Play(t.Context(), config); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}

func TestISPsAreCleanPrivateAndApart(t *testing.T) {
	isps := ISPs()
	for i, isp := range isps {
		if isp.Link.Loss != 0 || isp.ASN < 64512 || isp.ASN > 65534 || !isp.Prefix.Addr().IsLoopback() {
			t.Errorf("%+v", isp)
		}
		for _, name := range []uint32{0, 65533, 65534, 1<<32 - 1} {
			if ip := addressIn(isp.Prefix, name); !isp.Prefix.Contains(ip) || ip == isp.Prefix.Addr() {
				t.Errorf("%s is not a host in %s", ip, isp.Prefix)
			}
		}
		for _, other := range isps[:i] {
			if other.ASN == isp.ASN || other.Prefix.Overlaps(isp.Prefix) {
				t.Errorf("%s overlaps %s", isp.Name, other.Name)
			}
		}
	}
}
