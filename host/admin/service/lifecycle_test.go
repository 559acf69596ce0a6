package service_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

// obedient runs the command after "run: " and repeats its result. To anything else it answers with the number of messages that it saw.
func obedient(req fakemodel.Request) fakemodel.Reply {
	last := req.Last()
	if last.Role == event.Tool {
		return fakemodel.Reply{Text: "result: " + last.Text}
	}
	if _, command, ok := strings.Cut(last.Text, "run: "); ok {
		command, _, _ = strings.Cut(command, "\n")
		return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Bash", string(must(json.Marshal(map[string]string{"command": command}))))}}
	}
	return fakemodel.Reply{Text: fmt.Sprintf("I saw %d messages", len(req.Messages))}
}

func TestLifecycle(t *testing.T) {
	for _, manager := range []service.Manager{service.Systemd, service.Launchd, service.Detached} {
		for name, scenario := range map[string]func(*rig){
			"start, crash and stop":  startCrashAndStop,
			"environment":            environment,
			"failed start":           failedStart,
			"failed restart":         failedRestart,
			"bad config":             badConfig,
			"startup error":          startupError,
			"upgrade and drift":      upgradeAndDrift,
			"clear sessions":         clearSessions,
			"restart from inside":    restartFromInside,
			"beside a foreground":    besideForeground,
			"two agents, and a race": twoAgents,
		} {
			t.Run(string(manager)+"/"+name, func(t *testing.T) {
				t.Parallel()
				scenario(newRig(t, manager, obedient))
			})
		}
	}
}

func startCrashAndStop(r *rig) {
	r.run("status").expect(1, "not running")
	started := r.run("start").expect(0, "is running", "curl -s http://127.0.0.1:", string(r.manager))
	started.without(webhookKey, "drifted", "another build")
	if warned := strings.Contains(started.text, "does not survive a reboot"); warned != (r.manager == service.Detached) {
		r.t.Errorf("wrong about reboots:\n%s", started.text)
	}
	first := r.status().Instance
	if first.Service.Manager != r.manager || first.ConfigPath != filepath.Join(r.dir, config.FileName) || first.Health != "ok" || first.Logs["stderr"] != r.service().LogPath() {
		r.t.Errorf("status is %+v under %+v", first, first.Service)
	}
	r.run("start").expect(0, "already running", fmt.Sprint("pid ", first.PID))

	r.kill(first.PID)
	pid := r.awaitSuccessor(first.PID)
	r.run("ask", "hello").expect(0, "I saw 1 messages")
	if r.reboot != nil {
		r.reboot()
		pid = r.awaitSuccessor(pid)
	}

	r.run("stop").expect(0, "stopped")
	if left := r.processes(); len(left) > 0 {
		r.t.Errorf("stop returned while %q was alive", left)
	}
	if r.reboot != nil {
		r.reboot()
	}
	r.expectNothingInstalled()
	r.run("stop").expect(0, "was not running")
	r.run("logs", "--lines", "1").expect(0, fmt.Sprintf(`msg="the service has stopped" pid=%d`, pid)).without("starting")
	r.run("restart").expect(0, "is running")
}

func environment(r *rig) {
	r.configure(`"permissions": {"mode": "bypassPermissions"}, "tools": {"env": {"pass": ["FROM_*"]}},`)
	r.write(".env", "FROM_THE_FILE=filed\nMONO_AGENT_WEBHOOK_API_KEY="+webhookKey)
	r.exporting("FROM_THE_SHELL=shell-secret", "MONO_AGENT_NAME=Shelly", "OPENAI_API_KEY=unused-secret", "TZ=Asia/Tokyo").run("start").
		expect(0, "does not get this shell's FROM_THE_SHELL, MONO_AGENT_NAME.").without("Shelly", "secret")
	r.run("ask", "run: env").expect(0, "FROM_THE_FILE=filed", "TZ=Asia/Tokyo", r.environ[0]+"\n", r.environ[1]+"\n").without("FROM_THE_SHELL", "FROM_THE_MANAGER")
	for _, name := range r.installedFiles() {
		if text := string(must(os.ReadFile(r.home + name))); filepath.Base(name) != "mono-agent" && (strings.Contains(text, "secret") || strings.Contains(text, webhookKey)) {
			r.t.Errorf("%s holds a secret:\n%s", name, text)
		}
	}
}

