package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/intake"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// checkNotAnothers refuses a file if another stream has all the fields that
// would be kept, and some that would be ignored.
func (j *job) checkNotAnothers() error {
	var likely telemetry.Stream
	var telling []string
	for _, other := range table.All() {
		fields := intake.Fields(other)
		lacks := func(name string) bool { return fields[intake.LooseName(name)] == nil }
		if other.Private || slices.ContainsFunc(j.given, lacks) {
			continue
		}
		if its := slices.DeleteFunc(slices.Clone(j.summary.IgnoredFields), lacks); len(its) > len(telling) {
			likely, telling = other.Stream, its
		}
	}
	if len(telling) == 0 {
		return nil
	}
	return fmt.Errorf("the file looks like %s, not %s: it has %.200q, and no field that tells it is %[2]s. Import it into %[1]s, or remove those fields",
		likely, j.Stream, strings.Join(telling, ", "))
}

// keep notes a field of the stream that the file has.
func (j *job) keep(name string) {
	if !slices.Contains(j.given, name) {
		j.given = append(j.given, strings.Clone(name))
	}
}
