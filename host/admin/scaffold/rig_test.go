package scaffold_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/creack/pty"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

const (
	cloudKey      = "sk-ant-right-key"
	telegramToken = telegramtest.Token
	patience      = time.Minute

	enter, down, up, esc, ctrlC = "\r", "\x1b[B", "\x1b[A", "\x1b", "\x03"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// world is an empty folder whose every provider and chat service is a fake, or turned off.
type world struct {
	t             *testing.T
	dir           string
	environ       []string
	ollama, cloud *fakemodel.Server
	telegram      *telegramtest.Server
	// pulled holds a download at its half until it is closed.
	pulled chan struct{}
}

func newWorld(t *testing.T, script fakemodel.Script, models ...string) *world {
	if script == nil {
		script = fakemodel.Replies(fakemodel.Reply{Text: "All is well."})
	}
	w := &world{
		t: t, dir: filepath.Join(t.TempDir(), "juniper"), pulled: make(chan struct{}),
		ollama: fakemodel.Ollama(t, script), cloud: fakemodel.Anthropic(t, script, fakemodel.Key(cloudKey)), telegram: telegramtest.New(t),
	}
	must(t, os.Mkdir(w.dir, 0o755))
	chats := serve(t, "", map[string]http.HandlerFunc{
		"POST /auth.test":             slackAnswer("xoxb-right-token", `{"ok":true,"user":"juniper","team":"Acme"}`),
		"POST /apps.connections.open": slackAnswer("xapp-right-token", `{"ok":true}`),
	})
	cloud := serve(t, w.cloud.URL, map[string]http.HandlerFunc{"GET /v1/models": func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != cloudKey || r.Header.Get("Anthropic-Version") == "" {
			rw.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(rw, `{"data":[{"id":"claude-haiku-4-5"},{"id":"claude-sonnet-4-6"}]}`)
	}})
	w.environ = []string{
		"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "TZ=Europe/Oslo",
		"MONO_AGENT_TELEGRAM_API_ROOT=" + w.telegram.URL, "MONO_AGENT_SLACK_API_ROOT=" + chats,
		fmt.Sprintf(`MONO_AGENT_PROVIDERS_JSON={"ollama":{"baseUrl":%q},"anthropic":{"baseUrl":%q},"lmstudio":{"enabled":false},"llamacpp":{"enabled":false}}`, w.serveOllama(models), cloud),
	}
	return w
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func slackAnswer(token, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			fmt.Fprint(w, `{"ok":false,"error":"invalid_auth"}`)
			return
		}
		fmt.Fprint(w, body)
	}
}

// serve answers some paths itself, and passes the rest to the server behind it.
func serve(t *testing.T, behind string, routes map[string]http.HandlerFunc) string {
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	if target, _ := url.Parse(behind); behind != "" {
		mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).EnableFullDuplex() // or a quick reply closes the request under the proxy
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func (w *world) serveOllama(models []string) string {
	if models == nil {
		return serve(w.t, "", nil)
	}
	asked := func(r *http.Request) string {
		var body struct{ Model string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		return body.Model
	}
	return serve(w.t, w.ollama.URL, map[string]http.HandlerFunc{
		"GET /api/tags": func(rw http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(rw, `{"models":[{"name":"%s"}]}`, strings.Join(models, `"},{"name":"`))
		},
		"POST /api/show": func(rw http.ResponseWriter, r *http.Request) {
			abilities := `"completion","tools"`
			if asked(r) == "vectors" {
				abilities = `"embedding"`
			}
			fmt.Fprintf(rw, `{"capabilities":[%s]}`, abilities)
		},
		"POST /api/embed": answer(`{"embeddings":[[0.1,0.2,0.3]]}`),
		"POST /api/pull": func(rw http.ResponseWriter, r *http.Request) {
			if asked(r) == "absent" {
				fmt.Fprintln(rw, `{"error":"pull model manifest: file does not exist"}`)
				return
			}
			fmt.Fprintln(rw, `{"status":"pulling a","digest":"a","total":4000000000,"completed":2000000000}`)
			_ = http.NewResponseController(rw).Flush()
			select {
			case <-w.pulled:
				fmt.Fprintln(rw, `{"status":"success"}`)
			case <-r.Context().Done():
			}
		},
	})
}

func (w *world) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binarytest.Path(w.t), args...)
	cmd.Dir, cmd.Env = w.dir, w.environ
	return cmd
}

