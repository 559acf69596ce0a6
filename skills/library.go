// Package skills loads folders of instructions, each with a SKILL.md, and words them for a model.
// A skill is untrusted text: nothing in one is run, and nothing in one changes what the agent may do.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
)

const defaultMaxBytes = 48_000

// Options is the skill keys of the context block.
type Options struct {
	// Root is the folder that holds a folder for each skill.
	Root     string
	Selected []string
	// MaxBytes cuts each skill's body. Zero means 48,000.
	MaxBytes int
	// Disclosure is "full", the default, or "index". It applies to Selected; Bundled are always indexed.
	Disclosure string
	// Bundled join the selected skills.
	Bundled []Bundled
}

// Bundled is a skill or a command that a bundle brings.
type Bundled struct {
	// Name is bundle:name. File is its Markdown, and Root the bundle's folder, both with their links resolved.
	Name, File, Root string
	// Command marks a file that stands alone, and that the model sees only when a message names it.
	Command bool
}

// Skill is what a person sees of a skill. The description is one line.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Library is the selected skills. It follows their files, and is safe for concurrent use.
type Library struct {
	needsRead bool

	mu       sync.Mutex
	sources  []*source
	skills   []skill // replaced whole, so that a caller may keep it
	prompt   string
	warnings []string
}

// Open loads the selected skills. Its error has a line for each name that matches no skill.
// A skill whose files are invalid is omitted, with a warning.
func Open(options Options) (*Library, error) {
	switch {
	case !slices.Contains([]string{"", "full", "index"}, options.Disclosure):
		return nil, fmt.Errorf("context.skillDisclosure is %q; use full or index", options.Disclosure)
	case options.MaxBytes < 0:
		return nil, errors.New("context.skillMaxBytes is negative; give a number of bytes")
	case options.Root == "" && len(options.Selected) > 0:
		return nil, errors.New(`skills are selected but context.skillsRoot is not set; set it to their folder, such as "./skills"`)
	}
	l := &Library{}
	var problems []error
	for i, name := range options.Selected {
		if slices.Contains(options.Selected[:i], name) {
			continue
		}
		s, err := openSource(options.Root, name, cmp.Or(options.MaxBytes, defaultMaxBytes))
		if err != nil {
			problems = append(problems, fmt.Errorf("skill %q: %w", name, err))
			continue
		}
		s.skill.indexed = options.Disclosure == "index"
		l.add(s)
	}
	for _, bundled := range options.Bundled {
		l.add(newBundledSource(bundled, cmp.Or(options.MaxBytes, defaultMaxBytes)))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	l.publish()
	return l, nil
}

// add loads s, and omits it with a warning if it is invalid or its name is in use.
func (l *Library) add(s *source) {
	if err := s.load(); err != nil {
		l.warn(s, err.Error()+". It is left out")
		return
	}
	if slices.ContainsFunc(l.sources, func(other *source) bool { return other.skill.Name == s.skill.Name }) {
		l.warn(s, s.file+" is left out, because another skill has its name")
		return
	}
	l.sources = append(l.sources, s)
	l.warn(s, s.skill.cautions...)
	l.needsRead = l.needsRead || (s.skill.indexed && !s.skill.command) || len(s.skill.bundled()) > 0
}

// Prompt returns the skills' section of the system prompt, which stays the same until a SKILL.md changes.
func (l *Library) Prompt() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	return l.prompt
}

// Warnings returns what the owner has not been told yet, so each warning comes once.
func (l *Library) Warnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	warnings := l.warnings
	l.warnings = nil
	return warnings
}

// List returns the skills in the order of their selection.
func (l *Library) List() []Skill {
	var list []Skill
	for _, s := range l.current() {
		list = append(list, s.Skill)
	}
	return list
}

// NeedsRead reports whether the model needs a tool that calls Read: if a skill is indexed, or if one bundled files
// when the library was opened. The prompt calls that tool ReadSkill.
func (l *Library) NeedsRead() bool { return l.needsRead }

func (l *Library) current() []skill {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	return l.skills
}

func (l *Library) refresh() {
	changed := false
	for _, s := range l.sources {
		if s.unchanged() {
			continue
		}
		if err := s.load(); err != nil {
			l.warn(s, err.Error()+". Its last good version stays in use")
			continue
		}
		l.warn(s, s.skill.cautions...)
		changed = true
	}
	if changed {
		l.publish()
	}
}

// warn takes all that is wrong with a skill now, and queues what was not wrong before.
func (l *Library) warn(s *source, texts ...string) {
	for _, text := range texts {
		warning := fmt.Sprintf("skill %q: %s", s.skill.Name, text)
		if !slices.Contains(s.warned, text) && !slices.Contains(l.warnings, warning) {
			l.warnings = append(l.warnings, warning)
		}
	}
	s.warned = texts
}

func (l *Library) publish() {
	l.skills = make([]skill, len(l.sources))
	for i, s := range l.sources {
		l.skills[i] = s.skill
	}
	l.prompt = l.render()
}
