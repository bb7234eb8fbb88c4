package gamesrv

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/gamesrv/internal/match"
	"github.com/tickwatch/tickwatch/internal/fault"
)

func TestSettingsAreReadAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]Settings{
		"":     {},
		"null": {},
		"\ufeff{\"rewind_cap_ms\": 150,\r\n\"faults\": {\"crash_map\": \"harbor\"}}\r\n": {RewindCapMS: 150, Faults: Faults{CrashMap: "harbor"}},
	} {
		if got, err := ParseSettings([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %+v and error %v", text, got, err)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"rewind_cap": 1}`:                      `settings: json: unknown field "rewind_cap"`,
		`{} {}`:                                  "settings: must be one JSON object",
		`{"rewind_cap_ms": `:                     "settings: unexpected EOF",
		`{"rewind_cap_ms": -1}`:                  "rewind_cap_ms: is -1; it must be from 0 to 1000",
		`{"faults": {"crash_probability": 30}}`:  "faults.crash_probability: is 30; it must be from 0 to 1",
		`{"faults": {"slow_frame_us": 2000000}}`: "faults.slow_frame_us: is 2000000; it must be from 0 to 1000000",
		`{"faults": {"crash_map": "moon"}}`:      `faults.crash_map: unknown map "moon"`,
	} {
		if _, err := ParseSettings([]byte(text)); !fault.Is(err, fault.Invalid) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: error = %v, want %s", text, err, want)
		}
	}
}

func TestFaultsStrikeTheirMapsWithTheirDefaults(t *testing.T) {
	for faults, want := range map[Faults]match.Faults{
		{}:                                    {},
		{CrashMap: "harbor"}:                  {CrashAfter: 5 * time.Second},
		{CrashAfterS: 2}:                      {CrashAfter: 2 * time.Second},
		{CrashMap: "quarry", CrashAfterS: 2}:  {},
		{SlowFrameUS: 900}:                    {SlowFrame: 900 * time.Microsecond},
		{SlowMap: "quarry", SlowFrameUS: 900}: {},
	} {
		if diff := cmp.Diff(want, faults.strike(assignment.Assignment{Map: "harbor"})); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", faults, diff)
		}
	}
}

func TestTheCrashProbabilityHoldsEvenIfEveryMatchHasOneSeed(t *testing.T) {
	crashes := 0.0
	for i := range 5000 {
		if (Faults{CrashProbability: 0.3}).strike(assignment.Assignment{Match: fmt.Sprint("m-", i)}).CrashAfter > 0 {
			crashes++
		}
	}
	if math.Abs(crashes/5000-0.3) > 0.02 {
		t.Errorf("%g of 5000 matches crash, want 30%%", crashes)
	}
}
