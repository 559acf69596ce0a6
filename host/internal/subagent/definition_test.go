package subagent

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/toolset/bundle"
)

func folder(t *testing.T, definitions string, files map[string]string) *config.Config {
	t.Helper()
	dir := t.TempDir()
	files[config.FileName] = `{"runtime": {"model": "ollama:m"}, "subagents": {"enabled": true, "definitions": [` + definitions + `]}}`
	if err := os.Mkdir(filepath.Join(dir, Dir), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load(config.Options{Path: dir, Environ: []string{"HOME=" + dir}})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func loadWithFiles(t *testing.T, cfg *config.Config) (Roster, string) {
	t.Helper()
	roster, err := Load(cfg)
	if err != nil {
		t.Fatal(err)
	}
	warnings := roster.AddLocalFiles(cfg)
	return roster, strings.Join(warnings, "\n")
}

func TestInvalidFileDisablesTheBuiltInAgentThatItReplaces(t *testing.T) {
	roster, _ := loadWithFiles(t, folder(t, "", map[string]string{"agents/general.md": "---\ndescription: Limited.\ntool: Read\n---\nHelp."}))
	if agent, err := roster.find(""); err == nil {
		t.Errorf("the default agent is %+v", agent)
	}
}

func TestAnAgentReadsTheSameHoweverItIsWritten(t *testing.T) {
	const plain = "---\nname: critic\ndescription: Use it: often\ntools: Read, mcp__git\nmodel: sonnet\ncolor: red\n---\nBe blunt.\n"
	want := config.Subagent{Name: "critic", Description: "Use it: often", Prompt: "Be blunt.", AllowedTools: []string{"Read", "mcp__git"}}
	for form, text := range map[string]string{
		"plain":        plain,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":       "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		"flow list":    "---\ndescription: \"Use it: often\"\ntools: [\"Read\", 'mcp__git__*'] # enough\nmodel: inherit\n---\n\nBe blunt.",
		"blocks":       "---\ndescription: >-\n  Use it:\n\n  often\ntools:\n- Read # files\n# - Bash\n- mcp__git\n---\nBe blunt.",
	} {
		roster, warnings := loadWithFiles(t, folder(t, "", map[string]string{"agents/critic.md": text, "agents/README.md": "About these.", "agents/._critic.md": "\x00"}))
		if got, _ := roster.find("Critic"); warnings != "" || !reflect.DeepEqual(got.Subagent, want) {
			t.Errorf("%s: got %+v, %v", form, got.Subagent, warnings)
		}
	}
}

func TestMistakesNameTheirFileAndLine(t *testing.T) {
	const start = "---\ndescription: |\n  Two\n  lines.\n"
	for text, want := range map[string]string{
		"Be blunt.":                                  "a.md:1: an agent needs a description",
		start + "Be blunt.":                          "a.md:1: the front matter is never closed",
		start + "---\n":                              "a.md:5: the agent has no instructions",
		start + "tool: Read\n---\nx":                 "a.md:5: tool: this key is not supported",
		start + "tools: Bash(git *)\n---\nx":         "a.md:5: tools: \"Bash(git\" is not a name",
		start + "tools: '*'\n---\nx":                 "a.md:5: tools: \"*\" is not a name",
		start + "model: nowhere:m\n---\nx":           "a.md:5: model: ",
		start + "effort: some\n---\nx":               "a.md:5: effort: it has to be one of",
		start + "maxTurns: 0\n---\nx":                "a.md:5: maxTurns: it has to be a whole number",
		start + "permissionMode: yolo\n---\nx":       "a.md:5: permissionMode: ",
		start + "tools: Read\ntools: Bash\n---\nx":   "a.md:6: \"tools\" is already set on line 5",
		start + "name: Worker\n---\nx":               "a.md: the name Worker is taken by subagents.definitions[0]",
		start + "---\n" + strings.Repeat("x", 1<<16): "limit",
	} {
		roster, warnings := loadWithFiles(t, folder(t, `{"name": "worker", "prompt": "Work."}`, map[string]string{"agents/a.md": text}))
		if len(roster) != len(builtin())+1 || !strings.Contains(warnings, want) {
			t.Errorf("%.80q: got %v, want %q", text, warnings, want)
		}
	}
}

func TestOwnAgentsReplaceBuiltInOnesAndBundlesDoNot(t *testing.T) {
	cfg := folder(t, `{"name": "explore", "promptPath": "agents/words.md", "allowedTools": []}`,
		map[string]string{"agents/words.md": "Think.", "bundled.md": "---\ndescription: Bundled.\n---\nRead ${CLAUDE_PLUGIN_ROOT}/a."})
	roster, warnings := loadWithFiles(t, cfg)
	if got, _ := roster.find("explore"); warnings != "" || got.Prompt != "Think." || got.AllowedTools == nil {
		t.Errorf("got %+v, %v", got, warnings)
	}
	path := cfg.Resolve("bundled.md")
	skipped := roster.AddBundledFiles(cfg, []bundle.Agent{{Name: "plan", Path: path}, {Name: "kit:plan", Path: path, Root: "/kit"}})
	if len(skipped) != 1 || len(roster) != 4 || roster[3].Prompt != "Read /kit/a." {
		t.Errorf("roster = %+v, warnings = %q", roster, skipped)
	}
}
