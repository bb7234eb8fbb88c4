package metrics

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

func readManual(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/telemetry.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(manual), "\r\n", "\n")
}

func TestTheManualListsExactlyTheCatalogue(t *testing.T) {
	var metrics, dimensions strings.Builder
	var stream telemetry.Stream
	for _, metric := range Catalogue() {
		fmt.Fprintf(&metrics, "| `%s` | %s | %s | %s |\n", metric.Name, metric.Unit, metric.SamplesOf, metric.Help)
		if metric.Stream != stream {
			stream = metric.Stream
			families, rawOnly := familiesOf(stream)
			var listed []string
			for _, next := range families {
				listed = append(listed, strings.Join(next.dimensions(), " × "))
			}
			fmt.Fprintf(&dimensions, "| %s, from `%s` on | %s | %s |\n", stream, metric.Name, strings.Join(listed, "<br>"), strings.Join(rawOnly, ", "))
		}
	}
	for _, rows := range []string{metrics.String(), dimensions.String()} {
		if !strings.Contains(readManual(t), "---|\n"+rows+"\n") {
			t.Errorf("docs/telemetry.md needs a table of these rows:\n%s", rows)
		}
	}
}

func TestTheManualNamesEveryField(t *testing.T) {
	_, streams, _ := strings.Cut(readManual(t), "## Streams")
	common, _, _ := strings.Cut(streams, "### ")
	for _, stream := range []telemetry.Stream{telemetry.Frames, telemetry.Network, telemetry.Shots, telemetry.Tickets, telemetry.Events} {
		_, section, _ := strings.Cut(streams, "### "+string(stream))
		section, _, _ = strings.Cut(section, "\n#")
		layout, _ := table.Of(stream)
		for _, column := range layout.Columns {
			if !column.Derived && !strings.Contains(common+section, "`"+column.Name+"`") {
				t.Errorf("docs/telemetry.md does not describe %s of %s", column.Name, stream)
			}
		}
	}
}
