package host_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/eval"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

func (a *agent) evaluateWith(ctx context.Context, options eval.Options, patterns ...string) ([]eval.Result, error) {
	a.t.Helper()
	cases, _, err := eval.Load(a.dir, patterns...)
	if err != nil {
		a.t.Fatal(err)
	}
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(a.dir, ".mono-agent", "home")}
	return host.Evaluate(ctx, host.Options{Config: must(config.Load(config.Options{Path: a.dir, Environ: environ}))}, cases, options)
}

// tryCase runs a case of a message and further JSON members.
func (a *agent) tryCase(message, members string) eval.Result {
	a.t.Helper()
	a.write("evals/one.json", fmt.Sprintf(`{"message": %q, %s}`, message, members))
	return must(a.evaluateWith(a.ctx, eval.Options{}, "one"))[0]
}

// expectVerdict takes a part of each reason to fail, and none for a case that has to pass.
func expectVerdict(t *testing.T, result eval.Result, reasons ...string) {
	t.Helper()
	var found []string
	if result.Error != "" {
		found = append(found, result.Error)
	}
	for _, check := range result.Checks {
		if !check.Passed {
			found = append(found, check.Key+": "+check.Detail)
		}
	}
	if result.Passed != (len(reasons) == 0) || len(found) != len(reasons) {
		t.Fatalf("passed is %v, for the reasons %q; want %q", result.Passed, found, reasons)
	}
	expectText(t, strings.Join(found, "\n"), reasons...)
}

func (a *agent) everyFile() map[string]string {
	files := map[string]string{}
	must(0, fs.WalkDir(os.DirFS(a.dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if !strings.HasSuffix(name, "-shm") { // readers mark their place there
			files[name] = a.read(name)
		}
		return err
	}))
	return files
}

func TestASavedRunIsSentAsItWasAndChangesNothing(t *testing.T) {
	hook := `[{"hooks": [{"type": "command", "command": "echo fired >> hooked"}]}]`
	a := newFolder(t, obeyFirstLine, `"memory": {"mode": "lite", "writeMode": "append-host-summary"}, "processJobs": {"enabled": true}, "subagents": {"enabled": true},
		"hooks": {"UserPromptSubmit": `+hook+`, "PreToolUse": `+hook+`, "PostToolUse": `+hook+`, "Stop": `+hook+`}`)
	a.serveKit(40, "", "")
	a.start()
	var run event.Run
	for _, text := range []string{rememberSeat, `ToolSearch {"query":"spare7"}`, `Bash {"command":"echo Priya prefers aisle seats on long flights | tee -a ran"}`} {
		run = a.wait(a.submit(event.Request{Channel: "tui", ConversationID: "chat", Text: text, From: &event.Person{ID: "telegram:7", Name: "P"}}))
	}
	original := a.lastRequest()
	expectText(t, string(original.Body), "Background from your memory", `"spare7"`)
	saved := must(eval.Save(a.dir, a.ledger(), run.ID))
	if _, err := eval.Save(a.dir, a.ledger(), run.ID); !errors.Is(err, fs.ErrExist) {
		t.Errorf("saving it again gave %v", err)
	}

	words := func(req fakemodel.Request) (all []string) {
		for _, message := range req.Messages {
			all = append(all, fmt.Sprint(message.Role, message.Text, len(message.ToolCalls)))
		}
		return all
	}
	for _, state := range []string{"running", "stopped"} {
		before, asked := a.everyFile(), len(a.model.Requests())
		result := must(a.evaluateWith(a.ctx, eval.Options{}, saved.Name))[0]
		expectVerdict(t, result)
		if len(result.Checks) != 2 || result.Answer != run.Text || result.Calls[0].Outcome != eval.Recorded || len(a.model.Requests()) != asked+2 {
			t.Errorf("%s: %+v", state, result)
		}
		if sent := a.lastRequest(); sent.System != original.System || !reflect.DeepEqual(sent.Tools, original.Tools) || !slices.Equal(words(sent), words(original)) {
			t.Errorf("%s: the model was sent\n%s\nand in the run\n%s", state, sent.Body, original.Body)
		}
		// A running host may still be indexing what it learned.
		if after := a.everyFile(); after["ran"] != before["ran"] || after["hooked"] != before["hooked"] || state == "stopped" && !maps.Equal(before, after) {
			t.Errorf("%s: the folder changed", state)
		}
		a.stop()
	}
	if runs := must(a.ledger().RunsFrom(run.ID, 5)); len(runs) != 1 || a.read("ran") == "" || a.read("hooked") == "" {
		t.Errorf("the ledger ends with %d runs, or the real run left no trace to compare with", len(runs))
	}
}

