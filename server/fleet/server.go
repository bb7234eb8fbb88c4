package fleet

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tickwatch/tickwatch/canary"
	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/server/matches"
	"github.com/tickwatch/tickwatch/telemetry"
)

type serverState int

const (
	starting serverState = iota
	ready
	reserved
	allocated
	shuttingDown
	exited
)

// server is one process. Local.mu guards its fields.
type server struct {
	region, build string
	launched      time.Time
	process       *process
	state         serverState
	address       string
	job           *assignment.Assignment
	lostWithNode  bool
	exit          exit
}

// end asks the server to leave, and makes sure that it does.
func (s *server) end() {
	if s.state < shuttingDown {
		s.state = shuttingDown
		s.process.killAfter(endTimeout, "did not exit when told to")
		go s.process.send(assignment.Command{Command: assignment.CommandEnd})
	}
}

// environment is all that a server inherits: never our database URLs or admin token.
func (l *Local) environment(region string, build canary.Build) []string {
	settings, _ := json.Marshal(build.Settings) // It came from JSON.
	env := []string{
		"GOMAXPROCS=1", // A Go server's one loop is cheaper without idle threads spinning beside it.
		"TICKWATCH_MANAGED=true",
		"TICKWATCH_GAME_LISTEN=" + netip.AddrPortFrom(l.config.Host, 0).String(),
		"TICKWATCH_BUILD=" + build.ID,
		"TICKWATCH_SETTINGS=" + string(settings),
		"TICKWATCH_NODE=" + l.node(region),
		"TICKWATCH_REGION=" + region,
		"TICKWATCH_TELEMETRY=" + l.config.TelemetryURL,
		"TICKWATCH_TOKEN=" + l.config.Token,
		"TICKWATCH_RESULTS_DIR=" + l.config.ResultsDir,
		"TICKWATCH_WINDOW=" + l.config.Window.String(),
	}
	for _, name := range []string{"PATH", "HOME", "TMPDIR"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// launch starts a server. The caller holds l.mu.
func (l *Local) launch(region string, build canary.Build, now time.Time) {
	launched := time.Now()
	if build.Binary == "" || !filepath.IsLocal(build.Binary) {
		l.failStart(build.ID, "the build names no binary", now)
		l.reportStart(region, build.ID, telemetry.EventFailed, launched)
		return
	}
	p, err := startProcess(filepath.Join(l.config.BuildsDir, build.Binary), l.environment(region, build))
	if err != nil {
		l.failStart(build.ID, err.Error(), now)
		l.reportStart(region, build.ID, telemetry.EventFailed, launched)
		return
	}
	p.killAfter(startTimeout, fmt.Sprintf("was not Ready within %s", startTimeout))
	s := &server{region: region, build: build.ID, launched: launched, process: p}
	l.servers = append(l.servers, s)
	l.running.Go(func() {
		l.reap(s, p.wait(func(event assignment.Event) { l.hear(s, event) }))
	})
}

func (l *Local) failStart(build, cause string, now time.Time) {
	if l.failures[build].cause != cause {
		l.config.Log.Warn("a game server did not become Ready", "build", build, "cause", cause)
	}
	l.failures[build] = startFailure{cause: cause, retryAt: now.Add(startBackoff)}
	l.exits.WithLabelValues("failed_start").Inc()
}

func (l *Local) hear(s *server, event assignment.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if event.Event != assignment.EventReady || s.state != starting {
		return
	}
	if _, err := netip.ParseAddrPort(event.Address); err != nil {
		s.process.killAfter(0, fmt.Sprintf("said it was Ready at %q, which is no IP address and port", event.Address))
		return
	}
	s.state, s.address = ready, event.Address
	s.process.spare()
	delete(l.failures, s.build)
	l.reportStart(s.region, s.build, telemetry.EventOK, s.launched)
}

func (l *Local) assign(s *server, job assignment.Assignment, longest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.job = &job
	if s.state != reserved { // It died, or the fleet closed, since it was reserved.
		l.spoolFailure(s)
		return
	}
	s.state = allocated
	s.process.killAfter(longest, "hung: still running after the mode's longest duration")
	go s.process.send(assignment.Command{Command: assignment.CommandPlay, Assignment: &job})
}

// reap records how a server ended, and forgets it.
func (l *Local) reap(s *server, how exit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	was := s.state
	s.state, s.exit = exited, how
	switch {
	case was == shuttingDown:
		l.exits.WithLabelValues("ended").Inc()
		if s.lostWithNode {
			l.spoolFailure(s)
		}
	case was != allocated:
		l.failStart(s.build, how.signature()+" ("+how.status+")", time.Now())
		if was == starting {
			l.reportStart(s.region, s.build, telemetry.EventFailed, s.launched)
		}
	case how.clean:
		l.exits.WithLabelValues("finished").Inc()
	default:
		l.exits.WithLabelValues("crashed").Inc()
		l.config.Log.Warn("a game server crashed", "match", s.job.Match, "build", s.build, "map", s.job.Map, "signature", how.signature())
		l.spoolFailure(s)
	}
	l.servers = slices.DeleteFunc(l.servers, func(other *server) bool { return other == s })
}

// spoolFailure writes the result that the server could not. If it did write
// one before it died, that is a completed result, which wins in either order.
func (l *Local) spoolFailure(s *server) {
	result := matches.Result{Outcome: matches.OutcomeNodeLost, EndedAt: time.Now()}
	if !l.closed {
		result.Outcome = matches.OutcomeCrashed
		result.Crash = &matches.Crash{Signature: s.exit.signature(), ExitStatus: s.exit.status, Output: s.exit.output}
	}
	body, err := json.Marshal(result)
	if err == nil {
		err = l.results.Put(s.job.Match, body, telemetry.SignResult(s.job.Key, s.job.Match, body))
	}
	if err != nil {
		l.config.Log.Error("could not spool a result; the match will be presumed lost", "match", s.job.Match, "error", err)
	}
}
