package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/fakeauth"
)

// authUser has a home folder that is an agent's folder too.
type authUser struct {
	t       *testing.T
	home    string
	environ []string
}

func newAuthUser(t *testing.T, providers string, environ ...string) authUser {
	u := authUser{t: t, home: t.TempDir()}
	u.environ = append([]string{"HOME=" + u.home, "TERM=xterm"}, environ...)
	t.Chdir(u.home)
	if providers != "" {
		u.check(os.WriteFile(config.FileName, []byte(`{"runtime": {"model": "ollama:m"}, "providers": {`+providers+`}}`), 0o600))
	}
	return u
}

func (u authUser) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u authUser) stored() string {
	text, _ := os.ReadFile(filepath.Join(u.home, ".pi", "agent", "auth.json"))
	return string(text)
}

// authRun is a command under way, with the user's ends of its input and output.
type authRun struct {
	authUser
	keys, screen *os.File
	seen         string
	exit         chan int
}

func (u authUser) start(stdin, stdout, keys, screen *os.File, args string) *authRun {
	r := &authRun{authUser: u, keys: keys, screen: screen, exit: make(chan int, 1)}
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	u.t.Cleanup(func() { cancel(); keys.Close(); screen.Close(); stdin.Close() })
	go func() {
		defer stdout.Close()
		var before, after *term.State
		before, _ = term.GetState(stdin.Fd())
		code := newApp(stdin, stdout, stdout, u.environ).execute(ctx, append([]string{"auth"}, strings.Fields(args)...))
		if after, _ = term.GetState(stdin.Fd()); before != nil && *before != *after {
			u.t.Error("the terminal was not restored")
		}
		r.exit <- code
	}()
	return r
}

func (u authUser) inTerminal(args string) *authRun {
	outer, inner, err := pty.Open()
	u.check(err)
	u.check(pty.Setsize(inner, &pty.Winsize{Rows: 24, Cols: 80}))
	return u.start(inner, inner, outer, outer, args)
}

func (u authUser) inPipes(args string) *authRun {
	stdin, keys, err := os.Pipe()
	u.check(err)
	screen, stdout, err := os.Pipe()
	u.check(err)
	return u.start(stdin, stdout, keys, screen, args)
}

func (u authUser) piping(input, args string) *authRun {
	r := u.inPipes(args)
	r.send(input)
	r.keys.Close()
	return r
}

func (r *authRun) send(text string) {
	_, err := io.WriteString(r.keys, text)
	r.check(err)
}

// await returns the first group of a pattern, once the output matches it.
func (r *authRun) await(pattern string) string {
	r.t.Helper()
	for piece := make([]byte, 4096); ; {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(r.seen); match != nil {
			return match[len(match)-1]
		}
		n, err := r.screen.Read(piece)
		if r.seen += string(piece[:n]); err != nil {
			r.t.Fatalf("%s never came in %q", pattern, r.seen)
		}
	}
}

func (r *authRun) ends(code int, parts ...string) string {
	r.t.Helper()
	rest, _ := io.ReadAll(r.screen) // a terminal ends with an error
	r.seen += string(rest)
	if got := <-r.exit; got != code {
		r.t.Errorf("exit %d, want %d: %s", got, code, r.seen)
	}
	for _, part := range parts {
		if !strings.Contains(r.seen, part) {
			r.t.Errorf("%q is missing from %q", part, r.seen)
		}
	}
	return r.seen
}

func TestAuthKeyIsMaskedInATerminal(t *testing.T) {
	u := newAuthUser(t, "")
	r := u.inTerminal("login anthropic")
	r.await("API key for anthropic")
	r.send("qqq\x03")
	if r.ends(1, "cancelled"); u.stored() != "" {
		t.Errorf("Ctrl-C stored %s", u.stored())
	}
	r = u.inTerminal("login anthropic")
	r.await("API key for anthropic")
	r.send("\x1b[200~qqq-pasted\x1b[201~-typo\x7f\x7fped")
	r.await("•••")
	r.send("\r")
	if seen := r.ends(0, "Stored"); strings.Contains(seen, "qq") || !strings.Contains(u.stored(), `"qqq-pasted-typed"`) {
		t.Errorf("showed %q and stored %s", seen, u.stored())
	}
}

