package auth_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/hosttest/fakeauth"
	"github.com/mono-agent/mono-agent/host/model"
)

const (
	codex, copilot, openRouter = "openai-codex", "github-copilot", "openrouter"
	// Nothing here calls a model, so these addresses are never used.
	gateways = `"openai-codex": {"baseUrl": "http://127.0.0.1:1"}, "github-copilot": {"baseUrl": "http://127.0.0.1:1"}, "openrouter": {"baseUrl": "http://127.0.0.1:1"}`
	// dueSoon is a lifetime that leaves a token valid and due for renewal.
	dueSoon = 100
)

type account struct {
	folder
	server *fakeauth.Server
}

func newAccount(t *testing.T, behaviour fakeauth.Behaviour) account {
	return account{newFolder(t, gateways, "GITHUB_COPILOT_CLIENT_ID="+fakeauth.GitHubApp), fakeauth.Start(t, behaviour)}
}

func (a account) login(provider string) error {
	return a.Login(a.t.Context(), provider, auth.LoginOptions{Server: a.server.URL, Show: a.server.Browse})
}

func (a account) expectSignedIn(provider string) {
	a.t.Helper()
	if secret := a.secret(provider); !a.server.Accepts(secret) {
		a.t.Errorf("the server does not take %q", secret)
	}
}

func (a account) expectCounts(want fakeauth.Counts) {
	a.t.Helper()
	if got := a.server.Counts(); got != want {
		a.t.Errorf("the server has seen %+v, want %+v", got, want)
	}
}

func TestSignInAndDecline(t *testing.T) {
	for _, provider := range []string{codex, copilot, openRouter} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			a := newAccount(t, fakeauth.Behaviour{})
			must(0, a.login(provider))
			a.expectSignedIn(provider)
			before := a.text()
			a.server.Behave(fakeauth.Behaviour{Decline: true})
			if expect(t, a.login(provider), "was not approved"); a.text() != before {
				t.Error("a failed sign-in changed the stored one")
			}
		})
	}
}

func TestOnlyThisSignInsAddressIsTaken(t *testing.T) {
	for _, provider := range []string{codex, openRouter} {
		a := newAccount(t, fakeauth.Behaviour{})
		var pastes, complaints []string
		options := auth.LoginOptions{Server: a.server.URL}
		options.Show = func(page, _ string) {
			back := a.server.Approve(page, "")
			stale := must(url.Parse(back))
			stale.Path, stale.RawQuery = "/auth/callback", "code=old&state=old"
			resp, err := http.Get(stale.String())
			must(0, err)
			if resp.Body.Close(); resp.StatusCode != http.StatusBadRequest {
				t.Errorf("an old tab got %s", resp.Status)
			}
			pastes = []string{stale.String(), page, "%zz", " '" + back[:30] + "\n" + back[30:] + "'\r"}
		}
		options.ReadPasted = func(_ context.Context, complaint string) (string, error) {
			complaints = append(complaints, complaint)
			return pastes[len(complaints)-1], nil
		}
		must(0, a.Login(t.Context(), provider, options))
		a.expectSignedIn(provider)
		expect(t, complaints[1], "another sign-in")
		expect(t, complaints[2], "not the address")
		expect(t, complaints[3], "not the address")
	}
}

