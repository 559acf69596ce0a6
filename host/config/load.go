package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxFileBytes = 1 << 20
	maxItems     = jsonc.MaxItems
	maxProblems  = 100
)

// Options says where a configuration is.
type Options struct {
	// Path is the config file or its folder. Empty is the current folder.
	Path string
	// EnvFile has to exist if it is given. Empty is the optional .env beside the config file.
	EnvFile string
	// Environ is the exported variables, as os.Environ gives them. They beat those of the .env file.
	Environ []string
	// LastGood reads what SaveLastGood kept, in place of the config file.
	LastGood bool
	// Text is a config in code, in place of the file. Path is then a folder, and no .env is read unless EnvFile names one.
	// Such a config offers only the tools that its permissions.allow and ask name, unless it has tools.allowedTools.
	Text string
	// Models are a program's own, by references such as "mine:small". They come before any provider's.
	Models map[string]model.Model
}

// loader gathers the problems of one Load.
type loader struct {
	cfg      *Config
	problems []Problem
	// excused holds keys whose trouble is reported already, so that one mistake makes one problem.
	excused map[string]bool
	// models are resolved last, once the providers are known.
	models []modelUse
	// lastGood is Options.LastGood.
	lastGood bool
}

// Load reads and checks a configuration. It neither reads nor changes the environment of the process.
// The error matches ErrMissing if there is no config file, and is an *InvalidError if anything is wrong with it.
func Load(opts Options) (*Config, error) {
	cfg, err := locate(opts)
	if err != nil {
		return nil, err
	}
	l := &loader{cfg: cfg, excused: map[string]bool{}, lastGood: opts.LastGood}
	if cfg.EnvFile != "" {
		l.readEnvFile(opts.EnvFile != "")
	}
	if cfg.inCode {
		l.readText(opts.Text)
	} else if err := l.readFile(); err != nil {
		return nil, err
	}
	l.finishSecrets()
	if len(l.problems) > 0 {
		return nil, &InvalidError{Problems: cfg.tidy(l.problems)}
	}
	cfg.Warnings = cfg.tidy(cfg.Warnings)
	return cfg, nil
}

// readFile fails only if there is no file. Any other trouble is a problem.
func (l *loader) readFile() (err error) {
	cfg := l.cfg
	if l.lastGood {
		err = cfg.readLastGood()
	} else {
		cfg.text, err = textutil.Read(cfg.Path, maxFileBytes)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return cfg.missing()
	}
	if err != nil {
		l.unreadable(cfg.Path, err)
	} else if root := l.parseJSON("", cfg.text, origin{file: cfg.Path}); root != nil {
		l.build(root)
	}
	return nil
}

// Locate finds an agent's files without reading any, so that a running agent, its ledger and its history
// can be reached while the config is broken. The result has paths and variables, and no settings.
func Locate(opts Options) (*Config, error) {
	cfg, err := locate(opts)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(cfg.Path); errors.Is(err, fs.ErrNotExist) && !isDir(cfg.StateDir()) && !cfg.inCode {
		return nil, cfg.missing()
	}
	return cfg, nil
}

// FindStateDir returns the state folder of the agent at path, as Locate finds it.
func FindStateDir(path string) (string, error) {
	cfg, err := Locate(Options{Path: path})
	if err != nil {
		return "", err
	}
	return cfg.StateDir(), nil
}

func (c *Config) missing() error {
	return fmt.Errorf("%w: %s does not exist. Run `mono-agent init` to create it", ErrMissing, c.Path)
}

func locate(opts Options) (*Config, error) {
	path, err := filepath.Abs(opts.Path)
	if err != nil {
		return nil, fmt.Errorf("find the config file: %w", err)
	}
	inCode := opts.Text != ""
	if inCode || isDir(path) {
		path = filepath.Join(path, FileName)
	}
	dir := filepath.Dir(path)
	envFile, err := filepath.Abs(cmp.Or(opts.EnvFile, filepath.Join(dir, ".env")))
	if err != nil {
		return nil, fmt.Errorf("find the env file: %w", err)
	}
	if inCode && opts.EnvFile == "" {
		envFile = ""
	}
	return &Config{
		Path: path, Dir: dir, EnvFile: envFile, env: exported(opts.Environ), origins: map[string]origin{},
		inCode: inCode, givenModels: maps.Clone(opts.Models),
	}, nil
}

func (l *loader) build(root *node) {
	if root.kind != kindObject {
		l.report(root.at.problem("", fmt.Sprintf("the file holds %v, not an object", root.kind), "Start it with { and end it with }."))
		return
	}
	// Secrets are gathered before and after the overrides, since a replaced one is still a secret.
	l.gatherSecrets(root, true)
	l.checkVariables()
	l.override("", rootField(), root)
	l.upgrade(root)
	l.gatherSecrets(root, false)
	l.decode("", rootField(), root, reflect.ValueOf(l.cfg).Elem())
	l.checkProviders()
	l.checkTools()
	l.checkMemory()
	l.checkFeatures()
	l.addOwnModels()
	l.resolveModels()
	l.resolveEndpoints()
	l.resolveCronJobs()
}

func (l *loader) report(p Problem) {
	if len(l.problems) <= maxProblems {
		l.problems = append(l.problems, p)
	}
}

// fail reports a problem where key was written.
func (l *loader) fail(key, message, fix string) { l.failAt(l.originOf(key), key, message, fix) }

func (l *loader) failAt(at origin, key, message, fix string) {
	for k := key; k != ""; k = parentKey(k) {
		if l.excused[k] {
			return
		}
	}
	l.excused[key] = true
	l.report(at.problem(key, message, fix))
}

// originOf falls back on the nearest block that is written, which is where a missing key would go.
func (l *loader) originOf(key string) origin {
	for key != "" && !l.cfg.IsSet(key) {
		key = parentKey(key)
	}
	return l.cfg.origins[key]
}

func (l *loader) warn(at origin, key, message, fix string) {
	if len(l.cfg.Warnings) <= maxProblems {
		l.cfg.Warnings = append(l.cfg.Warnings, at.problem(key, message, fix))
	}
}

func (l *loader) unreadable(path string, err error) {
	fix := ""
	if errors.Is(err, fs.ErrPermission) {
		fix = "Give this user permission to read it."
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if lineError, ok := errors.AsType[*textutil.LineError](err); ok {
		l.report(Problem{File: path, Line: lineError.Line, Message: lineError.Message})
		return
	}
	l.report(Problem{File: path, Message: err.Error(), Fix: fix})
}

// tidy puts problems in reading order, config file first, and makes them safe to print.
func (c *Config) tidy(problems []Problem) []Problem {
	if len(problems) > maxProblems {
		return append(c.tidy(problems[:maxProblems]), Problem{Message: fmt.Sprintf("only the first %d are listed", maxProblems)})
	}
	fileOrder := func(p Problem) string { return strings.TrimPrefix("/"+p.File, "/"+c.Path) }
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(fileOrder(a), fileOrder(b)), cmp.Compare(a.Line, b.Line))
	})
	for i, p := range problems {
		clean := func(text string) string { return printable(c.hideKnown(text)) }
		problems[i] = Problem{File: printable(p.File), Line: p.Line, Key: clean(p.Key), Message: clean(p.Message), Fix: clean(p.Fix)}
	}
	return problems
}
