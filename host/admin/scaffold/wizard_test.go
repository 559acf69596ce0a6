package scaffold_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const (
	startPrompt = "How would you like to start?"
	modelPrompt = "Which model should it use?"
	nextPrompt  = "What next?"
	neither     = up + enter
)

func (w *world) isEmpty() {
	w.t.Helper()
	if files := w.files(); len(files) > 0 {
		w.t.Fatalf("the folder holds %v", files)
	}
}

func TestQuickPathReachesAVerifiedChat(t *testing.T) {
	for name, local := range map[string]bool{"a local server": true, "a key in the shell": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			server, ref := w.cloud, "anthropic:claude-sonnet-4-6"
			if w.environ = append(w.environ, "ANTHROPIC_API_KEY="+cloudKey); local {
				w = newWorld(t, nil, "vectors", "qwen3:8b")
				server, ref = w.ollama, "ollama:qwen3:8b"
			}
			term := w.open("init")
			term.on(startPrompt, enter)
			if !local {
				term.see("cloud, $3/$15")
			}
			term.on("❯ "+ref, enter)
			if !local {
				term.on("Copy ANTHROPIC_API_KEY into .env?", enter)
			}
			term.see("Creation review", "mono-agent.config.json", "skills/mono-agent-memory/SKILL.md", "MONO_AGENT_WEBHOOK_API_KEY", "1 real call")
			w.isEmpty()
			term.on("Create juniper?", enter)
			term.on(nextPrompt, enter)
			if _, output := term.state(); term.prompts > 5 || strings.Contains(output, cloudKey) {
				t.Errorf("%d prompts, or the key was shown", term.prompts)
			}
			t.Logf("%d prompts", term.prompts)
			term.on("Write a message", "hi")
			term.on("❯ hi", enter)
			term.see("All is well.")
			requests := server.Requests()
			if len(requests) != 2 || len(requests[0].Tools) != 0 || len(requests[1].Body) >= 10_000 || !strings.Contains(requests[1].System, "mono-agent-configure") {
				t.Fatalf("the server got %+v", requests)
			}
			t.Logf("the request for hi has %d bytes", len(requests[1].Body))
			if info, err := os.Stat(filepath.Join(w.dir, ".env")); err != nil || info.Mode().Perm() != 0o600 || local == (w.config().Getenv("ANTHROPIC_API_KEY") == cloudKey) {
				t.Errorf(".env is %v, %v", info, err)
			}
		})
	}
}

