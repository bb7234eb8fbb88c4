package collector

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestALostReplyAndARestartChangeNoCount(t *testing.T) {
	r := newRig(t)
	r.clickHouse.losesReplies.Store(true)
	r.mustPostShots("a", 3)
	eventually(t, "the batch was tried twice", func() bool { return r.clickHouse.lostReplies.Load() >= 2 })
	r.mustPostShots("b", 4)
	r.restart()
	r.clickHouse.losesReplies.Store(false)
	r.mustPostShots("a", 3)
	r.wantShots(7)

	t.Log("keys outlive the rows' stay in the spool")
	r.restart()
	r.mustPostShots("a", 3)
	r.mustPostShots("b", 4)
	r.wantShots(7)
}

func TestEveryAcknowledgedRowCountsOnceWhateverFails(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	r := newRig(t)
	sent := map[int]bool{}
	var want uint64
	for range 80 {
		switch random.IntN(8) {
		case 0:
			r.restart()
		case 1:
			r.clickHouse.down.Store(random.IntN(3) == 0)
			r.clickHouse.losesReplies.Store(random.IntN(2) == 0)
		case 2:
			// Being cut off leaves an insert's outcome unknown.
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(30))*time.Millisecond)
			_ = r.Drain(ctx)
			cancel()
		default:
			batch := 1 + random.IntN(30)
			r.mustPostShots(fmt.Sprint(batch), batch)
			if !sent[batch] {
				sent[batch], want = true, want+uint64(batch)
			}
		}
	}
	r.clickHouse.down.Store(false)
	r.clickHouse.losesReplies.Store(false)
	r.wantShots(want)
}

func TestAnOutageFillsTheSpoolAndThenPushesBack(t *testing.T) {
	r := newRig(t)
	r.clickHouse.down.Store(true)
	r.mustPostShots("a", 100)
	if err := r.Ready(t.Context()); err != nil {
		t.Errorf("with room left: %v", err)
	}
	r.config.SpoolBytes = 2 * r.quota.Used()
	r.restart()
	r.mustPostShots("b", 100)
	eventually(t, "an insert has failed", func() bool { return r.state().Failure != "" })
	want := answer{503, "the collector's spool is full; it empties as ClickHouse takes the rows", true}
	if diff := cmp.Diff(want, r.postShots("c", 100)); diff != "" || r.Ready(t.Context()) == nil {
		t.Error("a full spool should refuse, and be unready", diff)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := r.Drain(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Drain during the outage: %v", err)
	}

	r.clickHouse.down.Store(false)
	r.wantShots(200)
	r.mustPostShots("c", 100)
	r.wantShots(300)
}

func (r *rig) onlyFile(pattern string) string {
	r.t.Helper()
	files, _ := filepath.Glob(filepath.Join(r.config.SpoolDir, pattern))
	if len(files) != 1 {
		r.t.Fatalf("%s matches %v", pattern, files)
	}
	return files[0]
}

func TestAPoisonBatchStepsAsideAndCanBeRetried(t *testing.T) {
	r := newRig(t)
	alter := func(change string) {
		if err := r.clickHouse.Exec(t.Context(), "ALTER TABLE shots "+change); err != nil {
			t.Fatal(err)
		}
	}
	alter("ADD CONSTRAINT picky CHECK match != 'poison'")
	r.post("/v1/telemetry/shots", strings.NewReader(`{"match":"poison"}`))
	r.wantShots(0)
	r.mustPostShots("", 2)
	r.wantShots(2)
	if got := r.counters()["quarantined_batches_total shots"]; got != 1 {
		t.Errorf("%v batches counted as quarantined", got)
	}

	alter("DROP CONSTRAINT picky")
	file := r.onlyFile("shots/quarantine/*")
	if err := os.Rename(file, filepath.Join(r.config.SpoolDir, "shots", filepath.Base(file))); err != nil {
		t.Fatal(err)
	}
	r.restart()
	r.wantShots(3)
}

func TestADamagedSegmentGivesUpWhatItCanAndIsKept(t *testing.T) {
	r := newRig(t)
	r.stop()
	idle, err := New(Config{SpoolDir: r.config.SpoolDir, ClickHouse: r.clickHouse, ControlPlaneURL: r.plane.url})
	if err != nil {
		t.Fatal(err)
	}
	shots := idle.pipelines["shots"]
	for range 2 {
		if _, _, err := shots.ingest(t.Context(), strings.NewReader(`{"match":"m"}`), "", time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	_, err = shots.spool.Seal()
	file := r.onlyFile("shots/*.sealed")
	content, _ := os.ReadFile(file)
	content[len(content)-2] ^= 1
	if err := errors.Join(err, idle.Close(), os.WriteFile(file, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	r.restart()
	r.wantShots(1)
	r.onlyFile("shots/quarantine/*")
}
