package soak

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
)

// emitterVariable makes the test binary a game server that sends to this URL.
const emitterVariable = "SOAK_EMIT_TO"

func startEmitter(t *testing.T, url string, number int) (kill func()) {
	cmd := exec.Command(Must(os.Executable())(t), fmt.Sprint(number))
	cmd.Env = []string{emitterVariable + "=" + url}
	Must(cmd.StdinPipe())(t)
	Do(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	return kill
}

// emitUntilKilled gives every row a match of its own, by which it is counted.
// Each batch spans midnight, and so two partitions.
func emitUntilKilled(url string) {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends with the test's process.
		os.Exit(1)
	}()
	emitter := telemetry.NewEmitter(telemetry.EmitterConfig{Sink: telemetry.NewCollectorSink(url, "t"), FlushEvery: 50 * time.Millisecond})
	midnight := time.Now().Truncate(24 * time.Hour)
	for n := 0; ; n++ {
		origin := telemetry.Origin{Time: midnight.Add(time.Duration(n%60-30) * time.Second), Match: fmt.Sprintf("%s-%d-%064x", os.Args[1], n, noise(n)), Region: "eu"}
		emitter.Shot(telemetry.ShotRow{Origin: origin, Player: "p", Hit: n%3 == 0})
		emitter.Network(telemetry.NetworkRow{Origin: origin, Player: "p", ASN: uint32(1 + n%7), UpPackets: 640, UpLost: n % 5, RTTMS: 30})
		if n%20 == 0 {
			frames := telemetry.FrameRow{Origin: origin, TickRate: 64, Players: 10}
			frames.FrameTimes.Add(float64(900 + n%2000))
			emitter.Frames(frames)
			time.Sleep(10 * time.Millisecond)
		}
	}
}
