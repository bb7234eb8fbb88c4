package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tickwatch/tickwatch/console"
	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/audit"
	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/embedded"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/web"
	"github.com/tickwatch/tickwatch/server"
	"github.com/tickwatch/tickwatch/server/alerts"
	"github.com/tickwatch/tickwatch/server/auth"
	"github.com/tickwatch/tickwatch/server/fleet"
	"github.com/tickwatch/tickwatch/server/replicas"
	"github.com/tickwatch/tickwatch/server/sandbox"
	"github.com/tickwatch/tickwatch/telemetry/collector"
)

const (
	devUser   = "developer"
	devBinary = "tickwatch"
	// devWindow is short, because a 30-second match needs more than three points on its chart.
	devWindow = 2 * time.Second
)

// DevConfig describes everything on one machine.
type DevConfig struct {
	DataDir, Listen string
	// PostgresURL and ClickHouseURL replace the embedded engines.
	PostgresURL, ClickHouseURL string
	ASNFile                    string
	// Empty starts no game servers and no bots.
	Empty         bool
	Matches       int
	MatchDuration time.Duration
	// Ready is called once, when the stack answers.
	Ready    func(env Env, signInURL string)
	Progress io.Writer
	Log      *slog.Logger
}

// Dev runs the whole product until ctx ends.
func Dev(ctx context.Context, config DevConfig) (err error) {
	release, err := embedded.LockDir(config.DataDir)
	if err != nil {
		return err
	}
	defer release()
	// One left by a SIGKILL would say that we are ready.
	if err := os.RemoveAll(envPath(config.DataDir)); err != nil {
		return err
	}
	listener, err := web.Listen(ctx, config.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	env := Env{URL: web.URL(listener), Postgres: config.PostgresURL, ClickHouse: config.ClickHouseURL}
	engines := embedded.Config{Dir: config.DataDir, Progress: config.Progress, Log: config.Log}
	for _, engine := range []struct {
		name    string
		url     *string
		start   func(context.Context, embedded.Config) (*embedded.Server, error)
		migrate func(context.Context, string) error
	}{
		{"PostgreSQL", &env.Postgres, embedded.StartPostgres, database.MigratePostgres},
		{"ClickHouse", &env.ClickHouse, embedded.StartClickHouse, database.MigrateClickHouse},
	} {
		if *engine.url == "" {
			started, startErr := engine.start(ctx, engines)
			if startErr != nil {
				return startErr
			}
			defer func() { err = errors.Join(err, started.Stop()) }()
			go warnIfStopped(ctx, engine.name, started, config.Log)
			*engine.url = started.URL
		}
		if err := engine.migrate(ctx, *engine.url); err != nil {
			return err
		}
	}
	dbs, err := openDatabases(ctx, env.Postgres, env.ClickHouse, replicas.New("dev", config.Log))
	if err != nil {
		return err
	}
	defer dbs.close()
	return runDev(ctx, config, dbs, listener, env)
}

// warnIfStopped only warns: how the product behaves without a database is worth seeing.
func warnIfStopped(ctx context.Context, name string, engine *embedded.Server, log *slog.Logger) {
	select {
	case <-ctx.Done():
	case <-engine.Done():
		if err := engine.Stop(); err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n") // The rest is the engine's log, which is shown again at exit.
			log.Error(name+" has stopped; restart tickwatch dev to bring it back", "error", cause)
		}
	}
}

