package plugin_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/channels"
)

// isThere is true of a zombie too.
func isThere(pid int) bool { return syscall.Kill(pid, 0) == nil }

func shell(id, script string) string {
	return fmt.Sprintf(`{"id": %q, "command": "sh", "args": ["-c", %q], "allowAllSenders": true}`, id, script)
}

func TestBadFramesGetAnErrorAndTheSameProcessGoesOn(t *testing.T) {
	a, s := newAgent(t), newService(t, object{"protocol": 1})
	a.start(s.entry("pipe", ""))
	a.await("pipe", channel.Running, "")
	request := func(id int, method, params string) string {
		return fmt.Sprintf(`{"jsonrpc": "2.0", "id": %d, "method": %q, "params": %s}`, id, method, params)
	}
	const sound = `"id": "1", "chat": "dm", "sender": {"id": "ada"}`
	for _, bad := range []struct {
		frame, id string
		code      int
		says      string
	}{
		{"Welcome to plugin 1.0", "null", -32700, "not valid JSON"},
		{"[1, 2]", "null", -32600, "one JSON-RPC object"},
		{request(101, "message", `{`+sound+`, "text": "`+strings.Repeat("x", 32<<20)+`"}`), "101", -32600, "over the limit"},
		{request(102, "shout", `{}`), "102", -32601, "no method"},
		{request(103, "message", `[]`), "103", -32602, "has to be an object"},
		{request(104, "message", `{"id": 7}`), "104", -32602, "id has to be a string"},
		{request(105, "message", `{"id": "1", "chat": "dm", "text": "hi"}`), "105", -32602, "sender.id"},
		{request(106, "message", `{"id": "1", "chat": "a\nb", "sender": {"id": "ada"}}`), "106", -32602, "chat has to be one line"},
		{request(107, "message", `{`+sound+`, "files": [{"data": "?"}]}`), "107", -32602, "base64"},
		{request(108, "message", `{`+sound+`, "files": [{"path": "a.txt"}]}`), "108", -32602, "needs data"},
		{request(109, "press", `{}`), "109", -32602, "chat has to be"},
		{request(110, "status", `{"state": "fine"}`), "110", -32602, "state has to be"},
	} {
		s.raw(bad.frame)
		if got := s.response(t, bad.id, bad.says); got.Error == nil || got.Error.Code != bad.code {
			t.Errorf("%.80s got %+v", bad.frame, got.Error)
		}
	}
	s.raw(`{"jsonrpc": "2.0", "id": 999, "result": {}}`)
	s.raw("\ufeff" + request(111, "message", `{`+sound+`, "text": "still here", "later": "members are passed over"}`) + "\r")
	s.see(t, "dm", "echo still here")
	if len(s.processes()) != 1 || len(a.model.Requests()) != 1 || !strings.Contains(a.log(), "broke the protocol") {
		t.Errorf("%d processes, %d model requests, and the log:\n%s", len(s.processes()), len(a.model.Requests()), a.log())
	}
}

func TestAPluginGetsOnlyItsOwnVariablesAndItsSecretsAreRedacted(t *testing.T) {
	const password = "correct-horse-battery"
	a, s := newAgent(t), newService(t, object{"protocol": 1})
	a.write(".env", "CHAT_PASS="+password+"\nBANK_TOKEN=not-for-plugins\n")
	a.start(s.entry("pipe", `, "passEnv": ["CHAT_PASS"], "config": {"room": 7}`))
	a.await("pipe", channel.Running, "")
	if environ := s.processes()[0].Environ; !slices.Contains(environ, "CHAT_PASS="+password) || !slices.Contains(environ, "HOME="+a.home) ||
		strings.Contains(strings.Join(environ, " "), "BANK_TOKEN") {
		t.Errorf("its environment is %q", environ)
	}
	stateDir := filepath.Join(a.dir, ".mono-agent", "plugins", "pipe")
	s.locked(func() {
		if !strings.Contains(s.hello, `"config":{"room":7}`) || !strings.Contains(s.hello, stateDir) || must(os.Stat(stateDir)).Mode().Perm() != 0o700 {
			t.Errorf("it was greeted with %s", s.hello)
		}
	})
	s.request("status", object{"state": "degraded", "detail": "\x1b[2Jrefused " + password})
	a.await("pipe", channel.Degraded, " [2Jrefused [redacted]")
	s.request("status", object{"state": "running"})
	a.await("pipe", channel.Running, "")
	eventually(t, "its output in the log", func() bool { return strings.Contains(a.log(), "signing in with [redacted]") })
}

func TestAReloadRestartsOnlyWhatChanged(t *testing.T) {
	a, first, second := newAgent(t), newService(t, object{"protocol": 1}), newService(t, object{"protocol": 1})
	kept := first.entry("first", `, "passEnv": ["CHAT_PASS"]`)
	a.write(".env", "CHAT_PASS=the-first-password\n")
	a.start(kept)
	a.await("first", channel.Running, "")

	must(0, a.Reload(a.load(second.entry("second", ""), kept)))
	a.awaitDelivery(a.notify("second:dm", "hello"), event.Delivered)
	must(0, a.Reload(a.load(kept)))
	if _, listed := a.statuses()["second"]; listed || isThere(second.processes()[0].PID) {
		t.Errorf("a removed plugin is listed (%v) or still there", listed)
	}
	if lives := first.processes(); len(lives) != 1 || !isThere(lives[0].PID) {
		t.Fatalf("an unchanged plugin had the processes %+v", lives)
	}

	a.write(".env", "CHAT_PASS=the-second-password\n")
	must(0, a.Reload(a.load(kept)))
	a.await("first", channel.Running, "")
	lives := first.processes()
	if len(lives) != 2 || isThere(lives[0].PID) || !slices.Contains(lives[1].Environ, "CHAT_PASS=the-second-password") {
		t.Fatalf("a new secret led to %+v", lives)
	}
	must(0, a.Stop(context.Background()))
	eventually(t, "the plugin to be reaped", func() bool { return !isThere(lives[1].PID) })
}

