package auth_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is missing from %q", part, fmt.Sprint(got))
		}
	}
}

// folder is an agent's folder, which is its owner's home too.
type folder struct {
	*auth.Store
	t   *testing.T
	cfg *config.Config
}

func newFolder(t *testing.T, providers string, environ ...string) folder {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, config.FileName), []byte(`{"runtime": {"model": "ollama:m"}, "providers": {`+providers+`}}`), 0o600))
	return openFolder(t, dir, environ...)
}

func openFolder(t *testing.T, dir string, environ ...string) folder {
	cfg := must(config.Load(config.Options{Path: dir, Environ: append(environ, "HOME="+dir)}))
	return folder{auth.Open(cfg), t, cfg}
}

func (f folder) fill(text string) {
	must(0, os.MkdirAll(filepath.Dir(f.Path()), 0o700))
	must(0, os.WriteFile(f.Path(), []byte(text), 0o644))
}

func (f folder) text() string { return string(must(os.ReadFile(f.Path()))) }

func (f folder) credential(provider, refused string) (auth.Credential, error) {
	return f.Credential(f.t.Context(), must(f.Provider(provider)), refused)
}

func (f folder) secret(provider string) string { return must(f.credential(provider, "")).Secret }

func key(name, value string) string {
	return fmt.Sprintf(`{%q: {"type": "api_key", "key": %q}}`, name, value)
}

func signIn(name, more string) string {
	return fmt.Sprintf(`{%q: {"type": "oauth", "access": "the-access", "refresh": "the-refresh", %s}}`, name, more)
}

func TestWhereACredentialComesFrom(t *testing.T) {
	const live, elsewhere = `"expires": 9e12`, `"type": "openai_compat", "baseUrl": "https://example.com", "trustPublicUrl": true`
	for name, tc := range map[string]struct {
		id, entry, file string
		source          auth.Source
		secret, problem string
	}{
		"nothing":            {"groq", "", "", auth.None, "", "put GROQ_API_KEY=... in the agent's .env file, or run `mono-agent auth login groq`"},
		"no sign-in":         {"openai-codex", "", "{}", auth.None, "", "is not signed in"},
		"stored":             {"groq", "", key("groq", "stored"), auth.StoredKey, "stored", ""},
		"variable first":     {"mistral", "", key("mistral", "stored"), auth.Environment, "exported", ""},
		"config first":       {"groq", `"apiKey": "inline"`, key("groq", "stored"), auth.Config, "inline", ""},
		"another provider's": {"groq", "", key("openai", "stored"), auth.None, "", "has no API key"},
		"pi's name":          {"gemini", "", key("google", "stored"), auth.StoredKey, "stored", ""},
		"not Google":         {"google", elsewhere, key("google", "stored"), auth.None, "", ""},
		"own server":         {"mine", elsewhere, key("mine", "stored"), auth.StoredKey, "stored", ""},
		"gateway":            {"groq", `"baseUrl": "http://127.0.0.1:1"`, key("groq", "stored"), auth.StoredKey, "stored", ""},
		"id reused":          {"groq", elsewhere, key("groq", "stored"), auth.None, "", ""},
		"id and type reused": {"anthropic", `"type": "anthropic", "baseUrl": "http://127.0.0.1:1"`, key("anthropic", "stored"), auth.None, "", ""},
		"interpolated":       {"groq", "", key("groq", "$!${MISTRAL_API_KEY}-$$1"), auth.StoredKey, "!exported-$1", ""},
		"entry's variable":   {"groq", "", `{"groq": {"type": "api_key", "key": "$MISTRAL_API_KEY", "env": {"MISTRAL_API_KEY": "own"}}}`, auth.StoredKey, "own", ""},
		"unset variable":     {"groq", "", key("groq", "sk-$UNSET"), auth.StoredKey, "", "variable that is not set"},
		"command":            {"groq", "", key("groq", "!echo key"), auth.StoredKey, "", "shell command, which mono-agent does not run"},
		"BOM and CRLF":       {"groq", "", "\ufeff" + key("groq", "stored") + "\r\n", auth.StoredKey, "stored", ""},
		"odd entry":          {"groq", "", `{"groq": "stored"}`, auth.StoredKey, "", "neither a key nor a sign-in"},
		"odd neighbour":      {"groq", "", `{"x": [1], "groq": {"type": "api_key", "key": "stored"}}`, auth.StoredKey, "stored", ""},
		"broken file":        {"groq", "", "{\n\"groq\": stored", auth.None, "", "not a JSON object (line 2)"},
		"huge file":          {"groq", "", strings.Repeat(" ", 1<<20+1), auth.None, "", "limit of 1 MiB"},
		"pi's OpenRouter":    {"openrouter", "", signIn("openrouter", live), auth.SignIn, "the-access", ""},
		"pi's Copilot":       {"github-copilot", "", signIn("github-copilot", `"expires": 1`), auth.SignIn, "the-refresh", ""},
		"pi's Enterprise":    {"github-copilot", "", signIn("github-copilot", `"enterpriseUrl": "x.example"`), auth.SignIn, "", "baseUrl is not set"},
		"pi's Codex":         {"openai-codex", "", signIn("openai-codex", live+`, "accountId": "a"`), auth.SignIn, "the-access", ""},
		"pi's old Codex":     {"openai-codex", "", signIn("openai-codex", `"expires": 1, "accountId": "a"`), auth.SignIn, "", "only the program that made it"},
		"pi's Claude":        {"anthropic", "", signIn("anthropic", live), auth.SignIn, "", "another program's subscription"},
		"another issuer":     {"openai-codex", "", signIn("mono-agent:openai-codex", live+`, "authUrl": "http://127.0.0.1:1"`), auth.SignIn, "", "baseUrl is not set"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, fmt.Sprintf("%q: {%s}", tc.id, tc.entry), "MISTRAL_API_KEY=exported")
			f.fill(tc.file)
			status := f.Status(must(f.Provider(tc.id)))
			credential, _ := f.credential(tc.id, "")
			if status.Source != tc.source || credential.Secret != tc.secret || status.Ready != (tc.problem == "") {
				t.Errorf("got %+v and the secret %q", status, credential.Secret)
			}
			expect(t, status.Problem, tc.problem)
		})
	}
}

