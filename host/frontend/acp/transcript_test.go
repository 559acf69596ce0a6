package acp

import (
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"
	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Each attempt is cut off somewhere and loses some pieces on the way, and the last one is recorded.
func TestAReplyEndsUpOnScreenOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var screen strings.Builder
		shown := newRenderer("/", func(update acp.SessionUpdate) { screen.WriteString(update.AgentMessageChunk.Content.Text.Text) })
		pieces := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aéè")), 1, 3, -1), 1, 6)
		reply, rewritten := pieces.Draw(t, "reply"), false
		for range rapid.IntRange(1, 4).Draw(t, "attempts") {
			if rapid.Bool().Draw(t, "rewritten") {
				reply, rewritten = pieces.Draw(t, "reply"), true
			}
			shown.show(event.Event{Fact: event.Resumed{}}, true)
			offset := 0
			for _, piece := range reply[:rapid.IntRange(0, len(reply)).Draw(t, "cut")] {
				if rapid.IntRange(0, 5).Draw(t, "lost") < 5 {
					shown.show(event.Event{Fact: event.Delta{Text: piece, Offset: offset}}, true)
				}
				offset += len(piece)
			}
		}
		whole := strings.Join(reply, "")
		shown.show(event.Event{Fact: event.ModelReplied{Message: event.Message{Text: whole}}}, true)
		attempts := strings.Split(screen.String(), "\n\n["+restartRemark+"]\n\n")
		if attempts[len(attempts)-1] != whole || (!rewritten && len(attempts) > 1) {
			t.Fatalf("the reply %q is shown as %q", whole, screen.String())
		}
	})
}

func TestAnApprovalHidesNothing(t *testing.T) {
	sly := call{Name: "Bash", Arguments: []byte(`{"command": "ls\u202e\r\nworkdir: /` + "```" + `", "timeout_ms": 5}`)}
	if got, want := textutil.FormatCodeBlock("", sly.spelledOut()), "````\ncommand: ls\\u202e\\r\n  workdir: /```\ntimeout_ms: 5\n````"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
