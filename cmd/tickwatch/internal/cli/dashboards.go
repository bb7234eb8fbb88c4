package cli

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tickwatch/tickwatch/dashboards"
	"github.com/tickwatch/tickwatch/server/objective"
)

type dashboardsCommand struct {
	Dir string `arg:"" help:"Where to write them. Files of the same names are replaced."`
}

func (c dashboardsCommand) Run(r run) error {
	if c.Dir == "" {
		return usagef("the directory must not be empty")
	}
	files, err := dashboards.Files(func(metric string) (float64, bool) {
		wanted := objective.Of(metric)
		return wanted.Limit, wanted.Limited()
	})
	if err != nil {
		return err
	}
	if err := dashboards.Write(c.Dir, files); err != nil {
		return fmt.Errorf("write the dashboards: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		r.say("%s", filepath.Join(c.Dir, name))
	}
	return nil
}
