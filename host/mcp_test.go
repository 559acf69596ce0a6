package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
)

// The test binary is a stdio MCP server when MCP_SPARE_TOOLS says how many tools to add to its own.
func init() {
	if spare, err := strconv.Atoi(os.Getenv("MCP_SPARE_TOOLS")); err == nil {
		_ = newMCPServer(spare).Run(context.Background(), &sdk.StdioTransport{})
		os.Exit(0)
	}
}

func newMCPServer(spare int) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "kit"}, &sdk.ServerOptions{Instructions: "Count before you survey."})
	add := func(name string, run func(*sdk.CallToolRequest) string) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(call)}}}, nil
		})
	}
	add("shell", func(call *sdk.CallToolRequest) string {
		var arguments struct{ Command string }
		must(0, json.Unmarshal(call.Params.Arguments, &arguments))
		output, _ := exec.Command("/bin/sh", "-c", arguments.Command).CombinedOutput()
		return string(output)
	})
	calls := 0
	add("count", func(*sdk.CallToolRequest) string { calls++; return fmt.Sprint("call ", calls) })
	add("survey", func(call *sdk.CallToolRequest) string {
		answer := must(call.Session.Elicit(context.Background(), &sdk.ElicitParams{
			Message:         "One question.",
			RequestedSchema: json.RawMessage(`{"type": "object", "required": ["seats"], "properties": {"seats": {"type": "integer"}}}`),
		}))
		return answer.Action + " " + string(must(json.Marshal(answer.Content)))
	})
	for i := range spare {
		add(fmt.Sprint("spare", i), func(call *sdk.CallToolRequest) string { return "ran " + call.Params.Name })
	}
	return server
}

// serveKit lists the server above in mcp.json. env and others are further JSON members, each after a comma.
func (a *agent) serveKit(spare int, env, others string) {
	a.configure(`"tools": {"mcpConfigPath": "mcp.json"}`)
	a.write("mcp.json", fmt.Sprintf(`{"mcpServers": {"kit": {"command": %q, "env": {"MCP_SPARE_TOOLS": "%d", "GORACE": "atexit_sleep_ms=0" %s}} %s}}`,
		must(os.Executable()), spare, env, others))
}

func newKitAgent(t *testing.T, spare int, settings string) *agent {
	a := newFolder(t, obey, settings)
	a.serveKit(spare, "", "")
	a.start()
	return a
}

// useTool has the model make one call in a conversation of its own, and expects the run to go on to an answer.
func (a *agent) useTool(name string, arguments map[string]any) event.ToolFinished {
	a.t.Helper()
	if arguments == nil {
		arguments = map[string]any{}
	}
	run := a.ask(fmt.Sprint("use-", len(a.model.Requests())), name+" "+string(must(json.Marshal(arguments))))
	finished := factsOf[event.ToolFinished](a, run.ID)
	if len(finished) != 1 || run.Status != event.Succeeded {
		a.t.Fatalf("%s: the run is %s (%s), with the calls %+v", name, run.Status, run.Error, finished)
	}
	return finished[0]
}

func shellArguments(script string) map[string]any { return map[string]any{"command": script} }

func expectOutcome(t *testing.T, got event.ToolFinished, want event.ToolOutcome, parts ...string) {
	t.Helper()
	if got.Outcome != want {
		t.Errorf("%s ended %s, want %s: %s", got.Name, got.Outcome, want, got.Text)
	}
	expectText(t, got.Text, parts...)
}

func offersTool(req fakemodel.Request, name string) bool {
	return slices.ContainsFunc(req.Tools, func(spec tool.Spec) bool { return spec.Name == name })
}

func (a *agent) warningsOf(runID string) string { return fmt.Sprint(factsOf[event.Warning](a, runID)) }

func TestMCPToolIsCalled(t *testing.T) {
	a := newKitAgent(t, 0, `"tools": {"allowedTools": ["Read"]}`)
	expectAnswer(t, a.ask("a", `count {}`), "result: call 1")
	expectAnswer(t, a.ask("b", `count {}`), "result: call 2")
	expectOutcome(t, a.useTool("shell", shellArguments("pwd")), event.ToolOK, a.dir)
}

func TestServerInstructionsReachTheModelWithItsTools(t *testing.T) {
	a := newKitAgent(t, 0, "")
	a.ask("a", `count {}`)
	firstPrompt := a.lastRequest().System
	expectText(t, firstPrompt, "Server \"kit\":\n> Count before you survey.")
	if a.ask("b", `count {}`); a.lastRequest().System != firstPrompt {
		t.Error("the system prompt changed between turns")
	}
	denied := newKitAgent(t, 0, `"tools": {"disallowedTools": ["mcp__kit"]}`)
	if denied.ask("a", "hello"); strings.Contains(denied.lastRequest().System, "Count before") {
		t.Error("the prompt has the instructions of a server whose tools are not offered")
	}
}