func TestFullPath(t *testing.T) {
	w := newWorld(t, nil, "vectors", "qwen3:8b")
	term := w.open("init")
	term.on(startPrompt, down, enter)
	term.on("What is its name?", "Zoë", enter)
	term.on("What is its Role?", "\x1b[200~Plan trips.\r\nBe brief.\x1b[201~", enter)
	term.on(modelPrompt, down, enter)
	term.on("should Ollama download?", "absent", enter)
	term.on("file does not exist", down, enter)
	term.on("should Ollama download?", "big:70b", enter)
	term.see("50%", "2.0 GB of 4.0 GB")
	close(w.pulled)
	term.on("How hard should ollama:big:70b think?", down, down, down, enter)
	term.on("No fallback", down, enter)
	term.on("Which model should take over?", down, down, enter)
	term.on("❯ anthropic", enter)
	term.on("API key for anthropic", cloudKey, enter)
	term.on("2 from anthropic", "haiku", enter)
	term.on("How hard should anthropic:claude-haiku-4-5 think?", enter)
	term.on("Remove anthropic", enter)
	term.on("Where else should it answer?", down, " ", down, " ", down, " ", down, " ", enter)
	term.on("Telegram bot token", "123456:wrong-token", enter)
	term.on("Telegram refused the token: Unauthorized", telegramToken, enter)
	term.see("@juniper_bot")
	term.on("Who may talk to it on Telegram?", down, enter)
	term.on("Which Telegram chats", "42, -7", enter)
	term.on("Create the app", enter)
	term.on("Slack bot token", "xoxb-right-token", enter)
	term.on("Slack app token", "xapp-right-token", enter)
	term.on("Which Slack channels", "C01", enter)
	term.on("When should it run?", "daily", enter)
	term.on("✗ cron.expression", "\x15", "0 9 * * 1", enter)
	term.on("Europe/Oslo", enter)
	term.on("What should it do then?", enter)
	term.on("Should it remember", up, enter)
	term.on("❯ ollama:vectors", enter)
	term.on("Which tools", enter)
	term.on("When should it ask", up, enter)
	term.on("run in a sandbox?", enter)
	term.on("Never ask, and no sandbox?", down, enter)
	term.on("Are you sure?", enter)
	term.on("choose a sandbox", enter)
	term.on("Never ask, and no sandbox?", down, enter)
	term.on("Are you sure?", down, enter)
	term.on("How much may it spend", "5", enter)
	term.on("for dollars, write $5", "$ 2M tokens", enter)
	term.see("2 real calls")
	w.isEmpty()
	term.on("Create Zoë?", enter)
	term.on(nextPrompt, neither)
	output, cfg, files := term.exits(0), w.config(), w.files()

	got := fmt.Sprint(
		cfg.Runtime.Model, cfg.Runtime.Fallbacks, cfg.Runtime.Effort, cfg.Telegram.AllowedChatIDs, cfg.Slack.AllowedChannelIDs, cfg.Budget,
		[]any{cfg.Cron.Expression, cfg.Cron.Timezone, cfg.Memory.Mode, cfg.Memory.Embeddings.Model, cfg.Memory.Embeddings.Dim, cfg.Permissions.Mode, cfg.OpenAIAPI.APIKey != ""},
	)
	if want := "ollama:big:70b[{anthropic:claude-haiku-4-5  1}]low[42 -7] [C01] {5 2000000 0} [0 9 * * 1 Europe/Oslo bujo vectors 3 bypassPermissions true]"; got != want {
		t.Errorf("the config has\n%s, want\n%s", got, want)
	}
	contains(t, files["IDENTITY.md"], "# Zoë\n\n## Role\n\nPlan trips.\nBe brief.\n")
	for _, secret := range []string{cloudKey, telegramToken, "xoxb-right-token", "xapp-right-token"} {
		if contains(t, files[".env"], secret); strings.Contains(output+files[config.FileName], secret) {
			t.Errorf("%s is on the screen or in the config", secret)
		}
	}
	if calls := len(w.ollama.Requests()) + len(w.cloud.Requests()); calls != 2 || strings.Contains(output, "\x1b[?1049h") {
		t.Errorf("%d calls, or the alternate screen was used", calls)
	}
}

func TestEscGoesBackOneStep(t *testing.T) {
	w := newWorld(t, nil, "one", "two")
	term := w.open("init")
	term.on(startPrompt, up, enter)
	term.on("What is its name?", "Ada", enter)
	term.on("careful programmer", enter)
	term.on(modelPrompt, down, enter)
	term.on("How hard should ollama:two", esc)
	term.on("❯ ollama:two", esc)
	term.on("What is its Role?", esc)
	term.on("❯ Ada", esc)
	term.on("❯ code-sandbox", down, enter)
	term.on("❯ ollama:one", enter)
	term.on("Create juniper?", esc)
	term.on(modelPrompt, down, enter)
	term.on("Create juniper?", enter)
	term.on(nextPrompt, neither)
	term.exits(0)
	if cfg := w.config(); cfg.Runtime.Model != "ollama:two" || cfg.Sandbox != nil {
		t.Errorf("the config has %s and %v", cfg.Runtime.Model, cfg.Sandbox)
	}
}

