package asn

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/asn/asntest"
)

var low, high = netip.MustParseAddr("100.0.0.1"), netip.MustParseAddr("200.0.0.1")

func TestBothLayoutsGiveNumberAndName(t *testing.T) {
	for _, record := range []map[string]any{
		{"autonomous_system_number": uint32(4200000000), "autonomous_system_organization": "Far Net"},
		{"asn": "AS4200000000", "as_name": "Far Net", "country": "Chile"},
		{"asn": "AS4200000000", "name": "Far Net"},
	} {
		file := Must(OpenFile(asntest.Write(t, filepath.Join(t.TempDir(), "asn.mmdb"), record)))(t)
		resolver := NewResolver([]telemetry.ASNRange{{Prefix: netip.MustParsePrefix("127.0.0.0/8"), ASN: 64512}}, file)
		for address, want := range map[string]uint32{"100.0.0.1": 4200000000, "::ffff:100.0.0.1": 4200000000, "127.0.0.1": 64512, "200.0.0.1": 0, "2001:db8::1": 0} {
			Equal(t, resolver.Resolve(netip.MustParseAddr(address)), want)
		}
		Equal(t, file.Current().Name(4200000000), "Far Net")
	}
}

func TestAChangedFileIsTakenOnlyWhenItIsWhole(t *testing.T) {
	path := asntest.Write(t, filepath.Join(t.TempDir(), "asn.mmdb"), map[string]any{"asn": "AS1"})
	file := Must(OpenFile(path))(t)
	resolver := NewResolver(nil, file)
	next, cities := asntest.Bytes(map[string]any{"asn": "AS2"}), asntest.Bytes(map[string]any{"city": "Lima"})
	version := 0
	rewrite := func(content []byte) {
		version++
		Do(t, cmp.Or(os.WriteFile(path, content, 0o600), os.Chtimes(path, At(0), At(time.Duration(version)*time.Second))))
	}
	wantOld := func(why string) {
		t.Helper()
		for range 2 {
			if taken, err := file.Reload(); taken || err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("taken %v, with the error %v; want one with %q", taken, err, why)
			}
		}
		Equal(t, resolver.Resolve(low), 1)
	}
	for length := range next {
		rewrite(next[:length])
		wantOld("not a whole mmdb file")
	}
	rewrite(slices.Concat(bytes.Repeat([]byte{0xfe}, 6), next[6:]))
	wantOld("damaged")
	rewrite(cities)
	wantOld("no record has autonomous_system_number or asn")
	rewrite([]byte("\x1f\x8b\x08"))
	wantOld("unpack it")
	Do(t, os.Remove(path))
	wantOld("no such file")

	rewrite(next)
	Equal(t, []bool{Must(file.Reload())(t), Must(file.Reload())(t)}, []bool{true, false})
	Equal(t, []uint32{resolver.Resolve(low), resolver.Resolve(high)}, []uint32{2, 0})
}

type published struct {
	Network      string `json:"network"`
	Number       uint32 `json:"autonomous_system_number"`
	Organization string `json:"autonomous_system_organization"`
	ASN          string `json:"asn"`
	Name         string `json:"as_name"`
}

func readPublished(t *testing.T, path string) (all []published) {
	content := Must(os.ReadFile(path))(t)
	var byNetwork []map[string]published
	if json.Unmarshal(content, &byNetwork) == nil {
		for _, entry := range byNetwork {
			for network, answer := range entry {
				answer.Network, answer.Name = network, answer.Organization
				all = append(all, answer)
			}
		}
		return all
	}
	for line := range bytes.Lines(content) {
		var answer published
		Do(t, json.Unmarshal(line, &answer))
		number, _ := strconv.Atoi(strings.TrimPrefix(answer.ASN, "AS"))
		answer.Number = uint32(number)
		all = append(all, answer)
	}
	return all
}

func TestTheVendorsTestFilesGiveTheirPublishedAnswers(t *testing.T) {
	for _, name := range []string{"GeoLite2-ASN-Test", "GeoIP2-ISP-Test", "ipinfo_lite_sample"} {
		path := "../../../../shared/data/asn/" + name + ".mmdb"
		if _, err := os.Stat(path); err != nil {
			t.Skip("MaxMind's and IPinfo's test files are not in ../shared/data beside this checkout")
		}
		file := Must(OpenFile(path))(t)
		answers := readPublished(t, strings.TrimSuffix(path, ".mmdb")+".json")
		names := map[uint32][]string{}
		for _, want := range answers {
			first, _, _ := strings.Cut(want.Network, "/")
			address := netip.MustParseAddr(first)
			if bytes := address.As16(); [12]byte(bytes[:12]) == [12]byte{} {
				address = netip.AddrFrom4([4]byte(bytes[12:])) // ::a.b.c.d is how an mmdb file holds IPv4.
			}
			if got := NewResolver(nil, file).Resolve(address); got != want.Number {
				t.Errorf("%s gives %s AS%d, want AS%d", name, address, got, want.Number)
			}
			if want.Name != "" && want.Number != 0 {
				names[want.Number] = append(names[want.Number], want.Name)
			}
		}
		for number, wanted := range names {
			if got := file.Current().Name(number); !slices.Contains(wanted, got) {
				t.Errorf("%s names AS%d %q, want one of %q", name, number, got, wanted)
			}
		}
		if t.Logf("%s: %d networks and %d names", name, len(answers), len(names)); len(names) == 0 {
			t.Error("nothing was compared")
		}
	}
}
