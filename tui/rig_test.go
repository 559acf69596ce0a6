package tui

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/cvt"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
)

const patience = 30 * time.Second

// exchange is a Chat Completions request that the test answers piece by piece.
type exchange struct {
	body   string
	chunks chan string
}

func (x exchange) send(delta map[string]any, finish any) {
	chunk, _ := json.Marshal(map[string]any{
		"choices": []any{map[string]any{"index": 0, "delta": delta, "finish_reason": finish}},
		"usage":   map[string]int{"prompt_tokens": 900, "completion_tokens": 100},
	})
	x.chunks <- string(chunk)
	if finish != nil {
		x.chunks <- "[DONE]"
		close(x.chunks)
	}
}

func (x exchange) stream(text string) { x.send(map[string]any{"content": text}, nil) }
func (x exchange) answer(text string) { x.send(map[string]any{"content": text}, "stop") }

func (x exchange) callTool(name, arguments string) {
	function := map[string]string{"name": name, "arguments": arguments}
	x.send(map[string]any{"tool_calls": []any{map[string]any{"index": 0, "id": "call_1", "type": "function", "function": function}}}, "tool_calls")
}

// agent is a real host on a fake model.
type agent struct {
	*testing.T
	cfg       *config.Config
	dir       string
	host      *host.Host
	exchanges chan exchange
}

// startAgent adds the given members to the config.
func startAgent(t *testing.T, members ...string) *agent {
	a := &agent{T: t, dir: t.TempDir(), exchanges: make(chan exchange, 16)}
	server := httptest.NewServer(http.HandlerFunc(a.serveModel))
	t.Cleanup(server.Close)
	a.writeFile("IDENTITY.md", "You are a test.")
	model := fmt.Sprintf(`"runtime":{"model":"x:small"},"providers":{"x":{"type":"openai_compat","baseUrl":%q}}`, server.URL+"/v1")
	if !strings.Contains(strings.Join(members, ","), `"permissions"`) {
		members = append(members, `"permissions":{"mode":"bypassPermissions"}`)
	}
	a.writeFile(config.FileName, "{"+strings.Join(append(members, model), ",")+"}")
	var err error
	if a.cfg, err = config.Load(config.Options{Path: a.dir, Environ: []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}}); err != nil {
		t.Fatal(err)
	}
	a.start()
	t.Cleanup(a.stop)
	return a
}

func (a *agent) serveModel(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	x := exchange{string(body), make(chan string, 16)}
	a.exchanges <- x
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		select {
		case chunk, open := <-x.chunks:
			if !open {
				return
			}
			fmt.Fprintf(w, "data: %s\n\n", chunk)
			w.(http.Flusher).Flush()
		case <-r.Context().Done():
			return
		}
	}
}

func (a *agent) writeFile(name, content string) {
	if err := os.WriteFile(filepath.Join(a.dir, name), []byte(content), 0o600); err != nil {
		a.Fatal(err)
	}
}

func (a *agent) start() {
	var err error
	if a.host, err = host.Start(a.Context(), host.Options{Config: a.cfg}); err != nil {
		a.Fatal(err)
	}
}

// stop gives a run in progress no time to finish.
func (a *agent) stop() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := a.host.Stop(ctx); err != nil {
		a.Error(err)
	}
}

// asked waits for the model's next request, which has to hold each of the texts.
func (a *agent) asked(texts ...string) exchange {
	a.Helper()
	select {
	case x := <-a.exchanges:
		for _, text := range texts {
			if !strings.Contains(x.body, text) {
				a.Fatalf("the model was not sent %q:\n%s", text, x.body)
			}
		}
		return x
	case <-time.After(patience):
		a.Fatalf("the model was never asked about %q", texts)
		return exchange{}
	}
}

// terminal is the TUI on a pseudo-terminal, seen through an emulator.
type terminal struct {
	*testing.T
	keyboard, tty *os.File
	cancel        context.CancelFunc
	ended         chan error
	changed       chan struct{}

	mu       sync.Mutex
	emulator *cvt.Emulator
	modes    map[ansi.Mode]bool
}

func (a *agent) openTerminal() *terminal {
	term := a.launch(Options{})
	term.see("x:small")
	return term
}

func (a *agent) launch(options Options) *terminal {
	options.Client, options.Home = client.New(a.cfg.StateDir()), a.cfg.Getenv("HOME")
	options.Config = config.Options{Path: a.dir, Environ: []string{"HOME=" + options.Home}}
	keyboard, tty, err := pty.Open()
	if err != nil {
		a.Fatal(err)
	}
	if err := pty.Setsize(tty, &pty.Winsize{Cols: 100, Rows: 50}); err != nil {
		a.Fatal(err)
	}
	ctx, cancel := context.WithCancel(a.Context())
	term := &terminal{
		T: a.T, keyboard: keyboard, tty: tty, cancel: cancel, ended: make(chan error, 1), changed: make(chan struct{}, 1),
		emulator: cvt.NewEmulator(100, 50), modes: map[ansi.Mode]bool{},
	}
	term.emulator.SetCallbacks(cvt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { term.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { delete(term.modes, mode) },
	})
	go func() { _, _ = io.Copy(keyboard, term.emulator) }()
	go func() { _, _ = io.Copy(term, keyboard) }()
	var running sync.WaitGroup
	running.Go(func() {
		term.ended <- run(ctx, options, []string{"TERM=xterm-256color"}, tea.WithInput(tty), tea.WithOutput(tty))
	})
	a.Cleanup(func() {
		running.Wait()
		tty.Close()
		keyboard.Close()
		term.emulator.InputPipe().(io.Closer).Close()
	})
	return term
}

func (t *terminal) Write(output []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case t.changed <- struct{}{}:
	default:
	}
	return t.emulator.Write(output)
}

// keys writes raw bytes, as a terminal does.
func (t *terminal) keys(input string) {
	if _, err := t.keyboard.WriteString(input); err != nil {
		t.Fatal(err)
	}
}

// enter types a line, and presses Enter once it shows.
func (t *terminal) enter(line string) {
	t.Helper()
	t.keys(line)
	t.see("❯ " + line)
	t.keys("\r")
	t.miss("❯ " + line)
}

func (t *terminal) until(what string, holds func(screen string) bool) {
	t.Helper()
	for deadline := time.After(patience); ; {
		t.mu.Lock()
		screen := t.emulator.String()
		done := holds(screen)
		t.mu.Unlock()
		if done {
			return
		}
		select {
		case <-t.changed:
		case <-deadline:
			t.Fatalf("waited in vain for %s:\n%s", what, screen)
		}
	}
}

func (t *terminal) see(texts ...string) {
	t.Helper()
	for _, text := range texts {
		t.until(text, func(screen string) bool { return strings.Contains(screen, text) })
	}
}

func (t *terminal) miss(text string) {
	t.Helper()
	t.until("the end of "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}

func (t *terminal) waitForExit() {
	t.Helper()
	t.until("the terminal's modes to be restored", func(string) bool {
		return !t.emulator.IsAltScreen() && !t.emulator.CursorHidden() &&
			!t.modes[ansi.ModeMouseButtonEvent] && !t.modes[ansi.ModeBracketedPaste] && !t.modes[ansi.ModeFocusEvent]
	})
	if err := <-t.ended; err != nil {
		t.Fatal(err)
	}
}
