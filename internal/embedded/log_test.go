package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestALongLogIsRotatedUnderItsWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	engine := Must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))(t)
	defer engine.Close()
	for _, line := range []string{"one\n", "two\n", "three\n"} {
		Must(engine.WriteString(line))(t)
		Do(t, rotateLog(path, 7))
	}
	Equal(t, string(Must(os.ReadFile(path+".old"))(t)), "one\ntwo\n")
	Equal(t, string(Must(os.ReadFile(path))(t)), "three\n")
}

func TestAStackTraceDoesNotPushItsErrorOutOfTheTail(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	Do(t, os.WriteFile(path, []byte("\x1b[1GNo space left\n"+strings.Repeat("12. ? @ 0x000000001c8fa4b3\n", 40)+"Bye.\n"), 0o600))
	Equal(t, readTail(path), "No space left\nBye.")
}
