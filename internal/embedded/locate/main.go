// Command locate prints where an engine is, so that the Makefile's set-up looks
// in exactly the places that Tickwatch does.
//
//	locate clickhouse       the binary or library, downloaded if need be
//	locate postgres         the server binaries; fails if there are none
//	locate postgres-prefix  where to install a private PostgreSQL
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tickwatch/tickwatch/internal/embedded"
)

func main() {
	path, err := locate(context.Background(), strings.Join(os.Args[1:], " "))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(path)
}

func locate(ctx context.Context, what string) (string, error) {
	switch what {
	case "clickhouse":
		return embedded.FindClickHouse(ctx, os.Stderr)
	case "postgres":
		return embedded.FindPostgres(ctx)
	case "postgres-prefix":
		return embedded.PostgresPrefix()
	default:
		return "", errors.New("usage: locate clickhouse|postgres|postgres-prefix")
	}
}
