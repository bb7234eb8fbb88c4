// Tickwatch is the observability and live-ops console around a multiplayer game fleet.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/tickwatch/tickwatch/cmd/tickwatch/internal/cli"
	"github.com/tickwatch/tickwatch/internal/embedded"
)

func main() {
	embedded.RunChildIfAsked()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second Ctrl-C ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Streams{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
