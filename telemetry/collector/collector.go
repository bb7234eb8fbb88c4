// Package collector takes telemetry and match results over HTTP, and sees them
// through to ClickHouse and the control plane.
//
// Whatever it acknowledges is on its disk, so it keeps accepting while either
// of them is down. A restart, or a resend under the same Idempotency-Key within
// a day, changes no count.
package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tickwatch/tickwatch/internal/embedded"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/asn"
	"github.com/tickwatch/tickwatch/telemetry/internal/spool"
)

const (
	defaultSpoolBytes = 4 << 30
	firstRetry        = 250 * time.Millisecond
	longestRetry      = 10 * time.Second
)

// Config configures a Collector.
type Config struct {
	// SpoolDir is created if need be, and locked until Close.
	SpoolDir string
	// SpoolBytes bounds the telemetry that waits on disk (4 GiB).
	SpoolBytes int64
	ClickHouse driver.Conn
	ASN        []telemetry.ASNRange
	// ControlPlaneURL is where callers' tokens are checked and results are sent.
	ControlPlaneURL string
	// Token is the collector's own, with which it forwards results.
	Token      string
	Registerer prometheus.Registerer
	Log        *slog.Logger
}

// Collector is the service. Add its Routes, Run it, and Close it last.
type Collector struct {
	log       *slog.Logger
	unlock    func()
	quota     *spool.Quota
	pipelines map[telemetry.Stream]*pipeline
	relay     *relay
	tokens    *tokens
	meters    *meters
	// parsing has a slot for each body that may be in memory at once.
	parsing chan struct{}
}

// New opens the spool. It needs neither ClickHouse nor the control plane to be up.
func New(config Config) (*Collector, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.ControlPlaneURL = strings.TrimRight(config.ControlPlaneURL, "/")
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if err := os.MkdirAll(config.SpoolDir, 0o700); err != nil {
		return nil, fmt.Errorf("create the spool directory: %w", err)
	}
	unlock, err := embedded.LockDir(config.SpoolDir)
	if err != nil {
		return nil, err
	}
	c := &Collector{
		log:       config.Log,
		unlock:    sync.OnceFunc(unlock),
		quota:     &spool.Quota{Limit: cmp.Or(config.SpoolBytes, defaultSpoolBytes)},
		pipelines: map[telemetry.Stream]*pipeline{},
		tokens:    newTokens(config.ControlPlaneURL, filepath.Join(config.SpoolDir, "tokens.json"), config.Log),
		meters:    newMeters(),
		parsing:   make(chan struct{}, maxParsing),
	}
	if err := c.open(config); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (config *Config) check() error {
	address, err := url.Parse(config.ControlPlaneURL)
	switch {
	case config.SpoolDir == "":
		return errors.New("the collector needs a spool directory")
	case config.SpoolBytes < 0:
		return errors.New("the size of the collector's spool must not be negative")
	case config.ClickHouse == nil:
		return errors.New("the collector needs ClickHouse")
	case err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https"):
		return fmt.Errorf("the collector needs the control plane's http:// or https:// URL to check tokens, not %q", config.ControlPlaneURL)
	}
	return nil
}

func (c *Collector) open(config Config) (err error) {
	resolver := asn.NewResolver(config.ASN)
	for _, stream := range []telemetry.Stream{telemetry.Frames, telemetry.Network, telemetry.Shots, telemetry.Tickets} {
		log, err := spool.Open(spool.Config{Dir: filepath.Join(config.SpoolDir, string(stream)), Quota: c.quota, Log: c.log})
		if err != nil {
			return err
		}
		c.pipelines[stream] = newPipeline(stream, log, resolver, config, c.meters)
	}
	if c.relay, err = newRelay(config, c.meters); err != nil {
		return err
	}
	if config.Registerer == nil {
		return nil
	}
	return c.register(config.Registerer)
}

// Routes adds the two routes that game servers post to.
func (c *Collector) Routes(e *echo.Echo) {
	e.POST("/v1/telemetry/:stream", c.handler(c.postTelemetry))
	e.POST("/v1/matches/:id/result", c.handler(c.postResult))
}

// Run moves rows to ClickHouse and results to the control plane, retrying every
// failure. It returns nil when ctx ends.
func (c *Collector) Run(ctx context.Context) error {
	var workers sync.WaitGroup
	for _, stream := range c.pipelines {
		workers.Go(func() { stream.run(ctx) })
	}
	workers.Go(func() { c.relay.run(ctx) })
	workers.Wait()
	return nil
}

// Ready reports whether the collector has room for more. An outage of ClickHouse
// does not make it unready: that is what the spool is for.
func (c *Collector) Ready(context.Context) error {
	if used := c.quota.Used(); used >= c.quota.Limit-c.quota.Limit/100 {
		return fault.New(fault.Unavailable, "the spool holds %d of %d bytes", used, c.quota.Limit)
	}
	return nil
}

// Drain returns once every row acknowledged before the call is in ClickHouse, or
// in quarantine. It works before, during and after Run.
func (c *Collector) Drain(ctx context.Context) error {
	for _, stream := range c.pipelines {
		if err := stream.drain(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close unlocks the spool. What still waits there is sent after the next start.
func (c *Collector) Close() error {
	defer c.unlock()
	var err error
	for _, stream := range c.pipelines {
		err = errors.Join(err, stream.spool.Close())
	}
	return err
}

// backoff is the pause after so many failures in a row.
func backoff(failures int) time.Duration {
	pause := min(firstRetry<<min(failures-1, 10), longestRetry)
	return pause/2 + rand.N(pause/2)
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
