package fleet

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tickwatch/tickwatch/server/matches"
)

// Hung is the signature of a server that outlasts its match.
const Hung = "hung: still running after the mode's longest duration"

const (
	keptOutputBytes = 8 << 10
	// searchedOutputBytes allows for the stack dump that follows a crash's own line.
	searchedOutputBytes = 256 << 10
)

// tail keeps the end of a server's output.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, text...)
	if len(t.kept) > 2*searchedOutputBytes { // Seldom, as it copies.
		t.kept = t.kept[:copy(t.kept, last(t.kept, searchedOutputBytes))]
	}
	return len(text), nil
}

// String returns the output's end, after the line that announced a crash if that came earlier.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := last(t.kept, keptOutputBytes)
	if len(end) < len(t.kept) && !fatalLine.Match(end) {
		if lines := fatalLine.FindAll(last(t.kept, searchedOutputBytes), -1); len(lines) > 0 {
			line := lines[len(lines)-1]
			heading := slices.Concat(line[:min(len(line), keptOutputBytes/2)], []byte("\n[…]\n"))
			end = slices.Concat(heading, last(end, keptOutputBytes-len(heading)))
		}
	}
	return strings.ToValidUTF8(string(end), "")
}

func last(text []byte, n int) []byte { return text[max(0, len(text)-n):] }

// exit is how a process ended.
type exit struct {
	clean          bool
	status, output string
	// killedWhen is the deadline that we killed it for missing, if any.
	killedWhen string
}

var (
	// "panic(" begins a frame of a Go stack dump.
	fatalLine = regexp.MustCompile(`(?mi)^(panic($|[^(])|fatal|assertion failed|unhandled exception|terminate called|thread '.*' panicked).*`)
	varying   = regexp.MustCompile(`\b(0x[0-9a-fA-F]+|\d+(\.\d+)?)\b`)
)

// signature is the same for crashes with one cause: the line that announces
// it, without the addresses and numbers that differ from run to run.
func (e exit) signature() string {
	if e.killedWhen != "" {
		return e.killedWhen
	}
	line := fatalLine.FindString(e.output)
	if line == "" {
		// A process that a signal killed had no chance to say why.
		output := strings.TrimSpace(e.output)
		if output == "" || strings.HasPrefix(e.status, "signal:") {
			return e.status
		}
		line = output[strings.LastIndexByte(output, '\n')+1:]
	}
	return varying.ReplaceAllString(strings.TrimSpace(line), "N")
}

// DescribeCrash is the report of a server that ended with a status, such as "signal: killed", and these last words.
func DescribeCrash(status, output string) *matches.Crash {
	return exit{status: status, output: output}.report()
}

func (e exit) report() *matches.Crash {
	return &matches.Crash{Signature: e.signature(), ExitStatus: e.status, Output: e.output}
}
