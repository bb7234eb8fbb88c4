version: "2"

run:
  relative-path-mode: cfg
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  settings:
    errcheck:
      exclude-functions:
        # Deferred, these only undo what a failure left; the failure is the error to report.
        - (github.com/jackc/pgx/v5.Tx).Rollback
        - (github.com/ClickHouse/clickhouse-go/v2/lib/driver.Batch).Abort
    nolintlint:
      require-explanation: true
      require-specific: true

    # A folder may import itself, internal, and what its rule allows; cmd may import anything.
    depguard:
      rules:
        console:
          list-mode: lax
          files: ["${base-path}/console/**"]
          allow:
            - github.com/tickwatch/tickwatch/console
            - github.com/tickwatch/tickwatch/server
            - github.com/tickwatch/tickwatch/canary
            - github.com/tickwatch/tickwatch/anticheat
            - github.com/tickwatch/tickwatch/telemetry
            - github.com/tickwatch/tickwatch/gamesrv/replay
            - github.com/tickwatch/tickwatch/internal
          deny: &other-folders
            - pkg: github.com/tickwatch/tickwatch/
              desc: it is above or beside this folder; see docs/architecture.md
        server:
          list-mode: lax
          files: ["${base-path}/server/**"]
          allow:
            - github.com/tickwatch/tickwatch/server
            - github.com/tickwatch/tickwatch/canary
            - github.com/tickwatch/tickwatch/anticheat
            - github.com/tickwatch/tickwatch/telemetry
            - github.com/tickwatch/tickwatch/gamesrv
            - github.com/tickwatch/tickwatch/internal
          deny: *other-folders
        canary:
          list-mode: lax
          files: ["${base-path}/canary/**"]
          allow:
            - github.com/tickwatch/tickwatch/canary
            - github.com/tickwatch/tickwatch/telemetry
            - github.com/tickwatch/tickwatch/internal
          deny: *other-folders
        anticheat:
          list-mode: lax
          files: ["${base-path}/anticheat/**"]
          allow:
            - github.com/tickwatch/tickwatch/anticheat
            - github.com/tickwatch/tickwatch/telemetry
            - github.com/tickwatch/tickwatch/internal
          deny: *other-folders
        gamesrv:
          list-mode: lax
          files: ["${base-path}/gamesrv/**"]
          allow:
            - github.com/tickwatch/tickwatch/gamesrv
            - github.com/tickwatch/tickwatch/telemetry
            - github.com/tickwatch/tickwatch/internal
          deny: *other-folders
        telemetry:
          list-mode: lax
          files: ["${base-path}/telemetry/**"]
          allow:
            - github.com/tickwatch/tickwatch/telemetry
            - github.com/tickwatch/tickwatch/internal
          deny: *other-folders
        dashboards:
          list-mode: lax
          files: ["${base-path}/dashboards/**"]
          allow:
            - github.com/tickwatch/tickwatch/dashboards
            - github.com/tickwatch/tickwatch/telemetry
            - github.com/tickwatch/tickwatch/internal
          deny: *other-folders
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**"]
          allow:
            - github.com/tickwatch/tickwatch/internal
            - github.com/tickwatch/tickwatch/migrations
          deny: *other-folders
        migrations:
          list-mode: lax
          files: ["${base-path}/migrations/**"]
          allow:
            - github.com/tickwatch/tickwatch/migrations
          deny: *other-folders
        emitter:
          list-mode: lax
          files: ["${base-path}/telemetry/*.go", "!$test"]
          deny:
            - pkg: github.com/ClickHouse/
              desc: game servers import this package, and must not link a database driver

  exclusions:
    generated: strict
    rules:
      # Tests read as scenarios when their vocabulary needs no prefix.
      - path: _test\.go
        source: '\. ".*/internal/scenario"'
        linters: [revive, staticcheck]
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/tickwatch/tickwatch

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
