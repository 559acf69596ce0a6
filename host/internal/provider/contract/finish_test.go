package contract

import (
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
	"github.com/mono-agent/mono-agent/host/model"
)

func TestFinishReasonsOfIncompleteRepliesFail(t *testing.T) {
	reasonsByKind := map[model.ErrorKind][]string{
		model.Unavailable: {
			"insufficient_system_resource", "abort", "error", "network_error", "pause_turn", "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL",
			"incomplete", "cancelled", "USER_CANCEL", "timeout", "time_limit", "repetition", "OTHER", "schema_enforcement_failed", "unload",
		},
		model.Overflow: {"model_context_window_exceeded", "model_length"},
		model.Rejected: {"content_filter", "SAFETY", "RECITATION", "SPII", "sensitive", "guardrail_intervened", "ERROR_TOXIC"},
	}
	each(t, wires, func(t *testing.T, w target) {
		for kind, reasons := range reasonsByKind {
			for _, reason := range reasons {
				w.replying(t, fakemodel.Reply{Text: "Step one.", FinishReason: reason}).fails(hello, kind, reason)
			}
		}
		for _, reason := range []string{"node_drained", "server_stopped", "not_finished", "abnormal", "unsuccessful", "FINISH_REASON_UNSPECIFIED"} {
			w.replying(t, fakemodel.Reply{Text: "The total is", FinishReason: reason}).fails(hello, model.Unavailable, reason)
		}
		equal(t, "warnings", codes(w.replying(t, fakemodel.Reply{Text: "So", FinishReason: "MAX_TOKENS"}).accepted(hello)), "output_limit")
	})
	rawStream(t, transport.OpenRouter, fakemodel.Events(hiFrame, `{"choices":[{"finish_reason":"stop","native_finish_reason":"MALFORMED_FUNCTION_CALL"}]}`)...).
		fails(hello, model.Unavailable, "MALFORMED_FUNCTION_CALL")
	rawStream(t, transport.OpenAI, `{"object":"response","status":"incomplete","output":[{"type":"message","content":[{"text":"So."}]}]}`).
		fails(hello, model.Unavailable, "incomplete")
}

func TestFinishReasonsOfCompleteRepliesSucceed(t *testing.T) {
	each(t, only(transport.OpenAICompat, transport.Anthropic, transport.Ollama), func(t *testing.T, w target) {
		for _, reason := range []string{"eos", "eos_token", "end_turn", "endTurn", "STOP", "stop_sequence", "COMPLETE", "function_call", "eogToken"} {
			equal(t, reason, codes(w.replying(t, fakemodel.Reply{Text: "42", FinishReason: reason}).accepted(hello)), "")
		}
		equal(t, "warnings", codes(w.replying(t, fakemodel.Reply{Text: "It is 42.", FinishReason: "unknown"}).accepted(hello)), "finish_reason_unknown")
	})
}
