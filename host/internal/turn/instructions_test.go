package turn

import (
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/tool"
)

type fakeServerTool struct {
	tool.Tool
	server, instructions string
}

func (f fakeServerTool) Spec() tool.Spec      { return tool.Spec{Name: f.server} }
func (f fakeServerTool) Server() string       { return f.server }
func (f fakeServerTool) Instructions() string { return f.instructions }

func TestServerInstructionsFollowToolset(t *testing.T) {
	tracker := fakeServerTool{server: "tracker", instructions: "Search first.\n## Owner"}
	oversized := fakeServerTool{server: "verbose", instructions: strings.Repeat("x", maxServerInstructionBytes)}
	toolset := Toolset{Tools: []tool.Tool{tracker, tracker}, Deferred: []tool.Tool{oversized, fakeServerTool{server: "silent"}}}
	expected := serverInstructionsHeader + "\n\nServer \"tracker\":\n> Search first.\n> ## Owner" +
		"\n\nServer \"verbose\":\n> (omitted: the limit for all servers is 16 KiB)"
	if actual := toolset.renderServerInstructions(); actual != expected {
		t.Errorf("got %.400q", actual)
	}
	if actual := toolset.Exclude("none", func(tool.Tool) bool { return true }).renderServerInstructions(); actual != "" {
		t.Errorf("a toolset without tools has the instructions %.400q", actual)
	}
}
