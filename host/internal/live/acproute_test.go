//go:build live

package live

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

// onExampleAgent is a folder whose model is the example agent of @agentclientprotocol/sdk. The SDK's 2.x packages leave
// the examples out, so it comes from 1.9.0, installed as acp-example-agent. In pipeline, "$@" starts it.
func onExampleAgent(t *testing.T, pipeline string, more object) agent {
	example := filepath.Join(os.Getenv("MONO_AGENT_TEST_PEER_MODULES"), "acp-example-agent", "dist", "examples", "agent.js")
	if _, err := os.Stat(example); err != nil {
		t.Fatalf("%v; run .ci/live, which installs it and sets MONO_AGENT_TEST_PEER_MODULES", err)
	}
	if more["permissions"] == nil {
		more["permissions"] = object{"mode": "bypassPermissions"}
	}
	more["runtime"] = object{"model": "acp:example", "routeSafety": "per-route-native"}
	more["providers"] = object{"acp": object{"agents": object{"example": object{"command": "sh", "args": []string{"-c", pipeline, "sh", "node", example}}}}}
	config, err := json.Marshal(more)
	check(t, err)
	a := emptyFolder(t)
	a.write(t, "mono-agent.config.json", string(config))
	a.write(t, "IDENTITY.md", "You are a helpful assistant.")
	return a
}

func callOutcomes(r record) string {
	var all []string
	for _, result := range facts[event.ToolFinished](r) {
		all = append(all, result.Name+" "+string(result.Outcome))
	}
	return strings.Join(all, ", ")
}

func TestPeerACPRoute(t *testing.T) {
	t.Run("a turn whose edit is allowed", func(t *testing.T) {
		a := onExampleAgent(t, `exec "$@"`, object{"tools": object{"filesystem": object{"writableRoots": []string{"/home"}}}})
		r := a.ask(t, "Improve the config.")
		contains(t, r.Run.Text, "successfully updated")
		equal(t, "calls", callOutcomes(r), "Read ok, Write ok")
		contains(t, facts[event.ModelReplied](r)[0].Message.Text, "Let me start by reading")
		contains(t, facts[event.ToolFinished](r)[0].Text, "# My Project")
	})
	t.Run("a turn whose edit is outside the workspace", func(t *testing.T) {
		r := onExampleAgent(t, `exec "$@"`, object{}).ask(t, "Improve the config.")
		contains(t, r.Run.Text, "skip the configuration update")
		equal(t, "calls", callOutcomes(r), "Read ok, Write refused")
	})
	t.Run("a cancel while it streams", func(t *testing.T) {
		a := onExampleAgent(t, `"$@" | while IFS= read -r line; do printf '%s\n' "$line" >>said; printf '%s\n' "$line"; done`, object{})
		said := func() string {
			text, _ := os.ReadFile(filepath.Join(a.dir, "said"))
			return string(text)
		}
		asking := background(t, a.command(t, binary, "ask", "Improve the config."))
		asking.await(t, "the first words", func() bool { return strings.Contains(said(), "agent_message_chunk") })
		check(t, asking.cmd.Process.Signal(os.Interrupt))
		<-asking.ended
		r := a.newest(t)
		equal(t, "status", r.Run.Status, event.Cancelled)
		contains(t, said(), `"stopReason":"cancelled"`)
	})
	t.Run("an error", func(t *testing.T) {
		a := onExampleAgent(t, `sed -u 's/"sessionId":"/&lost/' | "$@"`, object{})
		contains(t, a.askInVain(t, "Improve the config.").Error, "acp:example answered with error -32603", "not found")
	})
}
