package skills_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/skills"
)

func TestPlaceholdersOfOtherHostsExpandInSelectedSkills(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	for _, placeholder := range []string{
		"${CLAUDE_SKILL_DIR}", "$CLAUDE_SKILL_DIR", "${CLAUDE_SKILL_DIR:-$HOME/x}", "{baseDir}", "${baseDir}", "${HERMES_SKILL_DIR}",
		"${KIMI_SKILL_DIR}", "{{SKILL_DIR}}", "$SKILL_DIR", "{skill_dir}", "${CLAUDE_PLUGIN_ROOT}/skills/pdf", "${PLUGIN_ROOT}/skills/pdf",
		"${extensionPath}/skills/pdf", "$CODEX_HOME/skills/pdf", "${CODEX_HOME:-$HOME/.codex}/skills/pdf",
	} {
		text := "Run " + placeholder + "/run.sh now."
		files{"skills/pdf/SKILL.md": "---\ndescription: PDFs.\n---\n" + text, "skills/pdf/more.md": text, "skills/pdf/run.sh": text}.write(t, root)
		expected := "Run " + root + "/skills/pdf/run.sh now."
		library := open(t, root+"/skills", "full", "pdf")
		wantAll(t, library.Prompt(), expected)
		for file, expected := range map[string]string{"": expected, "more.md": expected, "run.sh": text} {
			content, err := library.Read("pdf", file)
			check(t, err)
			wantAll(t, content, expected)
		}
	}
}

func TestVariablesOfScriptsAreNotPlaceholders(t *testing.T) {
	for _, text := range []string{
		"SKILL_DIR=/tmp/new; mkdir $SKILL_DIR", "const baseDir = cwd(); open(`${baseDir}/x`)", "cp x ${TARGET_SKILL_DIR}",
		"$SKILL_DIRECTORY", "$CODEX_HOME/skills/pdf-tools/x", "${CLAUDE_PLUGIN_ROOT}/x",
	} {
		if expanded := skills.ExpandPlaceholders(text, "/skills/pdf", ""); expanded != text {
			t.Errorf("%q became %q", text, expanded)
		}
	}
}

func TestBundledSkillsAreIndexedUnderFullDisclosure(t *testing.T) {
	root, err := filepath.EvalSymlinks(files{"own/SKILL.md": "---\ndescription: Own.\n---\nOwn body."}.write(t, t.TempDir()))
	check(t, err)
	options := skills.Options{Root: root, Selected: []string{"own"}, Disclosure: "full"}
	for i := range 15 {
		file := fmt.Sprintf("plugin/skills/s%d/SKILL.md", i)
		files{file: "---\ndescription: Bundled.\n---\n" + strings.Repeat("Bundled body. ", 700)}.write(t, root)
		options.Bundled = append(options.Bundled, skills.Bundled{Name: fmt.Sprint("plugin:s", i), File: filepath.Join(root, file), Root: root + "/plugin"})
	}
	library, err := skills.Open(options)
	check(t, err)
	wantAll(t, library.Prompt(), "Own body.", "call ReadSkill", "- plugin:s14: Bundled.", "!Bundled body.")
	wantAll(t, library.Requested("use $s3"), "Bundled body.")
	if !library.NeedsRead() {
		t.Error("ReadSkill is not offered")
	}
}
