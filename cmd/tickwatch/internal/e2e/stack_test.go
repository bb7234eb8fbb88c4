package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tickwatch/tickwatch/cmd/tickwatch/internal/stack"
	"github.com/tickwatch/tickwatch/internal/dbtest"
	"github.com/tickwatch/tickwatch/internal/patience"
	. "github.com/tickwatch/tickwatch/internal/scenario"
)

const atOnce = 5

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tickwatch-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "tickwatch")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../..").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	// These tests mostly wait, on matches and controllers that run in real time. -parallel still overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(max(runtime.GOMAXPROCS(0), atOnce)))
	go passOnInterrupt(dir)
	m.Run()
}

// groups holds the process groups that tests have running. A terminal's Ctrl-C does not reach them.
var groups sync.Map

func passOnInterrupt(dir string) {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, syscall.SIGINT, syscall.SIGTERM)
	<-interrupted
	for group := range groups.Range {
		_ = syscall.Kill(-group.(int), syscall.SIGINT)
	}
	_ = os.RemoveAll(dir)
	os.Exit(1)
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is the binary, run outside the checkout and away from any stack that the developer has loaded.
type process struct {
	testing.TB
	cmd         *exec.Cmd
	out, errOut output
	exited      chan struct{}
}

func start(t testing.TB, env []string, args ...string) *process {
	return startProgram(t, binary, env, args...)
}

func startProgram(t testing.TB, program string, env []string, args ...string) *process {
	p := &process{TB: t, cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.cmd.Env = []string{"TICKWATCH_CLICKHOUSE_PATIENCE=" + patience.Most.String()}
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "TICKWATCH_") || strings.HasPrefix(variable, "TICKWATCH_CACHE=") {
			p.cmd.Env = append(p.cmd.Env, variable)
		}
	}
	p.cmd.Env, p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = append(p.cmd.Env, env...), filepath.Dir(binary), &p.out, &p.errOut
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Do(t, p.cmd.Start())
	groups.Store(p.cmd.Process.Pid, nil)
	go func() {
		_ = p.cmd.Wait()
		groups.Delete(p.cmd.Process.Pid)
		close(p.exited)
	}()
	t.Cleanup(func() {
		if p.signal(syscall.SIGINT); t.Failed() {
			t.Logf("%s %v:\n%s%s", filepath.Base(program), args, &p.out, &p.errOut)
		}
	})
	return p
}

func (p *process) wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// signal goes to the whole group, as a terminal's Ctrl-C does.
func (p *process) signal(signal syscall.Signal) int {
	select {
	case <-p.exited:
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
	}
	return p.wait()
}

// await returns the first match of a pattern in what the process prints.
func (p *process) await(pattern string) (found string) {
	wanted := regexp.MustCompile(pattern)
	Eventually(p, "it prints "+pattern, func() bool {
		select {
		case <-p.exited:
			p.Fatal("it exited")
		default:
		}
		found = wanted.FindString(p.out.String() + p.errOut.String())
		return found != ""
	})
	return found
}

// run runs a command to its end, checks its exit code, and returns all that it printed.
func run(t testing.TB, env []string, code int, args ...string) string {
	t.Helper()
	p := start(t, env, args...)
	if got := p.wait(); got != code {
		t.Errorf("tickwatch %v exited with %d, want %d:\n%s", args, got, code, &p.errOut)
	}
	return p.out.String() + p.errOut.String()
}

type dev struct {
	*process
	stack.Env
	vars   []string
	signIn string
}

func startDev(t *testing.T, dir string, env []string, flags ...string) dev {
	d := dev{process: start(t, env, append([]string{"dev", "--data", dir, "--listen", "127.0.0.1:0"}, flags...)...)}
	d.signIn = d.await(`http://\S+/sign-in/\w{26}`)
	d.Env = Must(stack.ReadEnv(dir))(t)
	d.vars = strings.Fields(string(Must(os.ReadFile(filepath.Join(dir, "env")))(t)))
	return d
}

// startShared is startDev on the engines that tests share, for those that are not about dev's own.
func startShared(t *testing.T, dir string, flags ...string) dev {
	return startDev(t, dir, nil, append(flags, "--postgres", dbtest.PostgresURL(t), "--clickhouse", dbtest.ClickHouseURL(t))...)
}

// do runs a command line against the stack, with a reason, and checks its exit code and some of what it prints.
func (d dev) do(code int, line string, words ...string) string {
	d.Helper()
	said := run(d.TB, append(slices.Clone(d.vars), "TICKWATCH_REASON=test"), code, strings.Fields(line)...)
	Contains(d, said, words...)
	return said
}

func request(t testing.TB, token, method, url, body string) (status int, answer string) {
	t.Helper()
	r := Must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))(t)
	r.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(r)
	Do(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(Must(io.ReadAll(response.Body))(t))
}

func get[T any](d dev, path string) (value T) {
	d.Helper()
	status, answer := request(d.TB, d.Token, http.MethodGet, d.URL+path, "")
	if status != http.StatusOK {
		Do(d, errors.New(path+": "+answer))
	}
	Do(d, json.Unmarshal([]byte(answer), &value))
	return value
}

func list[T any](d dev, path string) []T {
	d.Helper()
	return get[struct{ Items []T }](d, path).Items
}
