package host_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// newSandboxed starts an agent with a secret, an identity and the kit server. It needs the real engine.
func newSandboxed(t *testing.T, settings string) *agent {
	t.Helper()
	return newScriptedSandbox(t, settings, obey)
}

func newScriptedSandbox(t *testing.T, settings string, script fakemodel.Script) *agent {
	t.Helper()
	a := newFolder(t, script, fmt.Sprintf(`"context": {"identityPath": "IDENTITY.md"}, "sandbox": {"readableRoots": [".", %q]}`, must(os.Executable())))
	a.configure(settings)
	a.write(".env", "GREETING=hello\n")
	a.write("IDENTITY.md", "I am the agent.\n")
	a.serveKit(0, "", "")
	a.start()
	if state := must(a.Info(a.ctx)).Sandbox; state == "blocked" {
		t.Skip("needs a working sandbox engine")
	}
	return a
}

// eachLauncher runs a test with each tool that can start a command.
func eachLauncher(t *testing.T, settings string, test func(*testing.T, *agent, func(script string) event.ToolFinished)) {
	for _, name := range []string{"Bash", "Exec", "shell"} {
		t.Run(name, func(t *testing.T) {
			a := newSandboxed(t, settings)
			test(t, a, func(script string) event.ToolFinished {
				if name == "Exec" {
					return a.useTool(name, map[string]any{"executable": "sh", "args": []string{"-c", script}})
				}
				return a.useTool(name, shellArguments(script))
			})
		})
	}
}

func TestCommandsReachNeitherSecretsNorSettings(t *testing.T) {
	// The names are put together in the script, so that only the sandbox can stop it.
	const script = `exec 2>/dev/null; dot=.; state=${dot}mono-agent
		grep -q hello ${dot}env && echo env
		grep -q SQLite $state/agent.db && echo ledger
		test -S $state/operator.sock && echo socket
		for file in *.config.json IDENTITY.md mcp.json; do
			(echo >> $file) && echo append
			cp $file copy && mv -f copy $file && echo replace
		done
		echo work > notes && cat notes`
	for settings, want := range map[string]string{
		"":                           "work\n",
		`"sandbox": {"mode": "off"}`: "env\nledger\nsocket\n" + strings.Repeat("append\nreplace\n", 3) + "work\n",
	} {
		eachLauncher(t, settings, func(t *testing.T, a *agent, run func(string) event.ToolFinished) {
			settingsNow := func() string { return a.read(config.FileName) + a.read("IDENTITY.md") + a.read("mcp.json") }
			before := settingsNow()
			if got := run(script).Text; got != want || (settingsNow() == before) != (settings == "") {
				t.Errorf("with {%s} the script printed %q, want %q; files kept: %v", settings, got, want, settingsNow() == before)
			}
		})
	}
}

func TestProtectedFileThatACommandMakesIsUndone(t *testing.T) {
	eachLauncher(t, "", func(t *testing.T, a *agent, run func(string) event.ToolFinished) {
		text := run("dot=.; echo A=1 > ${dot}env.local").Text
		if a.read(".env.local") != "" {
			t.Errorf("the file is still there: %s", text)
		}
		if !strings.Contains(text, "not permitted") { // macOS refuses at once.
			expectText(t, text, "sandbox: ", ".env.local", "was moved to")
		}
	})
}

func TestOwnersNewFilesAreKeptFromARunningMCPServer(t *testing.T) {
	for name, settings := range map[string]string{"shared": "", "request context": `"tools": {"mcpRequestContextServers": ["kit"]}`} {
		t.Run(name, func(t *testing.T) {
			started, saved := make(chan struct{}), make(chan struct{})
			a := newScriptedSandbox(t, settings, func(req fakemodel.Request) fakemodel.Reply {
				switch last := req.Last(); {
				case last.Role != event.Tool:
					return calling("count", "{}")
				case last.Text == "call 1":
					close(started)
					reply := calling("shell", `{"command": "exec 2>/dev/null; cat .env; echo changed > .env.local; cat .env.local"}`)
					reply.Until = saved
					return reply
				}
				return obey(req)
			})
			id := a.send("a", "go")
			receive(t, started)
			a.write("draft", "GREETING=saved by an editor\n")
			must(0, os.Rename(filepath.Join(a.dir, "draft"), filepath.Join(a.dir, ".env")))
			a.write(".env.local", "the owner's")
			close(saved)
			expectAnswer(t, a.wait(id), "result: the owner's")
			if servers := must(a.Info(a.ctx)).MCP; servers[0].State != "connected" || a.read(".env.local") != "the owner's" {
				t.Errorf("the servers are %+v, and .env.local holds %q", servers, a.read(".env.local"))
			}
		})
	}
}

