package openaichat

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// levels returns the efforts that a dialect's model takes.
func levels(e transport.Endpoint) []string {
	has := func(part string) bool { return strings.Contains(strings.ToLower(e.Model), part) }
	switch {
	case e.Dialect == transport.OpenRouter:
		return []string{transport.NoEffort, "minimal", "low", "medium", "high", "xhigh", "max"}
	case e.Dialect == transport.DeepSeek:
		return []string{transport.NoEffort, "low", "high", "max"}
	case e.Dialect == transport.Mistral || isGroqQwen(e):
		return []string{transport.NoEffort, "high"}
	case e.Dialect == transport.Groq || has("gpt-oss") || (e.Dialect == transport.Gemini && has("-pro")):
		return []string{"low", "medium", "high"}
	case e.Dialect == transport.Gemini && !has("gemini-2"):
		return []string{"minimal", "low", "medium", "high"}
	case e.Dialect == transport.Gemini || e.Dialect == transport.LMStudio || e.Dialect == transport.LlamaCpp:
		return []string{transport.NoEffort, "low", "medium", "high"}
	}
	return []string{transport.NoEffort, "low", "medium", "high", "xhigh", "max"}
}

func isGroqQwen(e transport.Endpoint) bool {
	return e.Dialect == transport.Groq && strings.Contains(e.Model, "qwen") && len(e.ReasoningLevels) == 0
}

func addEffort(body fields, a *transport.Attempt) {
	e := a.Endpoint
	level := a.Effort(levels(e)...)
	on := level != transport.NoEffort
	switch {
	case level == "":
	case e.Dialect == transport.OpenRouter && e.Toggles():
		body["reasoning"] = fields{"enabled": on}
	case e.Dialect == transport.OpenRouter:
		body["reasoning"] = fields{"effort": level}
	case e.Dialect == transport.DeepSeek && on:
		body["thinking"], body["reasoning_effort"] = fields{"type": "enabled"}, level
	case e.Dialect == transport.DeepSeek:
		body["thinking"] = fields{"type": "disabled"}
	case isGroqQwen(e) && on:
		body["reasoning_effort"] = "default"
	case e.Dialect == transport.LlamaCpp || (e.Dialect == transport.OpenAICompat && e.Toggles()):
		// Here the model's chat template decides, and each reads its own variable.
		variables := fields{"enable_thinking": on}
		if on && !e.Toggles() {
			variables["reasoning_effort"] = level
		}
		if a.Optional("chat_template_kwargs") {
			body["chat_template_kwargs"] = variables
		}
	default:
		body["reasoning_effort"] = level
	}
}