func TestFailedReadinessKeepsProvenRoutes(t *testing.T) {
	var tries atomic.Int32
	called := make(chan struct{}, 3)
	w := newWorld(t, func(r fakemodel.Request) fakemodel.Reply {
		if r.Model == "good" {
			return fakemodel.Reply{Text: "ready"}
		}
		called <- struct{}{}
		return []fakemodel.Reply{{Status: 500, Error: "out of memory"}, {Hang: true}, {Text: "ready"}}[tries.Add(1)-1]
	}, "flaky", "good")
	term := w.open("init")
	term.on(startPrompt, enter)
	term.on(modelPrompt, enter)
	term.on("Create juniper?", down, enter)
	term.on("like to change?", down, enter)
	term.on(modelPrompt, enter)
	term.on("How hard", enter)
	term.on("No fallback", down, enter)
	term.on("❯ ollama:good", enter)
	term.on("How hard should ollama:good", enter)
	term.on("Remove ollama:good", enter)
	term.on("like to change?", enter)
	term.on("2 real calls", enter)
	term.see("Not ready", "ollama:good answered")
	w.isEmpty()
	term.on("out of memory", enter)
	term.see("Waiting up to 240 s for ollama:flaky")
	<-called
	<-called
	term.on("interrupt", esc)
	term.on("was interrupted", down, enter)
	term.on("like to change?", up, enter)
	term.on("1 real call", enter)
	term.on(nextPrompt, neither)
	term.exits(0)
	if calls := len(w.ollama.Requests()); calls != 4 {
		t.Errorf("%d calls, want three to the flaky route and one to the good", calls)
	}
}

func TestRefusedKeyCanBeReplaced(t *testing.T) {
	w := newWorld(t, nil)
	w.write(".env", "# mine\r\nexport ANTHROPIC_API_KEY=sk-ant-stale-key\r\nOTHER=1")
	term := w.open("init")
	term.on(startPrompt, enter)
	term.on("anthropic gave no list", "anthropic:claude-haiku-4-5", enter)
	term.on("Create juniper?", enter)
	term.on("Use another key", down, enter)
	term.on("API key for anthropic", cloudKey, enter)
	term.on("Create juniper?", enter)
	term.on(nextPrompt, neither)
	if strings.Contains(term.exits(0), "stale-key") {
		t.Error("the server's echo of the key was shown")
	}
	contains(t, w.files()[".env"], "# mine\r\nexport ANTHROPIC_API_KEY="+cloudKey+"\r\nOTHER=1\r\nMONO_AGENT_WEBHOOK_API_KEY=")
}

func TestCancelLeavesTheFolderUntouched(t *testing.T) {
	for name, cancel := range map[string]func(*terminal){
		"at the review": func(term *terminal) { term.on("Create juniper?", up, enter) },
		"after a failed check": func(term *terminal) {
			term.on("Create juniper?", enter)
			term.on("Not ready", up, enter)
		},
		"with Ctrl+C": func(term *terminal) {
			term.on("Create juniper?", ctrlC)
			term.on("Quit setup?", enter)
			term.on("ctrl+c quit", ctrlC)
			term.on("Quit setup?", "y")
		},
		"with a signal": func(term *terminal) { must(term.t, term.cmd.Process.Signal(syscall.SIGTERM)) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fakemodel.Replies(fakemodel.Reply{}), "mute")
			w.write("IDENTITY.md", "mine")
			w.write(".env", "A=1")
			before := w.files()
			term := w.open("init")
			term.on(startPrompt, enter)
			term.on(modelPrompt, enter)
			term.see("the Role will not be written", "Create juniper?")
			cancel(term)
			if contains(t, term.exits(1), "Nothing was written", "\x1b[?25h"); !maps.Equal(before, w.files()) {
				t.Errorf("the folder holds %v", w.files())
			}
		})
	}
}

func TestNoModelOffersTheDemo(t *testing.T) {
	w := newWorld(t, nil)
	term := w.open("init")
	term.on(startPrompt, enter)
	term.on("install Ollama", up, enter)
	term.on("scripted demo, not an AI", enter)
	term.on(nextPrompt, neither)
	if output := term.exits(0); strings.Contains(output, "is ready") || w.config().Runtime.Model != "demo:tour" {
		t.Errorf("the demo was called ready, or not chosen:\n%s", output)
	}
}

