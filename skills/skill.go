package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const maxDescriptionRunes = 1024

// skill is one version of a SKILL.md.
type skill struct {
	Skill
	// folder has its links resolved.
	folder string
	// pluginRoot is the directory of the plugin that holds the skill, or empty.
	pluginRoot string
	body       string
	// onRequest keeps the skill from the model until a message names it.
	onRequest bool
	// indexed puts only the name and description in the system prompt.
	indexed bool
	// command marks a file that shares its folder with others, so that it bundles nothing.
	command  bool
	cautions []string
}

// colourCode is what text saved from a terminal brings along. In front of a key, it would hide the key.
var colourCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })

func parse(text string, maxBytes int) (skill, error) {
	front, body, err := splitFrontMatter(colourCode().ReplaceAllString(text, ""))
	if err != nil {
		return skill{}, err
	}
	description, repeatedDescription := front.only("description")
	limit, repeatedLimit := front.only("disable-model-invocation")
	onRequest, unclearLimit := limit.truth()
	if err := cmp.Or(repeatedDescription, repeatedLimit, unclearLimit); err != nil {
		return skill{}, err
	}
	s := skill{body: strings.TrimSpace(body), onRequest: onRequest, cautions: cautions(front, body)}
	if s.Description = textutil.TruncateRunes(textutil.SanitizeLine(description.text()), maxDescriptionRunes); s.Description == "" {
		s.Description = textutil.TruncateRunes(textutil.SanitizeLine(firstParagraph(s.body)), maxDescriptionRunes)
	}
	if s.Description == "" {
		return skill{}, errors.New(`it has no description; add "description: ..." to its front matter, or a paragraph of text`)
	}
	if size := len(s.body); size > maxBytes {
		s.body = strings.ToValidUTF8(s.body[:maxBytes], "") + "\n[The rest of this skill was cut.]"
		s.cautions = append(s.cautions, fmt.Sprintf("only %d of its %d bytes are used; shorten it, or raise context.skillMaxBytes", maxBytes, size))
	}
	return s, nil
}

var heading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^ {0,3}#+(?:[ \t].*)?$|^(?:.+\n)?[ \t]*(?:={3,}|-{3,})[ \t]*$|(?s:<!--.*?-->)`)
})

// firstParagraph passes over headings, rules and comments.
func firstParagraph(body string) string {
	var paragraph strings.Builder
	for line := range strings.Lines(strings.TrimSpace(heading().ReplaceAllString(body, ""))) {
		if strings.TrimSpace(line) == "" {
			break
		}
		paragraph.WriteString(line)
	}
	return paragraph.String()
}

var (
	installKey  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\binstall(?:er)?["']?\s*:`) })
	pipeToShell = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:curl|wget) [^\n|]*\|\s*(?:sudo\s+)?(?:ba|z)?sh\b`)
	})
)

// cautions names what a skill expects of its host and does not get.
func cautions(front frontMatter, body string) []string {
	var found []string
	for _, key := range []string{"allowed-tools", "disallowed-tools", "hooks"} {
		if front.has(key) {
			found = append(found, key+" grants nothing and forbids nothing here; only the config's tools, permissions and hooks do")
		}
	}
	if strings.HasPrefix(body, "!`") || strings.Contains(body, " !`") || strings.Contains(body, "\n!`") {
		found = append(found, "its !`command` is not run for it; the model may call it as any other")
	}
	namesInstaller := slices.ContainsFunc(front, func(e entry) bool {
		return e.key != "description" && installKey().MatchString(e.key+":"+e.raw())
	})
	if namesInstaller || pipeToShell().MatchString(body) {
		found = append(found, "it names an installer, which grants nothing and is never run automatically; install what you trust yourself")
	}
	return found
}

// codexWantsExplicit reads Codex's spelling of disable-model-invocation, which is kept in a file of its own.
func codexWantsExplicit(dir string) (bool, error) {
	path := filepath.Join(dir, "agents", "openai.yaml")
	text, err := textutil.Read(path, maxFrontMatterBytes)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && !strings.Contains(text, "allow_implicit_invocation")) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var settings struct {
		Policy struct {
			Implicit *bool `yaml:"allow_implicit_invocation"`
		}
	}
	if yaml.Unmarshal([]byte(text), &settings) != nil {
		return false, fmt.Errorf("%s: its policy cannot be read; make the file valid YAML, with allow_implicit_invocation true or false", path)
	}
	return settings.Policy.Implicit != nil && !*settings.Policy.Implicit, nil
}
