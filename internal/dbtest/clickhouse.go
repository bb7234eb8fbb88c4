package dbtest

import (
	"context"
	"net/url"
	"sync"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/porttest"
)

var clickHouseServer = sync.OnceValues(func() (*lease, error) { return leaseEngine(clickHouseEngine) })

// ClickHouse returns a connection to a fresh, migrated ClickHouse database.
func ClickHouse(t testing.TB) driver.Conn {
	t.Helper()
	conn, err := database.OpenClickHouse(ClickHouseURL(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// ClickHouseURL returns the URL of a fresh, migrated ClickHouse database.
func ClickHouseURL(t testing.TB) string {
	t.Helper()
	fresh := EmptyClickHouseURL(t)
	if err := clickHouseSchema.build(t.Context(), fresh); err != nil {
		t.Fatal(err)
	}
	return fresh
}

// EmptyClickHouseURL returns the URL of a fresh ClickHouse database with no tables.
func EmptyClickHouseURL(t testing.TB) string {
	t.Helper()
	server, name := serverURL(t, clickHouseServer), newDatabaseName()
	if err := execClickHouse(t.Context(), server, "CREATE DATABASE "+name); err != nil {
		t.Fatalf("create a ClickHouse test database: %v", err)
	}
	dropOnCleanup(t, name, func(ctx context.Context) error {
		return execClickHouse(ctx, server, "DROP DATABASE IF EXISTS "+name+" SYNC")
	})
	return withDatabase(server, name)
}

func execClickHouse(ctx context.Context, server *url.URL, statement string) error {
	conn, err := database.OpenClickHouse(server.String())
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(ctx, statement)
}

// DownClickHouse returns a connection to a loopback port where nothing answers.
func DownClickHouse(t testing.TB) driver.Conn {
	t.Helper()
	conn, err := database.OpenClickHouse("clickhouse://" + porttest.SpareAddress() + "/none")
	if err != nil {
		t.Fatal(err)
	}
	return conn
}