func TestSignInsThatEndEarly(t *testing.T) {
	for want, behaviour := range map[string]fakeauth.Behaviour{"plan was not allowed": {WithholdPlan: true}, "for another sign-in": {WrongNonce: true}} {
		a := newAccount(t, behaviour)
		expect(t, a.login(codex), want)
		_, err := a.credential(codex, "")
		expect(t, err, "is not signed in")
	}
	f, server := newFolder(t, gateways), fakeauth.Start(t, fakeauth.Behaviour{})
	expect(t, f.Login(t.Context(), copilot, auth.LoginOptions{Server: server.URL}), "settings/applications/new", "--client-id")
	expect(t, f.Login(t.Context(), copilot, auth.LoginOptions{Server: server.URL, ClientID: "typo"}), "HTTP 404", "Device Flow")
	expect(t, f.Login(t.Context(), "groq", auth.LoginOptions{Server: server.URL}), "has no sign-in")
	expect(t, f.Login(t.Context(), codex, auth.LoginOptions{Server: strings.Replace(server.URL, "http", "ftp", 1)}), "https://")

	ctx, cancel := context.WithCancel(t.Context())
	err := f.Login(ctx, codex, auth.LoginOptions{Server: server.URL, Show: func(string, string) {}, ReadPasted: func(context.Context, string) (string, error) {
		cancel()
		return "", io.EOF
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled sign-in gave %v", err)
	}
}

func TestChatGPTRegistersOnceAndLeavesPiAlone(t *testing.T) {
	a := newAccount(t, fakeauth.Behaviour{})
	a.fill(signIn(codex, `"expires": 9e12, "accountId": "pis-account"`))
	must(0, a.login(codex))
	must(0, a.login(codex))
	a.expectSignedIn(codex)
	expect(t, a.text(), "the-refresh", "pis-account")

	if left := must(a.Logout(t.Context(), codex)); left != (auth.Departure{Removed: true, Revoked: true}) {
		t.Errorf("logout gave %+v", left)
	}
	a.expectCounts(fakeauth.Counts{Registrations: 1, Revocations: 1})
	if text := a.text(); strings.Contains(text, "refresh-") || strings.Contains(text, "the-refresh") || !strings.Contains(text, "urn:uuid:") {
		t.Errorf("logout left %s", text)
	}
}

// TestRenewInAChild is the other process of TestOneRenewalServesEveryone. On its own it checks the simplest renewal.
func TestRenewInAChild(t *testing.T) {
	if dir := os.Getenv("AUTH_TEST_FOLDER"); dir != "" {
		t.Log("got", must(openFolder(t, dir).credential(codex, os.Getenv("AUTH_TEST_REFUSED"))).Secret)
		return
	}
	a := newAccount(t, fakeauth.Behaviour{Lifetime: dueSoon})
	must(0, a.login(copilot))
	a.server.Withdraw(false)
	a.expectSignedIn(copilot)
	a.expectCounts(fakeauth.Counts{Refreshes: 1})
}

func TestOneRenewalServesEveryone(t *testing.T) {
	a := newAccount(t, fakeauth.Behaviour{})
	must(0, a.login(codex))
	refused := a.secret(codex)
	results := make([]string, 12)
	var callers sync.WaitGroup
	for i := range results {
		callers.Go(func() {
			if i%3 > 0 {
				results[i] = must(a.credential(codex, refused)).Secret
				return
			}
			child := exec.Command(os.Args[0], "-test.run=^TestRenewInAChild$", "-test.v")
			child.Env = []string{"AUTH_TEST_FOLDER=" + a.cfg.Dir, "AUTH_TEST_REFUSED=" + refused}
			results[i] = string(must(child.Output()))
		})
	}
	callers.Wait()
	a.expectCounts(fakeauth.Counts{Registrations: 1, Refreshes: 1})
	for _, result := range results {
		expect(t, result, a.secret(codex))
	}
}

func TestAnOutageLosesNothing(t *testing.T) {
	a := newAccount(t, fakeauth.Behaviour{Lifetime: dueSoon})
	must(0, a.login(codex))
	a.server.Behave(fakeauth.Behaviour{Down: true})
	a.expectSignedIn(codex)
	_, err := a.credential(codex, a.secret(codex))
	if failed, ok := errors.AsType[*model.Error](err); !ok || failed.Kind != model.Unavailable {
		t.Errorf("a refused token during an outage gave %v", err)
	}
	a.server.Behave(fakeauth.Behaviour{})
	a.server.Withdraw(false)
	a.expectSignedIn(codex)
}

func TestARevokedSignInIsNotTriedAgain(t *testing.T) {
	a := newAccount(t, fakeauth.Behaviour{Lifetime: dueSoon})
	must(0, a.login(codex))
	a.server.Withdraw(true)
	_, err := a.credential(codex, "")
	expect(t, err, "no longer signed in", "[redacted] is spent", "auth login openai-codex")
	expect(t, auth.Open(a.cfg).Status(must(a.Provider(codex))).Problem, "has expired or was revoked")
	must(0, a.login(codex))
	a.expectSignedIn(codex)
	a.expectCounts(fakeauth.Counts{Registrations: 1, Refreshes: 1})
}

func TestACancelledCallKeepsItsRenewal(t *testing.T) {
	a := newAccount(t, fakeauth.Behaviour{Lifetime: dueSoon})
	must(0, a.login(codex))
	ctx, cancel := context.WithCancel(t.Context())
	a.server.Behave(fakeauth.Behaviour{OnRefresh: cancel})
	renewed := must(a.Credential(ctx, must(a.Provider(codex)), "")).Secret
	expect(t, a.text(), renewed)
	a.expectCounts(fakeauth.Counts{Registrations: 1, Refreshes: 1})
}

func TestARenewalThatCannotBeWrittenIsKept(t *testing.T) {
	a := newAccount(t, fakeauth.Behaviour{Lifetime: dueSoon})
	must(0, a.login(codex))
	// A file that is unreadable for the moment stops the write for root too.
	before := a.text()
	a.server.Behave(fakeauth.Behaviour{OnRefresh: func() { a.fill("{") }})
	renewed := a.secret(codex)
	a.fill(before)
	a.server.Behave(fakeauth.Behaviour{})
	if a.secret(codex) != renewed {
		t.Error("the renewal was forgotten")
	}
	again := must(a.credential(codex, renewed)).Secret
	expect(t, a.text(), again)
	a.expectCounts(fakeauth.Counts{Registrations: 1, Refreshes: 2})
}
