package replay

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
	"github.com/tickwatch/tickwatch/internal/scenario"
)

type sinkFunc func(chunk []byte)

func (f sinkFunc) Put(_ int, chunk []byte, _ bool) { f(chunk) }

// firefight records two players who shoot at each other, one with projectiles.
func firefight(t testing.TB, sink sinkFunc) (*Recorder, func()) {
	arena, err := sim.ParseArena("lane", "A....B")
	if err != nil {
		t.Fatal(err)
	}
	w := sim.NewWorld(sim.Config{Arena: arena, TickRate: 10, Teams: []int{0, 1}})
	r := Record(w, RecorderConfig{Occupant: func(int) string { return "p1" }, Sink: sink})
	w.SetPresent(0, true)
	w.SetPresent(1, true)
	w.StartRound()
	commands := make([]sim.Command, 2)
	return r, func() {
		now := float64(w.Tick)
		commands[0] = w.Aim(sim.Input{Buttons: sim.Fire, Weapon: sim.Launcher, Pitch: -200}, now, now, 2)
		commands[1] = w.Aim(sim.Input{Buttons: sim.Fire, Yaw: -32768, Pitch: -800}, 4e9, now-1, 2)
		w.Step(commands)
	}
}

func TestAStuckSinkCostsTheTickNeitherAWaitNorAnAllocation(t *testing.T) {
	allocations := scenario.LeastAllocations(func() float64 {
		stuck, release := make(chan bool, 9), make(chan bool)
		chunks := 0
		r, tick := firefight(t, func([]byte) {
			stuck <- true
			<-release
			chunks++
		})
		<-stuck
		allocations := testing.AllocsPerRun(1, func() { // runs twice
			for range 150 {
				tick()
			}
		})
		close(release)
		// Of ten chunks, two found a free block. There is the header, and an empty last one.
		if lost := r.Close(); lost != 240 || chunks != 4 {
			t.Errorf("%d ticks lost, %d chunks", lost, chunks)
		}
		return allocations
	})
	scenario.Equal(t, allocations, 0)
}

// The rest is for the tests outside the package, which may import replaytest.

var testEncoder = newEncoder()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func EditHeader(_ *testing.T, chunk []byte, edit func(*Header)) []byte {
	h := must(ReadHeader(chunk))
	edit(h)
	return h.chunk(testEncoder, 1)
}

// Tamperings each change a block, and return the first tick that is then false.
var Tamperings = map[string]func(*block) int32{
	"an input": func(b *block) int32 {
		for i, row := range b.players.all {
			if row[playerFlags]&flagAlive != 0 && b.ticks.row(i / b.players.stride)[tickPhase] == int32(sim.Playing) && i > 500 {
				row[playerButtons] |= int32(sim.Crouch)
				return int32(b.FirstTick + i/b.players.stride)
			}
		}
		return 0
	},
	"a position": func(b *block) int32 { b.players.row(0)[playerX]++; return int32(b.FirstTick) },
	"a score":    func(b *block) int32 { b.teams.row(2)[teamKills]++; return int32(b.FirstTick + 1) },
	"a hash":     func(b *block) int32 { b.ticks.row(7)[tickHash]++; return int32(b.FirstTick + 7) },
	"a hit":      func(b *block) int32 { b.shots.row(1)[shotFlags] ^= flagHit; return b.shots.row(1)[rowTick] },
	"a weapon":   func(b *block) int32 { b.players.row(0)[playerWeapon] = 99; return int32(b.FirstTick) },
}

func EditTicks(t *testing.T, header, chunk []byte, edit func(*block) int32) ([]byte, int) {
	b := newBlock(must(ReadHeader(header)), 0)
	if err := b.read(must(Inspect(chunk)), must(openBody(newDecoder(), chunk, nil))); err != nil {
		t.Fatal(err)
	}
	tick := edit(b)
	return seal(testEncoder, nil, b.Info, b.appendTo(nil)), int(tick)
}

func SmallMatch(t testing.TB) (header, body []byte, ticks uint16) {
	var chunks [][]byte
	r, tick := firefight(t, func(chunk []byte) { chunks = append(chunks, chunk) })
	ticks = 12
	for range ticks {
		tick()
	}
	r.Close()
	return must(json.Marshal(must(ReadHeader(chunks[0])))), must(openBody(newDecoder(), chunks[1], nil)), ticks
}

func Seal(header, body []byte, ticks int) []byte {
	return slices.Concat(seal(testEncoder, nil, Info{Header: true, FirstTick: 1}, header), seal(testEncoder, nil, Info{FirstTick: 1, LastTick: ticks}, body))
}
