package skills

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// hostPrefixes are the prefixes of agent hosts' variables, as in CLAUDE_SKILL_DIR. Any other prefix marks a script's own variable.
const hostPrefixes = `CLAUDE|CODEBUDDY|CODEX|COPILOT|CURSOR|DROID|GEMINI|HERMES|KIMI|OPENCLAW|QODER|QWEN`

// placeholderPattern matches a name in braces or after $. Exactly one of its groups holds the name.
var placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
	const variable = `(?:(?:` + hostPrefixes + `)_)?(?:SKILL_DIR|SKILL_ROOT|PLUGIN_ROOT)`
	const name = `(` + variable + `|baseDir|skill_dir|skillDir|extensionPath)`
	return regexp.MustCompile(`\$\{` + name + `(?::?-[^{}\n]*)?\}|\{\{ ?` + name + ` ?\}\}|\{` + name + `\}|\$(` + variable + `)\b`)
})

// installPathPattern matches a skill's directory under Codex's home or a plugin's root. Its group is the skill's name.
var installPathPattern = sync.OnceValue(func() *regexp.Regexp {
	const variable = `(?:CODEX_HOME|(?:` + hostPrefixes + `)_PLUGIN_ROOT)`
	return regexp.MustCompile(`\$(?:` + variable + `|\{` + variable + `(?::?-[^{}\n]*)?\})/skills/([\w-]+(?:\.[\w-]+)*)`)
})

// ExpandPlaceholders replaces other hosts' placeholders in text with skillDirectory or pluginRoot.
// It keeps a placeholder whose value is empty, and one without a host prefix that text assigns as a variable.
func ExpandPlaceholders(text, skillDirectory, pluginRoot string) string {
	if !strings.ContainsAny(text, "${") {
		return text
	}
	text = installPathPattern().ReplaceAllStringFunc(text, func(match string) string {
		if filepath.Base(match) == filepath.Base(skillDirectory) {
			return skillDirectory
		}
		return match
	})
	values := map[string]string{}
	return placeholderPattern().ReplaceAllStringFunc(text, func(match string) string {
		name := strings.Join(placeholderPattern().FindStringSubmatch(match)[1:], "")
		value, resolved := values[name]
		if !resolved {
			value = resolvePlaceholder(text, name, skillDirectory, pluginRoot)
			values[name] = value
		}
		if value == "" {
			return match
		}
		return value
	})
}

func resolvePlaceholder(text, name, skillDirectory, pluginRoot string) string {
	hasHostPrefix := strings.Count(name, "_") == 2
	switch {
	case !hasHostPrefix && regexp.MustCompile(`\b`+name+`\s*=`).MatchString(text):
		return ""
	case strings.HasSuffix(name, "PLUGIN_ROOT"), name == "extensionPath":
		return pluginRoot
	}
	return skillDirectory
}
