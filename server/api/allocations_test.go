package api

import (
	"strings"
	"testing"

	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestAnOutsideMatchmakerIsGivenABuild(t *testing.T) {
	d := open(t)
	const ask = `{"id":"m1","mode":"duel","map":"dust","region":"eu","teams":[["ann"],["bo"]]}`
	d.want("POST /v1/allocations", ask, 409, "register a build")
	d.want("POST /v1/builds", `{"id":"1.0","reason":"first"}`, 200)
	d.want("POST /v1/allocations", `{"mode":"duel","region":"eu"}`, 409, "the mode lists none")
	drawn := d.want("POST /v1/allocations", `{"mode":"duel","region":"eu","map":"dust"}`, 200)
	Equal(t, strings.TrimSpace(drawn), `{"build":"1.0","map":"dust","mode":"duel","region":"eu","canary_share":0}`)

	first := d.want("POST /v1/allocations", ask, 200, `"id":"m1"`, `"state":"running"`, `"build":"1.0"`, `"result_key"`)
	Equal(t, d.want("POST /v1/allocations", ask, 200), first)
	d.want("POST /v1/allocations", strings.Replace(ask, "dust", "mill", 1), 409, "already allocated")
	d.want("PUT /v1/matches/m1", strings.Replace(duel, "ranked", "duel", 1), 200, `"origin":"routed"`)
	d.want("POST /v1/matches/m1/result", `{"outcome":"completed","ranks":[1,2]}`, 200, `"completed"`)
	d.want("GET /v1/players/ann", "", 200, `"mode":"duel"`, `"games":1`)
}
