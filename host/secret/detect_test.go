package secret

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSecretsAreRecognised(t *testing.T) {
	// The shapes are put together here so that no scanner takes this file for a leak.
	filler := strings.Repeat("A", 36)
	for _, text := range []string{
		"use sk-ant-" + filler, "ghp_" + filler, "xoxb-" + filler, "AKIA" + filler[:16], "AIza" + filler, "bot 123456789:" + filler,
		"eyJ" + filler + "." + filler, "Authorization: Bearer " + filler, "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
		"password=swordfish", "DB_PASS = x", "a\nb\nOPENAI_API_KEY=abc\nc", `{"apiKey": "abc"}`, "my password is hunter2", "Password: swordfish",
		"token: abc123", "postgres://me:swordfish@db/app", strings.Repeat("0f", 16), "https://hooks.example/services/T0A1/B0B2/q7Zx9LmP2vRt8KwY4nBc6HdJ",
	} {
		if Kind(text) == "" {
			t.Errorf("%q would be sent", text)
		}
	}
}

func TestOrdinaryRequestsAreNot(t *testing.T) {
	for _, text := range []string{
		"set budget.dailyTokens=200000 and runTokens: 5000", "never reveal a password or a secret", "the token is in .env", "Here is the secret: be brief",
		"I put API_KEY=${MY_KEY} there, or TOKEN=... or password=<yours>", "use anthropic:claude-sonnet-4-5-20250929", "ollama:qwen3:235b-a22b-instruct-2507-q4_K_M",
		"meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8", "deny mcp__github__create_pull_request_review and ProposeAgentConfiguration",
		"/Users/sam/Projects/MyAgent2/skills/weekly-report/SKILL.md", "http://127.0.0.1:11434/v1", "a task-management-and-planning skill", "日本語で答えてください",
	} {
		if kind := Kind(text); kind != "" {
			t.Errorf("%q is taken for %s", text, kind)
		}
	}
}

func TestRandomTokensAreRecognised(t *testing.T) {
	random, raw := rand.NewChaCha8([32]byte{}), make([]byte, 32)
	missed := 0
	for range 1000 {
		_, _ = random.Read(raw)
		if Kind(base64.RawURLEncoding.EncodeToString(raw)) == "" {
			missed++
		}
	}
	if missed > 10 {
		t.Errorf("%d of 1000 were missed", missed)
	}
}
