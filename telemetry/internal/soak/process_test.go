package soak

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tickwatch/tickwatch/internal/porttest"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

var binaryDir string

func TestMain(m *testing.M) {
	if url := os.Getenv(emitterVariable); url != "" {
		emitUntilKilled(url)
	}
	var err error
	if binaryDir, err = os.MkdirTemp("", "tickwatch-soak"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaryDir, "tickwatch")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "../../../cmd/tickwatch").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
})

// collector is "tickwatch collect", with a control plane that takes every token.
type collector struct {
	testing.TB
	url     string
	args    []string
	cmd     *exec.Cmd
	results atomic.Int64
}

func startCollector(t testing.TB, clickHouseURL string, flags ...string) *collector {
	c := &collector{TB: t}
	plane := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/result") {
			c.results.Add(1)
		}
		_, _ = io.WriteString(w, `{"permissions": ["telemetry", "results"]}`)
	}))
	t.Cleanup(plane.Close)
	address := porttest.SpareAddress()
	c.url = "http://" + address
	c.args = append([]string{
		"collect", "--listen", address, "--clickhouse", clickHouseURL, "--url", plane.URL, "--token", "t", "--spool", t.TempDir(), "--log-level", "error",
	}, flags...)
	c.start()
	t.Cleanup(c.kill)
	return c
}

func (c *collector) start() {
	c.cmd = exec.Command(Must(binary())(c), c.args...)
	c.cmd.Env, c.cmd.Stderr = []string{"HOME=" + os.Getenv("HOME")}, os.Stderr
	Do(c, c.cmd.Start())
	Eventually(c, "the collector answers", func() bool { return c.metrics() != "" })
}

func (c *collector) kill() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
}

func (c *collector) metrics() string {
	response, err := http.Get(c.url + "/metrics")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func (c *collector) drain() {
	Eventually(c, "the spool is empty", func() bool { return strings.Contains(c.metrics(), "\ntickwatch_collector_spool_bytes 0\n") })
}

// finish kills the collector, and returns the CPU time and the most memory that it used.
func (c *collector) finish() (cpu time.Duration, peakMB float64) {
	// The kernel's account at exit would include the parent's memory at the fork.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.cmd.Process.Pid))
	if err != nil {
		c.Skip("reading a process's peak memory needs Linux")
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	kibibytes := Must(strconv.ParseFloat(strings.Fields(peak)[0], 64))(c)
	c.kill()
	return c.cmd.ProcessState.UserTime() + c.cmd.ProcessState.SystemTime(), kibibytes * 1024 / 1e6
}
