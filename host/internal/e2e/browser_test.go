package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/cdp"
	"github.com/go-rod/rod/lib/devices"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
)

var loginLink = regexp.MustCompile(`(http://\S+)/#login=(\w+)`)

// console is `web run`, under a folder's home.
type console struct {
	*exec.Cmd
	link, url, code string
}

func (f folder) console(flags ...string) console {
	f.t.Helper()
	command := f.command(append([]string{"web", "run", "--port", "0"}, flags...)...)
	out := must(command.StdoutPipe())
	command.Stderr = f.t.Output()
	must(0, command.Start())
	f.t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if found := loginLink.FindStringSubmatch(lines.Text()); found != nil {
			return console{command, found[0], found[1], found[2]}
		}
	}
	f.t.Fatal("the console ended before it printed a link")
	return console{}
}

// tab is a page of a headless Chromium that can reach only 127.0.0.1.
type tab struct {
	*rod.Page
	t *testing.T

	mu      *sync.Mutex
	crashes *[]string
}

func openTab(t *testing.T, address string) tab {
	t.Helper()
	program, found := launcher.LookPath()
	if !found {
		t.Skip("needs Chromium")
	}
	home := t.TempDir()
	// Without its own process for a sandboxed frame, the driver can look inside one.
	started := launcher.New().Bin(program).Leakless(false).NoSandbox(true).UserDataDir(filepath.Join(home, "profile")).
		Env("HOME="+home, "PATH="+os.Getenv("PATH"), "TZ=UTC", "LANG=C.UTF-8").Set("no-proxy-server").Set("disable-gpu").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1").Set("disable-site-isolation-trials").Append("disable-features", "IsolateSandboxedIframes")
	browser := rod.New().ControlURL(must(started.Launch())).DefaultDevice(devices.Clear)
	t.Cleanup(func() {
		started.Kill()
		started.Cleanup()
	})
	must(0, browser.Connect())
	page := must(browser.Page(proto.TargetCreateTarget{})).Context(t.Context())
	b := tab{page, t, new(sync.Mutex), new([]string)}
	go page.EachEvent(func(thrown *proto.RuntimeExceptionThrown) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if details := thrown.ExceptionDetails; strings.HasSuffix(details.URL, ".js") {
			*b.crashes = append(*b.crashes, details.Text+" "+details.Exception.Description)
		}
	})()
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(*b.crashes) > 0 {
			t.Errorf("the page threw:\n%s", strings.Join(*b.crashes, "\n"))
		}
	})
	must(0, proto.EmulationSetFocusEmulationEnabled{Enabled: true}.Call(b))
	b.resize(1280, 800)
	must(0, b.Navigate(address))
	return b
}

func (b tab) resize(width, height int) {
	must(0, b.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

// find waits for an element whose text holds a phrase.
func (b tab) find(selector, phrase string) *rod.Element {
	b.t.Helper()
	page := b.Timeout(patience)
	var found *rod.Element
	var err error
	eventually(b.t, "a search that no reload cuts short", func() bool {
		found, err = page.ElementByJS(rod.Eval(`(selector, phrase) =>
			[...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && e.innerText.includes(phrase)) ?? null`, selector, phrase))
		_, cutShort := errors.AsType[*cdp.Error](err)
		return !cutShort
	})
	if err != nil {
		b.t.Fatalf("no %s with %q: %v\nThe page says:\n%s", selector, phrase, err, b.text("body"))
	}
	return found.CancelTimeout()
}

func (b tab) eval(script string, args ...any) string {
	b.t.Helper()
	result, err := b.Eval(script, args...)
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return result.Value.String()
}

// text joins that of every match.
func (b tab) text(selector string) string {
	return b.eval(`(selector) => [...document.querySelectorAll(selector)].map((e) => e.innerText).join("|")`, selector)
}

func (b tab) until(condition string) {
	b.t.Helper()
	if err := b.Timeout(patience).Wait(rod.Eval("() => Boolean(" + condition + ")")); err != nil {
		b.t.Fatalf("never true: %s: %v\nThe page says:\n%s", condition, err, b.text("body"))
	}
}

func (b tab) gone(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("!document.querySelector(%q)", selector))
}

// hover looks for the element anew after each try, since a redraw may have replaced it.
func (b tab) hover(selector, phrase string) (target *rod.Element) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("the mouse to reach %s %q", selector, phrase), func() bool {
		target = b.find(selector, phrase)
		b.gone(".prompts[aria-busy]")
		err := target.Timeout(10 * time.Second).Hover()
		if err != nil {
			b.t.Log(err)
		}
		return err == nil
	})
	return target
}

func (b tab) click(selector, phrase string) {
	b.t.Helper()
	must(0, b.hover(selector, phrase).Timeout(patience).WaitEnabled())
	must(0, b.Mouse.Click(proto.InputMouseButtonLeft, 1))
}

func (b tab) press(keys ...input.Key) { must(0, b.Keyboard.Type(keys...)) }

func (b tab) chord(modifier, key input.Key) { must(0, b.KeyActions().Press(modifier).Type(key).Do()) }

func (b tab) write(text string) {
	b.t.Helper()
	must(0, b.find("#message", "").Focus())
	must(0, b.InsertText(text))
}

func (b tab) say(text string) {
	b.t.Helper()
	b.write(text)
	b.press(input.Enter)
}

// look fails on a page that is wider than a phone. With CONSOLE_PICTURES set to a folder, it saves both widths there.
func (b tab) look(name string) {
	b.t.Helper()
	for _, size := range [][2]int{{390, 800}, {1280, 800}} {
		b.resize(size[0], size[1])
		b.eval(`() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))`)
		if over := b.eval(`() => [...document.querySelectorAll("body, header, .scroller, .prompts, footer")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.className || e.tagName).join()`); over != "" {
			b.t.Errorf("%s at %d pixels overflows in %s", name, size[0], over)
		}
		if dir := os.Getenv("CONSOLE_PICTURES"); dir != "" {
			must(0, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, size[0])), must(b.Screenshot(false, nil)), 0o600))
		}
	}
}
