// Package migrations embeds the SQL that builds both databases, in goose's
// format. A released migration is never edited. ClickHouse has no transactions,
// so each of its statements is safe to run twice.
package migrations

import (
	"embed"
	"io/fs"
)

//go:embed postgres/*.sql clickhouse/*.sql
var files embed.FS

// Postgres returns the PostgreSQL migrations, at the root of the file system.
func Postgres() fs.FS { return folder("postgres") }

// ClickHouse returns the ClickHouse migrations, at the root of the file system.
func ClickHouse() fs.FS { return folder("clickhouse") }

func folder(name string) fs.FS {
	sub, err := fs.Sub(files, name)
	if err != nil {
		panic(err) // only a malformed name fails, and both are constants
	}
	return sub
}
