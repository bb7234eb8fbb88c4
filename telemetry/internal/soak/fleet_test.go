package soak

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/logbucket"
)

// The design load. Frames and network rows cover ten seconds.
const (
	matches, seats = 200_000, 10
	regions, nodes = 12, 720
	asns           = 2000

	framesPerSecond, networkPerSecond, shotsPerSecond = 20_000, 200_000, 230_000
	designLoad                                        = framesPerSecond + networkPerSecond + shotsPerSecond
)

type player struct {
	id, platform, device, version string
	asn                           uint32
	rtt                           float64
}

type match struct {
	origin  telemetry.Origin
	band    string
	players [seats]player
}

// frameTimes is 640 frames, in the emitter's form and in the table's.
type frameTimes struct {
	histogram telemetry.Histogram
	buckets   []int16
	counts    []uint64
	overruns  uint64
}

// fleet makes the nth row of each stream, the same for both sides of the
// benchmark. Row times advance as they would at the design load.
type fleet struct {
	start      time.Time
	matches    []match
	work, late [256]frameTimes
}

var theFleet = sync.OnceValue(func() *fleet {
	random := rand.New(rand.NewPCG(1, 2))
	f := &fleet{start: time.Now().Add(-2 * time.Hour).Truncate(time.Minute), matches: make([]match, matches)}
	pick := func(choices ...string) string {
		return choices[int(float64(len(choices))*math.Pow(random.Float64(), 2))]
	}
	// A region has a few large ISPs and a long tail, and shares some with its neighbours.
	isp := rand.NewZipf(random, 1.3, 2, 2*asns/regions)
	for i := range f.matches {
		node := i * nodes / matches
		m := &f.matches[i]
		m.origin = telemetry.Origin{
			Match: fmt.Sprintf("m-%016x", random.Uint64()), Region: fmt.Sprint("region-", node%regions), Node: fmt.Sprint("node-", node),
			Build: pick("4f2a9c1", "4f2a9c1", "4f2a9c1", "4f2a9c1", "b71e03d"), Map: fmt.Sprint("map-", random.IntN(8)), Mode: pick("ranked", "casual"),
		}
		m.band = pick("mid", "low", "high", "top")
		for seat := range m.players {
			p := player{id: fmt.Sprintf("p-%016x", random.Uint64()), platform: pick("pc", "ps5", "xbox"), device: "pad", version: pick("1.8.2", "1.8.2", "1.8.2", "1.8.1")}
			if p.platform == "pc" {
				p.device = pick("mouse", "mouse", "mouse", "pad")
			}
			p.asn = 1000 + uint32((node%regions*asns/regions+int(isp.Uint64()))%asns)
			p.rtt = 10 + float64(p.asn%30) + 12*random.ExpFloat64()
			m.players[seat] = p
		}
	}
	for i := range f.work {
		f.work[i], f.late[i] = drawFrames(random, 700+600*random.Float64(), 0.2), drawFrames(random, 60, 0.3)
	}
	return f
})

func drawFrames(random *rand.Rand, medianUS, spread float64) (times frameTimes) {
	var counts [1024]uint64
	for range 640 {
		us := medianUS * math.Exp(spread*random.NormFloat64())
		times.histogram.Add(us)
		counts[logbucket.Of(us)]++
	}
	for bucket, count := range counts {
		if count > 0 {
			times.buckets, times.counts = append(times.buckets, int16(bucket)), append(times.counts, count)
		}
		if logbucket.Upper(int16(bucket)) > 2500 {
			times.overruns += count
		}
	}
	return times
}

// noise is SplitMix64, so that any row can be made without those before it.
func noise(n int) uint64 {
	x := uint64(n+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func unit(bits uint64) float64 { return float64(bits&0xffff) / 0x10000 }

func (f *fleet) origin(m *match, n, perSecond int) telemetry.Origin {
	origin := m.origin
	origin.Time = f.start.Add(time.Duration(n*1000/perSecond) * time.Millisecond)
	return origin
}

func (f *fleet) frameTimes(n int) (work, late *frameTimes) {
	return &f.work[noise(n)%256], &f.late[noise(n)>>8%256]
}

func (f *fleet) frames(n int) telemetry.FrameRow {
	work, late := f.frameTimes(n)
	return telemetry.FrameRow{
		Origin: f.origin(&f.matches[n%matches], n, framesPerSecond), TickRate: 64, Players: seats, BudgetUS: 2500,
		FrameTimes: work.histogram, Lateness: late.histogram, BytesSent: 1_500_000 + noise(n)>>47,
	}
}

var corrections = [...]int{0, 0, 0, 1, 1, 2, 3, 7}

func (f *fleet) network(n int) telemetry.NetworkRow {
	m, x := &f.matches[n/seats%matches], noise(n)
	p := &m.players[n%seats]
	rare := func(shift int) int { return max(int(x>>shift%32)-27, 0) }
	return telemetry.NetworkRow{
		Origin: f.origin(m, n-n%seats, networkPerSecond), Player: p.id, Platform: p.platform, InputDevice: p.device, ClientVersion: p.version, ASN: p.asn,
		UpPackets: 638 + int(x>>32%4), UpLost: rare(34), DownPackets: 640, DownLost: rare(39), RTTMS: p.rtt + 4*unit(x), JitterMS: 0.2 + 3*unit(x>>16),
		Shots: 4 + int(x>>44%16), ShotsClamped: rare(48) / 4, Inputs: 640, InputsLate: rare(53), BufferStarved: rare(53) / 2, Corrections: &corrections[x>>61],
	}
}

var weapons = [...]string{"rifle", "rifle", "rifle", "carbine", "carbine", "smg", "pistol", "sniper"}

// shot makes each second's shots in bursts of five, node by node.
func (f *fleet) shot(n int) telemetry.ShotRow {
	const burst, stride = 5, 4
	who, x, y := noise(-n/burst), noise(n), noise(n+1<<40)
	m := &f.matches[(n%shotsPerSecond*(matches-stride)/shotsPerSecond/burst*burst+int(who%stride))%matches]
	p := &m.players[who>>8%seats]
	row := telemetry.ShotRow{
		Origin: f.origin(m, n, shotsPerSecond), Player: p.id, Platform: p.platform, InputDevice: p.device, ClientVersion: p.version, Band: m.band,
		Tick: who>>16%90_000 + uint64(n%burst*6), TickRate: 64, Weapon: weapons[who>>40%8], Hit: x>>62 == 0, Occluded: x>>56%16 == 0,
		AimYawDeg: 360*unit(x) - 180, AimPitchDeg: 30*unit(x>>16) - 15, RTTMS: p.rtt, RewindOutcome: telemetry.RewindOK,
		RewindRequestedMS: p.rtt + 31 + 8*unit(y), RewindAppliedMS: p.rtt + 31 + 8*unit(y),
	}
	if row.Hit {
		row.Victim, row.Damage, row.DistanceM = m.players[y>>16%seats].id, float64(20+y>>24%16), 2+50*unit(y>>32)
		row.Headshot, row.Kill = y>>48%5 == 0, y>>56%4 == 0
	}
	return row
}
