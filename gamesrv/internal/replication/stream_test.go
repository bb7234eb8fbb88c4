package replication

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tickwatch/tickwatch/gamesrv/internal/netcode"
	"github.com/tickwatch/tickwatch/gamesrv/internal/sim"
)

func allFields(s *Snapshot) []*int32 {
	header := s.fields()
	all := header[:]
	for i := range s.Entities {
		fields := s.Entities[i].fields()
		all = append(all, fields[:]...)
	}
	return all
}

func TestEveryNewerSnapshotThatArrivesDecodesExactly(t *testing.T) {
	type flight struct {
		packet   []byte
		snapshot Snapshot
	}
	rapid.Check(t, func(t *rapid.T) {
		sender, receiver := new(Sender), new(Receiver)
		var world Snapshot
		var down []flight
		var acks []uint16
		fields := allFields(&world)
		send := func() {
			world.Tick++
			down = append(down, flight{sender.Append(nil, &world, time.Time{}), world})
		}
		t.Repeat(map[string]func(*rapid.T){
			"change and send": func(t *rapid.T) {
				for _, i := range rapid.SliceOfN(rapid.IntRange(1, len(fields)-1), 0, 20).Draw(t, "fields") {
					*fields[i] = rapid.Int32().Draw(t, "value")
				}
				send()
			},
			"send for a long while": func(*rapid.T) {
				for range baselines - 2 {
					send()
				}
			},
			"deliver any snapshot": func(t *rapid.T) {
				if len(down) == 0 {
					t.Skip()
				}
				f := down[len(down)-1-rapid.IntRange(0, len(down)-1).Draw(t, "age")]
				newer := receiver.Newest() == nil || f.snapshot.Tick > receiver.Newest().Tick
				if got := receiver.Read(f.packet); got != newer {
					t.Fatalf("Read = %t, want %t", got, newer)
				}
				if newer && *receiver.Newest() != f.snapshot {
					t.Fatal(cmp.Diff(f.snapshot, *receiver.Newest()))
				}
				acks = append(acks, receiver.Ack())
			},
			"deliver any ack": func(t *rapid.T) {
				if len(acks) == 0 {
					t.Skip()
				}
				sender.Acknowledge(rapid.SampledFrom(acks).Draw(t, "ack"))
			},
		})
	})
}

func TestAnEntityIdleWhileTheSequenceWrapsThenMoves(t *testing.T) {
	sender, receiver := new(Sender), new(Receiver)
	world := Snapshot{Entities: [sim.MaxPlayers]Entity{3: {X: 5000, Y: 900, Health: 100}}}
	var packet []byte
	for tick := range int32(70_000) {
		if world.Tick = tick; tick == 69_999 {
			world.Entities[3].X++
		}
		packet = sender.Append(packet[:0], &world, time.Time{})
		if !receiver.Read(packet) || *receiver.Newest() != world {
			t.Fatalf("tick %d did not arrive", tick)
		}
		if _, fresh := sender.Acknowledge(receiver.Ack()); !fresh {
			t.Fatalf("the ack of tick %d was refused", tick)
		}
	}
	// Sequence 69,999 cut to 16 bits, one back; the tick went up by 1; entity 3's X went up by 1.
	if diff := cmp.Diff([]byte{0x6f, 0x11, 1, 1, 2, 1 << 3, 1, 2}, packet); diff != "" {
		t.Errorf("last packet (-want +got):\n%s", diff)
	}
}

func TestAcksOfWhatWasNeverSentAreRefused(t *testing.T) {
	sender, sent := new(Sender), time.Unix(5, 0)
	sender.Append(nil, &Snapshot{}, sent)
	for _, ack := range []uint16{1, 65_535, 30_000} {
		if _, fresh := sender.Acknowledge(ack); fresh {
			t.Errorf("ack %d was taken", ack)
		}
	}
	if at, fresh := sender.Acknowledge(0); !fresh || !at.Equal(sent) {
		t.Errorf("ack 0 = %s, %t", at, fresh)
	}
	if _, fresh := sender.Acknowledge(0); fresh {
		t.Error("ack 0 was taken twice")
	}
}

func TestTheLargestSnapshotFitsAPacketAndNoPartOfItDecodes(t *testing.T) {
	var world Snapshot
	for _, field := range allFields(&world) {
		*field = math.MinInt32
	}
	packet := new(Sender).Append(nil, &world, time.Time{})
	if len(packet) > netcode.MaxPayloadBytes {
		t.Errorf("it has %d bytes", len(packet))
	}
	receiver := new(Receiver)
	for size := range packet {
		if receiver.Read(packet[:size]) {
			t.Fatalf("its first %d bytes decoded", size)
		}
	}
	if receiver.Read(append(packet, 0)) || !receiver.Read(packet) {
		t.Error("only the whole packet should decode")
	}
}

func TestInputPacketsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := InputPacket{
			Ack:      rapid.Uint16().Draw(t, "ack"),
			Held:     time.Duration(rapid.Uint16().Draw(t, "held")) * heldUnit,
			Report:   rapid.Make[Report]().Draw(t, "report"),
			Sequence: rapid.Uint32Min(InputsPerPacket).Draw(t, "sequence"),
			Count:    rapid.IntRange(1, InputsPerPacket).Draw(t, "count"),
		}
		for n := range want.Count {
			want.Inputs[n] = Input{rapid.Make[sim.Input]().Draw(t, "input"), float64(rapid.Uint64Max(1<<40-1).Draw(t, "view")) / ViewSteps}
		}
		packet := want.Append(nil)
		if got, ok := ParseInputPacket(packet); !ok || got != want {
			t.Fatalf("ok = %t (-want +got):\n%s", ok, cmp.Diff(want, got))
		}
		if _, ok := ParseInputPacket(packet[:len(packet)-1]); ok {
			t.Fatal("a short packet parsed")
		}
	})
}
