package host_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakeauth"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

type modelServer func(testing.TB, fakemodel.Script, ...fakemodel.Option) *fakemodel.Server

// newVendorAgent prepares an agent whose route is a vendor's, at a fake that takes only the secrets that accepts does.
// The store is another process's view of the same file.
func newVendorAgent(t *testing.T, ref string, serve modelServer, accepts func(string) bool) (*agent, *auth.Store) {
	id, name, _ := strings.Cut(ref, ":")
	a := newFolder(t, echo, "")
	a.model = serve(t, func(req fakemodel.Request) fakemodel.Reply {
		if !accepts(cmp.Or(req.Header.Get("X-Api-Key"), strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "))) {
			return fakemodel.Reply{Status: 401}
		}
		return obey(req)
	}, fakemodel.Dialect(id))
	a.configure(fmt.Sprintf(`"runtime": {"model": %q}, "providers": {"piAuthPath": "auth.json",
		%q: {"baseUrl": %q, "models": [{"name": %q, "capabilities": {"max_tokens": 4000}}]}}`, ref, id, a.model.URL, name))
	a.write("note.txt", "a note")
	return a, auth.Open(must(config.Load(config.Options{Path: a.dir})))
}

func signInAt(t *testing.T, server *fakeauth.Server, store *auth.Store, provider string) {
	must(0, store.Login(t.Context(), provider, auth.LoginOptions{Server: server.URL, ClientID: fakeauth.GitHubApp, Show: server.Browse}))
}

func expectToolLoop(t *testing.T, a *agent) {
	t.Helper()
	run := a.ask("c", fmt.Sprintf(`Read {"file_path": %q}`, filepath.Join(a.dir, "note.txt")))
	expectText(t, run.Text+run.Error, "result: ", "a note")
	if warnings := factsOf[event.Warning](a, run.ID); len(warnings) > 0 {
		t.Errorf("the request did not fit at first: %v", warnings)
	}
}

func TestASignInTakesEffectWithoutARestart(t *testing.T) {
	for ref, serve := range map[string]modelServer{
		"openai-codex:gpt-5.4": fakemodel.Responses, "openrouter:openai/gpt-5": fakemodel.Chat,
		"github-copilot:gpt-5.4": fakemodel.Responses, "github-copilot:claude-sonnet-4.6": fakemodel.Chat,
	} {
		t.Run(ref, func(t *testing.T) {
			t.Parallel()
			provider, _, _ := strings.Cut(ref, ":")
			server := fakeauth.Start(t, fakeauth.Behaviour{})
			a, store := newVendorAgent(t, ref, serve, server.Accepts)
			a.start()
			expectFailure(t, a.ask("before", "hello"), event.ProviderAuth, "mono-agent auth login "+provider)
			signInAt(t, server, store, provider)
			expectToolLoop(t, a)
			must(store.Logout(t.Context(), provider))
			expectFailure(t, a.ask("after", "hello"), event.ProviderAuth, "mono-agent auth login "+provider)
		})
	}
}

func TestARefusedTokenIsRenewedOnce(t *testing.T) {
	server := fakeauth.Start(t, fakeauth.Behaviour{})
	a, store := newVendorAgent(t, "openai-codex:gpt-5.4", fakemodel.Responses, server.Accepts)
	signInAt(t, server, store, "openai-codex")
	a.start()
	server.Withdraw(false)
	expectAnswer(t, a.ask("c", "hello"), "echo hello")
	if calls, refreshes := len(a.model.Requests()), server.Counts().Refreshes; calls != 2 || refreshes != 1 {
		t.Errorf("%d calls and %d refreshes", calls, refreshes)
	}
	secrets := server.Issued()
	expectAnswer(t, a.ask("c", strings.Join(secrets, " ")), "echo"+strings.Repeat(" [redacted]", 4))

	server.Withdraw(true)
	expectFailure(t, a.ask("c", "hello"), event.ProviderAuth, "no longer signed in", "mono-agent auth login openai-codex")
	a.stop()
	for _, file := range must(filepath.Glob(filepath.Join(a.dir, ".mono-agent", "agent.db*"))) {
		for _, secret := range secrets {
			if strings.Contains(string(must(os.ReadFile(file))), secret) {
				t.Errorf("%s holds %s", file, secret)
			}
		}
	}
}

func TestAServerThatRefusesEveryTokenIsNotHammered(t *testing.T) {
	server := fakeauth.Start(t, fakeauth.Behaviour{})
	a, store := newVendorAgent(t, "openai-codex:gpt-5.4", fakemodel.Responses, func(string) bool { return false })
	signInAt(t, server, store, "openai-codex")
	a.start()
	expectFailure(t, a.ask("c", "hello"), event.ProviderAuth, "HTTP 401", "mono-agent auth login openai-codex")
	if calls, refreshes := len(a.model.Requests()), server.Counts().Refreshes; calls != 2 || refreshes != 1 {
		t.Errorf("%d calls and %d refreshes", calls, refreshes)
	}
}

func TestAStoredKeyIsReplacedAndRedacted(t *testing.T) {
	a, store := newVendorAgent(t, "anthropic:claude-sonnet-4-6", fakemodel.Anthropic, func(key string) bool { return key == "the-right-key" })
	a.write("auth.json", `{"anthropic": {"type": "api_key", "key": "the-wrong-key"}, "xai": {"type": "api_key", "key": "an-unused-key"}}`)
	a.start()
	expectFailure(t, a.ask("first", "hello an-unused-key"), event.ProviderAuth, "mono-agent auth login anthropic")
	if requests := a.model.Requests(); len(requests) != 1 || lastLine(requests[0].Last()) != "hello [redacted]" {
		t.Errorf("%d requests, the last with %q", len(requests), transcript(a.lastRequest()))
	}
	must(0, store.SaveKey(t.Context(), "anthropic", "the-right-key"))
	expectAnswer(t, a.ask("c", "hello"), "echo hello")
	expectAnswer(t, a.ask("c", "the-right-key"), "echo [redacted]")
}

func TestPisChatGPTSignInIsUsedUnderOurOwnName(t *testing.T) {
	a, _ := newVendorAgent(t, "openai-codex:gpt-5.4", fakemodel.Responses, func(token string) bool { return token == "pis-access" })
	a.write("auth.json", `{"openai-codex": {"type": "oauth", "access": "pis-access", "refresh": "pis-refresh", "expires": 9000000000000, "accountId": "account-1"}}`)
	a.start()
	expectToolLoop(t, a)
	header := a.lastRequest().Header
	if got := header.Get("Chatgpt-Account-Id") + " " + header.Get("Originator") + " " + header.Get("User-Agent"); got != "account-1 mono-agent mono-agent" {
		t.Errorf("the headers say %q", got)
	}
}

func TestABrokenCredentialFileStopsNoLocalModel(t *testing.T) {
	a := newFolder(t, echo, `"providers": {"piAuthPath": "auth.json"}`)
	a.write("auth.json", "{")
	a.start()
	expectAnswer(t, a.ask("c", "hello"), "echo hello")
}
