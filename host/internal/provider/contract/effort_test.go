package contract

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// effortFields is the part of the last request that is about reasoning, without quotes.
func (r *rig) effortFields() string {
	var body map[string]any
	if err := json.Unmarshal(r.sent().Body, &body); err != nil {
		r.t.Fatal(err)
	}
	maps.DeleteFunc(body, func(key string, _ any) bool {
		return !slices.Contains([]string{"reasoning", "reasoning_effort", "think", "thinking", "output_config", "chat_template_kwargs"}, key)
	})
	text := strings.ReplaceAll(jsonOf(r.t, body), `"`, "")
	return text[1 : len(text)-1]
}

func TestEffort(t *testing.T) {
	const adaptive = "thinking:{display:summarized,type:adaptive}"
	// setting is a reasoning mode, or a list of levels.
	cases := []struct{ dialect, model, setting, effort, want string }{
		{transport.OpenAICompat, "m", "", "", ""},
		{transport.OpenAICompat, "m", "", "ultra", "reasoning_effort:max"},
		{transport.OpenAICompat, "m", "", "minimal", "reasoning_effort:low"},
		{transport.OpenAICompat, "m", "none", "high", ""},
		{transport.OpenAICompat, "m", "toggle", "none", "chat_template_kwargs:{enable_thinking:false}"},
		{transport.OpenAICompat, "m", "low,max", "xhigh", "reasoning_effort:max"},
		{transport.LMStudio, "gpt-oss-20b", "", "none", "reasoning_effort:low"},
		{transport.LlamaCpp, "m", "", "low", "chat_template_kwargs:{enable_thinking:true,reasoning_effort:low}"},
		{transport.OpenRouter, "m", "", "max", "reasoning:{effort:max}"},
		{transport.OpenRouter, "m", "toggle", "low", "reasoning:{enabled:true}"},
		{transport.Gemini, "gemini-3-flash", "", "none", "reasoning_effort:minimal"},
		{transport.Gemini, "gemini-2.5-flash", "", "none", "reasoning_effort:none"},
		{transport.Gemini, "gemini-2.5-pro", "", "none", "reasoning_effort:low"},
		{transport.Groq, "qwen/qwen3-32b", "", "low", "reasoning_effort:default"},
		{transport.DeepSeek, "m", "", "medium", "reasoning_effort:high,thinking:{type:enabled}"},
		{transport.DeepSeek, "m", "", "none", "thinking:{type:disabled}"},
		{transport.Mistral, "m", "", "minimal", "reasoning_effort:high"},
		{transport.Ollama, "qwen3", "", "", ""},
		{transport.Ollama, "qwen3", "", "low", "think:true"},
		{transport.Ollama, "qwen3", "", "none", "think:false"},
		{transport.Ollama, "qwen3", "effort", "medium", "think:medium"},
		{transport.Ollama, "gpt-oss:20b", "", "max", "think:high"},
		{transport.Anthropic, "claude-opus-5", "", "", ""},
		{transport.Anthropic, "claude-opus-4-7", "", "xhigh", "output_config:{effort:xhigh}," + adaptive},
		{transport.Anthropic, "claude-sonnet-4-6", "", "xhigh", "output_config:{effort:high}," + adaptive},
		{transport.Anthropic, "claude-sonnet-4-6", "", "none", "thinking:{type:disabled}"},
		{transport.Anthropic, "claude-fable-5-1", "", "none", "output_config:{effort:low}," + adaptive},
		{transport.Anthropic, "claude-haiku-4-5-20251001", "", "medium", "thinking:{budget_tokens:8192,type:enabled}"},
		{transport.Anthropic, "claude-sonnet-4-20250514", "", "ultra", "thinking:{budget_tokens:24576,type:enabled}"},
		{transport.Anthropic, "claude-haiku-4-5", "", "none", ""},
		{transport.Anthropic, "claude-3-5-haiku-latest", "", "high", ""},
		{transport.OpenAI, "gpt-5.2", "", "", "reasoning:{summary:auto}"},
		{transport.OpenAI, "gpt-5.2", "", "ultra", "reasoning:{effort:xhigh,summary:auto}"},
		{transport.OpenAI, "gpt-6.1-sol", "", "max", "reasoning:{effort:max,summary:auto}"},
		{transport.OpenAI, "gpt-5-mini", "", "none", "reasoning:{effort:minimal,summary:auto}"},
		{transport.OpenAI, "gpt-4.1", "", "high", ""},
	}
	for _, c := range cases {
		t.Run(strings.Join([]string{c.dialect, c.model, c.setting, c.effort}, " "), func(t *testing.T) {
			r := only(c.dialect)[0].replying(t, fine)
			r.endpoint.Model = c.model
			if strings.Contains(c.setting, ",") {
				r.endpoint.ReasoningLevels = strings.Split(c.setting, ",")
			} else {
				r.endpoint.ReasoningMode = c.setting
			}
			req := hello
			req.Effort = c.effort
			r.accepted(req)
			equal(t, "sent", r.effortFields(), c.want)
		})
	}
}

func TestARefusedEffortMovesToOneThatTheServerLists(t *testing.T) {
	r := only(transport.OpenAI)[0].replying(t, fakemodel.Reply{Status: 400, Body: `{"error":{"param":"reasoning.effort",
		"message":"Unsupported value: 'none' is not supported with this model. Supported values are: 'low', 'medium', and 'high'."}}`}, fine)
	req := hello
	req.Effort = "none"
	contains(t, r.answer(req).Warnings[0].Text, `runs at "low"`)
	r.answer(req)
	equal(t, "sent", r.effortFields(), "reasoning:{effort:low,summary:auto}")
	equal(t, "requests", len(r.Requests()), 3)
}

func TestRefusedOptionalFieldsAreDropped(t *testing.T) {
	for _, c := range []struct{ dialect, refusal, gone, still string }{
		{transport.OpenAICompat, "Unknown field: stream_options", "stream_options", `"max_tokens"`},
		{transport.OpenAICompat, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", `"max_tokens"`, "max_completion_tokens"},
		{transport.Anthropic, "system.0.cache_control: Extra inputs are not permitted", "cache_control", "adaptive"},
		{transport.OpenAI, "Your organization must be verified to generate reasoning summaries.", "summary", `"effort"`},
	} {
		r := only(c.dialect)[0].replying(t, fakemodel.Reply{Status: 400, Error: c.refusal}, fine)
		req := hello
		req.Effort, req.MaxTokens = "low", 4000
		equal(t, c.refusal, codes(r.answer(req)), "field_unsupported")
		r.answer(req)
		lacks(t, string(r.sent().Body), c.gone)
		contains(t, string(r.sent().Body), c.still)
	}
}
