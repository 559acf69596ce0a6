package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

func TestStatusAndConsoleShowAHealthProblemUntilRecovery(t *testing.T) {
	t.Parallel()
	model := fakemodel.Chat(t, fakemodel.Replies(fakemodel.Reply{Status: 401, Error: "the key <b>expired</b>"}, fakemodel.Reply{Text: "ok"}))
	f := newFolder(t).withModel(model, "")
	f.start()
	f.run(1, "ask", "one")
	text, _ := f.run(0, "status")
	expectText(t, text, "running, degraded", "problem", "fake:m", "mono-agent validate")
	encoded, _ := f.run(0, "status", "--json")
	expectText(t, encoded, `"health":"degraded"`, `"kind":"route"`)

	b := openTab(t, f.console().link)
	b.click(".screens a", "Health")
	expectText(t, b.find(".card", "Degraded: model failing").MustText(), "<b>expired</b>", "mono-agent validate")
	b.look("health-degraded")
	f.run(0, "ask", "two")
	b.until(`!document.body.innerText.toLowerCase().includes("degraded")`)
}

func TestOwnerIsNotifiedOnceWhileTheDiskIsFull(t *testing.T) {
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		t.Skip("needs unshare and user namespaces, to mount a small disk")
	}
	t.Parallel()
	const ownerID = 42
	telegram := telegramtest.New(t)
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), fmt.Sprintf(`"telegram": {"enabled": true, "apiRoot": %q, "allowedChatIds": [%d, -7]},`, telegram.URL, ownerID))
	f.write(".env", "MONO_AGENT_TELEGRAM_BOT_TOKEN="+telegramtest.Token+"\n")
	must(0, os.Mkdir(filepath.Join(f.dir, ".mono-agent"), 0o700))
	host := f.serve(f.program("unshare", "-Urmpf", "--kill-child", "sh", "-c", `mount -t tmpfs -o size=2m tmpfs .mono-agent && "$0" start -f`, binarytest.Path(t)))
	countMessages := func(part string) int {
		return len(slices.DeleteFunc(telegram.Messages(ownerID), func(m telegramtest.Message) bool { return !strings.Contains(m.Text, part) }))
	}
	telegram.Text(ownerID, "first")
	eventually(t, "the first reply", func() bool { return countMessages("echo first") == 1 })

	fillerPath := filepath.Join("/proc", strconv.Itoa(host.Process.Pid), "cwd", ".mono-agent", "filler")
	if os.WriteFile(fillerPath, make([]byte, 4<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	host.post(`{"text": "refused"}`)
	eventually(t, "the notice", func() bool { return countMessages("is degraded: the disk") > 0 })
	host.post(`{"text": "refused again"}`)
	must(0, os.Remove(fillerPath))
	telegram.Text(ownerID, "second")
	eventually(t, "the second reply", func() bool { return countMessages("echo second") == 1 })
	if count := countMessages("is degraded"); count != 1 {
		t.Errorf("the owner got %d notices, expected 1", count)
	}
}