func TestPlainMode(t *testing.T) {
	for _, how := range []string{"--accessible", "ACCESSIBLE=1", "TERM=dumb"} {
		t.Run(how, func(t *testing.T) {
			w, args := newWorld(t, nil), []string{"init", how}
			if how[0] != '-' {
				w.environ, args = append(w.environ, how), args[:1]
			}
			term := w.open(args...)
			term.onPlain("Enter for 1:", ctrlC)
			term.onPlain("Quit setup?", enter)
			term.onPlain("stay:\nNumber", "2", enter)
			term.onPlain("Enter for juniper", "back", enter)
			term.onPlain("Enter for 2:", "1", enter)
			term.onPlain("words to search for", "1", enter)
			term.onPlain("Which provider?", "1", enter)
			term.onPlain("which is not shown", cloudKey, enter)
			term.onPlain("2. anthropic:claude-haiku", "haiku", enter)
			term.onPlain("1. anthropic:claude-haiku", enter)
			term.onPlain("3. Cancel without writing", enter)
			term.onPlain("1. Finish", enter)
			if output := term.exits(0); strings.Contains(output, esc) || strings.Contains(output, cloudKey) || w.config().Runtime.Model != "anthropic:claude-haiku-4-5" {
				t.Errorf("an escape code or the key was shown, or the model is wrong:\n%q", output)
			}
		})
	}
}

func TestConfigure(t *testing.T) {
	const before = "\uFEFF{\r\n\t// mine\r\n\t\"runtime\": {\r\n\t\t\"model\": \"ollama:one\", // the first\r\n\t\t\"fallbacks\": [{\"model\": \"ollama:spare\", \"attempts\": 3}],\r\n\t},\r\n}\r\n"
	w := newWorld(t, nil, "one", "two")
	w.write(config.FileName, before)
	w.write("IDENTITY.md", "# J\n\n## Role\n\nOld.\n\n## Rules\n\nKeep.\n")
	w.open("start", "--foreground").see("Ctrl+C")

	term := w.open("configure", "budget")
	term.on("How much", enter)
	contains(t, term.exits(0), "Nothing has changed")

	term = w.open("configure", "model")
	term.on("❯ ollama:one", down, enter)
	term.on("How hard", enter)
	term.on("Remove ollama:spare", enter)
	term.see(`-        "model": "ollama:one"`, `+        "model": "ollama:two"`, "1 real call")
	term.on("Save these changes?", enter)
	term.on("Reload it now?", enter)
	contains(t, term.exits(0), "Reloaded.")
	contains(t, w.run(0, "status"), "ollama:two")
	if got := w.files()[config.FileName]; got != strings.Replace(before, ":one", ":two", 1) || len(w.ollama.Requests()) != 1 {
		t.Errorf("after %d calls the config is %q", len(w.ollama.Requests()), got)
	}

	term = w.open("configure")
	term.on("like to change?", enter)
	term.on("What is its name?", enter)
	term.on("What is its Role?", " And new.", enter)
	term.on("like to change?", enter)
	term.on("+Old. And new.", enter)
	term.on("Reload it now?", down, enter)
	term.exits(0)
	contains(t, w.files()["IDENTITY.md"], "# J\n\n## Role\n\nOld. And new.\n\n## Rules\n\nKeep.\n")
	contains(t, w.run(0, "config", "history"), "configure")
}

func TestAuthFlagStoresAKey(t *testing.T) {
	w := newWorld(t, nil)
	term := w.open("init", "--model", "openai:gpt-5-mini", "--auth")
	term.on("API key for openai", "sk-a-key-for-later", enter)
	contains(t, term.exits(0), "Nothing has been tried yet")
	contains(t, w.run(0, "auth", "status", "openai"), "a stored key")
}
