package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/cmd/tickwatch/internal/stack"
	"github.com/tickwatch/tickwatch/internal/prose"
	"github.com/tickwatch/tickwatch/server/doctor"
)

type doctorCommand struct {
	Postgres       string `placeholder:"URL" help:"PostgreSQL, as serve is given it."`
	ClickHouse     string `name:"clickhouse" placeholder:"URL" help:"ClickHouse, as serve is given it."`
	ClickHouseRead string `name:"clickhouse-read" placeholder:"URL" help:"ClickHouse as the read-only user."`
	URL            string `help:"The control plane, as people reach it."`
	Token          string `help:"A token to try there."`
	Collector      string `placeholder:"URL" help:"A collector."`
	Agones         string `placeholder:"FILE" help:"The Agones clusters, as serve is given them."`
	Data           string `placeholder:"DIR" help:"With no address: the data directory of the tickwatch dev to check."`
	JSON           bool   `help:"Print the findings as JSON."`
}

func (c doctorCommand) Run(r run) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	findings := doctor.Examine(r, config)
	for i, finding := range findings {
		if c.given() == (doctor.Config{}) && finding.Check == "connection" && finding.Status == doctor.Failed {
			findings[i].Fix = "if tickwatch dev started this database, restart tickwatch dev"
		}
	}
	count := func(status doctor.Status) int {
		return len(slices.DeleteFunc(slices.Clone(findings), func(f doctor.Finding) bool { return f.Status != status }))
	}
	failures := count(doctor.Failed)
	if c.JSON {
		err = r.printJSON(fields{"passed": failures == 0, "findings": findings})
	} else {
		for i, finding := range findings {
			if i == 0 || finding.Part != findings[i-1].Part {
				r.say("%s", finding.Part)
			}
			if r.say("  %-8s %-13s %s", finding.Status, finding.Check, finding.Found); finding.Fix != "" {
				r.say("%s→ %s", strings.Repeat(" ", 25), finding.Fix)
			}
		}
		r.say("\n%s, %s.", prose.Plural(failures, "failure", "failures"), prose.Plural(count(doctor.Warning), "warning", "warnings"))
	}
	if err == nil && failures > 0 {
		err = badVerdict{fmt.Errorf("%s failed", prose.Plural(failures, "check", "checks"))}
	}
	return err
}

func (c doctorCommand) given() doctor.Config {
	return doctor.Config{
		PostgresURL: c.Postgres, ClickHouseURL: c.ClickHouse, ClickHouseReadURL: c.ClickHouseRead, URL: c.URL, Token: c.Token, CollectorURL: c.Collector, AgonesFile: c.Agones,
	}
}

func (c doctorCommand) config() (doctor.Config, error) {
	given := c.given()
	if given != (doctor.Config{}) {
		return given, nil
	}
	dir, err := dataDir(c.Data)
	if err != nil {
		return given, err
	}
	env, err := stack.ReadEnv(dir)
	if err != nil {
		return given, usagef("give --postgres, --clickhouse, --url or --collector; no tickwatch dev is running in %s", dir)
	}
	return doctor.Config{PostgresURL: env.Postgres, ClickHouseURL: env.ClickHouse, URL: env.URL, Token: env.Token, CollectorURL: env.Collector}, nil
}