// takePort makes the config name a port that is in use.
func takePort(r *rig) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	r.t.Cleanup(func() { taken.Close() })
	r.write(".env", fmt.Sprint("MONO_AGENT_WEBHOOK_PORT=", taken.Addr().(*net.TCPAddr).Port))
}

func failedStart(r *rig) {
	takePort(r)
	r.run("start").expect(1, "did not start", "the webhook channel did not come up", "in use")
	r.expectNothingInstalled()

	r.write(".env", "")
	r.write(".mono-agent/"+store.FileName, strings.Repeat("not a database ", 100))
	for _, journal := range []string{"-wal", "-shm"} {
		os.Remove(filepath.Join(r.dir, ".mono-agent", store.FileName+journal))
	}
	r.run("start").expect(1, "did not start", store.FileName)
	r.expectNothingInstalled()
}

func failedRestart(r *rig) {
	r.start()
	takePort(r)
	r.run("restart").expect(1, "the webhook channel did not come up", "stays installed")
	r.run("status").expect(0, "degraded")
}

func badConfig(r *rig) {
	r.configure(`"agent": {"name": "First"},`)
	pid := r.start()
	r.configure(`"agent": {"name": "Second"},`)
	r.run("reload").expect(0)
	r.configure(`"agnet": {},`)
	r.run("start").expect(1, "agnet")
	r.run("restart", "--clear-sessions").expect(1, "agnet")
	if now := r.pid(); now != pid {
		r.t.Fatalf("a refusal changed the process from %d to %d", pid, now)
	}

	r.kill(pid)
	r.awaitSuccessor(pid)
	r.run("status").expect(0, "Second is running", "last good config", "agnet")
	r.run("ask", "hello").expect(0, "I saw")
	if log := r.run("logs").expect(0, "last good config"); strings.Count(log.text, "the service is starting") != 2 {
		r.t.Errorf("the process started more than twice:\n%s", log.text)
	}

	r.configure(`"agent": {"name": "Third"},`)
	r.run("reload").expect(0)
	r.run("status").expect(0, "Third is running").without("last good")
}

func startupError(r *rig) {
	r.configure(`"tools": {"mcpConfigPath": "mcp.json"},`)
	r.write("mcp.json", `{"mcpServers": {}}`)
	pid := r.start()
	r.write("mcp.json", `{"mcpServers": `)
	r.kill(pid)
	eventually(r.t, "status has the cause", func() bool { return strings.Contains(r.status().Error.Message, "mcp.json") })
	r.run("status").expect(1, "not answering", "mcp.json")
	agent := r.service()
	if found := agent.Findings(agent.Status(r.t.Context())); found[0].ID != "startup" || !found[0].Broken {
		r.t.Errorf("findings are %+v", found)
	}

	r.write("mcp.json", `{"mcpServers": {}}`)
	r.awaitSuccessor(pid)
	if log := r.run("logs"); strings.Count(log.text, "the service is starting") != 2 || strings.Count(log.text, "cannot start") != 1 {
		r.t.Errorf("want one respawn and one complaint:\n%s", log.text)
	}
}

func upgradeAndDrift(r *rig) {
	current, older := r.binary, filepath.Join(r.root, "older")
	// A child writes the copy, since one that this process had open could be busy in another test's fork.
	must(exec.Command("sh", "-c", `cp "$0" "$1" && echo older >>"$1"`, current, older).Output())
	r.binary = older
	pid := r.start()
	r.binary = current
	must(0, os.Remove(older))
	r.kill(pid)
	pid = r.awaitSuccessor(pid)
	r.run("status").expect(0, "another build").without("drifted")

	before := r.installedFiles()
	if definition := r.status().Instance.Service.Definition; definition != "" {
		must(0, os.Remove(definition))
		if notices := r.status().Instance.Notices; len(notices) != 1 || !strings.Contains(notices[0], "drifted") {
			r.t.Errorf("the host's notices are %q", notices)
		}
	}
	r.run("restart").expect(0).without("another build", "drifted")
	// Under launchd the copy's path must not change.
	if after := r.installedFiles(); r.pid() == pid || len(after) != len(before) || slices.Equal(before, after) != (r.manager == service.Launchd) {
		r.t.Errorf("expected a new process and one new copy, but %q became %q", before, after)
	}
}

