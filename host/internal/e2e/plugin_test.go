package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
)

// dropFolder is an agent with the example plugin, and the folder of its one person.
type dropFolder struct {
	folder
	mine string
}

func newDropFolder(t *testing.T, script func(fakemodel.Request) fakemodel.Reply) dropFolder {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("needs node")
	}
	// The shell only notes the pid. doom.cjs sends the plugin a SIGKILL as it moves a file into the folder that the file doom names.
	f := newFolder(t).withModel(fakemodel.Chat(t, script), `"permissions": {"mode": "bypassPermissions", "ask": ["Bash"]}, "channels": {"plugins": [{"id": "folder", "command": "sh",
		"args": ["-c", "echo $$ > plugin.pid; exec node --require ./doom.cjs folder-plugin.mjs"], "allowedSenders": ["me"], "config": {"folder": "~/Agent", "pollMs": 20}}]},`)
	f.write("folder-plugin.mjs", string(must(os.ReadFile("../../../docs/examples/folder-plugin.mjs"))))
	f.write("doom.cjs", `const fs = require("fs"), rename = fs.renameSync;
		fs.renameSync = (from, to) => {
			const doom = fs.existsSync("doom") && fs.readFileSync("doom", "utf8");
			if (!doom || !to.includes(doom)) return rename(from, to);
			if (doom === "/answers/") rename(from, to);
			fs.rmSync("doom");
			process.kill(process.pid, "SIGKILL");
		};`)
	d := dropFolder{f, filepath.Join(f.home, "Agent", "me")}
	must(0, os.MkdirAll(d.mine, 0o700))
	return d
}

func (d dropFolder) drop(name, content string) {
	draft := filepath.Join(d.home, "draft")
	must(0, os.WriteFile(draft, []byte(content), 0o600))
	must(0, os.Rename(draft, filepath.Join(d.mine, name)))
}

// texts returns the files of a part of the folder, oldest first.
func (d dropFolder) texts(part string) (names, texts []string) {
	entries, _ := os.ReadDir(filepath.Join(d.mine, part)) // missing until its first file
	for _, entry := range entries {
		if content, err := os.ReadFile(filepath.Join(d.mine, part, entry.Name())); err == nil && entry.Name()[0] != '.' {
			names, texts = append(names, filepath.Join(part, entry.Name())), append(texts, string(content))
		}
	}
	return names, texts
}

func (d dropFolder) see(part, text string) (name, whole string) {
	d.t.Helper()
	eventually(d.t, fmt.Sprintf("%q in %s", text, part), func() bool {
		names, texts := d.texts(part)
		if i := slices.IndexFunc(texts, func(one string) bool { return strings.Contains(one, text) }); i >= 0 {
			name, whole = names[i], texts[i]
		}
		return name != ""
	})
	return name, whole
}

func (d dropFolder) pluginPID() int {
	return must(strconv.Atoi(strings.TrimSpace(d.read("plugin.pid"))))
}

// kill is a SIGKILL of the host, which takes its plugin with it.
func (d dropFolder) kill(host server) {
	pid := strconv.Itoa(d.pluginPID())
	must(0, host.Process.Kill())
	_ = host.Wait()
	eventually(d.t, "the plugin to end with its host", func() bool {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		return syscall.Kill(d.pluginPID(), 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestTheExamplePluginLosesAndRepeatsNothingThroughKills(t *testing.T) {
	var held atomic.Bool
	d := newDropFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		switch said := lastLine(req.Last()); {
		case req.Last().Role == event.Tool:
			return fakemodel.Reply{Text: "marked"}
		case said == "mark":
			return bash("echo x >> marks")
		case said == "slow" && held.CompareAndSwap(false, true):
			<-req.Ctx.Done()
		}
		return echo(req)
	})
	settled := func(text string) {
		d.see("answers", text)
		eventually(t, "every delivery", func() bool {
			taken, _ := d.texts(".taken")
			return len(taken) == 0 && !slices.ContainsFunc(d.runs(), func(run event.Run) bool { return run.Delivery != event.Delivered })
		})
	}
	host := d.start()
	d.drop("a.txt", "\xff\xfeh\x00\xe9\x00\r\x00\n\x00")
	settled("echo hé")

	// The plugin dies with an acknowledgement that it has not acted on, so it sends the message again.
	d.write("doom", "/sent/")
	d.drop("b.md", "twice")
	settled("echo twice")
	// It dies with an answer saved and not confirmed.
	d.write("doom", "/answers/")
	d.drop("c.md", "doubted")
	settled(chat.RepeatNotice + "\n\necho doubted")

	d.drop("d.md", "slow")
	eventually(t, "the run to reach the model", held.Load)
	d.kill(host)
	host = d.start()
	settled("echo slow")

	d.drop("e.md", "mark")
	card, text := d.see("waiting", "command: echo x >> marks")
	d.kill(host)
	if d.read("marks") != "" {
		t.Fatal("the command ran unapproved")
	}
	d.drop(card, strings.Replace(text, "- [ ] `Allow once`", "- [x] `Allow once`", 1))
	d.start()
	settled("marked")

	d.drop("scan.bin", "\x00\x01")
	settled("echo [file]")
	_, answers := d.texts("answers")
	unmarked := func(text string) int {
		return len(slices.DeleteFunc(slices.Clone(answers), func(one string) bool { return one != text+"\n" }))
	}
	for _, text := range []string{"echo hé", "echo twice", "echo doubted", "echo slow", "marked"} {
		if unmarked(text) > 1 {
			t.Errorf("%q came again without a mark: %q", text, answers)
		}
	}
	sent, _ := d.texts("sent")
	if runs := d.runs(); len(runs) != 6 || len(sent) != 6 || d.read("marks") != "x\n" || unmarked("echo doubted") != 1 || d.read("doom") != "" {
		t.Errorf("%d runs, %d files sent, marks %q, answers %q", len(runs), len(sent), d.read("marks"), answers)
	}
}

func TestTheCommandsReportAPluginWithoutRunningIt(t *testing.T) {
	entries := `"channels": {"plugins": [{"package": "@mono-agent/whatsapp-adapter", "id": "whatsapp", "config": {"enabled": true}},
		{"id": "pager", "command": "sh", "args": ["-c", "echo > ran; echo no signal >&2"], "passEnv": ["PAGER_PIN"], "allowedSenders": ["me"]}]},`
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), entries)
	f.write(".env", "PAGER_PIN=271828182845\n")
	output := func(args ...string) string {
		out, _ := f.command(args...).CombinedOutput()
		return strings.Join(strings.Fields(string(out)), " ")
	}
	expectText(t, output("validate"), "pager is set up", "whatsapp: npm packages are not loaded, so this needs a plugin")
	expectText(t, output("config", "--json"), `"channels":["pager","webhook","whatsapp"]`)
	expectText(t, output("trust"), `channel plugin pager: sh -c "echo > ran; echo no signal >&2" (given PAGER_PIN)`)
	expectText(t, output("ask", "hello"), "echo hello")
	if f.read("ran") != "" {
		t.Fatal("the plugin was run")
	}
	f.start()
	eventually(t, "status to give the cause", func() bool { return strings.Contains(output("status"), "Its last output: no signal") })
	expectText(t, output("validate"), "pager: restarting")
}
