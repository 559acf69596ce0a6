package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/binarytest"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const markerServer = `"tools": {"mcpServers": {"marker": {"command": "touch", "args": ["launched"]}}},`

func isServerLaunched(f folder) bool {
	_, err := os.Stat(filepath.Join(f.dir, "launched"))
	return err == nil
}

func TestValidateAndEvalLaunchOnlyTrustedServers(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), markerServer)
	must(0, os.Mkdir(filepath.Join(f.dir, "evals"), 0o700))
	f.write("evals/echo.json", `{"message": "hello", "expect": {"contains": "hello"}}`)
	report, _ := f.run(0, "validate")
	_, evalError := f.run(1, "eval")
	expectText(t, report, "not trusted, so not started: marker")
	expectText(t, evalError, "not trusted", "mono-agent trust --yes")
	if isServerLaunched(f) {
		t.Fatal("the server was launched before it was trusted")
	}
	f.run(0, "trust", "--yes")
	if f.run(0, "validate"); !isServerLaunched(f) {
		t.Error("validate did not launch the trusted server")
	}
	f.run(0, "eval")
}

func TestAskAndStartConfirmTrustOnATerminal(t *testing.T) {
	t.Parallel()
	const question = "Trust this folder?"
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), markerServer)
	for _, args := range [][]string{{"ask", "hello"}, {"start", "--foreground"}} {
		terminal := openTerminal(t, f.command(args...), 80, 24)
		terminal.see("touch launched")
		terminal.awaitCard(question)
		terminal.keys(keyEnter)
		terminal.see("nothing was started")
		if terminal.leave(1); isServerLaunched(f) {
			t.Fatalf("%v launched the server after No", args)
		}
	}
	terminal := openTerminal(t, f.program("sh", "-c", `exec "$0" ask hello > answer`, binarytest.Path(t)), 80, 24)
	terminal.agree(question, "Yes, trust it")
	terminal.leave(0)
	if answer := f.read("answer"); answer != "echo hello\n" || !isServerLaunched(f) {
		t.Errorf("answer = %q, launched = %t", answer, isServerLaunched(f))
	}
	openTerminal(t, f.command("ask", "again"), 80, 24).see("echo again")
}

func TestResultSurvivesSIGKILLInAPostToolUseHook(t *testing.T) {
	t.Parallel()
	model := fakemodel.Chat(t, fakemodel.Replies(bash("echo real result"), fakemodel.Reply{Text: "Done."}))
	f := newFolder(t).withModel(model, `"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "echo started >> hook.log; sleep 600"}]}]},`)
	host := f.start()
	host.post(`{"text": "Work", "mode": "async"}`)
	eventually(t, "the hook", func() bool { return f.read("hook.log") != "" })
	host.crash()
	f.start()
	eventually(t, "the answer", func() bool { return f.runs()[0].Status == event.Succeeded })
	if result := lastSeenBy(model).Text; result != "real result\n" || f.read("hook.log") != "started\n" {
		t.Errorf("result = %q, hook.log = %q", result, f.read("hook.log"))
	}
}

func TestPostToolUseContextIsAppendedToEachResult(t *testing.T) {
	t.Parallel()
	calls := slices.Concat(bash("echo first").ToolCalls, bash("echo second").ToolCalls)
	model := fakemodel.Chat(t, fakemodel.Replies(fakemodel.Reply{ToolCalls: calls}, fakemodel.Reply{Text: "Done."}, fakemodel.Reply{Text: "Again."}))
	f := newFolder(t).withModel(model, `"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "echo lint >&2; exit 2"}]}]},`)
	f.run(0, "ask", "--conversation", "c", "Work")
	f.run(0, "ask", "--conversation", "c", "More") // Another host reads the history from the ledger.
	for _, request := range model.Requests()[1:] {
		for index, output := range []string{"first", "second"} {
			result := request.Messages[2+index]
			if result.Role != event.Tool || !strings.HasPrefix(result.Text, output) || strings.Count(result.Text, "objected: lint") != 1 {
				t.Errorf("result %d = %+v", index, result)
			}
		}
	}
}

func TestCycleOfACPRoutesIsRefused(t *testing.T) {
	t.Parallel()
	agents := []folder{newFolder(t), newFolder(t), newFolder(t)}
	for index, agent := range agents {
		args := []string{"bridge", "acp", "--config", agents[(index+1)%len(agents)].dir}
		agent.write("mono-agent.config.json", fmt.Sprintf(`{"runtime": {"model": "acp:next", "routeSafety": "per-route-native", "workspace": %q},
			"permissions": {"mode": "bypassPermissions"}, "webhook": {"enabled": true},
			"providers": {"acp": {"agents": {"next": {"command": %q, "args": %s}}}}}`, agents[0].dir, binarytest.Path(t), acpJSON(args)))
		agent.start()
	}
	_, stderr := agents[0].run(1, "ask", "Work")
	expectText(t, stderr, "the ACP routes form a cycle")
	for index, agent := range agents {
		if runs := agent.runs(); len(runs) != 1 {
			t.Errorf("agent %d has %d runs", index, len(runs))
		}
	}
}