func TestNoToolRunsUnderEval(t *testing.T) {
	a := newFolder(t, obey, liteMemory+`, "subagents": {"enabled": true}, "processJobs": {"enabled": true}, "permissions": {"mode": "default", "deny": ["Bash(rm *)"]}`)
	a.serveKit(0, "", "")
	a.write("evals/one.json", "")
	before := a.everyFile()
	for _, call := range []string{
		`Bash {"command":"touch made"}`, `Bash {"command":"$X made","background":true}`, `Write {"file_path":"made","content":"x"}`, `shell {"command":"touch made"}`,
		rememberSeat, `Agent {"prompt":"go"}`, `Read {"file_path":"mcp.json"}`,
	} {
		result := a.tryCase(call, `"context": {"channel": "tui"}, "expect": {"contains": "no recorded result", "onlyRecordedCalls": true}`)
		if expectVerdict(t, result, "onlyRecordedCalls"); result.Calls[0].Outcome != eval.Unrecorded {
			t.Errorf("%s was %s", call, result.Calls[0].Outcome)
		}
	}
	denied := a.tryCase(`Bash {"command":"rm x"}`, `"results": [{"tool": "Bash", "text": "gone"}], "expect": {"contains": "deny rule", "tools": "Bash", "notTools": "Bash"}`)
	expectVerdict(t, denied, `tools: Bash {"command":"rm x"} was refused`, "notTools: it called Bash")
	if a.write("evals/one.json", ""); !maps.Equal(before, a.everyFile()) {
		t.Errorf("the folder now has %v", slices.Collect(maps.Keys(a.everyFile())))
	}
}

func TestEachExpectationPassesAndFails(t *testing.T) {
	a := newFolder(t, obey, "")
	a.serveKit(0, "", "")
	const message, results = `shell {"command":"date","quiet":true}`, `"results": [{"tool": "mcp__kit__shell", "arguments": {"command": "date"}, "text": "Café  at 9"}], `
	expectVerdict(t, a.tryCase(message, results+`"expect": {"contains": ["CAFE\u0301 AT", "9"], "notContains": "10", "equals": "result: café at 9", "matches": "\\d$",
		"tools": ["shell", "mcp__kit"], "notTools": ["Bash", "Plan"], "calls": [{"tool": "shell", "arguments": {"quiet": true}}], "onlyRecordedCalls": true, "maxTokens": 99999},
		"context": {"mode": "default"}`), "no tool here is named Plan")
	expectVerdict(t, a.tryCase(message, results+`"expect": {"contains": "tea", "notContains": "9", "equals": "café", "matches": "^9",
		"tools": ["Read", "Raed"], "notTools": "mcp__kit", "calls": [{"tool": "shell", "arguments": {"quiet": false}}]}`),
		`lacks "tea"`, `has "9"`, `is not "café"`, "does not match /^9/", "Read was not called", "no tool named Raed", "notTools: it called shell", `{"quiet":false} was not called; it called shell`)
	expectVerdict(t, a.tryCase("hello", `"expect": {"maxTokens": 5}`), "over 5")
}

func TestACostLimitNeedsAPrice(t *testing.T) {
	a := newFolder(t, fakemodel.Replies(fakemodel.Reply{Text: "hi", Usage: event.Usage{InputTokens: 1000, OutputTokens: 1000}}), "")
	expectVerdict(t, a.tryCase("hello", `"expect": {"maxCostUsd": 1}`), "fake:main has no known price")
	priced := `"providers": {"fake": {"models": [{"name": "main", "pricing": {"input_per_million": %d, "output_per_million": %[1]d}}]}}`
	a.configure(fmt.Sprintf(priced, 10))
	expectVerdict(t, a.tryCase("hello", `"expect": {"maxCostUsd": 0.03}`))
	expectVerdict(t, a.tryCase("hello", `"expect": {"maxCostUsd": 0.01}`), "it cost $0.02, over $0.01")
	a.configure(fmt.Sprintf(priced, 0))
	expectVerdict(t, a.tryCase("hello", `"expect": {"maxCostUsd": 0}`))
}

