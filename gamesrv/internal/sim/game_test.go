package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/scenario"
)

func TestAMissIsExplained(t *testing.T) {
	chest := func(w *World, view float64) Vec { return w.PoseAt(1, view).Chest() }
	for want, fire := range map[Reason]func(w *World) Command{
		OnTarget: func(w *World) Command { return w.Aim(aim(w, 0, chest(w, 2), 0).Input, 2, 2, 12) },
		Wide:     func(w *World) Command { return aim(w, 0, chest(w, 6).Add(Vec{Y: 0.75}), 6) },
		NoTarget: func(w *World) Command { return aim(w, 0, Vec{X: 3, Y: 9}, 6) },
		RewindRefused: func(w *World) Command {
			w.config.WeaponCaps[Rifle] = time.Second / 32 // two ticks, where the match allows twelve
			return w.Aim(aim(w, 0, chest(w, 2), 0).Input, 2, 2, 12)
		},
	} {
		w := duel(t)
		dash(w)
		shot := step(w, fire(w))[0]
		if shot.Reason != want || shot.Hit != (want == OnTarget) || want == Wide && math.Abs(shot.MissBy-0.5) > 0.02 {
			t.Errorf("want reason %d: %+v", want, shot)
		}
		if want == RewindRefused && (shot.Rewind.Outcome != RewindOverCap || shot.Claimed.Position.Y != 2.5 || shot.Rewound.Position.Y != 3.9 || shot.Present.Position.Y != 5.3) {
			t.Errorf("the three hitboxes of a clamped shot: %+v", shot.Explanation)
		}
	}
}

func TestAProjectileFliesFromWhenItWasFiredAndCanBeDodged(t *testing.T) {
	// 15.75 m at 50 m/s is 20.2 ticks, less those by which the shooter's view lagged.
	for _, test := range []struct {
		lag   float64
		dodge int8
		ticks int
	}{{0, 0, 21}, {8, 0, 13}, {25, 0, 1}, {0, 127, 25}} {
		w := duel(t)
		for range 40 {
			step(w, Command{Input: Input{Weapon: Launcher}})
		}
		command := aim(w, 0, w.Players[1].Pose().Chest(), float64(w.Tick)-test.lag)
		command.Weapon = Launcher
		fired := w.Tick + 1
		shots := step(w, command)
		for command.Buttons = 0; len(shots) == 0; shots = step(w, command, Command{Input: Input{Left: test.dodge}}) {
			if len(w.Projectiles) != 1 || w.Projectiles[0].ID != 3 {
				t.Fatalf("in flight: %+v", w.Projectiles)
			}
		}
		if shot := shots[0]; shot.Hit != (test.dodge == 0) || shot.Target != 1 || shot.Tick != fired || w.Tick-fired+1 != test.ticks || len(w.Projectiles) > 0 {
			t.Errorf("%+v: after %d ticks, %+v", test, w.Tick-fired+1, shot)
		}
	}
}

func TestPauseRestartAndBackfill(t *testing.T) {
	w := duel(t)
	step(w, aim(w, 0, w.Players[1].Pose().Head(), 1))
	before := slices.Clone(w.Players)
	w.Pause()
	w.SetPresent(1, false)
	for range w.ticks(2 * roundTime) {
		step(w, Command{Input: Input{Forward: 127, Buttons: Fire}})
	}
	w.SetPresent(1, true)
	w.Resume()
	if w.ApplyRules(); !slices.Equal(w.Players, before) || w.Score.Phase != Playing {
		t.Errorf("a pause changed the game: %+v, phase %d", w.Players, w.Score.Phase)
	}
	step(w, aim(w, 0, w.Players[1].Pose().Head(), float64(w.Tick)))
	for w.Score.Kills[0] == 0 {
		step(w, aim(w, 0, w.Players[1].Pose().Head(), float64(w.Tick)))
	}
	w.Replace(0)
	if p := w.Players[0]; p.ID != 3 || p.Kills != 0 || p.Present || w.Score.Kills[0] != 1 {
		t.Errorf("the newcomer is %+v, and the team has %d kills", p, w.Score.Kills[0])
	}
	w.Apply(Event{Kind: Restarted})
	if p := w.Players[1]; w.Score.Kills[0] != 0 || p.Deaths != 0 || p.Health != MaxHealth || p.Life != 2 {
		t.Errorf("after a restart: %+v", p)
	}
}

