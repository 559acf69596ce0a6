package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func TestMain(m *testing.M) { binarytest.Main(m) }

// patience only bounds a test that has already failed.
const patience = 2 * time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// folder is an agent's folder, with a home of its own.
type folder struct {
	t         *testing.T
	dir, home string
}

func newFolder(t *testing.T) folder {
	dir := filepath.Join(t.TempDir(), "my agent's folder")
	must(0, os.Mkdir(dir, 0o700))
	return folder{t, dir, t.TempDir()}
}

// withModel writes a config for a fake model. settings are more members of the top object.
func (f folder) withModel(model *fakemodel.Server, settings string) folder {
	if !strings.Contains(settings, `"permissions"`) {
		settings += `"permissions": {"mode": "bypassPermissions"},`
	}
	f.write("mono-agent.config.json", fmt.Sprintf(`{%s
		"runtime": {"model": "fake:m"}, "providers": {"fake": {"type": "openai_compat", "baseUrl": %q}}, "webhook": {"enabled": true}}`, settings, model.URL))
	return f
}

func (f folder) write(name, content string) {
	must(0, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
}

func (f folder) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(content)
}

func (f folder) program(name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(f.t.Context(), name, args...)
	command.Dir, command.Env = f.dir, []string{"HOME=" + f.home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color"}
	return command
}

func (f folder) command(args ...string) *exec.Cmd { return f.program(binarytest.Path(f.t), args...) }

// run returns standard output, and fails the test on any other exit code than the given one.
func (f folder) run(code int, args ...string) (stdout, stderr string) {
	f.t.Helper()
	var out, errs bytes.Buffer
	command := f.command(args...)
	command.Stdout, command.Stderr = &out, &errs
	if err := command.Run(); command.ProcessState.ExitCode() != code {
		f.t.Errorf("mono-agent %v: %v, want exit code %d\n%s%s", args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

func (f folder) runs() []event.Run {
	var list struct{ Runs []event.Run }
	out, _ := f.run(0, "runs", "list", "--json", "--limit", "1000")
	must(0, json.Unmarshal([]byte(out), &list))
	return list.Runs
}

// server is a host in the foreground.
type server struct {
	*exec.Cmd
	curl, url string
}

func (f folder) start() server { return f.serve(f.command("start", "--foreground")) }

func (f folder) serve(command *exec.Cmd) server {
	f.t.Helper()
	out := must(command.StdoutPipe())
	command.Stderr = f.t.Output()
	must(0, command.Start())
	f.t.Cleanup(func() { _ = command.Wait() })
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if line := strings.TrimSpace(lines.Text()); strings.HasPrefix(line, "curl ") {
			return server{command, line, regexp.MustCompile(`http://\S+`).FindString(line)}
		}
	}
	f.t.Fatal("the host ended before it printed its curl line")
	return server{}
}

type reply struct {
	code                           int
	Status, RequestID, Text, Error string
}

func (s server) post(body string) reply {
	response, err := http.Post(s.url, "application/json", strings.NewReader(body))
	must(0, err)
	defer response.Body.Close()
	got := reply{code: response.StatusCode}
	must(0, json.Unmarshal(must(io.ReadAll(response.Body)), &got))
	return got
}

func lastLine(message event.Message) string {
	return message.Text[strings.LastIndexByte(message.Text, '\n')+1:]
}

func echo(req fakemodel.Request) fakemodel.Reply {
	return fakemodel.Reply{Text: "echo " + lastLine(req.Last())}
}

func bash(command string) fakemodel.Reply {
	return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Bash", string(must(json.Marshal(map[string]string{"command": command}))))}}
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}
