package api

import "testing"

func TestASteerShowsInRoutingAndMovesAnAllocation(t *testing.T) {
	d := open(t)
	d.want("POST /v1/builds", `{"id":"1.0","reason":"first"}`, 200)
	d.want("POST /v1/allocations", `{"mode":"duel","map":"dust","region":"eu","teams":[["ann"],["bo"]]}`, 200)
	d.want("GET /v1/routing", "", 200, `"steering":[]`)
	d.want("POST /v1/asns/nope/steer", `{"region":"eu","duration_s":60,"reason":"loss"}`, 422, "AS64500")
	d.want("POST /v1/asns/AS7/steer", `{"region":"eu","duration_s":60,"reason":"loss"}`, 200, "audit_id")
	d.want("GET /v1/routing", "", 200, `"steering":[{"asn":7,"region":"eu","until":`)

	const ask = `{"mode":"duel","map":"dust","region":"eu","asns":{"ann":7},"rtt_ms":{"eu":20,"uk":45}}`
	d.want("POST /v1/allocations", ask, 200, `"region":"uk"`)
	d.want("POST /v1/asns/7/unsteer", `{"region":"eu","reason":"fixed"}`, 200, "audit_id")
	d.want("POST /v1/allocations", ask, 200, `"region":"eu"`)
}

func TestForgivenessKeepsTheTermsThatAreLeftOut(t *testing.T) {
	d := open(t)
	d.want("PUT /v1/forgiveness/ranked", `{"enabled":true,"per_week":1,"reason":"launch"}`, 200, "audit_id")
	d.want("GET /v1/forgiveness", "", 200, `{"mode":"ranked","enabled":true,"loss_ratio":0.05,"lossy_s":120,"per_week":1}`)
}