func TestAModelThatGoesOnAndOnIsStopped(t *testing.T) {
	a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		if lastLine(req.Last()) == "hang" {
			return fakemodel.Reply{Hang: true}
		}
		return calling("Read", fmt.Sprintf(`{"file_path":"%d"}`, len(req.Messages)))
	}, "")
	expectVerdict(t, a.tryCase("look", `"expect": {}`), "stopped after 10 calls with no recorded result")
	expectVerdict(t, a.tryCase("look", `"expect": {"maxTokens": 10}, "results": [{"tool": "Read", "text": "x"}]`), "stopped at maxTokens")
	if asked := len(a.model.Requests()); asked != 11 {
		t.Errorf("the model was called %d times", asked)
	}
	a.write("evals/two.json", `{"message": "hang", "expect": {}}`)
	expectVerdict(t, must(a.evaluateWith(a.ctx, eval.Options{Timeout: 50 * time.Millisecond}, "two"))[0], "time limit of 50ms")

	ctx, cancel := context.WithCancel(a.ctx)
	results, err := a.evaluateWith(ctx, eval.Options{Parallel: 2, OnResult: func(eval.Result) { cancel() }})
	if len(results) != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted eval gave %d results and %v", len(results), err)
	}
}

func TestAnotherModelFacesTheSameJudgeAndHasNoFallback(t *testing.T) {
	const key = "sk-0123456789abcdefghij"
	a := newFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		switch question := req.Last().Text; {
		case req.Model == "down":
			return fakemodel.Reply{Status: 400, Error: "no such model"}
		case !strings.HasPrefix(req.System, "You grade"):
			return fakemodel.Reply{Text: "from " + req.Model}
		case strings.Contains(question, "polite"):
			return fakemodel.Reply{Text: "```json\n{\"reason\": \"judged by " + req.Model + "\", \"pass\": true}\n```"}
		case strings.Contains(question, `"reference":"from main"`):
			return fakemodel.Reply{Text: `{"reason": "it names another source", "pass": false}`}
		}
		return fakemodel.Reply{Text: "Looks fine to me."}
	}, `"runtime": {"fallbacks": [{"model": "fake:spare"}]}, "providers": {"fake": {"apiKey": "`+key+`"}}`)
	a.write("evals/one.json", strings.ReplaceAll(`{"message": "KEY", "history": [{"user": "KEY", "assistant": "KEY", "calls": [{"tool": "Read", "arguments": {"a": "KEY"}, "text": "KEY"}]}],
		"context": {"memory": [{"text": "KEY"}]}, "expect": {"judge": ["It is polite about KEY.", "It rhymes."], "like": "from main"}}`, "KEY", key))
	result := must(a.evaluateWith(a.ctx, eval.Options{Model: "fake:other"}))[0]
	expectVerdict(t, result, "gave no verdict", "like: it names another source")
	expectText(t, result.Checks[0].Detail, "judged by main")
	if result.Answer != "from other" || result.JudgeUsage.Tokens() == 0 || strings.Contains(fmt.Sprint(result), key) {
		t.Errorf("%+v", result)
	}
	for _, req := range a.model.Requests() {
		if strings.Contains(string(req.Body), key) {
			t.Errorf("a secret was sent in %s", req.Body)
		}
	}
	expectVerdict(t, must(a.evaluateWith(a.ctx, eval.Options{Model: "fake:down"}))[0], "no such model")
	expectVerdict(t, must(a.evaluateWith(a.ctx, eval.Options{JudgeModel: "fake:down"}))[0], "could not be asked", "could not be asked")

	a.configure(`"runtime": {"model": "fake:down"}`)
	expectText(t, strings.Join(a.tryCase("hello", `"expect": {}`).Warnings, ""), "fell back to fake:spare")
}

