package soak

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/tickwatch/tickwatch/internal/database"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/embedded"
	. "github.com/tickwatch/tickwatch/internal/scenario"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
	"github.com/tickwatch/tickwatch/telemetry/warehouse"
)

var (
	faultSeed   = flag.Uint64("faults.seed", 1, "seeds the order and timing of the faults")
	faultRounds = flag.Int("faults.rounds", 2, "how often each fault strikes")
)

// clickHouse is an engine of the test's own, behind a link.
type clickHouse struct {
	*testing.T
	*dbtest.Link
	dir    string
	server *embedded.Server
}

func (c *clickHouse) start() {
	c.server = Must(embedded.StartClickHouse(c.Context(), embedded.Config{Dir: c.dir}))(c)
	c.Point(Must(url.Parse(c.server.URL))(c).Host)
}

func (c *clickHouse) signal(signal syscall.Signal) {
	status := Must(os.ReadFile(filepath.Join(c.dir, "clickhouse", "data", "status")))(c)
	Do(c, syscall.Kill(Must(strconv.Atoi(string(processID.FindSubmatch(status)[1])))(c), signal))
}

var processID = regexp.MustCompile(`PID: (\d+)`)

func (c *clickHouse) kill() {
	c.signal(syscall.SIGKILL)
	<-c.server.Done()
}

// stopInMidCommit lets the engine run in short steps until it is caught there.
// That takes luck, so it gives up in the end and leaves it at any other instant.
func (c *clickHouse) stopInMidCommit() {
	for until := time.Now().Add(15 * time.Second); time.Now().Before(until); time.Sleep(100 * time.Microsecond) {
		if c.signal(syscall.SIGSTOP); c.inMidCommit() {
			c.Log("ClickHouse is caught in mid-commit")
			return
		}
		c.signal(syscall.SIGCONT)
	}
}

// inMidCommit reports whether a table has noted an insert whose part still has its temporary name.
func (c *clickHouse) inMidCommit() bool {
	for _, part := range Must(filepath.Glob(filepath.Join(c.dir, "clickhouse/data/data/*/*/tmp_insert_*")))(c) {
		table := filepath.Dir(part)
		logs := Must(filepath.Glob(filepath.Join(table, "deduplication_logs/*")))(c)
		sort.SliceStable(logs, func(i, j int) bool { return len(logs[i]) < len(logs[j]) }) // By their numbers.
		var words []string                                                                 // A line is the operation, the part and the block's id.
		for _, log := range logs {
			words = append(words, strings.Fields(string(Must(os.ReadFile(log))(c)))...)
		}
		if len(words) >= 3 && Err(os.Stat(filepath.Join(table, words[len(words)-2]))) != nil {
			return true
		}
	}
	return false
}