func runDev(ctx context.Context, config DevConfig, dbs databases, listener net.Listener, env Env) error {
	collectorListener, err := listenAsBefore(ctx, filepath.Join(config.DataDir, "collector.address"))
	if err != nil {
		return err
	}
	defer func() { _ = collectorListener.Close() }()
	env.Collector = web.URL(collectorListener)
	var serverToken string
	if env.Token, serverToken, err = devAccess(ctx, dbs, config.DataDir, now()); err != nil {
		return err
	}

	collectorToken, err := keptToken(ctx, dbs.postgres, config.DataDir, "dev-collector", actor.Node, now())
	if err != nil {
		return err
	}

	link := &console.SignInLink{User: devUser, Secret: rand.Text()}
	planned := planeConfig{
		databases: dbs, progress: config.Progress, log: config.Log,
		console: console.Config{Environment: "dev", CollectorURL: env.Collector, SignInLink: link}, publicURL: env.URL,
	}
	var bots *sandbox.Sandbox
	if !config.Empty {
		if bots, planned.fleet, err = devFleet(ctx, config, dbs, env, serverToken); err != nil {
			return err
		}
		planned.console.Sandbox = bots
	}
	plane, err := newPlane(ctx, planned)
	if err != nil {
		return err
	}
	if bots != nil {
		plane.local = append(plane.local, server.Controller{Name: "bots", Every: time.Second / 2, Step: bots.Step})
	}
	left, err := leftReplays(config.DataDir, env)
	if err != nil {
		return err
	}
	plane.local = append(plane.local, left)
	collect, err := newCollector(collectorListener, collector.Config{
		SpoolDir: filepath.Join(config.DataDir, "spool"), ClickHouse: dbs.clickhouse, ASN: sandbox.ASNRanges(),
		Name: "dev", ASNFile: config.ASNFile, ControlPlaneURL: env.URL, Token: collectorToken, Log: config.Log,
	})
	if err != nil {
		return err
	}

	// The collector outlives the game servers, to take their last rows.
	group, ctx := errgroup.WithContext(ctx)
	collecting, stopCollecting := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return collect(collecting) })
	group.Go(func() error {
		defer stopCollecting()
		return plane.run(ctx, listener, func(flush context.Context) {
			if bots == nil {
				return
			}
			if err := bots.Close(flush, now()); err != nil {
				config.Log.Warn("some bots stay in the queue", "error", err)
			}
			if err := excuseLostMatches(flush, dbs); err != nil {
				config.Log.Warn("the next start will report this stop as lost nodes", "error", err)
			}
		})
	})
	group.Go(func() error {
		if err := env.write(config.DataDir); err != nil {
			return err
		}
		config.Ready(env, env.URL+link.Path())
		<-ctx.Done()
		return os.RemoveAll(envPath(config.DataDir))
	})
	return group.Wait()
}

// excuseLostMatches keeps a deliberate stop from calling for action at the next start. The alert looks back five minutes.
func excuseLostMatches(ctx context.Context, dbs databases) error {
	intent := audit.Intent{Actor: actor.Controller("dev"), Reason: "tickwatch dev was stopped, which ends its matches", Now: now()}
	_, _, err := alerts.AddSilence(ctx, dbs.postgres, intent, alerts.Scope{Rule: "matches_terminated"}, 6*time.Minute)
	return err
}

// devAccess makes the account behind the sign-in link, and the two tokens. The
// admin's has the account's name, so that the two are one reviewer.
func devAccess(ctx context.Context, dbs databases, dir string, at time.Time) (adminToken, serverToken string, err error) {
	intent := audit.Intent{Actor: actor.Controller("dev"), Reason: "set up by tickwatch dev", Now: at}
	if _, err := auth.AddUser(ctx, dbs.postgres, intent, devUser, actor.Admin, ""); err != nil && !fault.Is(err, fault.Conflict) {
		return "", "", err
	}
	// An account that is no admin any more gets no token, and can still sign in.
	if adminToken, err = keptToken(ctx, dbs.postgres, dir, devUser, actor.Admin, at); err != nil && !fault.Is(err, fault.Conflict) {
		return "", "", err
	}
	serverToken, err = keptToken(ctx, dbs.postgres, dir, "dev-fleet", actor.GameServer, at)
	return adminToken, serverToken, err
}

func devFleet(ctx context.Context, config DevConfig, dbs databases, env Env, token string) (*sandbox.Sandbox, *fleet.Config, error) {
	builds := filepath.Join(config.DataDir, "builds")
	if err := linkSelf(builds, devBinary); err != nil {
		return nil, nil, fmt.Errorf("put the game server in %s: %w", builds, err)
	}
	bots, err := sandbox.New(ctx, sandbox.Config{
		DB: dbs.postgres, Binary: devBinary, Matches: config.Matches, MatchDuration: config.MatchDuration, Log: config.Log,
	}, now())
	return bots, &fleet.Config{
		BuildsDir: builds, ResultsDir: filepath.Join(config.DataDir, "results"),
		Node: "local", Regions: sandbox.Regions(), Host: netip.AddrFrom4([4]byte{127, 0, 0, 1}),
		ReadyBuffer: 2, MaxServers: 2*config.Matches + 24,
		ControlPlaneURL: env.URL, TelemetryURL: env.Collector, Token: token, Window: devWindow,
	}, err
}