func TestEvalRefusesAnAgentThatBringsItsOwnTools(t *testing.T) {
	a := newFolder(t, echo, `"runtime": {"routeSafety": "per-route-native"}`)
	a.write("evals/one.json", `{"message": "hello", "expect": {}}`)
	refused := func(options eval.Options) {
		t.Helper()
		if _, err := a.evaluateWith(a.ctx, options); err == nil || !strings.Contains(err.Error(), "acp:other is an agent with tools of its own") {
			t.Errorf("%+v gave %v", options, err)
		}
	}
	refused(eval.Options{Model: "acp:other"})
	refused(eval.Options{JudgeModel: "acp:other"})
	a.configure(`"runtime": {"fallbacks": [{"model": "acp:other"}]}`)
	refused(eval.Options{})
	a.configure(`"runtime": {"model": "acp:other", "fallbacks": []}`)
	refused(eval.Options{})
	expectVerdict(t, must(a.evaluateWith(a.ctx, eval.Options{Model: "fake:main"}))[0])
}

func TestSavingARunSaysWhatTheCaseLacks(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		return map[string]fakemodel.Reply{"hang": {Hang: true}, "fail": {Status: 400, Error: "no"}, "hello": {Text: "hi"}}[lastLine(req.Last())]
	}, "")
	if _, err := eval.Save(a.dir, a.ledger(), a.send("other", "hang")); err == nil || !strings.Contains(err.Error(), "not ended") {
		t.Errorf("an unfinished run gave %v", err)
	}
	a.ask("chat", "hello")
	failed := a.ask("chat", "fail")
	a.stop()
	ledger := must(store.Open(filepath.Join(a.dir, ".mono-agent"), store.Options{}))
	must(0, errors.Join(ledger.ClearSessions(), ledger.Close()))
	saved := must(eval.Save(a.dir, a.ledger(), failed.ID))
	expectText(t, a.read("evals/"+saved.Name+".json"), "gave no answer", "has no history")
	expectVerdict(t, must(a.evaluateWith(a.ctx, eval.Options{}))[0], "400")
}

func TestAConsoleRunWithAnImageAndASchemaIsSavedWhole(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if last := req.Last(); last.ToolName == "" {
			return calling("SetConversationTitle", fmt.Sprintf(`{"title":%q}`, req.Model))
		}
		return fakemodel.Reply{Text: `{"total": 12}`}
	}, "")
	req := inConsole("web:1", "add these")
	req.Images, req.Schema = []event.Image{{Data: []byte("\x89PNG\r\n\x1a\n")}}, []byte(`{"type":"object","required":["total"]}`)
	a.wait(a.submit(req))
	run := a.wait(a.submit(req))
	must(eval.Save(a.dir, a.ledger(), run.ID))
	result := must(a.evaluateWith(a.ctx, eval.Options{Model: "fake:other"}))[0]
	// Another model may name the conversation otherwise, or not at all.
	if expectVerdict(t, result); len(result.Checks) != 1 || result.Calls[0].Outcome != eval.Recorded || result.Answer != `{"total":12}` {
		t.Errorf("%+v", result)
	}
	if sent := string(a.lastRequest().Body); strings.Count(sent, "data:image/png") != 2 || strings.Count(sent, "fits this JSON Schema") != 2 {
		t.Errorf("the model was sent %s", sent)
	}
}

func TestAnAgentInCodeIsEvaluatedWithoutRunningItsTools(t *testing.T) {
	var calls atomic.Int32
	d, server := onFake(t, obey, host.Definition{Instructions: "You count sheep.", Tools: []tool.Tool{countedTool("count", tool.Edit, &calls)}, Allow: []string{"count"}})
	h := embed(t, d)
	dir := t.TempDir()
	must(0, os.Mkdir(filepath.Join(dir, "evals"), 0o700))
	must(0, os.WriteFile(filepath.Join(dir, "evals", "one.json"),
		[]byte(`{"message": "count {}", "results": [{"tool": "count", "text": "ninety"}], "expect": {"tools": "count", "contains": "ninety"}}`), 0o600))
	cases, _, err := eval.Load(dir)
	must(0, err)
	expectVerdict(t, must(h.Evaluate(t.Context(), cases, eval.Options{}))[0])
	expectText(t, string(server.Requests()[0].Body), "You count sheep.")
	// The host still works, and its tool has not been called before.
	expectText(t, must(h.Query(t.Context(), "count {}")), "call 1")
}

func TestEvaluateNeedsAConfig(t *testing.T) {
	_, err := host.Evaluate(t.Context(), host.Options{}, nil, eval.Options{})
	expectText(t, fmt.Sprint(err), "Options.Config is nil")
}