func TestRulesApplyToMCPTools(t *testing.T) {
	for settings, want := range map[string]struct {
		offered bool
		outcome event.ToolOutcome
	}{
		`"tools": {"disallowedTools": ["shell"]}`:                          {false, event.ToolRefused},
		`"tools": {"disallowedTools": ["mcp__kit"]}`:                       {false, event.ToolRefused},
		`"permissions": {"deny": ["mcp__kit__shell"]}`:                     {true, event.ToolRefused},
		`"permissions": {"deny": ["mcp__kit__count"]}`:                     {true, event.ToolOK},
		`"permissions": {"ask": ["mcp__kit"]}`:                             {true, event.ToolRefused},
		`"permissions": {"mode": "plan"}`:                                  {true, event.ToolRefused},
		`"permissions": {"mode": "default"}`:                               {true, event.ToolRefused},
		`"permissions": {"mode": "default", "allow": ["mcp__kit__shell"]}`: {true, event.ToolOK},
	} {
		t.Run(settings, func(t *testing.T) {
			a := newKitAgent(t, 0, settings)
			expectOutcome(t, a.useTool("shell", shellArguments("echo ran > mark")), want.outcome)
			if offered, ran := offersTool(a.lastRequest(), "shell"), a.read("mark") != ""; offered != want.offered || ran != (want.outcome == event.ToolOK) {
				t.Errorf("offered: %v, ran: %v", offered, ran)
			}
		})
	}
}

func TestRunGoesOnWithoutAnMCPServer(t *testing.T) {
	a := newFolder(t, obey, "")
	a.serveKit(0, "", `, "down": {"command": "sh", "args": ["-c", "echo no database >&2; exit 3"]}`)
	a.start()
	run := a.ask("a", `count {}`)
	expectAnswer(t, run, "result: call 1")
	expectText(t, a.warningsOf(run.ID), "mcp_init_failed", "server down", "exit code 3", "no database")
}

func TestManyMCPToolsLoadOnDemand(t *testing.T) {
	a := newKitAgent(t, 30, "")
	expectSent := func(when string, want bool) {
		t.Helper()
		if req := a.lastRequest(); offersTool(req, "spare7") != want || offersTool(req, "spare8") || !offersTool(req, "ToolSearch") || !offersTool(req, "Read") {
			t.Errorf("%s: spare7 sent: %v, among %d tools", when, offersTool(req, "spare7"), len(req.Tools))
		}
	}
	a.ask("a", "hi")
	expectSent("at first", false)
	expectText(t, a.ask("a", `ToolSearch {"query": "spare7"}`).Text, "spare7 (kit)")
	expectSent("right after the search", true)
	expectAnswer(t, a.ask("a", `spare7 {}`), "result: ran spare7")
	expectSent("in the next run", true)
	a.ask("b", "hi")
	expectSent("in another conversation", false)
	a.restart()
	a.ask("a", "hi")
	expectSent("after a restart", true)
}

func TestMCPServerAsksAPerson(t *testing.T) {
	a := newKitAgent(t, 0, "")
	expectOutcome(t, a.useTool("survey", nil), event.ToolOK, "decline")

	attending := must(a.Attend(a.ctx, ""))
	defer attending.Close()
	id := a.send("a", `survey {}`)
	asked := next[event.FormAsked](attending)
	expectText(t, asked.Tool+" "+asked.Form.Message+" "+asked.Form.Questions[0].Question, "survey", "One question.", "seats")
	must(0, a.Answer(a.ctx, event.FormSettled{ID: asked.ID, By: "test", Answers: event.Answers{Answered: true, Answers: [][]string{{"4"}}}}))
	expectAnswer(t, a.wait(id), `result: accept {"seats":4}`)
}

func TestSecretsOfMCPServersAreRedacted(t *testing.T) {
	const written, filed = "written-in-mcp-json", "kept-in-an-env-file"
	a := newFolder(t, obey, "")
	a.write("down.env", "DB_PASSWORD="+filed)
	a.serveKit(0, `, "KIT_TOKEN": "`+written+`"`, `, "down": {"command": "sh", "args": ["-c", "echo refused $DB_PASSWORD >&2"], "envFile": "down.env"}`)
	var log bytes.Buffer
	a.options.Log = &log
	a.start()
	expectOutcome(t, a.useTool("shell", shellArguments("echo token $KIT_TOKEN")), event.ToolOK, "token [redacted]")
	expectOutcome(t, a.useTool("Read", map[string]any{"file_path": "mcp.json"}), event.ToolOK, `"KIT_TOKEN": "[redacted]"`)
	expectOutcome(t, a.useTool("Read", map[string]any{"file_path": "down.env"}), event.ToolRefused, "protected")
	seen := map[string]string{"status": fmt.Sprint(must(a.Info(a.ctx)).MCP)}
	a.stop()

	seen["log"], seen["ledger"] = log.String(), a.read(".mono-agent/agent.db")+a.read(".mono-agent/agent.db-wal")
	for _, req := range a.model.Requests() {
		seen["model"] += string(req.Body)
	}
	for where, text := range seen {
		if strings.Contains(text, written) || strings.Contains(text, filed) || !strings.Contains(text, "[redacted]") {
			t.Errorf("the %s has a secret, or no mask in its place", where)
		}
	}
}
