package main

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"runtime"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/tui/theme"
)

type loginFlags struct {
	keyStdin, keyPrompt, noBrowser bool
	auth.LoginOptions
}

func (x *authApp) loginCommand() *cobra.Command {
	var f loginFlags
	command := &cobra.Command{
		Use:   "login PROVIDER",
		Short: "Store a provider's API key, or sign in to it",
		Long: `Sign in to openrouter, openai-codex or github-copilot in a browser, or store an API key for any other provider.
A running agent uses the credential from its next model call.`,
		Example: `  mono-agent auth login anthropic
  mono-agent auth login opencode-go --api-key-stdin < key.txt
  mono-agent auth login openai-codex --no-browser
  mono-agent auth login github-copilot --client-id YOUR_OAUTH_APP`,
		Args: cobra.ExactArgs(1),
		RunE: x.opened(func(command *cobra.Command, args []string) error { return x.login(command.Context(), args[0], f) }),
	}
	flags := command.Flags()
	flags.BoolVar(&f.keyStdin, "api-key-stdin", false, "read an API key from standard input")
	flags.BoolVar(&f.keyPrompt, "api-key-prompt", false, "ask for an API key, even where there is a sign-in")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "show the sign-in page's address without opening it")
	flags.StringVar(&f.ClientID, "client-id", "", "the `id` of your OAuth app, for github-copilot (default $GITHUB_COPILOT_CLIENT_ID)")
	flags.StringVar(&f.Server, "auth-url", "", "a sign-in `server` in place of the vendor's, as for GitHub Enterprise")
	return command
}

func (x *authApp) login(ctx context.Context, id string, f loginFlags) error {
	route, err := x.store.Provider(id)
	if err != nil {
		return misuse("%v", err)
	}
	provider := route.Provider
	signsIn := auth.CanSignIn(provider) && !f.keyStdin && !f.keyPrompt
	switch {
	case !signsIn && f.ClientID+f.Server != "":
		return misuse("--client-id and --auth-url are for a sign-in, not for an API key")
	case f.ClientID != "" && provider != "github-copilot":
		return misuse("%s needs no --client-id", provider)
	case !signsIn && !auth.TakesKey(provider):
		return misuse("%s takes a ChatGPT sign-in and no key; an API key is for the provider openai", provider)
	case signsIn:
		err = x.signIn(ctx, provider, f)
	default:
		err = x.storeKey(ctx, provider, f.keyStdin)
	}
	if errors.Is(err, context.Canceled) || err != nil && ctx.Err() != nil {
		return errors.New("cancelled; no credential was stored")
	}
	if err != nil {
		return err
	}
	x.out.line("%s for %s in %s", x.out.Success.Render("Stored the credential"), provider, theme.Plain(x.store.Path()))
	if provider == "openai-codex" {
		x.out.line("Calls use your ChatGPT plan. Manage that at https://chatgpt.com/settings/usage")
	}
	switch status := x.store.Status(route); {
	case status.Problem != "":
		x.err.warning(provider + " " + status.Problem)
	case route.APIKey != "":
		x.err.warning(status.Origin() + " comes first; remove it to use the stored credential")
	}
	return nil
}

func (x *authApp) storeKey(ctx context.Context, provider string, fromStdin bool) (err error) {
	var key string
	switch {
	case term.IsTerminal(x.stdin.Fd()):
		key, err = x.readMasked(ctx, "API key for "+provider+": ")
	case fromStdin:
		key, err = x.readPipedKey(ctx)
	default:
		return misuse("there is no terminal to ask for the key; pipe it in with --api-key-stdin")
	}
	if err != nil {
		return err
	}
	return x.store.SaveKey(ctx, provider, key)
}

func (x *authApp) signIn(ctx context.Context, provider string, f loginFlags) error {
	f.Show = func(page, code string) {
		x.err.line("Open this page to sign in to %s:\n\n%s\n", provider, page)
		if code != "" {
			x.err.line("Enter the code %s there. Waiting…", x.err.Title.Render(code))
		} else {
			x.err.line("If the browser is on another machine, it ends on a page that does not load. Paste that page's address here.")
		}
		if !f.noBrowser {
			x.openBrowser(page)
		}
	}
	readLine := x.pipedLines()
	f.ReadPasted = func(ctx context.Context, complaint string) (string, error) {
		if complaint != "" {
			x.err.warning(complaint)
		}
		if term.IsTerminal(x.stdin.Fd()) {
			return x.readMasked(ctx, "Address: ")
		}
		return readLine(ctx)
	}
	return x.store.Login(ctx, provider, f.LoginOptions)
}

// openBrowser tries $BROWSER, or else the desktop's own opener. It takes the exported variables alone, as a folder's .env may be a stranger's.
func (x *authApp) openBrowser(page string) {
	getenv, opener := config.WithoutFile(x.environ).Getenv, ""
	switch {
	case !x.err.isTerminal() || getenv("SSH_CONNECTION") != "":
	case runtime.GOOS == "darwin":
		opener = "open"
	case getenv("DISPLAY")+getenv("WAYLAND_DISPLAY") != "":
		opener = "xdg-open"
	}
	if opener = cmp.Or(getenv("BROWSER"), opener); opener == "" {
		return
	}
	browser := exec.Command(opener, page)
	browser.Env = x.environ
	if browser.Start() == nil { // the address is on the screen either way
		go func() { _ = browser.Wait() }()
	}
}
