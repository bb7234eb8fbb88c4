package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"
)

const shutdownTimeout = 3 * time.Second

// AddressInUseError is an address that something else listens on.
type AddressInUseError struct{ Address string }

func (e AddressInUseError) Error() string {
	return "the address " + e.Address + " is already in use; stop what is listening there, or choose another"
}

// Listen opens a TCP address, and says plainly when it is taken.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, AddressInUseError{address}
	}
	return listener, err
}

// URL is where this machine reaches a listener.
func URL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

type stoppingKey struct{}

// Stopping returns a channel that is closed when the server of this request
// begins to stop. A handler that would stay for long, as a WebSocket's does, must then end.
func Stopping(ctx context.Context) <-chan struct{} {
	stopping, _ := ctx.Value(stoppingKey{}).(<-chan struct{})
	return stopping
}

// Serve answers requests until ctx ends, then lets those in flight finish.
func Serve(ctx context.Context, listener net.Listener, router *Router) error {
	return ServePatiently(ctx, listener, router, func() time.Duration { return shutdownTimeout })
}

// ServePatiently is Serve with the caller's limit on the wait for requests in flight.
func ServePatiently(ctx context.Context, listener net.Listener, handler http.Handler, patience func() time.Duration) error {
	var handling atomic.Int64 // Shutdown does not wait for a hijacked connection.
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handling.Add(1)
			defer handling.Add(-1)
			handler.ServeHTTP(w, r)
		}),
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), stoppingKey{}, ctx.Done())
		},
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	waiting, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(patience(), shutdownTimeout))
	defer cancel()
	if server.Shutdown(waiting) != nil {
		return server.Close()
	}
	for handling.Load() > 0 && waiting.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}