// run is a command with no terminal.
func (w *world) run(code int, args ...string) string {
	w.t.Helper()
	cmd := w.command(args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		w.t.Fatalf("%v: %v, want exit code %d\n%s", args, err, code, output)
	}
	return string(output)
}

func (w *world) write(name, content string) {
	must(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o644))
}

func (w *world) files() map[string]string {
	files := map[string]string{}
	must(w.t, fs.WalkDir(os.DirFS(w.dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(filepath.Join(w.dir, path)); path != "." {
			files[path] = string(content)
		}
		return err
	}))
	return files
}

func (w *world) config() *config.Config {
	w.t.Helper()
	cfg, err := config.Load(config.Options{Path: w.dir})
	must(w.t, err)
	return cfg
}

// terminal is the binary on an 80 by 24 pseudo-terminal.
type terminal struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard *os.File
	exited   chan struct{}
	drawn    chan struct{}
	// prompts counts the answers.
	prompts int

	mu       sync.Mutex
	emulator *cvt.Emulator
	output   []byte
}

func (w *world) open(args ...string) *terminal {
	const columns, rows = 80, 24
	keyboard, tty, err := pty.Open()
	must(w.t, err)
	defer tty.Close()
	must(w.t, pty.Setsize(tty, &pty.Winsize{Cols: columns, Rows: rows}))
	term := &terminal{t: w.t, cmd: w.command(args...), keyboard: keyboard, emulator: cvt.NewEmulator(columns, rows), exited: make(chan struct{}), drawn: make(chan struct{}, 1)}
	term.cmd.Stdin, term.cmd.Stdout, term.cmd.Stderr = tty, tty, tty
	term.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(w.t, term.cmd.Start())
	go func() { _, _ = io.Copy(keyboard, term.emulator); _, _ = io.Copy(io.Discard, term.emulator) }()
	go func() {
		_, _ = io.Copy(term, keyboard)
		_ = term.cmd.Wait()
		close(term.exited)
	}()
	w.t.Cleanup(func() {
		_ = term.cmd.Process.Kill()
		<-term.exited
		must(w.t, errors.Join(keyboard.Close(), term.emulator.InputPipe().(io.Closer).Close()))
	})
	return term
}

func (term *terminal) Write(output []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.output = append(term.output, output...)
	select {
	case term.drawn <- struct{}{}:
	default:
	}
	return term.emulator.Write(output)
}

func (term *terminal) state() (screen, output string) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.emulator.String(), string(term.output)
}

// see waits until the screen shows every text at once.
func (term *terminal) see(texts ...string) {
	term.t.Helper()
	term.seeEnding("", texts...)
}

// onPlain is on for a question that is printed line by line, and is whole once the screen ends in its colon.
func (term *terminal) onPlain(prompt string, keys ...string) {
	term.t.Helper()
	term.seeEnding(":", prompt)
	term.on(prompt, keys...)
}

func (term *terminal) seeEnding(ending string, texts ...string) {
	term.t.Helper()
	for deadline := time.After(patience); ; {
		screen, _ := term.state()
		if strings.HasSuffix(strings.TrimSpace(screen), ending) && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) }) {
			return
		}
		select {
		case <-term.drawn:
		case <-deadline:
			term.t.Fatalf("the screen never showed %q:\n%s", texts, screen)
		}
	}
}

// on waits for a prompt, and answers it.
func (term *terminal) on(prompt string, keys ...string) {
	term.t.Helper()
	term.see(prompt)
	term.prompts++
	_, err := term.keyboard.WriteString(strings.Join(keys, ""))
	must(term.t, err)
}

func (term *terminal) exits(code int) (output string) {
	term.t.Helper()
	select {
	case <-term.exited:
	case <-time.After(patience):
		screen, _ := term.state()
		term.t.Fatalf("it did not exit:\n%s", screen)
	}
	screen, output := term.state()
	if got := term.cmd.ProcessState.ExitCode(); got != code {
		term.t.Fatalf("exit code %d, want %d:\n%s", got, code, screen)
	}
	return output
}
