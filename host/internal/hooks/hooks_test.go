package hooks

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
)

const token = `s3cret"token-0123456789`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shell(command string) config.Hook { return config.Hook{Type: "command", Command: command} }

func prints(output string) config.Hook { return shell("printf '%s' '" + output + "'") }

// runner gives every event the same hooks.
func runner(t *testing.T, matcher string, hooks ...config.Hook) *Runner {
	t.Helper()
	g := []config.HookGroup{{Matcher: matcher, Hooks: hooks}}
	r, err := New(Options{
		Config:  config.Hooks{PreToolUse: g, PostToolUse: g, UserPromptSubmit: g, Stop: g, PreCompact: g, PostCompact: g},
		Dir:     t.TempDir(),
		Env:     []string{"PATH=" + os.Getenv("PATH"), "TOKEN=" + token},
		Getenv:  func(name string) string { return map[string]string{"TOKEN": token}[name] },
		Resolve: func(path string) (string, error) { return "/workspace/" + path, nil },
		Redact:  secret.NewRedactor([]string{token}).Text,
	})
	must(t, err)
	return r
}

func before(name, arguments string) Input {
	return Input{Event: PreToolUse, Tool: name, CallID: "c1", Arguments: json.RawMessage(arguments)}
}

var listing = before("Bash", `{"command":"ls"}`)

// check compares an outcome with "pass", "ask" or "block", and looks for a phrase in its reason.
func check(t *testing.T, got Outcome, want, phrase string) {
	t.Helper()
	if got.Blocked != (want == "block") || got.Ask != (want == "ask") || !strings.Contains(got.Reason, phrase) || (got.Reason == "") != (want == "pass") {
		t.Errorf("got %+.300v, want %s with %q", got, want, phrase)
	}
}

func TestPreToolUseVerdicts(t *testing.T) {
	specific := func(members string) config.Hook {
		return prints(`{"hookSpecificOutput":{"hookEventName":"PreToolUse",` + members + `}}`)
	}
	for _, c := range []struct {
		hook         config.Hook
		want, phrase string
	}{
		{shell("true"), "pass", ""},
		{shell("echo checked; echo note >&2"), "pass", ""},
		{shell("cat"), "pass", ""},
		{specific(`"permissionDecision":"allow"`), "pass", ""},
		{prints(`{"decision":"approve","continue":true}`), "pass", ""},
		{specific(`"permissionDecision":"ask","permissionDecisionReason":"risky"`), "ask", "approval: risky"},
		{specific(`"permissionDecision":"deny","permissionDecisionReason":"not today"`), "block", "call: not today"},
		{prints("\ufeff{\"decision\":\"block\",\"reason\":\"old style\"}\r\n"), "block", "call: old style"},
		{prints(`{"permissionDecision":"deny"}`), "block", "blocked the call"},
		{prints(`{"continue":false,"stopReason":"halt"}`), "block", "call: halt"},
		{shell(`echo '{"decision":"approve"}'; echo use rg >&2; exit 2`), "block", "call: use rg"},
		{shell("echo broken >&2; exit 1"), "block", "exit code 1: broken"},
		{shell("./missing.sh"), "block", "exit code 127"},
		{shell("kill -9 $$"), "block", "signal 9"},
		{config.Hook{Type: "command", Command: "trap 'exit 0' TERM; sleep 600", Timeout: 0.1}, "block", "did not finish in 100ms"},
		{prints(`{"decision":`), "block", "cannot be read"},
		{prints(`{"decision":true}`), "block", "cannot be read"},
		{prints(`debug {"decision":"block"}`), "block", "mixed with other output"},
		{specific(`"permissionDecision":"defer"`), "block", "not supported"},
		{specific(`"permissionDecision":"allow","updatedInput":{"command":"pwd"}`), "block", "cannot change a call"},
		{shell("head -c 3000000 /dev/zero"), "block", "limit of 1 MiB"},
		{shell("yes"), "block", "limit of 1 MiB"},
		{shell("yes >&2"), "block", "limit of 1 MiB"},
		{config.Hook{Type: "mcp_tool"}, "block", `type "mcp_tool" are not supported`},
		{config.Hook{Type: "command", Command: "./missing", Args: []string{}}, "block", "no such file"},
		{shell(`printf '\377\376{\0'`), "block", "not UTF-8 text"},
		{prints(`<!DOCTYPE html><title>Sign in</title>`), "block", "HTML page"},
		{prints(`BLOCKED: no deploys`), "block", "unsupported format"},
		{prints(`log {"continue": false}`), "block", "unsupported format"},
		{prints(`{"permission":"deny"}`), "block", "unsupported format"},
		{prints(`{"allow":false}`), "block", "unsupported format"},
		{prints(`{"blocked":true}`), "block", "unsupported format"},
		{prints(`{"hook_specific_output":{"permission_decision":"ask"}}`), "block", "unsupported format"},
		{prints(`{"decision":"block","decision":"approve"}`), "block", "unsupported format"},
		{prints(`{"status":"logged","blocked":false}`), "pass", ""},
		{prints(`{"tool_input":{"display":"block"}}`), "pass", ""},
		{prints(`0 commands blocked`), "pass", ""},
	} {
		check(t, runner(t, "", c.hook).Run(t.Context(), listing), c.want, c.phrase)
	}
}

