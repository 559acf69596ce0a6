package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/mono-agent/mono-agent/host/admin/trust"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func TestEveryFileReadsAsEditorsSaveIt(t *testing.T) {
	const key = "sk-0123456789"
	model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: req.System + "\n" + req.Last().Text}
	}, fakemodel.Key(key))
	files := map[string]string{
		"mono-agent.config.json": fmt.Sprintf(`{"agent": {"name": "Zoë’s café"}, // a note
			"runtime": {"model": "fake:m"}, "providers": {"fake": {"type": "openai_compat", "baseUrl": %q, "apiKeyEnv": "FAKE_KEY"}},
			"context": {"soulPath": "SOUL.md", "skillsRoot": "skills", "selectedSkills": ["report"], "bundles": ["kit"]},
			"subagents": {"enabled": true}, "webhook": {"enabled": true}, "memory": {"path": "notes"}, "tools": {"mcpConfigPath": "mcp.json"}}`, model.URL),
		".env":                           "FAKE_KEY=" + key + "\n# café",
		"IDENTITY.md":                    "You run a café.\nBe kind.",
		"SOUL.md":                        "Serve no décaf.\nEver.",
		"AGENTS.md":                      "Test naïvely.\n@more.md",
		"more.md":                        "Then sauté.",
		"skills/report/SKILL.md":         "---\ndescription: The weekly résumé.\n---\nCollect it.",
		"agents/critic.md":               "---\ndescription: Finds a cliché.\ntools:\n  - Grep\n---\nBe harsh.",
		"mcp.json":                       "{\"mcpServers\": {\n\"files\": {\"command\": \"no-such-café\"}}}",
		"webhook/deploy.md":              "---\npath: /deploy\n---\nRead this exposé.",
		"cron/digest.md":                 "---\nexpression: 0 8 * * 1\n---\nWrite a précis.",
		"notes/daily/2026-03-02.md":      "- – Zoë likes pears\n  <!--mem id=m1 created=2026-03-02-->\n- – And figs\n  <!--mem id=m2 created=2026-03-02-->",
		"ids.txt":                        "m1\nm2",
		"kit/.claude-plugin/plugin.json": "{\n\"name\": \"tray\"}",
		"kit/commands/greet.md":          "---\ndescription: Greets.\n---\nSay olá.",
		"kit/hooks/hooks.json":           "{\"hooks\": {\"UserPromptSubmit\": [\n{\"hooks\": [{\"type\": \"command\", \"command\": \"echo voilà\"}]}]}}",
	}
	for name, form := range map[string]struct {
		encoding.Encoding
		newline, end string
	}{
		"no last line end": {unicode.UTF8, "\n", ""},
		"BOM and CRLF":     {unicode.UTF8BOM, "\r\n", "\r\n"},
		"CR":               {unicode.UTF8, "\r", "\r"},
		"UTF-16":           {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\r\n", "\r\n"},
		"UTF-16BE":         {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "\n", "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			for path, text := range files {
				must(0, os.MkdirAll(filepath.Dir(filepath.Join(f.dir, path)), 0o700))
				f.write(path, must(form.NewEncoder().String(strings.ReplaceAll(text, "\n", form.newline)+form.end)))
			}
			cfg := must(config.Load(config.Options{Path: must(filepath.EvalSymlinks(f.dir)), Environ: []string{"HOME=" + f.home}}))
			must(0, must(trust.Examine(cfg, f.home)).Trust())
			for _, step := range [][]string{
				{"config agent.name", "Zoë’s café"},
				{"validate", `"no-such-café" was not found`},
				{"cron list --json", `"expression":"0 8 * * 1"`, `"prompt":"Write a précis."`},
				{"memory forget prepare --ids-file ids.txt --reason old --plan plan.json", "Zoë likes pears", "And figs"},
				{
					"ask /tray:greet", "You run a café.\nBe kind.", "Serve no décaf.\nEver.", "Test naïvely.", "Then sauté.",
					`description="The weekly résumé."`, "Finds a cliché. Tools: Grep", "Say olá.", "voilà",
				},
			} {
				out, _ := f.run(0, strings.Fields(step[0])...)
				expectText(t, out, step[1:]...)
			}
			running := f.start()
			running.url = strings.TrimSuffix(running.url, "/webhook/invoke") + "/deploy"
			expectText(t, running.post(`{"text": "Hi"}`).Text, "Read this exposé.\n\nHi")
		})
	}
}
