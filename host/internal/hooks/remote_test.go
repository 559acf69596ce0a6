package hooks

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
)

func TestHTTPHooks(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" ||
			r.Header.Get("Authorization") != "Bearer "+token+" $1" || !strings.Contains(string(body), `"command":"a && b > c"`) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		switch r.URL.Path {
		case "/deny":
			_, _ = io.WriteString(w, `{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"frozen"}}`)
		case "/error":
			w.WriteHeader(http.StatusInternalServerError)
		case "/moved":
			http.Redirect(w, r, "/empty", http.StatusTemporaryRedirect)
		case "/slow":
			<-r.Context().Done()
		case "/huge":
			_, _ = w.Write(make([]byte, maxOutputBytes+1))
		case "/short":
			w.Header().Set("Content-Length", "100")
		case "/dropped":
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	call := before("Bash", `{"command":"a && b > c"}`)
	for path, want := range map[string][2]string{
		"/empty": {"pass", ""}, "/deny": {"block", "frozen"}, "/error": {"block", "status 500"}, "/moved": {"block", "status 307"},
		"/slow": {"block", "did not finish"}, "/huge": {"block", "limit"}, "/short": {"block", "broke off"}, "/dropped": {"block", "failed"},
	} {
		hook := config.Hook{Type: "http", URL: server.URL + path + "?key=private", Headers: map[string]string{"Authorization": "Bearer ${TOKEN} $$1"}}
		if path == "/slow" {
			hook.Timeout = 0.1
		}
		got := runner(t, "", hook).Run(t.Context(), call)
		if check(t, got, want[0], want[1]); strings.Contains(got.Reason, "private") {
			t.Errorf("the reason quotes the URL: %s", got.Reason)
		}
	}
	unset := config.Hook{Type: "http", URL: server.URL, Headers: map[string]string{"Authorization": "$MISSING"}}
	check(t, runner(t, "", unset).Run(t.Context(), call), "block", "variable MISSING")

	listed := config.Hook{Type: "http", URL: server.URL, Headers: map[string]string{"Authorization": "Bearer $TOKEN $$1"}, AllowedEnvVars: []string{"TOKEN"}}
	check(t, runner(t, "", listed).Run(t.Context(), call), "pass", "")
	listed.AllowedEnvVars = []string{}
	check(t, runner(t, "", listed).Run(t.Context(), call), "block", "TOKEN, which is not in allowedEnvVars")
}

func TestArgumentsMeetNoShell(t *testing.T) {
	hook := config.Hook{Type: "command", Command: "sh", Args: []string{"-c", `test -d "$1" && echo "$2" >&2; exit 2`, "sh", "${CLAUDE_PROJECT_DIR}", "a; $HOME"}}
	check(t, runner(t, "", hook).Run(t.Context(), listing), "block", "a; $HOME")
}

func TestHooksOfOtherTypesAreNotRun(t *testing.T) {
	check(t, runner(t, "", config.Hook{Type: "agent", Prompt: "Check."}).Run(t.Context(), listing), "block", `type "agent" are not supported`)
}

func TestPromptHooks(t *testing.T) {
	hook := config.Hook{Type: "prompt", Prompt: "Is $ARGUMENTS safe?", Model: "small"}
	input := listing
	for text, want := range map[string][2]string{
		`{"ok": true}`: {"pass", ""},
		"```json\n{\"ok\": false, \"reason\": \"too wide\"}\n```": {"block", "call: too wide"},
		`{"decision": "block", "reason": "old style"}`:            {"block", "call: old style"},
		"Looks fine.": {"block", "did not answer"},
		`{}`:          {"block", "did not answer"},
		`It holds {"ok": true}, but I say {"ok": false}`: {"block", "did not answer"},
	} {
		input.Consult = func(_ context.Context, model, system, prompt string) (string, error) {
			if model != "small" || !strings.Contains(system, `"ok"`) || !strings.HasPrefix(prompt, `Is {"cwd"`) || !strings.HasSuffix(prompt, "} safe?") {
				t.Errorf("asked %s: %s", model, prompt)
			}
			return text, nil
		}
		check(t, runner(t, "", hook).Run(t.Context(), input), want[0], want[1])
	}

	hook.Prompt = "Safe?"
	input.Consult = func(_ context.Context, _, _, prompt string) (string, error) {
		if !strings.HasPrefix(prompt, "Safe?\n\n{") {
			t.Errorf("asked: %.80s", prompt)
		}
		return "", errors.New("the budget is spent")
	}
	r := runner(t, "", hook)
	check(t, r.Run(t.Context(), input), "block", "the budget is spent")
	check(t, r.Run(t.Context(), listing), "block", "no model")
	input.Arguments = []byte(`{"command":"` + strings.Repeat("a", maxPromptBytes) + `"}`)
	check(t, r.Run(t.Context(), input), "block", "256 KiB")
}