func royale(t testing.TB, size, teamSize int) *World {
	arena, err := LoadArena("island")
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Arena: arena, TickRate: 30, Rules: Royale, Seed: 1}
	for slot := range size {
		config.Teams = append(config.Teams, slot/teamSize)
	}
	w := NewWorld(config)
	for slot := range size {
		w.SetPresent(slot, true)
	}
	w.StartRound()
	return w
}

func TestARoyaleGoesToTheLastTeamInTheZone(t *testing.T) {
	w := royale(t, 6, 2)
	for slot, metres := range []float64{300, 300, 0, 200, 100, 100} {
		w.Players[slot].Position = w.Arena().Middle().Add(Vec{X: metres})
	}
	for w.Score.Phase == Playing {
		step(w)
	}
	// Player 3 died outside the zone, and came back beside player 2.
	all := func(int) bool { return true }
	if mate := w.Players[3]; !slices.Equal(w.Ranks(all), []int{3, 1, 2}) || mate.Deaths != 1 || !mate.Alive() || w.Score.Rounds[1] != 1 {
		t.Errorf("ranks %v; player 3 is %+v", w.Ranks(all), mate)
	}
	if ranks := w.Ranks(func(slot int) bool { return slot/2 != 1 }); !slices.Equal(ranks, []int{2, 3, 1}) {
		t.Errorf("with the winners gone, the ranks are %v", ranks)
	}
}

func TestTheIslandIs650MetresWithOpenStreets(t *testing.T) {
	arena := royale(t, 2, 1).Arena()
	for i := range arena.cells {
		if c := (Cell{i % arena.Width, i / arena.Width}); (c.X%arena.Tile == 0 || c.Y%arena.Tile == 0) && arena.Height(c) > 0 {
			t.Fatalf("the street is blocked at %v", c)
		}
	}
	if arena.Middle() != (Vec{X: 325, Y: 325}) {
		t.Errorf("its middle is %v", arena.Middle())
	}
}

// melee crowds 64 players together, and returns what runs a tick of random inputs.
func melee(t testing.TB) (*World, func()) {
	w := royale(t, 64, 4)
	for slot := range w.Players {
		w.Players[slot].Position = Vec{X: 313, Y: float64(290 + slot)}
	}
	random, commands := rand.NewPCG(1, 2), make([]Command, 64)
	return w, func() {
		for slot := range commands {
			if bits := random.Uint64(); bits>>60 == 0 {
				commands[slot].Input = Input{
					Forward: int8(bits), Left: int8(bits >> 8), Yaw: Angle(bits >> 16), Pitch: Angle(int8(bits >> 32)),
					Buttons: Buttons(bits>>40) & allButtons, Weapon: WeaponID(slot) % WeaponCount,
				}
			}
			view := float64(w.Tick) - float64(slot)/8
			commands[slot] = w.Aim(commands[slot].Input, view, view, 6)
		}
		w.Step(commands)
	}
}

// The hash is the same on every processor. If a change of rules moves it, raise Version.
func TestAVersionAlwaysPlaysTheSameAndAllocatesNothing(t *testing.T) {
	var w *World
	allocations := scenario.LeastAllocations(func() float64 {
		var tick func()
		w, tick = melee(t)
		return testing.AllocsPerRun(1, func() {
			for range 1000 {
				tick()
			}
		})
	})
	kills := 0
	for _, n := range w.Score.Kills {
		kills += n
	}
	if want := map[int]uint64{1: 0xc75273aa487db2c5}[Version]; w.Hash() != want || allocations > 0 || kills < 10 {
		t.Errorf("hash %#x, want %#x; %g allocations; %d kills", w.Hash(), want, allocations, kills)
	}
}

func TestSincosAgreesWithTheLibrary(t *testing.T) {
	for x := -7.0; x < 7; x += 0.001 {
		if sin, cos := sincos(x); math.Abs(sin-math.Sin(x)) > 1e-11 || math.Abs(cos-math.Cos(x)) > 1e-11 {
			t.Fatalf("sincos(%g) = %g, %g", x, sin, cos)
		}
	}
}

func BenchmarkRoyaleTick(b *testing.B) {
	_, tick := melee(b)
	for i := 0; b.Loop(); i++ {
		if i%300 == 299 { // before the crowd has thinned
			b.StopTimer()
			_, tick = melee(b)
			b.StartTimer()
		}
		tick()
	}
}
