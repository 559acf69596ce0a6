package noderepl_test

import (
	"os"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/tools/noderepl"
	"github.com/mono-agent/mono-agent/host/tool"
)

func TestARunGetsOnlyItsOwnRequestsVariables(t *testing.T) {
	repl, hasNode := noderepl.Tool(noderepl.Options{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH")}})
	if !hasNode {
		t.Skip("node is not installed")
	}
	for want, variables := range map[string]map[string]string{"T-7": {"TICKET": "T-7"}, "undefined": nil} {
		result, err := repl.Run(t.Context(), tool.Call{RunID: want, Request: event.Request{Env: variables}, Arguments: []byte(`{"code": "console.log(process.env.TICKET)"}`)})
		if repl.(tool.RunScoped).EndRun(want); err != nil || result.Text != want {
			t.Errorf("got %q (%v), want %q", result.Text, err, want)
		}
	}
}
