// Package transport holds what the adapters for the model wire formats share.
package transport

import "time"

// The dialects that an Endpoint can name. Those before Ollama speak Chat Completions, and OpenCodeGo and Copilot have models on other APIs too.
const (
	OpenAICompat = "openai_compat"
	LMStudio     = "lmstudio"
	LlamaCpp     = "llamacpp"
	OpenRouter   = "openrouter"
	Gemini       = "gemini"
	Groq         = "groq"
	DeepSeek     = "deepseek"
	Mistral      = "mistral"
	OpenCodeGo   = "opencode-go"
	Copilot      = "github-copilot"
	Ollama       = "ollama"
	Anthropic    = "anthropic"
	OpenAI       = "openai"
	ChatGPT      = "openai-codex"
)

// Endpoint is one model on one server.
type Endpoint struct {
	// Route is the canonical provider:model. It marks the native state that this endpoint wrote.
	Route   string
	Model   string
	Dialect string
	// BaseURL is what /chat/completions or /responses is appended to. For Ollama and Anthropic it is the server's root.
	BaseURL string
	APIKey  string
	// APIKeyEnv is only named in errors. No adapter reads the environment.
	APIKeyEnv string
	// CodexAccount is set where a ChatGPT endpoint is Codex's own backend, and not OpenAI's API.
	CodexAccount string

	// Zero means unknown.
	ContextWindow, NumCtx, MaxTokens int
	// Nil means unknown.
	ToolUse, Vision, Reasoning, Temperature *bool
	// ReasoningMode is none, toggle, effort or empty.
	ReasoningMode string
	// ReasoningLevels are the efforts that the model takes, in place of the dialect's.
	ReasoningLevels []string

	// FirstToken limits the wait for the first piece of a reply, and Idle the wait for each later one. Zero means no limit.
	FirstToken, Idle time.Duration
}
