package config

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestDefaults(t *testing.T) {
	cfg := files{FileName: minimal}.load(t)
	equal(t, cfg.Runtime.Retry, Retry{PrimaryAttempts: 2, BackoffMs: 1000, MaxBackoffMs: 15000})
	equal(t, cfg.Runtime.Timeouts, Timeouts{IdleMs: 120000})
	equal(t, cfg.Runtime.Compaction, Compaction{Enabled: true, TriggerRatio: 0.7, FixedOverheadEnabled: true})
	equal(t, cfg.Context.IdentityPath, "./IDENTITY.md")
	equal(t, cfg.Tools.AllowedTools, []string{"*"})
	equal(t, cfg.Permissions.Mode, "default")
	equal(t, cfg.Webhook.Listener, Listener{Host: "127.0.0.1"})
	equal(t, cfg.Sandbox, nil)
	equal(t, cfg.Memory, nil)
	equal(t, cfg.Telegram.Reactions, nil)
	expect(t, append(cfg.Warnings, cfg.Inert()...))
}

func TestEmptyValuesKeepTheirMeaning(t *testing.T) {
	cfg := with(`"sandbox": {}, "tools": {"allowedTools": []}, "webhook": {"maxRunMs": 0, "path": " "}, "continuations": {}`).load(t)
	equal(t, cfg.Sandbox.Mode, "native")
	equal(t, cfg.Sandbox.DenyWrite, []string{".env", ".env.*", ".git/config", ".git/hooks/**"})
	equal(t, cfg.Tools.AllowedTools, []string{})
	equal(t, cfg.Webhook.MaxRunMs, 0)
	for key, want := range map[string]bool{"continuations": true, "webhook": true, "webhook.maxRunMs": true, "webhook.path": false, "tui": false} {
		if cfg.IsSet(key) != want {
			t.Errorf("IsSet(%s) = %v", key, !want)
		}
	}
}

func TestOldSpellings(t *testing.T) {
	cfg := fixture(t, "old-local.json").load(t)
	equal(t, cfg.Runtime.Model, "studio:mistralai/ministral-8b")
	equal(t, cfg.Runtime.Fallbacks, []Fallback{{"anthropic:claude-haiku-4-5", "low", 1}, {"ollama:gemma3:4b", "low", 1}})
	equal(t, cfg.Permissions.Mode, "acceptEdits")
	equal(t, cfg.Tools.AllowedTools, []string{"Read", "RunHistory", "TelegramSendFile"})
	equal(t, cfg.Tools.Web.Search.SearXNG.Endpoint, "http://127.0.0.1:8088")
	expect(t, cfg.Warnings,
		`:4: runtime.model…Write "studio:mistralai/ministral-8b"`,
		":6: runtime.fallbackModels…Use runtime.fallbacks", `:6:…Write "anthropic:`, `:6:…Write "ollama:gemma3:4b"`,
		":7:…Use permissions.mode", ":11:…Use providers.<id>",
		`:29:…"RunHistory"`, `:29:…"TelegramSendFile"`, `:29:…"TelegramSendFile"`,
		":30:…searxng.endpoint", ":32: memory.reflection…no effect…memory.consolidation")
}

func TestOldAndNewSpellingTogether(t *testing.T) {
	both := files{FileName: `{"runtime": {"model": "ollama:m", "permissionMode": "plan"}, "permissions": {"mode": "default"}}`}
	cfg := both.load(t)
	equal(t, cfg.Permissions.Mode, "default")
	expect(t, cfg.Warnings, "old spelling", "the old one is ignored")
	equal(t, both.load(t, "MONO_AGENT_PERMISSION_MODE=auto").Permissions.Mode, "auto")
}

func TestChatAssistant(t *testing.T) {
	cfg := fixture(t, "chat-assistant.json").load(t)
	equal(t, cfg.Telegram.AllowedChatIDs, []string{"42", "-1001234567890123"})
	equal(t, cfg.Telegram.Reactions, &Reactions{true, true, true})
	equal(t, cfg.Memory.Embeddings.Model, "nomic-embed-text:v1.5")
	equal(t, cfg.Cron.Jobs[0].CronOptions, CronOptions{Timezone: "UTC", Notify: true, NotifyFailureCooldownHours: 6})
	expect(t, cfg.Warnings)
	expect(t, with(`"providers": {"piNative": {}}, "telegram": {}, "cron": {}`).load(t).Inert(), ":2: providers.piNative: has no effect")
}