func TestAuthKeyFromAPipe(t *testing.T) {
	u := newAuthUser(t, "", "GROQ_API_KEY=hush-exported")
	u.piping("\ufeffhush-piped\r\n", "login opencode-go --api-key-stdin").ends(0, "Stored")
	u.piping("hush-shadowed", "login groq --api-key-stdin").ends(0, "GROQ_API_KEY comes first")
	u.piping("hush-elsewhere", "login openrouter --api-key-stdin --pi-auth-path other.json").ends(0, "other.json")
	u.piping("", "status openrouter --pi-auth-path other.json").ends(0, "a stored key")
	u.piping("", "status openrouter --json").ends(1, `"ok":false`, "auth login openrouter")

	table, text := u.piping("", "status").ends(0, "the key in GROQ_API_KEY"), u.piping("", "status --json").ends(0)
	var status struct {
		Providers []struct{ Provider, Source string }
	}
	u.check(json.Unmarshal([]byte(text), &status))
	sources := map[string]string{}
	for _, one := range status.Providers {
		sources[one.Provider] = one.Source
	}
	if sources["opencode-go"] != "stored-key" || sources["groq"] != "environment" || sources["openai"] != "none" || strings.Contains(table+text, "hush") {
		t.Errorf("status printed %s%s", table, text)
	}
	u.piping("", "logout groq").ends(0, "Removed groq", "still has the key in GROQ_API_KEY")
	u.piping("", "logout groq").ends(0, "Nothing is stored")
	if stored := u.stored(); strings.Contains(stored, "shadowed") || !strings.Contains(stored, `"hush-piped"`) {
		t.Errorf("the file holds %s", stored)
	}
}

func TestAuthRefusesBadInput(t *testing.T) {
	u := newAuthUser(t, "")
	for _, tc := range []struct {
		input, args, want string
		code              int
	}{
		{"hush", "login anthropic", "--api-key-stdin", 2},
		{"", "login anthropic hush", "accepts 1 arg", 2},
		{"", "login antropic", `Did you mean "anthropic"`, 2},
		{"", "logout antropic", `Did you mean "anthropic"`, 2},
		{"", "signin", "unknown command", 2},
		{"", "login anthropic --json", "unknown flag", 2},
		{"hush", "login codex --api-key-stdin", "provider openai", 2},
		{"", "login anthropic --client-id x", "for a sign-in", 2},
		{"", "login anthropic --api-key-stdin", "is empty", 1},
		{"hush\nhush", "login anthropic --api-key-stdin", "line break", 1},
		{strings.Repeat("hush", 4097), "login anthropic --api-key-stdin", "16 KiB", 1},
		{"", "status --config absent", "does not exist", 1},
	} {
		if seen := u.piping(tc.input, tc.args).ends(tc.code, tc.want); strings.Contains(seen, "hush") || u.stored() != "" {
			t.Errorf("%s showed %q and stored %q", tc.args, seen, u.stored())
		}
	}
}

const authPage = `(http://127\S+)\s`

func TestAuthSignInByPasting(t *testing.T) {
	server := fakeauth.Start(t, fakeauth.Behaviour{})
	u := newAuthUser(t, `"openai-codex": {"baseUrl": "`+server.URL+`"}`)
	for _, start := range []func(string) *authRun{u.inTerminal, u.inPipes} {
		r := start("login codex --no-browser --auth-url " + server.URL)
		back := server.Approve(r.await(authPage), "")
		r.send("oops\n")
		r.await("not the address")
		r.send(back + "\n")
		r.ends(0, "Stored", "ChatGPT plan")
		u.piping("", "status codex").ends(0, "a stored sign-in")
		u.piping("", "logout codex").ends(0, "Signed out of openai-codex")
	}
}

func TestAuthSignInOpensTheBrowser(t *testing.T) {
	server, browser := fakeauth.Start(t, fakeauth.Behaviour{}), filepath.Join(t.TempDir(), "browser")
	u := newAuthUser(t, `"openrouter": {"baseUrl": "`+server.URL+`"}`, "BROWSER="+browser)
	u.check(os.WriteFile(browser, []byte("#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n"), 0o700))
	u.check(syscall.Mkfifo("opened", 0o600))
	r := u.inTerminal("login openrouter --auth-url " + server.URL)
	r.await("Address")
	page, err := os.ReadFile("opened")
	u.check(err)
	server.Browse(strings.TrimSpace(string(page)), "")
	if r.ends(0, "Stored"); !strings.Contains(u.stored(), server.Issued()[0]) {
		t.Errorf("the file holds %s", u.stored())
	}
}

func TestAuthSignInByDeviceCode(t *testing.T) {
	server := fakeauth.Start(t, fakeauth.Behaviour{})
	u := newAuthUser(t, "")
	u.piping("", "login github-copilot --auth-url "+server.URL).ends(1, "settings/applications/new")
	r := u.piping("", "login github-copilot --auth-url "+server.URL+" --client-id "+fakeauth.GitHubApp)
	server.Browse(r.await(authPage), r.await(`code (\S+) there`))
	r.ends(0, "Stored", "providers.github-copilot.baseUrl is not set")
}