func TestEveryAcknowledgedRowCountsOnceWhateverIsKilled(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	engine := &clickHouse{T: t, Link: dbtest.NewLink(t, nil), dir: t.TempDir()}
	engine.start()
	t.Cleanup(func() { _ = engine.server.Stop() })
	Do(t, database.MigrateClickHouse(t.Context(), engine.server.URL))
	linked := Must(url.Parse(engine.server.URL))(t)
	linked.Host = engine.Address
	c := startCollector(t, linked.String(), "--spool-mib", "1")
	w := newWitness(t, c.url)
	emitters := 0
	killEmitter := startEmitter(t, w.url, emitters)

	grows := func(what string, counter interface{ Load() int64 }) {
		before := counter.Load()
		Eventually(t, what, func() bool { return counter.Load() > before })
	}
	// duringAnInsert returns at a random moment soon after a block has gone out.
	duringAnInsert := func() {
		for before, until := engine.Blocks.Load(), time.Now().Add(time.Minute); engine.Blocks.Load() == before && time.Now().Before(until); {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
	}
	faults := []func(){
		func() {
			killEmitter()
			emitters++
			killEmitter = startEmitter(t, w.url, emitters)
		},
		func() {
			duringAnInsert()
			w.toLose.Store(2) // So that the resend may meet the next process.
			Eventually(t, "a reply to an emitter is lost", func() bool { return w.toLose.Load() < 2 })
			c.kill()
			c.start()
		},
		func() {
			duringAnInsert()
			engine.kill()
			engine.start()
		},
		func() {
			engine.stopInMidCommit()
			engine.kill()
			engine.start()
		},
		func() {
			w.toLose.Store(2)
			grows("a batch is sent again", &w.replayed)
		},
		func() {
			engine.ToLose.Store(3)
			Eventually(t, "ClickHouse's replies are lost", func() bool { return engine.ToLose.Load() == 0 })
		},
		func() {
			duringAnInsert()
			engine.kill()
			grows("the spool is full", &w.full)
			before := c.results.Load()
			postResult(t, c.url, fmt.Sprint("m-", before))
			Eventually(t, "the result has passed the full spool", func() bool { return c.results.Load() > before })
			engine.start()
		},
	}
	for range *faultRounds {
		for _, next := range random.Perm(len(faults)) {
			grows("rows are acknowledged", &w.batches)
			faults[next]()
		}
	}
	grows("rows are acknowledged", &w.batches)
	killEmitter()
	w.close()
	c.drain()

	conn := Must(database.OpenClickHouse(engine.server.URL))(t)
	defer conn.Close()
	for _, stream := range streams {
		wantEachOnce(t, conn, stream, w.acknowledged[stream])
		wantRollupsEqualRawRows(t, conn, stream)
	}
}

func postResult(t *testing.T, collectorURL, match string) {
	request := Must(http.NewRequestWithContext(t.Context(), http.MethodPost, collectorURL+"/v1/matches/"+match+"/result", strings.NewReader(`{"outcome":"crashed"}`)))(t)
	request.Header.Set("Authorization", "Bearer t")
	request.Header.Set(telemetry.SignatureHeader, "v1=00")
	response, err := http.DefaultClient.Do(request)
	Do(t, err)
	defer response.Body.Close()
	Equal(t, response.StatusCode, http.StatusAccepted)
}

// wantEachOnce allows rows beyond those acknowledged, whose answer died with the collector.
func wantEachOnce(t *testing.T, conn driver.Conn, stream telemetry.Stream, acknowledged map[string]bool) {
	var stored []string
	Do(t, conn.QueryRow(t.Context(), "SELECT groupArray(match) FROM "+string(stream)).Scan(&stored))
	seen, found := map[string]bool{}, 0
	for _, row := range stored {
		if acknowledged[row] && !seen[row] {
			found++
		}
		seen[row] = true
	}
	t.Logf("%s: %d rows acknowledged, %d stored", stream, len(acknowledged), len(stored))
	if len(acknowledged) == 0 || found < len(acknowledged) || len(seen) < len(stored) {
		t.Errorf("%s: %d rows are lost, and %d stored again", stream, len(acknowledged)-found, len(stored)-len(seen))
	}
}

// wantRollupsEqualRawRows compares every count of every rollup.
func wantRollupsEqualRawRows(t *testing.T, conn driver.Conn, stream telemetry.Stream) {
	text := func(sql string, args ...any) (answer string) {
		Do(t, conn.QueryRow(t.Context(), sql, args...).Scan(&answer))
		return answer
	}
	counts := text(`
		SELECT arrayStringConcat(groupArray('sum(' || name || ')'), ', ') FROM system.columns
		WHERE database = currentDatabase() AND table = ? AND type = 'SimpleAggregateFunction(sum, UInt64)'`, string(stream)+"_rollup")
	rollups, raw := metrics.Rollups(stream), text("SELECT toString(tuple("+counts+")) FROM "+string(stream))
	if counts == "" || len(rollups) == 0 {
		t.Errorf("%s has no rollup to compare", stream)
	}
	for _, rollup := range rollups {
		if rolled := text("SELECT toString(tuple(" + counts + ")) FROM " + rollup.Source()); rolled != raw {
			t.Errorf("%v has %s of (%s), and the raw rows have %s", rollup, rolled, counts, raw)
		}
	}
}

// A view answers a large insert with several blocks, which a retry must meet again.
func TestALargeInsertThatIsRepeatedCountsOnce(t *testing.T) {
	t.Parallel()
	const rows = 120_000
	conn := dbtest.ClickHouse(t)
	sink, body := warehouse.NewSink(conn, warehouse.Config{}), encodeBatch(theFleet(), telemetry.Network, 0, rows, true)
	for range 2 {
		Equal(t, Must(sink.Send(t.Context(), telemetry.Network, "key", body))(t).Accepted, rows)
	}
	var stored uint64
	Do(t, conn.QueryRow(t.Context(), "SELECT count() FROM network").Scan(&stored))
	Equal(t, stored, rows)
	wantRollupsEqualRawRows(t, conn, telemetry.Network)
}
