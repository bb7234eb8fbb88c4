package browsertest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tickwatch/tickwatch/internal/scenario"
)

// briefScripts suits V8 to pages that live for a second: it would spend a fifth
// of the browser's work on optimising their code and collecting their garbage.
const briefScripts = "--no-maglev --no-turbofan --no-flush-bytecode --single-threaded-gc " +
	"--min-semi-space-size=64 --max-semi-space-size=64 --initial-old-space-size=512"

// Open starts a browser until the test ends, and returns its tab. Any script error or policy violation fails the test.
func Open(t testing.TB) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Chromium(t)), chromedp.WindowSize(1400, 1000),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.DisableGPU, chromedp.Flag("disable-back-forward-cache", true),
		chromedp.Flag("js-flags", briefScripts),
		// A navigation keeps its frame, and does not go on painting the page before. Translate is off in the defaults that this replaces.
		chromedp.Flag("disable-features", "Translate,RenderDocument,PaintHolding"),
		chromedp.WSURLReadTimeout(3*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			if err != nil {
				return
			}
			// The browser also logs each refusal that a test asks for.
			if message.IsException() || (message.Type == chromedp.ConsoleError && message.Source != "network") {
				t.Errorf("the browser logged %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		<-heard
	})
	return ctx
}

// Theme makes a tab prefer "light" or "dark".
func Theme(tab context.Context, t testing.TB, theme string) {
	t.Helper()
	scenario.Must(chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}}))(t)
}

// CheckAccessibility runs axe-core on a tab's page in both themes, and leaves it in the light one.
func CheckAccessibility(tab context.Context, t testing.TB) {
	t.Helper()
	eval := func(script string) string {
		t.Helper()
		return scenario.Must(chromedp.Run(tab, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise)))(t)
	}
	axe, err := axeSource()
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("CI") != "true" {
		t.Log("axe-core is not installed, so accessibility is not checked; make test installs it")
		return
	}
	scenario.Do(t, err)
	// A refresh in mid-run would hand axe elements that are no longer on the page.
	eval(string(axe) + `; document.getElementById("poller")?.remove(); ""`)
	// A theme changes only colours, so the other rules need one run.
	for _, run := range [][2]string{{"dark", `runOnly: ["color-contrast", "link-in-text-block"]`}, {"light", ""}} {
		Theme(tab, t, run[0])
		script := `axe.run({preload: false, resultTypes: ["violations"], ` + run[1] + `}).then(r => r.violations.map(v => v.id + ": " + v.nodes[0].html).join("\n"))`
		if found := eval(script); found != "" {
			t.Errorf("%s in the %s theme:\n%s", eval(`location.pathname`), run[0], found)
		}
	}
}

func axeSource() ([]byte, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return os.ReadFile(filepath.Join(dir, "console/node_modules/axe-core/axe.min.js"))
}
