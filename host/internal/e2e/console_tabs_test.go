package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// another opens the same address in a new tab, in front of the others.
func (b tab) another() tab {
	b.Page = must(b.Browser().Page(proto.TargetCreateTarget{URL: b.eval(`() => location.href`)})).Context(b.GetContext())
	b.resize(1280, 800)
	return b
}

func TestConsoleHoldsFilesWhileASecondTabIsOpen(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
	f.run(0, "ask", "hello")
	f.write("notes.txt", "milk")
	b := openTab(t, f.console().link)
	b.find(".banner", "The agent is stopped")
	must(0, must(b.Element("[type=file]")).SetFiles([]string{f.dir + "/notes.txt"}))
	b.say("see this")
	b.find(".pending", "sent when the agent is back")
	const requests = `performance.getEntriesByType("resource").filter((entry) => entry.name.endsWith`
	b.eval(`() => performance.clearResourceTimings()`)
	b.until(requests + `("/agents")).length >= 3`)
	if uploads := b.eval(`() => ` + requests + `("/messages")).length`); uploads != "0" {
		t.Errorf("the files were uploaded %s more times for an agent that is stopped", uploads)
	}

	second := b.another()
	second.find(".pending", "Its files")
	f.start()
	second.find(".prose", "echo see this")
	second.gone(".pending .bubble")
	if runs := f.runs(); len(runs) != 2 {
		t.Errorf("the runs are %+v", runs)
	}
}

// A browser has six connections for a site, and a tab's stream holds one.
func TestConsoleLeavesItsConnectionsToTheTabInFront(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
	host := f.start()
	host.post(`{"text": "hello"}`)
	first := openTab(t, f.console().link)
	first.click(".conversations a", "hello")
	first.find(".prose", "echo hello")
	tabs := []tab{first}
	for range 7 {
		next := first.another()
		next.find(".prose", "echo hello")
		tabs = append(tabs, next)
	}
	// Left to itself, a hidden tab ends its stream after 30 seconds.
	tabs[1].until(`performance.getEntriesByType("resource").some((entry) => entry.name.includes("/stream?"))`)
	if early := tabs[1].eval(`() => performance.getEntriesByType("resource").find((entry) => entry.name.includes("/stream?")).duration < 30_000`); early != "true" {
		t.Error("a hidden tab kept its connection")
	}
	tabs[7].say("again")
	tabs[7].find(".prose", "echo again")
	must(tabs[1].Activate())
	tabs[1].find(".prose", "echo again")
	if replies, banner := tabs[1].text(".prose"), tabs[1].text(".banner"); replies != "echo hello|echo again" || banner != "" {
		t.Errorf("back in front, a tab has %q under the banner %q", replies, banner)
	}
}

func TestConsoleStartsOverWhenTheLedgerIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
	host := f.start()
	b := openTab(t, f.console().link)
	b.say("before")
	b.find(".summary", "fake:m")
	must(0, host.Process.Kill())
	b.find(".banner", "The agent is stopped")
	must(0, os.Rename(filepath.Join(f.dir, ".mono-agent"), filepath.Join(f.dir, "old")))
	f.start()
	b.gone(".bubble")
	b.say("after")
	b.find(".prose", "echo after")
}
