package soak

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/insert"
	"github.com/tickwatch/tickwatch/telemetry/internal/logbucket"
)

const (
	originColumns = "time, match, region, node, build, map, mode, "
	playerColumns = "player, platform, input_device, client_version, "
)

// insertBare is what a program with only clickhouse-go would do: one batch, a
// column at a time, with no checks, no spool and no token.
func insertBare(ctx context.Context, conn driver.Conn, f *fleet, stream telemetry.Stream, from, count int) error {
	names, columns := bareColumns(f, stream, from, count)
	batch, err := conn.PrepareBatch(clickhouse.Context(ctx, clickhouse.WithSettings(insert.Settings())), "INSERT INTO "+string(stream)+" ("+names+")")
	if err != nil {
		return err
	}
	defer batch.Abort()
	for i, values := range columns {
		if err := batch.Column(i).Append(values); err != nil {
			return err
		}
	}
	return batch.Send()
}

// slice is a column that is filled by index, so that each row is made only once.
func slice[T any](columns *[]any, count int) []T {
	values := make([]T, count)
	*columns = append(*columns, values)
	return values
}

func slices[T any](columns *[]any, count, many int) (all [][]T) {
	for range many {
		all = append(all, slice[T](columns, count))
	}
	return all
}

func put[T any](columns [][]T, at int, values ...T) {
	for i, value := range values {
		columns[i][at] = value
	}
}

func bareColumns(f *fleet, stream telemetry.Stream, from, count int) (names string, columns []any) {
	times, origins := slice[int64](&columns, count), slices[string](&columns, count, 6)
	putOrigin := func(at int, o *telemetry.Origin) {
		times[at] = o.Time.UnixMilli()
		put(origins, at, o.Match, o.Region, o.Node, o.Build, o.Map, o.Mode)
	}
	switch stream {
	case telemetry.Frames:
		counts, totals, longest := slices[uint32](&columns, count, 3), slices[uint64](&columns, count, 2), slice[float32](&columns, count)
		buckets, frames := slices[[]int16](&columns, count, 2), slices[[]uint64](&columns, count, 2)
		for at := range count {
			r := f.frames(from + at)
			work, late := f.frameTimes(from + at)
			putOrigin(at, &r.Origin)
			put(counts, at, uint32(r.TickRate), uint32(r.Players), uint32(r.BudgetUS))
			put(totals, at, r.BytesSent, work.overruns)
			put(buckets, at, work.buckets, late.buckets)
			put(frames, at, work.counts, late.counts)
			longest[at] = float32(logbucket.Upper(work.buckets[len(work.buckets)-1]))
		}
		return originColumns + `tick_rate, players, budget_us, bytes_sent, overruns, max_us, ` +
			`frame_histogram_buckets, late_histogram_buckets, frame_histogram_counts, late_histogram_counts`, columns
	case telemetry.Network:
		texts, counts, amounts := slices[string](&columns, count, 4), slices[uint32](&columns, count, 14), slices[float32](&columns, count, 2)
		for at := range count {
			r := f.network(from + at)
			putOrigin(at, &r.Origin)
			put(texts, at, r.Player, r.Platform, r.InputDevice, r.ClientVersion)
			put(counts, at, r.ASN, uint32(r.UpPackets), uint32(r.UpLost), uint32(r.DownPackets), uint32(r.DownLost),
				uint32(r.Shots), uint32(r.ShotsClamped), uint32(r.ShotsImplausible), uint32(r.ShotsNoHistory),
				uint32(r.Inputs), uint32(r.InputsLate), uint32(r.InputsRejected), uint32(*r.Corrections), uint32(r.BufferStarved))
			put(amounts, at, float32(r.RTTMS), float32(r.JitterMS))
		}
		return originColumns + playerColumns + `asn, up_packets, up_lost, down_packets, down_lost, shots, shots_clamped, shots_implausible, ` +
			`shots_no_history, inputs, inputs_late, inputs_rejected, corrections, buffer_starved, rtt_ms, jitter_ms`, columns
	default:
		texts, flags, amounts := slices[string](&columns, count, 8), slices[*bool](&columns, count, 4), slices[float32](&columns, count, 6)
		ticks, rates, distances := slice[uint64](&columns, count), slice[uint32](&columns, count), slice[*float32](&columns, count)
		// The driver takes a Nullable(Bool) only as pointers.
		yes, no := true, false
		flag := func(value bool) *bool {
			if value {
				return &yes
			}
			return &no
		}
		for at := range count {
			r := f.shot(from + at)
			putOrigin(at, &r.Origin)
			put(texts, at, r.Player, r.Platform, r.InputDevice, r.ClientVersion, r.Band, r.Weapon, r.Victim, r.RewindOutcome)
			put(flags, at, flag(r.Hit), flag(r.Headshot), flag(r.Kill), flag(r.Occluded))
			put(amounts, at, float32(r.Damage), float32(r.AimYawDeg), float32(r.AimPitchDeg), float32(r.RewindRequestedMS), float32(r.RewindAppliedMS), float32(r.RTTMS))
			if ticks[at], rates[at] = r.Tick, uint32(r.TickRate); r.Hit {
				distances[at] = new(float32(r.DistanceM))
			}
		}
		return originColumns + playerColumns + `band, weapon, victim, rewind_outcome, hit, headshot, kill, occluded, ` +
			`damage, aim_yaw_deg, aim_pitch_deg, rewind_requested_ms, rewind_applied_ms, rtt_ms, tick, tick_rate, distance_m`, columns
	}
}
