//go:build live

package live

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/frontend/acp"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

// forEditor is the model behind testdata/acp-editor.cjs.
func forEditor(req fakemodel.Request) fakemodel.Reply {
	switch last := req.Last(); {
	case strings.HasSuffix(last.Text, "work"):
		return fakemodel.Reply{Reasoning: "A command will do.", Text: "One moment, please.", ToolCalls: []event.ToolCall{
			fakemodel.Call("Todo", `{"items": [{"text": "Run it", "status": "in_progress"}]}`), fakemodel.Call("Bash", `{"command": "echo finished | tee log"}`),
		}}
	case strings.HasSuffix(last.Text, "ask"):
		return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("AskUser", `{"questions": [
			{"header": "Color", "question": "Which?", "options": [{"label": "red", "description": "warm"}, {"label": "blue", "description": "cool"}]},
			{"header": "Sizes", "question": "Which?", "multiSelect": true, "options": [{"label": "S", "description": "small"}, {"label": "L", "description": "large"}]}]}`)}}
	case strings.Contains(last.Text, "answered"):
		return fakemodel.Reply{Text: last.Text}
	}
	return byLastWord(req)
}

func TestPeerACPClient(t *testing.T) {
	modules := os.Getenv("MONO_AGENT_TEST_PEER_MODULES")
	schema, err := os.ReadFile(filepath.Join(modules, "@agentclientprotocol", "sdk", "schema", "v1", "schema.json"))
	if err != nil {
		t.Fatalf("%v; run .ci/live, which installs it and sets MONO_AGENT_TEST_PEER_MODULES", err)
	}
	a := emptyFolder(t)
	a.write(t, "mono-agent.config.json", `{"runtime": {"model": "scripted:main"}, "permissions": {"mode": "default"}, "work": {"todoEverywhere": true},
		"providers": {"scripted": {"type": "openai_compat", "baseUrl": "`+fakemodel.Chat(t, forEditor).URL+`"}}}`)
	var sources []acp.Source
	background(t, a.command(t, binary, "start", "--foreground")).await(t, "the agent to be discovered", func() bool {
		sources = decode[acp.Discovery](t, a.run(t, 0, "bridge", "acp", "--discover")).Sources
		return len(sources) == 1 && sources[0].Compatible
	})

	editor := command(t, append(a.env, "NODE_PATH="+modules), "node", "testdata/acp-editor.cjs", binary, sources[0].SourceID, sources[0].Workspace.Path)
	editor.Stderr = t.Output()
	written, err := editor.Output()
	check(t, err)
	var statuses []string
	for _, run := range a.runs(t) {
		statuses = append(statuses, string(run.Status))
	}
	equal(t, "the runs, newest first", strings.Join(statuses, " "), "succeeded succeeded failed cancelled succeeded succeeded")
	fitsACPSchema(t, schema, written)
}

// fitsACPSchema holds what the bridge sent to the protocol's schema, since the client drops a field that it cannot read.
func fitsACPSchema(t *testing.T, schema, written []byte) {
	definitions := decode[jsonschema.Schema](t, string(schema)).Defs
	for method, name := range map[string]string{
		"session/update": "SessionNotification", "session/request_permission": "RequestPermissionRequest", "elicitation/create": "CreateElicitationRequest",
	} {
		wanted, err := (&jsonschema.Schema{Ref: "#/$defs/" + name, Defs: definitions}).Resolve(nil)
		check(t, err)
		count := 0
		for line := range bytes.Lines(written) {
			var message struct {
				Method string
				Params any
			}
			if check(t, json.Unmarshal(line, &message)); message.Method != method {
				continue
			}
			if count++; wanted.Validate(message.Params) != nil {
				t.Errorf("%s is no %s: %v", line, name, wanted.Validate(message.Params))
			}
		}
		if t.Logf("%d × %s", count, method); count == 0 {
			t.Errorf("the bridge sent no %s", method)
		}
	}
}