func TestEveryBlock(t *testing.T) {
	cfg := fixture(t, "every-block.json").load(t, "MONO_AGENT_A2A_PORT=5000")
	for _, key := range rootField().currentKeys() {
		if !cfg.IsSet(key) {
			t.Errorf("the fixture lacks %s", key)
		}
	}
	plugins := cfg.Channels.Plugins
	equal(t, plugins[0].WhatsApp, &WhatsApp{AllowAllChats: true, GroupMode: "mention"})
	equal(t, plugins[1].A2A.Provider.Port, 5000)
	equal(t, plugins[2], Plugin{Package: "some-other-adapter", Config: map[string]any{"room": 7.0}})
	equal(t, cfg.Hooks.PreToolUse, []HookGroup{{"Bash|Exec", []Hook{{Type: "command", Command: "./check.sh", Timeout: 2.5}}}})
	equal(t, cfg.Telegram.Reactions, &Reactions{Working: true, Error: true})
	equal(t, cfg.Artifacts.MemoryRetention.DryRun, true)
	expect(t, cfg.Warnings)
}

func utf16LE(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestInvalidEncodingIsReportedWithItsLine(t *testing.T) {
	for _, name := range []string{FileName, ".env", "cron/job.md"} {
		directory := files{FileName: `{"runtime": {"model": "ollama:m"}}`}
		directory[name] = "\n# Caf\xe9\n"
		expect(t, directory.problems(t), name+":2:…convert it to UTF-8")
	}
}

func TestRetiredKeysAreErrors(t *testing.T) {
	expect(t, with(`"live": {"enabled": true}`).problems(t), "live…retired…mono-agent tui")
	directory := files{FileName: `{"runtime": {"model": "ollama:m", "executionMode": "sdk"}}`}
	expect(t, directory.problems(t), "runtime.executionMode…retired…Remove it")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"BOM and CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16":       func(s string) string { return utf16LE("\uFEFF" + s) },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := files{
				FileName:       save("// mine [\n{\"agent\": {\"name\": \"Café\",},\n/* on { */ \"webhook\": {\"enabled\": true, \"port\": 8e3}} // end"),
				".env":         save("export MONO_AGENT_MODEL='ollama:é'\n"),
				"webhook/a.md": save("---\npath: /a\n---\né\né\n"),
			}.load(t)
			equal(t, []string{cfg.Agent.Name, cfg.Runtime.Model, cfg.WebhookEndpoints()[1].Prompt}, []string{"Café", "ollama:é", "é\né"})
			equal(t, setting(t, cfg, "webhook.port"), Setting{Key: "webhook.port", Value: 8000, Source: SourceJSON, Origin: cfg.Path + ":3"})
		})
	}
}

func TestFindingTheFiles(t *testing.T) {
	dir := files{"My Agent/" + FileName: minimal, "My Agent/.env": "A=beside", "other.env": "A=given"}.write(t)
	t.Setenv("MONO_AGENT_NAME", "from the process")
	t.Chdir(dir)
	if _, err := Load(Options{}); !errors.Is(err, ErrMissing) || !strings.Contains(err.Error(), "mono-agent init") {
		t.Errorf("empty folder: %v", err)
	}
	if _, err := Load(Options{Path: "My Agent", EnvFile: "none.env"}); err == nil || errors.Is(err, ErrMissing) {
		t.Errorf("missing env file: %v", err)
	}
	for envFile, want := range map[string]string{"": "beside", "other.env": "given"} {
		cfg, err := Load(Options{Path: "My Agent/" + FileName, EnvFile: envFile, Environ: []string{"HOME=/home/u"}})
		if err != nil {
			t.Fatal(err)
		}
		home := filepath.Join(dir, "My Agent")
		equal(t, cfg.Environ(), []string{"A=" + want, "HOME=/home/u"})
		equal(t, []string{cfg.DisplayName(), cfg.SourceID(), cfg.StateDir()}, []string{"My Agent", "my-agent", home + "/.mono-agent"})
		for path, resolved := range map[string]string{"": "", ".": home, "../x": dir + "/x", "/x/": "/x", "~": "/home/u", "~/x": "/home/u/x", "~x": home + "/~x"} {
			equal(t, cfg.Resolve(path), resolved)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	dir := fixture(b, "chat-assistant.json").and(".env", "ANTHROPIC_API_KEY=k\nMONO_AGENT_TELEGRAM_BOT_TOKEN=t\n").write(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Load(Options{Path: dir}); err != nil {
			b.Fatal(err)
		}
	}
}
