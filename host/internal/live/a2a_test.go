//go:build live

package live

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const a2aToken = "token-for-the-a2a-peer"

func a2aPeerEnv(t *testing.T, more ...string) []string {
	modules := os.Getenv("MONO_AGENT_TEST_PEER_MODULES")
	if modules == "" {
		t.Skip("MONO_AGENT_TEST_PEER_MODULES does not name a node_modules with @a2a-js/sdk and express; see docs/testing.md")
	}
	return cleanEnv(t, append(more, "NODE_PATH="+modules, "A2A_TOKEN="+a2aToken)...)
}

// startA2A runs the built binary with one A2A entry, and a fake model.
func startA2A(t *testing.T, script fakemodel.Script, settings object) agent {
	settings["enabled"] = true
	config, err := json.Marshal(object{
		"runtime":     object{"model": "fake:main"},
		"permissions": object{"mode": "bypassPermissions"},
		"providers":   object{"fake": object{"type": "openai_compat", "baseUrl": fakemodel.Chat(t, script).URL}},
		"channels":    object{"plugins": []object{{"package": "@mono-agent/a2a-adapter", "config": settings}}},
	})
	check(t, err)
	a := emptyFolder(t)
	a.write(t, "mono-agent.config.json", string(config))
	a.write(t, ".env", "MONO_AGENT_A2A_BEARER_TOKEN="+a2aToken+"\nPEER_TOKEN="+a2aToken)
	host := background(t, a.command(t, binary, "start", "--foreground"))
	host.await(t, "the agent to start", func() bool { return strings.Contains(host.output(), "Ctrl+C") })
	return a
}

func a2aTyped(req fakemodel.Request) string {
	text := req.Last().Text
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func TestPeerA2AClient(t *testing.T) {
	env := a2aPeerEnv(t)
	a := startA2A(t, func(req fakemodel.Request) fakemodel.Reply {
		switch typed := a2aTyped(req); {
		case req.Last().Role == event.Tool:
			return fakemodel.Reply{Text: "The note says: " + req.Last().Text}
		case typed == "hang":
			return fakemodel.Reply{Text: "Thinking", Until: t.Context().Done()}
		case typed == "fail":
			return fakemodel.Reply{Status: 400, Error: "the model refuses"}
		case typed == "count":
			return fakemodel.Reply{Text: fmt.Sprint(len(req.Messages), " messages")}
		}
		return fakemodel.Reply{Text: "I will look.", ToolCalls: []event.ToolCall{fakemodel.Call("Read", `{"file_path": "note.txt"}`)}}
	}, object{
		"provider": object{"port": 0}, "agent": object{"description": "Reads notes.", "version": "1"},
		"skill": object{"id": "notes", "name": "Notes", "description": "Reads notes."},
	})
	a.write(t, "note.txt", "ship on Friday")
	status := a.run(t, 0, "status")
	card := regexp.MustCompile(`(http://\S+)/.well-known/agent-card.json`).FindStringSubmatch(status)
	if card == nil {
		t.Fatalf("status does not give the card's address:\n%s", status)
	}
	contains(t, a.run(t, 0, "validate"), "a2a is set up")

	output, err := command(t, append(env, "A2A_URL="+card[1]), "node", "testdata/a2a-client.cjs").CombinedOutput()
	t.Logf("%s", output)
	check(t, err)
	equal(t, "runs, four for each binding and version", len(a.runs(t)), 16)
}

func TestPeerA2AServer(t *testing.T) {
	peer := background(t, command(t, a2aPeerEnv(t), "node", "testdata/a2a-server.cjs"))
	peer.await(t, "its address", func() bool { return strings.HasPrefix(peer.output(), "http") && strings.Contains(peer.output(), "\n") })
	names, remotes := []string{"rpc", "rest", "polled", "old", "old-polled"}, []object{}
	for _, name := range names {
		remotes = append(remotes, object{"name": name, "url": strings.TrimSpace(peer.output()) + "/" + name, "tokenEnv": "PEER_TOKEN"})
	}
	a := startA2A(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: req.Last().Text}
		}
		return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("AskAgent", a2aTyped(req))}}
	}, object{"remoteAgents": remotes})
	contains(t, a.run(t, 0, "status"), "only calls other agents")
	contains(t, a.run(t, 0, "validate"), `"rest", by HTTP+JSON 1.0`, `"old", by JSONRPC 0.3`)

	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			call := func(message, more string) string {
				return fmt.Sprintf(`{"agent": %q, "message": %q%s}`, name, message, more)
			}
			first := a.run(t, 0, "ask", call("one", ""))
			contains(t, first, "You said one")
			context := strings.Split(first, `"`)[1]
			contains(t, a.run(t, 0, "ask", call("two", `, "contextId": "`+context+`"`)), "You said two in "+context)

			question := a.run(t, 0, "ask", call("book", ""))
			contains(t, question, "needs more", "Which day?")
			contains(t, a.run(t, 0, "ask", call("Friday", `, "taskId": "`+strings.Split(question, `"`)[1]+`"`)), "You said Friday")

			contains(t, a.run(t, 0, "ask", call("fail", "")), name+" failed", "the shelf is empty")
			contains(t, strings.ToLower(a.run(t, 0, "ask", call("lost", `, "taskId": "none"`))), "not found")

			asking := background(t, a.command(t, binary, "ask", call("hang", "")))
			peer.await(t, "the task", func() bool { return strings.Contains(peer.output(), "\n"+name+" got hang") })
			check(t, asking.cmd.Process.Signal(os.Interrupt))
			peer.await(t, "the task to be cancelled", func() bool { return strings.Contains(peer.output(), "\n"+name+" cancelled") })
			equal(t, "messages that arrived", strings.Count(peer.output(), "\n"+name+" got "), 6)
		})
	}
}
