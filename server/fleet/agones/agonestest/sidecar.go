package agonestest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/tickwatch/tickwatch/gamesrv/assignment"
	"github.com/tickwatch/tickwatch/internal/porttest"
)

// annotationDelay is how much longer an annotation takes than a change of state. A real sidecar queues each by itself.
const annotationDelay = 100 * time.Millisecond

// Sidecar is the SDK's server in one GameServer's pod.
type Sidecar struct {
	// Server is the GameServer's name, and Port what AGONES_SDK_HTTP_PORT should be.
	Server string
	Port   uint16
	// Pings counts health pings, and Refused the connections that came before Start.
	Pings, Refused atomic.Int64
	// Readies counts the calls of Ready. With LoseReady, the first takes effect and is never answered.
	Readies   atomic.Int64
	LoseReady atomic.Bool

	cluster *Cluster
	http    *httptest.Server
	started atomic.Bool
}

// late resets every connection until its sidecar has started, and so keeps the port from other tests.
type late struct {
	net.Listener
	*Sidecar
}

func (l late) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.started.Load() {
			return conn, err
		}
		l.Refused.Add(1)
		_ = conn.Close()
	}
}

// Sidecar schedules a server for a real process to run in, on a free port. It answers nothing until Start.
func (c *Cluster) Sidecar(build, node string) *Sidecar {
	s := &Sidecar{cluster: c, Server: c.Schedule(build, node, porttest.Spare())}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.Port, s.http.Listener = s.http.Listener.Addr().(*net.TCPAddr).AddrPort().Port(), late{s.http.Listener, s}
	s.http.Start()
	c.t.Cleanup(func() {
		s.started.Store(false)
		s.Restart()
		s.http.Close()
	})
	return s
}

// Start has the sidecar answer.
func (s *Sidecar) Start() { s.started.Store(true) }

// Restart drops every connection.
func (s *Sidecar) Restart() { s.http.CloseClientConnections() }

func (s *Sidecar) serve(w http.ResponseWriter, r *http.Request) {
	c, route := s.cluster, r.Method+" "+r.URL.Path
	switch route {
	case "GET /watch/gameserver":
		s.watch(w, r)
		return
	case "GET /gameserver":
		c.mu.Lock()
		record := s.record(c.objects[gameServers][s.Server])
		c.mu.Unlock()
		c.check("sdkGameServer", record)
		_, _ = w.Write(record)
		return
	}
	body := c.read(r, "application/json")
	if body == nil {
		return
	}
	if specs, _ := loadSpecs(); specs != nil {
		c.check(specs.bodies[route], encode(body))
		c.check(specs.answers[route], []byte("{}"))
	}
	defer c.lock()()
	switch route {
	case "POST /health":
		s.Pings.Add(1)
	case "POST /ready":
		if text(c.objects[gameServers][s.Server], "metadata", "annotations", assignment.SDKPrefix+assignment.SDKKey) == "" {
			c.t.Errorf("%s became Ready before its key was there", s.Server)
		}
		if c.makeReady(s.Server); s.Readies.Add(1) == 1 && s.LoseReady.Load() {
			panic(http.ErrAbortHandler)
		}
	case "POST /shutdown":
		c.setState(s.Server, "Shutdown")
	case "PUT /metadata/annotation":
		key := assignment.SDKPrefix + text(body, "key")
		c.queued[s.Server+key] = text(body, "value")
		time.AfterFunc(annotationDelay, func() {
			defer c.lock()()
			c.put(gameServers, s.Server, object{"metadata": object{"annotations": object{key: c.queued[s.Server+key]}}})
		})
	default:
		c.unexpected(w, r)
		return
	}
	answer(w, http.StatusOK, object{})
}

func (s *Sidecar) watch(w http.ResponseWriter, r *http.Request) {
	for c, sent := s.cluster, ""; ; {
		c.mu.Lock()
		var update []byte
		if gs := c.objects[gameServers][s.Server]; gs != nil && text(gs, "metadata", "resourceVersion") != sent {
			sent = text(gs, "metadata", "resourceVersion")
			update = s.record(gs)
		}
		changed := c.changed
		c.mu.Unlock()
		if update != nil {
			c.check("sdkGameServer", update)
			_, _ = fmt.Fprintf(w, "{\"result\":%s}\n", update)
		}
		if !c.flushAndWait(w, r, changed) {
			return
		}
	}
}

// record is a GameServer as the SDK shows it.
func (s *Sidecar) record(gs object) []byte {
	return encode(object{
		"object_meta": object{
			"name": s.Server, "namespace": namespace, "resource_version": text(gs, "metadata", "resourceVersion"), "generation": "1", "deletion_timestamp": "0",
			"labels": at(gs, "metadata", "labels"), "annotations": at(gs, "metadata", "annotations"),
		},
		"spec":   object{"health": object{"disabled": false, "period_seconds": 1, "failure_threshold": 3, "initial_delay_seconds": 5}},
		"status": object{"state": text(gs, "status", "state"), "address": text(gs, "status", "address"), "ports": at(gs, "status")["ports"]},
	})
}