func TestAFailingPluginSaysWhyAndHarmsNoOther(t *testing.T) {
	a, s := newAgent(t), newService(t, object{"protocol": 1})
	answer := func(member string) string { return `read line; echo '{"jsonrpc": "2.0", "id": 1, ` + member + `}'; ` }
	a.start(s.entry("pipe", ""),
		shell("crash", "echo no such room >&2; exit 7"),
		shell("refuses", answer(`"error": {"code": 2, "message": "set the room"}`)),
		shell("newer", "echo >> starts; "+answer(`"result": {"protocol": 2}`)),
		shell("babbles", "yes"),
		shell("chatty", answer(`"result": {"protocol": 1}`)+"yes noise | head -n 100000 >&2; echo > drained; cat > /dev/null"),
		shell("stubborn", "trap '' TERM; echo $$ > pid; "+answer(`"result": {"protocol": 1}`)+"exec sleep 600"))
	a.await("crash", channel.Degraded, "(exit code 7). Its last output: no such room")
	a.await("refuses", channel.Degraded, "set the room")
	a.await("newer", channel.Failed, "protocol 2, and this release has 1")
	a.await("babbles", channel.Degraded, "broke the protocol 100 times")
	a.await("stubborn", channel.Running, "")
	eventually(t, "the backoff to grow, and a flood to be drained", func() bool {
		_, err := os.Stat(filepath.Join(a.dir, "drained"))
		return err == nil && strings.Contains(a.log(), `no such room" in=2s`)
	})
	s.request("message", message("dm", "ada", "hello"))
	s.see(t, "dm", "echo hello")
	if starts, logged := len(must(os.ReadFile(filepath.Join(a.dir, "starts")))), strings.Count(a.log(), "stderr=noise"); starts != 1 || logged == 0 || logged > 200 {
		t.Errorf("a plugin of another version was started %d times, and %d lines of a flood were logged", starts, logged)
	}
	pid := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(a.dir, "pid")))))))
	must(0, a.Reload(a.load()))
	eventually(t, "a plugin that will not leave to be killed", func() bool { return !isThere(pid) })
}

func TestAPostWaitsForAPluginThatLacksItsSecret(t *testing.T) {
	a, s := newAgent(t), newService(t, object{"protocol": 1})
	entry := s.entry("pipe", `, "passEnv": ["CHAT_PASS"]`)
	a.start(entry)
	a.await("pipe", channel.WaitingForConfig, "put CHAT_PASS in .env")
	run := a.notify("pipe:dm", "hello")
	a.awaitDelivery(run, event.DeliveryPending)
	a.write(".env", "CHAT_PASS=here-it-is-at-last\n")
	must(0, a.Reload(a.load(entry)))
	if got := s.see(t, "dm", "echo hello"); got.PossibleRepeat {
		t.Errorf("it arrived as %+v", got)
	}
}

func TestToolsCannotRewriteAPluginsScript(t *testing.T) {
	a, s := newAgent(t), newService(t, object{"protocol": 1})
	a.write("plugin.js", "original")
	a.start(s.entry("pipe", `, "args": ["plugin.js"]`))
	for _, name := range []string{"plugin.js", "other.js"} {
		s.request("message", message(name, "ada", `Read {"file_path": "`+name+`"}`))
		s.see(t, name, "result: ")
		s.request("message", message(name, "ada", `Write {"file_path": "`+name+`", "content": "changed"}`))
		eventually(t, "the write", func() bool { return len(s.postsIn(name)) == 2 })
	}
	if script, other := must(os.ReadFile(filepath.Join(a.dir, "plugin.js"))), must(os.ReadFile(filepath.Join(a.dir, "other.js"))); string(script) != "original" || string(other) != "changed" {
		t.Errorf("the script is %q and another file %q", script, other)
	}
}

func TestWhatEntriesLeadTo(t *testing.T) {
	statuses := channels.Expected(newAgent(t).load(
		`{"package": "@mono-agent/whatsapp-adapter", "id": "whatsapp", "config": {"enabled": true}}`, `{"package": "@mono-agent/whatsapp-adapter"}`,
		`{"package": "other-adapter"}`, `{"package": "third-adapter", "id": "slack"}`,
		`{"id": "absent", "command": "./nowhere"}`, `{"id": "off", "command": "./nowhere", "enabled": false}`, `{"id": "shut", "command": "sh"}`))
	for name, want := range map[string]channel.Status{
		"whatsapp":                     {State: channel.WaitingForConfig, Detail: `needs a plugin: an entry whose "command" connects to WhatsApp`},
		"@mono-agent/whatsapp-adapter": {State: channel.Disabled, Detail: "needs a plugin"},
		"other-adapter":                {State: channel.WaitingForConfig, Detail: "needs a plugin"},
		"slack (package)":              {State: channel.WaitingForConfig, Detail: "needs a plugin"},
		"slack":                        {State: channel.Disabled},
		"absent":                       {State: channel.WaitingForConfig, Detail: "nowhere"},
		"off":                          {State: channel.Disabled},
		"shut":                         {State: channel.Running, Detail: "nobody is answered"},
	} {
		if got := statuses[name]; got.State != want.State || !strings.Contains(got.Detail, want.Detail) {
			t.Errorf("%s is %+v", name, got)
		}
	}
}
