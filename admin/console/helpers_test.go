package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/admin/web"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/ops"
	"github.com/weirstream/weir/storage"
)

const (
	patience = 2 * time.Minute
	demo     = "../../examples/console/pipeline.yaml"
	large    = "testdata/large.yaml"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, path string) *weir.Pipeline {
	t.Helper()
	pipeline, err := weir.Load(path, ops.Standard(), nil)
	succeed(t, err)
	return pipeline
}

func loadText(t *testing.T, text string) *weir.Pipeline {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipeline.yaml")
	succeed(t, os.WriteFile(path, []byte(text), 0o600))
	return load(t, path)
}

// start runs a pipeline until the test ends. It keeps checkpoints if state names a folder.
func start(t *testing.T, pipeline *weir.Pipeline, state string) *weir.Job {
	t.Helper()
	config := weir.Config{Parallelism: 2, Rejects: filepath.Join(t.TempDir(), "rejects.jsonl"), Logger: slog.New(slog.DiscardHandler)}
	if state != "" {
		config.State = storage.Folder(state)
	}
	plan, err := pipeline.Check(config)
	succeed(t, err)
	job, err := plan.Start(t.Context())
	succeed(t, err)
	t.Cleanup(func() { <-job.Done() })
	return job
}

func serve(t *testing.T, job *weir.Job) *web.Server {
	t.Helper()
	server, err := web.Listen(web.Config{Address: "127.0.0.1:0"})
	succeed(t, err)
	t.Cleanup(func() { server.Close(t.Context()) })
	server.Serve(job)
	return server
}

// startBrowser starts Chromium, which chromedp sandboxes unless it runs as root.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(connectortest.Program(t, "chromium", "install Debian's chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(release)
	browser, quit := chromedp.NewContext(allocator)
	t.Cleanup(quit)
	succeed(t, chromedp.Do(browser))
	return browser
}

// page is one tab of the browser.
type page struct {
	t   *testing.T
	ctx context.Context
}

// open fails the test for anything that the page logs, which includes violations of its
// content security policy. Failed requests are let pass if the test expects some.
func open(browser context.Context, t *testing.T, address string, requestsFail bool) page {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewWindow(false))
	var logging sync.WaitGroup
	t.Cleanup(func() { closeTab(); logging.Wait() })
	messages := chromedp.Console(ctx)
	logging.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type != chromedp.ConsoleDebug && (message.Source != "network" || !requestsFail) {
				t.Errorf("the page logged %s (%s:%d)", message, message.URL, message.Line+1)
			}
		}
	})
	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(1440, 900), chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
		return err
	}), chromedp.Navigate(address))
	return p
}

func (p page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	succeed(p.t, chromedp.Do(ctx, steps...))
}

// await waits until a JavaScript condition holds, through reloads of the page.
func (p page) await(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		holds, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			p.t.Fatalf("%s never held (error: %v). The page reads:\n%.3000s", condition, err, text)
		}
	}
}

func (p page) see(selector string) {
	p.t.Helper()
	p.await("document.querySelector(%q)?.checkVisibility()", selector)
}

func (p page) read(selector, text string) {
	p.t.Helper()
	p.await("[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

func (p page) click(selector string) {
	p.t.Helper()
	selector += `:not([aria-disabled="true"])`
	p.see(selector)
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p page) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func box(name string) string { return fmt.Sprintf("[data-name=%q]", name) }