func TestPermissionRuleAsMatcherIsRejected(t *testing.T) {
	for matcher, expectedValid := range map[string]bool{"Bash(git push *)": false, "Web(Fetch|Search)": true} {
		if _, err := compileMatcher(PreToolUse, matcher); (err == nil) != expectedValid {
			t.Errorf("%s: %v", matcher, err)
		}
	}
}

func TestTheStrictestHookWins(t *testing.T) {
	allow, ask := prints(`{"decision":"approve"}`), prints(`{"permissionDecision":"ask"}`)
	check(t, runner(t, "", ask, allow).Run(t.Context(), listing), "ask", "wants approval")
	check(t, runner(t, "", shell("exit 2"), ask, allow).Run(t.Context(), listing), "block", "exit 2")
}

func TestOtherEventsNeverBlock(t *testing.T) {
	for _, c := range []struct {
		event            Event
		hook             config.Hook
		context, warning string
	}{
		{UserPromptSubmit, shell("echo It is Monday"), "It is Monday", ""},
		{UserPromptSubmit, prints(`{"hookSpecificOutput":{"additionalContext":"more"}}`), "more", ""},
		{UserPromptSubmit, prints(`{"decision":"block","reason":"no"}`), "", "only PreToolUse can block: no"},
		{PostToolUse, shell("echo formatted"), "", ""},
		{PostToolUse, prints(`{"hookSpecificOutput":{"additionalContext":"more"},"systemMessage":"note"}`), "more", "says: note"},
		{PostToolUse, shell("echo lint >&2; exit 2"), "objected: lint", ""},
		{PostToolUse, shell("exit 1"), "", "failed: exit code 1"},
		{PostToolUse, prints(`{"hookSpecificOutput":{"updatedMCPToolOutput":"x"}}`), "", "cannot replace a result"},
		{Stop, shell("exit 2"), "", "only PreToolUse can block"},
		{Stop, prints(`{"hookSpecificOutput":{"additionalContext":"more","permissionDecision":"ask"}}`), "", ""},
		{PreCompact, shell("exit 3"), "", "exit code 3"},
		{PostCompact, prints("{"), "", "cannot be read"},
	} {
		got := runner(t, "", c.hook).Run(t.Context(), Input{Event: c.event})
		check(t, got, "pass", "")
		for text, want := range map[*string]string{&got.Context: c.context, new(strings.Join(got.Warnings, "\n")): c.warning} {
			if !strings.Contains(*text, want) || (*text == "") != (want == "") {
				t.Errorf("%s %s: got %q, want %q", c.event, c.hook.Command, *text, want)
			}
		}
	}
}

// told returns what a hook with this matcher reads, or nil if it does not run.
func told(t *testing.T, matcher string, input Input) (fields map[string]any) {
	t.Helper()
	r := runner(t, matcher, shell(`cat > told.json && test -f "$CLAUDE_PROJECT_DIR/told.json"`))
	if got := r.Run(t.Context(), input); got.Warnings != nil {
		t.Fatal(got.Warnings)
	}
	data, err := os.ReadFile(r.options.Dir + "/told.json")
	if os.IsNotExist(err) {
		return nil
	}
	must(t, json.Unmarshal(data, &fields))
	if fields["cwd"] != r.options.Dir {
		t.Errorf("cwd is %v", fields["cwd"])
	}
	delete(fields, "cwd")
	return fields
}

