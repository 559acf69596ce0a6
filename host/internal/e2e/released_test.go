package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

const (
	releasedDir  = "../../../testdata/released"
	releasedChat = 42
)

// releasedEnv points a released folder at this run's fakes, so that the folder itself names no port and no token.
func releasedEnv(model *fakemodel.Server, bot *telegramtest.Server) string {
	return fmt.Sprintf(`MONO_AGENT_PROVIDERS_JSON={"fake":{"type":"openai_compat","baseUrl":%q}}
MONO_AGENT_TELEGRAM_API_ROOT=%s
MONO_AGENT_TELEGRAM_BOT_TOKEN=%s
`, model.URL, bot.URL, telegramtest.Token)
}

func releasedScript(req fakemodel.Request) fakemodel.Reply {
	switch last := req.Last(); {
	case last.Role == event.Tool:
		return fakemodel.Reply{Text: "The command gave: " + last.Text}
	case strings.HasPrefix(lastLine(last), "tally"):
		return bash("echo tallied | tee -a tally.log")
	case strings.Contains(last.Text, "When is the harvest"):
		return fakemodel.Reply{Text: "The harvest starts on Monday."}
	}
	return fakemodel.Reply{Text: "Noted: " + lastLine(req.Last())}
}

func TestReleasedFoldersOpen(t *testing.T) {
	releases := must(filepath.Glob(releasedDir + "/*/taken.txt"))
	if len(releases) == 0 {
		t.Fatal("there is no released folder")
	}
	for _, stamp := range releases {
		t.Run(filepath.Base(filepath.Dir(stamp)), func(t *testing.T) { openReleased(t, filepath.Dir(stamp)) })
	}
}

func openReleased(t *testing.T, release string) {
	f, model, bot := newFolder(t), fakemodel.Chat(t, releasedScript), telegramtest.New(t)
	must(0, os.CopyFS(f.dir, os.DirFS(filepath.Join(release, "orchard"))))
	f.write(".env", releasedEnv(model, bot))
	bot.Join(telegramtest.Private(releasedChat))
	originalLedger := f.read(".mono-agent/agent.db")
	f.run(0, "runs", "list")
	f.run(0, "runs", "report")
	listing, _ := f.run(0, "conversations", "list")
	expectText(t, listing, "books")
	if f.read(".mono-agent/agent.db") != originalLedger {
		t.Error("a read-only command changed the ledger")
	}
	// The host runs in this process with its clock set back, or else it would give the old runs up and retention delete them.
	taken := must(time.Parse(time.RFC3339, strings.TrimSpace(string(must(os.ReadFile(filepath.Join(release, "taken.txt")))))))
	age := time.Since(taken) - time.Minute
	cfg := must(host.LoadConfig(config.Options{Path: f.dir, Environ: f.program("").Env}))
	agent := must(host.Start(t.Context(), host.Options{Config: cfg, Log: t.Output(), Now: func() time.Time { return time.Now().Add(-age) }}))
	defer func() { must(0, agent.Stop(context.WithoutCancel(t.Context()))) }()

	runs := f.awaitQuiet()
	resumed := slices.IndexFunc(runs, func(run event.Run) bool { return run.Resumes == 1 })
	if len(runs) != 4 || resumed < 0 || slices.ContainsFunc(runs, func(run event.Run) bool { return run.Delivery != event.Delivered }) {
		t.Fatalf("runs = %+v", runs)
	}
	shown, _ := f.run(0, "runs", "show", runs[resumed].ID)
	if expectText(t, shown, "The command gave: tallied"); f.read("tally.log") != "" {
		t.Error("the unfinished run repeated its command")
	}
	if posts := bot.Messages(releasedChat); len(posts) != 1 || !strings.Contains(posts[0].Text, "The harvest starts on Monday.") {
		t.Errorf("the pending post came as %+v", posts)
	}
	f.run(0, "runs", "audit")
	f.run(0, "runs", "export", "--all", "--out", t.TempDir())

	f.run(0, "ask", "--conversation", "books", "go on")
	requests := model.Requests()
	expectText(t, string(requests[len(requests)-1].Body), "books of an orchard", "Noted: The quince tree", "The command gave: tallied")
	// In a pipe nobody can approve, so only the grant lets the command run.
	if f.run(0, "ask", "tally again"); f.read("tally.log") != "tallied\n" {
		t.Error("the grant is gone")
	}
	// That a job is paused is a note in the ledger.
	jobs, _ := f.run(0, "cron", "list", "--json")
	expectText(t, jobs, `"id":"frost"`, `"enabled":false`)
	hits, _ := f.run(0, "memory", "search", "quince", "--json")
	expectText(t, hits, "north wall")
	f.run(0, "memory", "audit", "--strict")
	versions, _ := f.run(0, "config", "history", "--json")
	expectText(t, versions, `"number":1`)
}
