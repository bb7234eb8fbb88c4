package ui

import (
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestASmallValueNeverReadsAsZero(t *testing.T) {
	Equal(t, []string{Quantity(0, "ratio"), Quantity(1.0/1280, "ratio"), Quantity(1e-7, "ratio"), Quantity(0.04, "ratio"), Quantity(1, "ratio"), Quantity(10, "ms"), Quantity(99.99, "s"), Quantity(12345.6, "count")},
		[]string{"0%", "0.078%", "0.00001%", "4%", "100%", "10 ms", "100 s", "12,346"})
}

func TestAShellReadsACommandBackAsItsWords(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", "$(echo no)", "a;b", "`x`", "*", "試合"}
	printed := Must(exec.CommandContext(t.Context(), "sh", "-c", Command(append([]string{"printf", "%s|"}, words...)...)).Output())(t)
	Equal(t, string(printed), strings.Join(words, "|")+"|")
}

func TestCSVIsSortedAsShownInTheZoneShownAndNeverAFormula(t *testing.T) {
	table := Table{Columns: []Column{{Title: "Name"}, {Title: "Loss", Unit: "ratio"}, {Title: "When"}, ActionColumn()}}
	table.Add(Text("=1+1"), Missing(), When(At(0), At(0)), Cell{})
	table.Add(Text(` @a,"b"`), Number(-0.5, "ratio"), Missing(), Cell{})
	table.Add(Text("c"), Number(0.25, "ratio"), Missing(), Cell{})
	var csv strings.Builder
	Do(t, table.WriteCSV(&csv, "t", url.Values{"sort": {"-t.1"}}, time.FixedZone("", 2*3600)))
	Equal(t, csv.String(), "\uFEFFName,Loss (ratio),When\nc,0.25,\n\"' @a,\"\"b\"\"\",-0.5,\n'=1+1,,2030-03-01T20:00:00+02:00\n")
}

func TestALongTableIsPagedWhateverTheURLSays(t *testing.T) {
	table := Table{Columns: []Column{{Title: "N", Unit: "count"}}}
	for i := range 120 {
		table.Add(Whole(i))
	}
	for query, want := range map[string][2]string{
		"":                   {"0", "1–50 of 120"},
		"page=t.1&sort=-t.0": {"69", "51–100 of 120"},
		"page=t.99":          {"100", "101–120 of 120"},
		"page=t.-1&sort=t.7": {"0", "1–50 of 120"},
		"page=u.1&sort=-u.0": {"0", "1–50 of 120"},
	} {
		view := table.view("t", url.URL{RawQuery: query})
		Equal(t, [2]string{view.rows[0][0].Text, view.position}, want)
	}
}
