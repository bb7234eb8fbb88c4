package api

import (
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tickwatch/tickwatch/internal/porttest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestARolloutNeedsOnlyABuildABaselineAndAReason(t *testing.T) {
	d := open(t)
	d.want("POST /v1/rollouts", `{"build":"2.0","baseline":"1.0"}`, 422, "reason")
	d.want("POST /v1/rollouts", `{"build":"2.0","baseline":"1.0","dry_run":true}`, 200, `"canary_matches":`)
	d.want("GET /v1/rollouts", "", 200, `{"items":[]}`)
	d.want("POST /v1/rollouts", `{"id":"r/1","build":"2.0","baseline":"1.0","reason":"release"}`, 200, `"id":"r/1"`, `"share":0.05`)
	d.want("GET /v1/rollouts/r%2F1/verdict", "", 200, `"verdict":"hold"`, `"halted_maps":[]`)
	d.want("PUT /v1/matches/m1", duel, 200, `"rollout":"r/1"`)
	d.want("POST /v1/rollouts/r%2F1/exclude", `{"from":"2030-03-01T18:00:00Z","to":"2030-03-01T19:05:00+01:00","reason":"power cut"}`, 200)
	d.want("GET /v1/rollouts/r%2F1/exclusions", "", 200, `"to":"2030-03-01T18:05:00Z"`)
	d.want("POST /v1/builds/2.0/halt", `{"map":"dust","reason":"by hand"}`, 200)
	d.want("GET /v1/rollouts/r%2F1/verdict", "", 200, `"verdict":"halt"`, `"halted_maps":["dust"]`, "by hand")
	d.want("GET /v1/rollouts/none/verdict", "", 404)
}

func TestWithPostgreSQLDownAVerdictIsAHoldAndNotAnError(t *testing.T) {
	d := open(t)
	config := d.db.Config()
	config.ConnConfig.Host, config.ConnConfig.Port, config.ConnConfig.Fallbacks = "127.0.0.1", uint16(porttest.Spare()), nil
	down := Must(pgxpool.NewWithConfig(t.Context(), config))(t)
	defer down.Close()
	d.serve(down, nil)
	d.want("GET /v1/rollouts/r1/verdict", "", 200, `"verdict":"hold"`, "PostgreSQL is not answering")
	d.want("GET /v1/rollouts/r1", "", 503)
}
