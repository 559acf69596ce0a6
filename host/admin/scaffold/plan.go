package scaffold

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/selfconfig/role"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/skills/managed"
)

// Action is what a plan does with a file.
type Action string

// The three actions.
const (
	Create Action = "create"
	// Update changes some lines, and leaves the others as they are.
	Update Action = "update"
	Keep   Action = "keep"
)

// Change is one file of a plan.
type Change struct {
	// Path is relative to the plan's folder, if it is inside it.
	Path   string
	Action Action

	file    file
	content string
	private bool
}

// Plan is what will be written.
type Plan struct {
	Dir string
	// Changes starts with the config file.
	Changes []Change
	// Config is the config as it will load.
	Config *config.Config
	// Secrets names the variables that go into the env file.
	Secrets []string
	// Diff shows the changes to an existing config and identity, with secrets hidden.
	Diff string
	// Checks holds one for each route that is new or changed.
	Checks []Check

	choices Choices
	edit    config.Edit
	// changed names the keys that the plan sets or removes.
	changed []string
}

// NewPlan works out what to write, and checks that the config will load. It changes nothing in the folder.
// For a new agent it keeps every file that is there already.
func NewPlan(c Choices) (Plan, error) {
	edit, changed, err := c.draft()
	if err != nil {
		return Plan{}, err
	}
	p := Plan{Dir: c.Dir, choices: c.Clone(), edit: edit, changed: changed}
	if p.Config, err = c.load(edit); err != nil {
		return Plan{}, err
	}
	p.Checks = checksOf(p.Config)
	if c.IsNew() {
		p.planNew(c)
	} else if err := p.planChanges(c); err != nil {
		return Plan{}, err
	}
	if c.IsNew() && p.Changes[0].Action == Keep {
		err = p.addIgnoreRules(p.Config.EnvFile)
	} else {
		err = p.addSecrets(c)
	}
	return p, err
}

func (p *Plan) planNew(c Choices) {
	p.create(config.FileName, "")
	p.create(identityFile, c.identity())
	if p.Changes[0].Action == Create {
		for _, name := range managed.ForAgents() {
			p.create(filepath.Join(skillsDir, name, "SKILL.md"), managed.Text(name))
		}
	}
}

func (p *Plan) planChanges(c Choices) error {
	p.Changes, p.Diff = []Change{{Path: filepath.Base(p.Config.Path), Action: Keep}}, p.edit.Diff()
	if p.edit.Changed() {
		p.Changes[0].Action = Update
	}
	if identity := c.existing.identity; strings.TrimSpace(c.Role) != c.existing.choices.Role {
		if _, err := readFile(identity.path); err != nil {
			return err
		}
		edited, err := role.With([]byte(identity.raw), c.Role)
		if err != nil {
			return err
		}
		text, _ := textutil.Decode(edited) // With has read it back
		change := p.add(identity, string(edited))
		p.Diff += udiff.Unified(change.Path, change.Path, identity.text, text)
	}
	unchanged := checksOf(c.existing.cfg)
	p.Checks = slices.DeleteFunc(p.Checks, func(check Check) bool { return slices.ContainsFunc(unchanged, check.SameAs) })
	return nil
}

func (p *Plan) create(path, content string) {
	change := Change{Path: path, Action: Create, file: file{path: filepath.Join(p.Dir, path)}, content: content}
	if _, err := os.Lstat(change.file.path); err == nil {
		change.Action = Keep
	}
	p.Changes = append(p.Changes, change)
}

func (p *Plan) add(f file, content string) *Change {
	change := Change{Path: f.path, Action: Update, file: f, content: content}
	if inside, err := filepath.Rel(p.Dir, f.path); err == nil && filepath.IsLocal(inside) {
		change.Path = inside
	}
	if !f.exists {
		change.Action = Create
	} else if content == f.raw || content == f.text {
		change.Action = Keep
	}
	p.Changes = append(p.Changes, change)
	return &p.Changes[len(p.Changes)-1]
}

// IsEmpty reports whether the plan writes nothing.
func (p Plan) IsEmpty() bool {
	return !slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Action != Keep })
}

// ConfigText is the config file as it will be, with any secret hidden.
func (p Plan) ConfigText() string { return p.edit.Text() }

// Apply writes each file whole or not at all, and none if any has changed since the plan was made.
// The config comes last, so that a folder which has one is complete.
func (p Plan) Apply() error {
	others := slices.DeleteFunc(slices.Clone(p.Changes[1:]), func(c Change) bool { return c.Action == Keep })
	savesConfig := p.Changes[0].Action != Keep
	if err := p.edit.CheckUnchanged(); savesConfig && err != nil {
		return err
	}
	for _, change := range others {
		if err := change.file.checkUnchanged(); err != nil {
			return fmt.Errorf("%s: %w", change.Path, err)
		}
	}
	for _, change := range others {
		if err := change.file.write(change.content, change.private); err != nil {
			return fmt.Errorf("write %s: %w", change.Path, err)
		}
	}
	if !savesConfig {
		return nil
	}
	return p.edit.Save()
}
