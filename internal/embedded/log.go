package embedded

import (
	"errors"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
)

const maxLogBytes = 16 << 20

const logTailLines, logTailBytes = 15, 16 << 10

// logNoise matches what ClickHouse's prompt writes to move the cursor, and the
// frames of a stack trace, which would push its error out of the tail.
var logNoise = regexp.MustCompile(`\r|\x1b\[[0-9;?]*[A-Za-z]|(?m)^\d+\. .*@ 0x.*\n`)

// boundLog keeps an error that repeats for days from filling the disk.
func boundLog(path string, done <-chan struct{}) {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-done:
			return
		case <-tick:
			_ = rotateLog(path, maxLogBytes) // The next tick tries again.
		}
	}
}

// rotateLog moves a long log's content to its .old file. The engine holds the log open, so a rename would not do.
func rotateLog(path string, limit int64) error {
	if info, err := os.Stat(path); err != nil || info.Size() <= limit {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return errors.Join(os.Truncate(path, 0), os.WriteFile(path+".old", content, 0o600))
}

// logged searches the whole log: ClickHouse writes from several threads, in any order.
func logged(path, text string) bool {
	content, _ := os.ReadFile(path)
	return strings.Contains(string(content), text)
}

func readTail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-logTailBytes, io.SeekEnd) // a shorter file is read from its start
	content, _ := io.ReadAll(file)
	lines := strings.Split(strings.TrimSpace(logNoise.ReplaceAllString(string(content), "")), "\n")
	return strings.Join(lines[max(0, len(lines)-logTailLines):], "\n")
}