func TestSavingKeepsWhatWeDoNotKnow(t *testing.T) {
	f := newFolder(t, "")
	f.fill(`{"other": {"type": "future", "n": 12345678901234567890, "s": "<&>"}, "groq": {"type": "api_key", "key": "old", "env": {"A": "b"}, "note": [1.50]}}`)
	target := filepath.Join(t.TempDir(), "target.json")
	must(0, os.Rename(f.Path(), target))
	must(0, os.Symlink(target, f.Path()))

	must(0, f.SaveKey(t.Context(), "groq", " !new$HOME\r\n"))
	expect(t, f.text(), "12345678901234567890", `"<&>"`, `"A": "b"`, "1.50")
	if got := f.secret("groq"); got != "!new$HOME" {
		t.Errorf("the key came back as %q", got)
	}
	if mode := must(os.Stat(target)).Mode(); mode != 0o600 || must(os.Readlink(f.Path())) != target {
		t.Errorf("the file is %v, or its link has moved", mode)
	}
	if left := must(f.Logout(t.Context(), "groq")); !left.Removed || strings.Contains(f.text(), "groq") {
		t.Errorf("%+v left %s", left, f.text())
	}
	expect(t, f.text(), "future")
}

func TestBadInputChangesNothing(t *testing.T) {
	f := newFolder(t, `"groq": {"type": "openai_compat", "baseUrl": "http://127.0.0.1:1"}`)
	const broken = `{"openai": {"key": "sk-precious"`
	f.fill(broken)
	for _, tc := range [][3]string{
		{"openai", "", "is empty"}, {"openai", "a\nb", "line break"}, {"openai", strings.Repeat("k", 16<<10+1), "16 KiB"},
		{"opnai", "k", `Did you mean "openai"`}, {"openai:gpt-5", "k", "provider alone"}, {"codex", "k", "no key"},
		{"groq", "k", "takes no stored credential"}, {"demo", "k", "takes no stored credential"}, {"openai", "k", "not a JSON object"},
	} {
		expect(t, f.SaveKey(t.Context(), tc[0], tc[1]), tc[2])
	}
	_, err := f.Logout(t.Context(), "openai")
	expect(t, err, "not a JSON object")
	if f.text() != broken {
		t.Errorf("the file is now %s", f.text())
	}
	expect(t, auth.Open(config.WithoutFile(nil)).SaveKey(t.Context(), "openai", "k"), "HOME is not set")
}

func TestWritersLoseNothing(t *testing.T) {
	f := newFolder(t, "")
	ids := []string{"anthropic", "openai", "groq", "mistral", "deepseek", "gemini", "openrouter"}
	var writers sync.WaitGroup
	for _, id := range ids {
		writers.Go(func() { must(0, auth.Open(f.cfg).SaveKey(t.Context(), id, "key-of-"+id)) })
	}
	writers.Wait()
	for _, id := range ids {
		expect(t, f.secret(id), "key-of-"+id)
	}
}

func TestPiLockIsWaitedForUntilItIsStale(t *testing.T) {
	f := newFolder(t, "")
	f.fill("{}")
	lock := f.Path() + ".lock"
	must(0, os.Mkdir(lock, 0o700))
	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := f.SaveKey(brief, "groq", "k"); !errors.Is(err, context.DeadlineExceeded) || f.text() != "{}" {
		t.Fatalf("%v, and the file is %s", err, f.text())
	}
	must(0, os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Minute)))
	must(0, f.SaveKey(t.Context(), "groq", "k"))
	if _, err := os.Stat(lock); err == nil {
		t.Error("the lock was left behind")
	}
}

func TestEverySecretIsLearnt(t *testing.T) {
	f := newFolder(t, "")
	f.fill(`{"a": {"type": "api_key", "key": "plain", "env": {"REGION": "us-east-1", "X_TOKEN": "in-env"}},
		"b": {"type": "oauth", "access": "acc", "refresh": "ref", "expires": "soon", "idToken": "id", "accountId": "account"}, "c": 1}`)
	var learnt []string
	auth.OpenRedacted(f.cfg, func(secrets ...string) { learnt = append(learnt, secrets...) })
	slices.Sort(learnt)
	if got := strings.TrimSpace(strings.Join(learnt, " ")); got != "acc id in-env plain ref" {
		t.Errorf("learnt %q", got)
	}
}
