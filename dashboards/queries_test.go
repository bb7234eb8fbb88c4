package dashboards

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/google/go-cmp/cmp/cmpopts"

	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// saved is a committed dashboard, as Grafana reads it.
type saved struct {
	UID        string
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Title, Type, Description string
		Targets                  []struct {
			RawSQL string
			Format int
		}
	}
}

// grafana fills in a query as Grafana and its ClickHouse plugin do.
type grafana struct {
	*testing.T
	conn     driver.Conn
	from, to time.Time
	interval time.Duration
	// picked has each variable's values; none means All.
	picked map[string][]string
}

func (g grafana) expand(sql string) string {
	replace := func(pattern string, with func(groups []string) string) {
		re := regexp.MustCompile(pattern)
		sql = re.ReplaceAllStringFunc(sql, func(found string) string { return with(re.FindStringSubmatch(found)) })
	}
	replace(`\$__conditionalAll\(([^,]+), \$(\w+)\)`, func(groups []string) string {
		if values, defined := g.picked[groups[2]]; defined && len(values) == 0 {
			return "1=1"
		}
		return groups[1]
	})
	for name, values := range g.picked {
		quoted := strings.ReplaceAll(strings.ReplaceAll(strings.Join(values, "\n"), `'`, `\'`), "\n", "','")
		sql = strings.ReplaceAll(sql, "${"+name+":singlequote}", "'"+quoted+"'")
	}
	seconds := strconv.Itoa(int(g.interval.Seconds()))
	replace(`\$__interval_s\b`, func([]string) string { return seconds })
	replace(`\$__timeInterval\((\w+)\)`, func(groups []string) string {
		return fmt.Sprintf("toStartOfInterval(toDateTime(%s), INTERVAL %s second)", groups[1], seconds)
	})
	replace(`\$__timeFilter\((\w+)\)`, func(groups []string) string {
		return fmt.Sprintf("%[1]s >= toDateTime(%d) AND %[1]s <= toDateTime(%[3]d)", groups[1], g.from.Unix(), g.to.Unix())
	})
	replace(`\$__(from|to)Time\b`, func(groups []string) string {
		return fmt.Sprintf("toDateTime(%d)", map[string]time.Time{"from": g.from, "to": g.to}[groups[1]].Unix())
	})
	if strings.Contains(sql, "$") {
		g.Fatalf("a macro or variable is unknown in:\n%s", sql)
	}
	return sql
}

func (g grafana) run(sql string) (columns []string, table [][]any) {
	rows, err := g.conn.Query(g.Context(), g.expand(sql))
	if err != nil {
		g.Fatalf("%v\n%s", err, g.expand(sql))
	}
	defer rows.Close()
	for rows.Next() {
		var row []any
		for _, column := range rows.ColumnTypes() {
			row = append(row, reflect.New(column.ScanType()).Interface())
		}
		Do(g, rows.Scan(row...))
		for i := range row {
			row[i] = reflect.ValueOf(row[i]).Elem().Interface()
		}
		table = append(table, row)
	}
	Do(g, rows.Err())
	return rows.Columns(), table
}

// agrees checks a panel's columns, and that its rows are those of the API.
func (g grafana) agrees(sql string, v metricView, filter map[string]string) {
	request := metrics.Request{Metric: v.name, By: v.by, Filter: filter, From: g.from, To: g.to}
	wantColumns, valueAt := slices.Concat(v.by, []string{"value", "samples"}), len(v.by)
	if v.overTime {
		request.Step, wantColumns, valueAt = g.interval, []string{"time", "label", "value"}, 2
	}
	want := map[string]float64{}
	for _, item := range Must(metrics.NewReader(g.conn).Query(g.Context(), request, time.Now()))(g).Items {
		var key []string
		if v.overTime {
			key = append(key, item.Time.UTC().String())
		}
		for _, name := range v.by {
			key = append(key, item.Dims[name])
		}
		want[strings.Join(key, " ")] = item.Value
	}
	columns, rows := g.run(sql)
	if Equal(g, columns, wantColumns); len(rows) == 0 {
		g.Fatalf("no rows from:\n%s", g.expand(sql))
	}
	got := map[string]float64{}
	for i, row := range rows {
		if v.overTime {
			if row[0] = row[0].(time.Time).UTC(); i > 0 && row[0].(time.Time).Before(rows[i-1][0].(time.Time)) {
				g.Error("the plugin needs a series in order of time")
			}
		}
		got[strings.TrimSpace(fmt.Sprintln(row[:valueAt]...))] = reflect.ValueOf(row[valueAt]).Convert(reflect.TypeFor[float64]()).Float()
	}
	Equal(g, got, want, cmpopts.EquateApprox(1e-9, 0))
}

func TestEveryClickHouseQueryReturnsWhatTheAPIDoes(t *testing.T) {
	t.Parallel()
	from := time.Now().UTC().Add(-4 * time.Hour).Truncate(time.Hour)
	conn := seed(t, from)
	for _, b := range boards() {
		var file saved
		Do(t, json.Unmarshal(Must(os.ReadFile("grafana/"+b.name+".json"))(t), &file))
		Equal(t, file.UID, "tickwatch-"+b.name)
		all := grafana{t, conn, from, from.Add(2 * time.Hour), time.Minute, map[string][]string{}}
		some := grafana{t, conn, all.from, all.to, time.Hour, map[string][]string{}}
		for _, variable := range file.Templating.List {
			if strings.HasPrefix(variable.Query, "SELECT") {
				_, offered := all.run(variable.Query)
				Equal(t, offered, [][]any{{chosen.value(variable.Name)}, {other.value(variable.Name)}}, cmpopts.SortSlices(func(a, b []any) bool { return a[0].(string) < b[0].(string) }))
				all.picked[variable.Name], some.picked[variable.Name] = nil, []string{chosen.value(variable.Name), "1"}
			}
		}
		var views []view
		for _, s := range b.sections {
			views = append(append(views, nil), s.panels...) // A section's heading is a panel.
		}
		Equal(t, len(file.Panels), len(views))
		for i, p := range file.Panels {
			v, fromCatalogue := views[i].(metricView)
			if !fromCatalogue {
				continue
			}
			t.Run(b.name+"/"+p.Title, func(t *testing.T) {
				all.T, some.T = t, t
				Equal(t, p.Targets[0].Format, map[string]int{"timeseries": 0, "table": 1}[p.Type])
				// A panel obeys every filter but those that its title owns up to.
				_, ignored, _ := strings.Cut(p.Title, "(any ")
				filter := map[string]string{}
				for name := range some.picked {
					if !strings.Contains(ignored, name) {
						filter[name] = chosen.value(name)
					}
				}
				all.agrees(p.Targets[0].RawSQL, v, nil)
				some.agrees(p.Targets[0].RawSQL, v, filter)
			})
		}
	}
}