func clearSessions(r *rig) {
	r.start()
	ask := func() outcome { return r.run("ask", "--conversation", "c", "hello") }
	ask().expect(0, "I saw 1 messages")
	r.run("restart").expect(0)
	ask().expect(0, "I saw 3 messages")
	r.run("restart", "--force").expect(0, "afresh", "--clear-sessions")
	ask().expect(0, "I saw 1 messages")

	pid := r.pid()
	r.kill(pid)
	r.awaitSuccessor(pid)
	ask().expect(0, "I saw 3 messages")
	if runs := must(r.ledger().Runs(store.RunFilter{})); len(runs) != 4 {
		r.t.Errorf("%d runs are on record", len(runs))
	}
}

func (r *rig) ledger() *store.Reader {
	reader := must(store.OpenReader(filepath.Join(r.dir, ".mono-agent")))
	r.t.Cleanup(func() { reader.Close() })
	return reader
}

func restartFromInside(r *rig) {
	r.configure(`"permissions": {"mode": "bypassPermissions"},`)
	pid := r.start()
	r.run("ask", "run: mono-agent stop").expect(0, "cannot stop its own service")

	// The second command is still running when its host goes.
	for count, command := range []string{"mono-agent restart", "mono-agent restart; /bin/sleep 600"} {
		r.run("ask", "run: echo once >>calls; "+command) // the answer may come from the next host
		pid = r.awaitSuccessor(pid)
		eventually(r.t, "the run has ended", func() bool {
			runs := must(r.ledger().Runs(store.RunFilter{}))
			return len(runs) == count+2 && runs[0].Status == event.Succeeded
		})
		if calls := string(must(os.ReadFile(filepath.Join(r.dir, "calls")))); strings.Count(calls, "once") != count+1 || r.pid() != pid {
			r.t.Fatalf("%s: ran as %q", command, calls)
		}
	}
	if !slices.ContainsFunc(r.model.Requests(), func(req fakemodel.Request) bool { return strings.Contains(req.Last().Text, "The restart is under way") }) {
		r.t.Error("the model never heard that its restart had worked")
	}
}

func besideForeground(r *rig) {
	host := r.command(r.t.Context(), "start", "--foreground")
	must(0, host.Start())
	defer func() { _ = host.Process.Signal(syscall.SIGTERM); _ = host.Wait() }()
	r.awaitSuccessor(0)
	r.run("status").expect(0, "in the foreground")
	for _, command := range []string{"start", "restart", "stop"} {
		r.run(command).expect(1, fmt.Sprint("outside the service, as pid ", host.Process.Pid))
	}
	if files := r.installedFiles(); len(files) > 0 || r.pid() != host.Process.Pid {
		r.t.Errorf("the refusals left %q, or ended the host", files)
	}
}

func twoAgents(r *rig) {
	other, linked := *r, *r
	other.dir, linked.dir = filepath.Join(r.root, "other"), filepath.Join(r.root, "link")
	other.configure("")
	must(0, os.Symlink(r.dir, linked.dir))
	r.t.Cleanup(func() { other.run("stop") })

	var outcomes [3]outcome
	var starting sync.WaitGroup
	for i, agent := range []*rig{r, &linked, &other} {
		starting.Go(func() { outcomes[i] = agent.run("start") })
	}
	starting.Wait()
	if text := outcomes[0].expect(0).text + outcomes[1].expect(0).text; strings.Count(text, "already running") != 1 {
		r.t.Errorf("one folder under two names:\n%s", text)
	}
	pid := other.pid()
	eventually(r.t, "the other agent is listed", func() bool {
		others := r.status().Others
		return len(others) == 1 && others[0].PID == pid
	})

	// Stopping one, even with its folder gone, keeps the copy that the other shares.
	must(0, os.RemoveAll(r.dir))
	r.run("stop").expect(0, "stopped")
	other.kill(pid)
	other.awaitSuccessor(pid)
}