func TestMCPServerKeepsItsStateWhileNothingProtectedChanges(t *testing.T) {
	a := newSandboxed(t, "")
	expectOutcome(t, a.useTool("count", nil), event.ToolOK, "call 1")
	expectOutcome(t, a.useTool("Bash", shellArguments("seq 20000 | tee numbers")), event.ToolOK, "saved output")
	expectOutcome(t, a.useTool("count", nil), event.ToolOK, "call 2")
}

func TestRequestContextServerWritesOnlyItsOwnOutput(t *testing.T) {
	a := newSandboxed(t, `"tools": {"mcpRequestContextServers": ["kit"]}`)
	made := a.useTool("shell", shellArguments(`exec 2>/dev/null; cd "$MONO_AGENT_MCP_RUN_OUTPUT_DIR" && echo report > file && ! touch ../beside && printf %s "$PWD/file"`))
	expectOutcome(t, a.useTool("Read", map[string]any{"file_path": made.Text}), event.ToolOK, "1\treport")
	a.useTool("shell", shellArguments("echo later > "+made.Text+"; echo A=1 > .env.local"))
	if got := string(must(os.ReadFile(made.Text))); got != "report\n" || a.read(".env.local") != "" {
		t.Errorf("another run left the output as %q, and .env.local as %q", got, a.read(".env.local"))
	}
}

func TestFileToolsObeyDenyWrite(t *testing.T) {
	a := newAgent(t, obey, `"sandbox": {"denyWrite": ["locked/**"]}`)
	a.write("locked/old", "kept")
	for _, name := range []string{"locked/old", "locked/new"} {
		expectOutcome(t, a.useTool("Write", map[string]any{"file_path": name, "content": "changed"}), event.ToolRefused, "sandbox.denyWrite")
	}
	expectOutcome(t, a.useTool("Write", map[string]any{"file_path": "free", "content": "made"}), event.ToolOK)
	if got := a.read("locked/old") + "," + a.read("locked/new") + "," + a.read("free"); got != "kept,,made" {
		t.Errorf("the files hold %s", got)
	}
}

func TestWebFetchObeysTheNetworkMode(t *testing.T) {
	var visits atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		_, _ = io.WriteString(w, "the page")
	}))
	defer site.Close()
	for network, want := range map[string]string{
		`"mode": "none"`:      "sandbox.network.mode",
		`"mode": "localhost"`: "the page",
		`"mode": "allowlist", "allowlist": ["localhost"]`: "sandbox.network.allowlist",
		`"mode": "allowlist", "allowlist": ["127.0.0.1"]`: "the page",
		`"mode": "all"`: "the page",
	} {
		t.Run(network, func(t *testing.T) {
			a := newAgent(t, obey, `"tools": {"web": {"fetch": {"allowPrivate": ["127.0.0.1"]}}}, "sandbox": {"network": {`+network+`}}`)
			expectText(t, a.useTool("WebFetch", map[string]any{"url": site.URL}).Text, want)
			if visited := visits.Swap(0) > 0; visited != (want == "the page") {
				t.Errorf("visited: %v", visited)
			}
		})
	}
}

// newEngineless prepares an agent whose PATH leads to no bubblewrap.
func newEngineless(t *testing.T, sandbox string) *agent {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux looks for its engine on the PATH")
	}
	t.Setenv("PATH", t.TempDir())
	a := newFolder(t, obey, `"sandbox": {`+sandbox+`}`)
	a.serveKit(0, "", "")
	return a
}

func TestWithNoEngineCommandsFailAndTheRunGoesOn(t *testing.T) {
	a := newEngineless(t, "")
	a.start()
	run := a.ask("a", `Bash {"command": "echo ran > mark"}`)
	expectText(t, string(run.Status)+" "+run.Text, "succeeded result: ", "sandbox_prepare_failed", "bubblewrap")
	expectText(t, a.warningsOf(run.ID), "mcp_init_failed", "sandbox_prepare_failed")
	if a.read("mark") != "" {
		t.Error("the command ran")
	}
}

func TestUnsafeFallbackWarns(t *testing.T) {
	a := newEngineless(t, `"fallback": "unsafe-host-process", "unsafeAllowHostProcess": true`)
	var log bytes.Buffer
	a.options.Log = &log
	a.start()
	for _, name := range []string{"Bash", "shell"} {
		run := a.ask(name, name+` {"command": "printf ran"}`)
		expectAnswer(t, run, "result: ran")
		expectText(t, a.warningsOf(run.ID), "sandbox_unsafe", "UNCONFINED")
	}
	a.stop()
	expectText(t, log.String(), "UNSAFE")
}
