package netcode

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestTheWindowRefusesRepeatsAndOldPacketsAtAnySequence(t *testing.T) {
	for _, newest := range []uint64{1000, math.MaxUint64} {
		var w window
		w.add(newest - 5)
		w.add(newest)
		for behind, want := range map[uint64]bool{0: true, 1: false, 5: true, windowSize - 1: false, windowSize: true} {
			if got := w.has(newest - behind); got != want {
				t.Errorf("has(%d - %d) = %t, want %t", newest, behind, got, want)
			}
		}
	}
}

func TestLossIsExactlyThePacketsThatNeverCame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w window
		receive := func(sequence uint64) {
			if !w.has(sequence) {
				w.add(sequence)
			}
		}
		first := rapid.Uint64Range(0, 100).Draw(t, "packets of the handshake")
		receive(first)
		next, lost := first+1, uint64(0)
		for range rapid.IntRange(1, 30).Draw(t, "bursts") {
			gap := rapid.SampledFrom([]uint64{0, 0, 1, 3, 40, 1000}).Draw(t, "lost")
			next, lost = next+gap, lost+gap
			burst := make([]uint64, rapid.IntRange(1, reorderHorizon).Draw(t, "burst"))
			for i := range burst {
				burst[i] = next
				next++
			}
			for _, sequence := range rapid.Permutation(append(burst, burst...)).Draw(t, "order, with duplicates") {
				receive(sequence)
			}
		}
		for i := range uint64(reorderHorizon + 1) {
			receive(next + i)
		}
		if want := (Delivery{Packets: next - first, Lost: lost}); w.delivery != want {
			t.Fatalf("delivery = %+v, want %+v", w.delivery, want)
		}
	})
}

func TestPacketsThatThisHostDroppedAreNotLoss(t *testing.T) {
	var w window
	for sequence := range uint64(400) {
		switch {
		case sequence >= 100 && sequence < 200:
			w.excuseGap = true
		case sequence != 300:
			w.add(sequence)
		}
	}
	if want := (Delivery{Packets: 399 - reorderHorizon, Lost: 1}); w.delivery != want {
		t.Errorf("delivery = %+v, want %+v", w.delivery, want)
	}
}
