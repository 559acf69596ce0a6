package service_test

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/config"
)

func TestStartRefusesWhatWorksOnlyInTheShell(t *testing.T) {
	for name, test := range map[string]struct{ config, variable, want string }{
		"model key":   {`{"runtime": {"model": "anthropic:claude"}}`, "ANTHROPIC_API_KEY=shell-secret", "would have no API key"},
		"the model":   {`{}`, "MONO_AGENT_MODEL=demo:tour", "loads only in this shell"},
		"channel key": {`{"runtime": {"model": "demo:tour"}, "tui": {"port": 1}}`, "MONO_AGENT_TUI_API_KEY=shell-secret-0123456789", "the tui channel could not start"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, service.Detached, obedient).exporting(test.variable)
			r.write(config.FileName, test.config)
			variable, _, _ := strings.Cut(test.variable, "=")
			r.run("start").expect(1, test.want, "this shell's "+variable+".", filepath.Join(r.dir, ".env")).without("shell-secret")
			if found := r.service().ShellFindings(); len(found) != 1 || !found[0].Broken {
				t.Errorf("findings are %+v", found)
			}
			r.expectNothingInstalled()
		})
	}
}

func TestAMissingKeyIsNamed(t *testing.T) {
	r := newRig(t, service.Detached, obedient).exporting("TRACKER_TOKEN=shell-secret")
	r.configure(`"tools": {"mcpConfigPath": "mcp.json"},`)
	r.write("mcp.json", `{"mcpServers": {"tracker": {"command": "sh", "env": {"TOKEN": "${TRACKER_TOKEN}"}}}}`)
	r.run("start").expect(0, "this shell's TRACKER_TOKEN.")
	pid := r.pid()

	r.write(config.FileName, `{"runtime": {"model": "anthropic:claude"}}`)
	r.run("restart").expect(1, "ANTHROPIC_API_KEY", "left alone")
	if r.pid() != pid {
		t.Error("the refusal replaced the process")
	}
	r.run("stop").expect(0)
	r.run("start").expect(0, "ANTHROPIC_API_KEY", "every request fails")
}

func TestRestartRecoversFromAKilledSupervisor(t *testing.T) {
	r := newRig(t, service.Detached, obedient)
	r.configure(`"permissions": {"mode": "bypassPermissions"},`)
	pid := r.start()
	r.kill(service.ParentOf(pid))
	eventually(t, "status disagrees", func() bool { return strings.Contains(r.status().Error.Message, "nothing would respawn it") })
	r.run("ask", "run: mono-agent restart").expect(0, "nothing would relaunch")
	r.run("restart").expect(0, "is running")
	if found := r.processes(); len(found) != 2 || r.pid() == pid {
		t.Errorf("want a new supervisor and a new host, got %q", found)
	}
}

func TestMisuse(t *testing.T) {
	r := newRig(t, service.Detached, obedient)
	for _, args := range [][]string{{"start", "--json"}, {"stop", "--json"}, {"logs", "--lines", "0"}, {"logs", "--lines", "100001"}} {
		r.run(args...).expect(2)
	}
	homeless := *r
	homeless.environ = r.environ[1:]
	homeless.run("status").expect(1, "not running")
	homeless.run("start").expect(1, "HOME is not set")
	r.dir = filepath.Join(r.root, "line\nbreak")
	r.run("start").expect(1, "control character")
	r.dir = filepath.Join(r.root, "empty")
	r.run("start").expect(2, "mono-agent init")
	r.run("stop").expect(1, "mono-agent init")
	if entries := must(os.ReadDir(r.home)); len(entries) > 0 {
		t.Errorf("the refusals wrote %v", entries)
	}
}

func TestRestartKeepsTheEnvFile(t *testing.T) {
	r := newRig(t, service.Detached, obedient)
	r.write("other.env", "MONO_AGENT_NAME=Elsewhere")
	r.run("start", "--env-file", filepath.Join(r.dir, "other.env")).expect(0, "Elsewhere is running")
	r.run("restart").expect(0, "Elsewhere is running")
	if cfg := must(config.Load(r.exporting("MONO_AGENT_NAME=Shelly").service().ConfigOptions())); cfg.DisplayName() != "Elsewhere" {
		t.Errorf("the service's options load the name %q", cfg.DisplayName())
	}
}

func TestACrashIsLogged(t *testing.T) {
	r := newRig(t, service.Detached, obedient)
	pid := r.start()
	must(0, syscall.Kill(pid, syscall.SIGABRT))
	r.awaitSuccessor(pid)
	r.run("logs", "--lines", "100000").expect(0, "SIGABRT", "goroutine")
}

func TestStopEndsAServiceWhoseRecordIsGone(t *testing.T) {
	r := newRig(t, service.Launchd, obedient)
	r.start()
	must(0, os.RemoveAll(filepath.Join(r.home, ".mono-agent")))
	r.run("status").expect(0, "drifted")
	r.run("stop").expect(0, "stopped")
	r.expectNothingInstalled()
}

func TestLogsAreSafeAndFollowed(t *testing.T) {
	r := newRig(t, service.Detached, obedient)
	r.run("logs").expect(0, "no log yet")
	path := r.service().LogPath()
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte("one\n\x1b]0;title\a\x1b[2Jtwo\r\u202e\n"), 0o600))

	follower := r.command(t.Context(), "logs", "-f", "--lines", "1")
	lines := bufio.NewScanner(must(follower.StdoutPipe()))
	must(0, follower.Start())
	lines.Scan()
	seen := []string{lines.Text()}
	must(0, os.Rename(path, path+".1"))
	must(0, os.WriteFile(path, []byte("three\n"), 0o600))
	lines.Scan()
	must(0, follower.Process.Signal(os.Interrupt))
	if err := follower.Wait(); err != nil || !slices.Equal(append(seen, lines.Text()), []string{"two", "three"}) {
		t.Errorf("saw %q and %q, %v", seen, lines.Text(), err)
	}
}
