//go:build live

package host_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

func TestPeerMCPApp(t *testing.T) {
	modules := os.Getenv("MONO_AGENT_TEST_PEER_MODULES")
	if modules == "" {
		t.Skip("set MONO_AGENT_TEST_PEER_MODULES to a node_modules folder with @modelcontextprotocol/server-basic-vanillajs")
	}
	dist := filepath.Join(modules, "@modelcontextprotocol/server-basic-vanillajs/dist")
	a := newAgent(t, obey, fmt.Sprintf(`"tools": {"mcpServers": {"clock": {"command": "node", "args": [%q, "--stdio"]}}}`, filepath.Join(dist, "index.js")))
	eventually(t, func() bool { return must(a.Info(a.ctx)).MCP[0].State == "connected" })
	timeIn := func(result json.RawMessage) time.Time {
		var whole struct{ StructuredContent struct{ Time time.Time } }
		must(0, json.Unmarshal(result, &whole))
		return whole.StructuredContent.Time
	}

	call, _ := a.showApp("get-time {}")
	app := must(a.App(a.ctx, call.RunID, call.Seq))
	if app.HTML != string(must(os.ReadFile(filepath.Join(dist, "mcp-app.html")))) || app.Tool != "get-time" || timeIn(app.Result).IsZero() {
		t.Fatalf("the app of %s has a page of %d bytes, and the result %s", app.Tool, len(app.HTML), app.Result)
	}
	waiting, done := a.askFromPage(call, "1", "get-time")
	a.approve(waiting.Fact.(event.ApprovalAsked))
	if later := receive(t, done); later.err != nil || !timeIn(later.Result).After(timeIn(app.Result)) {
		t.Errorf("the page's call gave %s, %v", later.Result, later.err)
	}
}