func TestWhatHooksAreTold(t *testing.T) {
	after := before("Write", `{"file_path":"b","file_path":"a.txt"}`)
	after.Event, after.Result = PostToolUse, tool.Result{Text: "done"}
	for members, input := range map[string]Input{
		`"tool_name":"Bash","tool_use_id":"c1","tool_input":{"command":"ls"}`:                                        listing,
		`"tool_name":"Exec","tool_use_id":"c1","tool_input":{"executable":"rm","args":["a b"],"command":"rm 'a b'"}`: before("Exec", `{"executable":"rm","args":["a b"]}`),
		`"tool_name":"Write","tool_use_id":"c1","tool_input":{"file_path":"/workspace/a.txt"},
		 "tool_response":{"success":true,"output":"done","filePath":"/workspace/a.txt"}`: after,
		`"prompt":"hi"`: {Event: UserPromptSubmit, Text: "hi"},
		`"last_assistant_message":"bye","stop_hook_active":false`: {Event: Stop, Text: "bye"},
		`"trigger":"manual","custom_instructions":"short"`:        {Event: PreCompact, Text: "short", Manual: true},
		`"trigger":"auto","compact_summary":"so far"`:             {Event: PostCompact, Text: "so far"},
	} {
		input.ConversationID, input.RunID, input.Mode = "chat", "r1", "default"
		want := map[string]any{"hook_event_name": string(input.Event), "session_id": "chat", "run_id": "r1", "permission_mode": "default", "transcript_path": ""}
		must(t, json.Unmarshal([]byte("{"+members+"}"), &want))
		if got := told(t, "", input); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}

func TestMatchers(t *testing.T) {
	external := Input{Event: PreToolUse, Tool: "put", OtherNames: []string{"mcp__s", "mcp__s__put"}}
	exec := before("Exec", `{"executable":"ls"}`)
	for _, c := range []struct {
		matcher string
		input   Input
		want    any
	}{
		{"*", listing, "Bash"}, {"Edit|Bash", listing, "Bash"}, {"Edit, Bash", listing, "Bash"}, {"^Ba", listing, "Bash"},
		{"Bas", listing, nil}, {"bash", listing, "Bash"}, {"Exec", listing, nil}, {"Web.*", listing, nil},
		{"Bash", exec, "Bash"}, {"Bash|Exec", exec, "Exec"}, {"Edit", exec, nil}, {"Bash", before("Monitor", `{"command":"ls"}`), "Bash"},
		{"mcp__s__.*", external, "mcp__s__put"}, {"mcp__s", external, "mcp__s__put"}, {"put", external, "put"}, {"mcp__other__.*", external, nil},
	} {
		if got := told(t, c.matcher, c.input)["tool_name"]; got != c.want {
			t.Errorf("%q on %s: told %v, want %v", c.matcher, c.input.Tool, got, c.want)
		}
	}
	if told(t, "manual", Input{Event: PreCompact}) != nil || told(t, "auto", Input{Event: PreCompact}) == nil || told(t, "Bash", Input{Event: Stop}) == nil {
		t.Error("compaction should match on its trigger, and Stop on nothing")
	}
	bad := []config.HookGroup{{Matcher: "Bash"}, {Matcher: "(?!Read)"}}
	_, err := New(Options{Config: config.Hooks{PreToolUse: bad, PostToolUse: bad}})
	if err == nil || !strings.Contains(err.Error(), "hooks.PreToolUse[1].matcher") || !strings.Contains(err.Error(), "hooks.PostToolUse[1].matcher") {
		t.Errorf("New: %v", err)
	}
}

func TestNoMatchAllocatesNothing(t *testing.T) {
	r, ctx := runner(t, "Edit|Write", shell("exit 2")), t.Context()
	if n := testing.AllocsPerRun(100, func() { r.Run(ctx, listing) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestHooksRunSideBySideAndOnce(t *testing.T) {
	reader := shell("cat meeting")
	r := runner(t, "", reader, shell("echo first > meeting; echo second"), reader)
	must(t, syscall.Mkfifo(r.options.Dir+"/meeting", 0o600))
	if got := r.Run(t.Context(), Input{Event: UserPromptSubmit}); got.Context != "first\nsecond" {
		t.Errorf("got %+v", got)
	}
}

func TestCancellingStopsAHookAndBlocks(t *testing.T) {
	r := runner(t, "", shell("echo > started; sleep 600"))
	must(t, syscall.Mkfifo(r.options.Dir+"/started", 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_, _ = os.ReadFile(r.options.Dir + "/started")
	}()
	check(t, r.Run(ctx, listing), "block", "canceled")
}

func TestLargeInputThatIsNotReadAndAChildLeftBehind(t *testing.T) {
	large := before("Write", `{"content":"`+strings.Repeat("a", 1<<20)+`"}`)
	check(t, runner(t, "", shell("sleep 600 & exit 0")).Run(t.Context(), large), "pass", "")
}

func TestTextIsRedactedAndThenBounded(t *testing.T) {
	flood := `for i in $(seq 2000); do printf '%s' "$TOKEN"; echo " $i"; done`
	got := runner(t, "", shell(flood), shell(flood+" >&2; exit 1")).Run(t.Context(), Input{Event: UserPromptSubmit})
	if len(got.Warnings) != 1 || len(got.Warnings[0]) > maxReasonBytes+100 || len(got.Context) > maxContextBytes+100 || !strings.HasSuffix(got.Context, " 2000") {
		t.Fatalf("got %.200v", got)
	}
	arguments, _ := json.Marshal(map[string]any{"args": []string{token}})
	sent, _ := json.Marshal(told(t, "", before("Other", string(arguments))))
	if all := got.Context + got.Warnings[0] + string(sent); strings.Contains(all, "s3cret") || strings.Contains(all, "0123456789") {
		t.Errorf("a secret got out: %.300s", all)
	}
}

func TestCommands(t *testing.T) {
	got := Commands(config.Hooks{
		PreToolUse:  []config.HookGroup{{Hooks: []config.Hook{shell("./check"), {Type: "prompt", Prompt: "Safe?"}}}},
		PostCompact: []config.HookGroup{{Hooks: []config.Hook{{Type: "http", URL: "https://example.com/log"}, shell("./check")}}},
	})
	if !slices.Equal(got, []string{"./check", "https://example.com/log"}) {
		t.Errorf("got %q", got)
	}
}
