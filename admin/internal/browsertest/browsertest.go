// Package browsertest drives Chromium, which can reach nothing but loopback.
package browsertest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/weirstream/weir/connector/connectortest"
)

const patience = 2 * time.Minute

// Screenshots is the folder for pictures, or empty.
var Screenshots = flag.String("screenshots", "", "write pictures of the pages to this `folder`")

// Start starts Chromium, which chromedp sandboxes unless it runs as root.
func Start(t *testing.T) context.Context {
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

// Page is one tab of the browser.
type Page struct {
	t   *testing.T
	ctx context.Context
}

// Open fails the test for anything that the page logs, which includes violations of its
// content security policy. Failed requests are let pass if the test expects some.
func Open(browser context.Context, t *testing.T, address string, requestsFail bool) Page {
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
	p := Page{t, ctx}
	p.Do(chromedp.EmulateViewport(1366, 768), chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		_, err := cdp.Call(ctx, target, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
		return err
	}), chromedp.Navigate(address))
	return p
}

// Do takes some steps.
func (p Page) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	succeed(p.t, chromedp.Do(ctx, steps...))
}

// Await waits until a JavaScript condition holds, through reloads of the page.
func (p Page) Await(format string, args ...any) {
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

// See waits for an element to show.
func (p Page) See(selector string) {
	p.t.Helper()
	p.Await("document.querySelector(%q)?.checkVisibility()", selector)
}

// Read waits for some text in an element that shows.
func (p Page) Read(selector, text string) {
	p.t.Helper()
	p.Await("[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
}

// Click waits until the element is enabled.
func (p Page) Click(selector string) {
	p.t.Helper()
	selector += `:not([aria-disabled="true"])`
	p.See(selector)
	p.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Press types some keys.
func (p Page) Press(keys string) {
	p.t.Helper()
	p.Do(chromedp.KeyEvent(keys))
}

// Photograph saves a picture in each colour scheme, if the test was asked for pictures.
func (p Page) Photograph(name string) {
	p.t.Helper()
	if *Screenshots == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		p.Do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			_, err := cdp.Call(ctx, target, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
			return err
		}))
		picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		succeed(p.t, err)
		succeed(p.t, os.WriteFile(filepath.Join(*Screenshots, name+"-"+scheme+".png"), picture, 0o600))
	}
}

// Chord presses a key with Ctrl held down.
func (p Page) Chord(key string) {
	p.t.Helper()
	p.Do(chromedp.KeyEvent(key, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

// Type replaces what a field holds.
func (p Page) Type(selector, keys string) {
	p.t.Helper()
	p.Click(selector)
	p.Await("!document.activeElement.select()")
	p.Press(keys)
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](p Page, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	succeed(p.t, err)
	return value
}

// Drag moves the mouse, with its button down, between the middles of two elements. It calls meanwhile once the button is down.
func (p Page) Drag(from, to string, meanwhile func()) {
	p.t.Helper()
	at := func(selector string, event input.DispatchMouseEventType) {
		p.See(selector)
		middle := Eval[[2]float64](p, "((r) => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector(%q).getBoundingClientRect())", selector)
		p.Do(chromedp.MouseEvent(event, middle[0], middle[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
	}
	at(from, chromedp.MousePressed)
	meanwhile()
	at(to, chromedp.MouseMoved)
	at(to, chromedp.MouseReleased)
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
