package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/dotenv"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// minSecret is the length below which a match with a secret is likely to be chance.
const minSecret = 8

var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\$\{|\$\{(?:input:[^}]*|/|(?:env:)?([A-Za-z_]\w*)(:-(?:\$\{[^}]*\}|[^}])*)?)\}`)
})

// resolver fills a Server from an entry and this machine's variables.
type resolver struct {
	entry
	cfg      *config.Config
	server   Server
	fromFile map[string]string
}

func (e entry) resolve(cfg *config.Config, server Server) Server {
	server.transport, server.env, server.headers = e.transport, map[string]string{}, map[string]string{}
	r := &resolver{entry: e, cfg: cfg, server: server}
	r.readEnvFile()
	if e.transport == stdio {
		r.resolveCommand()
	} else {
		r.resolveURL()
	}
	slices.Sort(r.server.Secrets)
	r.server.Secrets = slices.Compact(r.server.Secrets)
	return r.server
}

func (r *resolver) fail(at node, message, fix string) {
	if r.server.Err == nil {
		r.server.Err = errors.New(problem(at, message, fix).String())
	}
}

// note keeps the secrets of a value and returns the value.
func (r *resolver) note(name, value string) string {
	r.server.Secrets = append(r.server.Secrets, secretsIn(name, value)...)
	return value
}

// readEnvFile interpolates nothing, since that would corrupt a secret with a $ in it.
func (r *resolver) readEnvFile() {
	if r.envFile.Text == "" {
		return
	}
	path := r.path(r.envFile)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(cmp.Or(r.File, r.cfg.Path)), path)
	}
	if resolved, _ := filepath.EvalSymlinks(path); r.bundleRoot != "" && !strings.HasPrefix(resolved, r.bundleRoot+"/") {
		r.fail(r.envFile, "this is not a file inside the bundle", "Name each variable that the server needs in \"env\", as ${NAME}.")
		return
	}
	r.server.EnvFile = filepath.Clean(path)
	text, err := textutil.Read(path, maxFileBytes)
	if err != nil {
		r.fail(r.envFile, err.Error(), "Correct the path, or remove the key.")
	}
	variables, warnings := dotenv.Parse(text)
	for _, w := range warnings[:min(len(warnings), maxProblems)] {
		r.server.Warnings = append(r.server.Warnings, problem(node{File: r.server.EnvFile, Line: w.Line, Key: w.Name}, w.Message, w.Fix))
	}
	r.fromFile = map[string]string{}
	for name, variable := range variables {
		r.fromFile[name] = r.note(name, variable.Value)
	}
}

func (r *resolver) resolveCommand() {
	maps.Copy(r.server.env, r.bundleVariables())
	maps.Copy(r.server.env, r.fromFile)
	for _, variable := range r.env {
		r.server.env[variable.Name] = r.note(variable.Name, r.expand(variable, nil))
	}
	r.server.cwd = r.path(r.cwd)
	r.server.argv = []string{r.path(r.command)}
	for i, arg := range r.args {
		r.server.argv = append(r.server.argv, r.note(r.flagBefore(i), r.expand(arg, r.server.env)))
	}
	secrets := slices.Concat(r.server.Secrets, r.cfg.Secrets())
	for i, arg := range r.server.argv[1:] {
		if slices.ContainsFunc(secrets, func(s string) bool { return len(s) >= minSecret && strings.Contains(arg, s) }) {
			r.server.Warnings = append(r.server.Warnings, problem(r.args[i],
				"a secret is on the command line, where every user of this machine can read it", `Pass it in "env" if the server can take it there.`))
			return
		}
	}
}

func (r *resolver) resolveURL() {
	r.server.url = r.note("", r.expand(r.url, nil))
	if u, err := url.Parse(r.server.url); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		r.fail(r.url, "this is not an HTTP address", "Write it like https://example.com/mcp.")
	}
	for _, header := range r.headers {
		value := r.note(header.Name, strings.TrimSpace(r.expand(header, nil)))
		if textutil.EscapeLine(value) != value {
			r.fail(header, "the value has a line break or an invisible character in it", "Retype it, with plain spaces.")
		}
		r.server.headers[header.Name] = value
	}
}

func (r *resolver) path(n node) string {
	path := r.expand(n, nil)
	if path == "~" || strings.HasPrefix(path, "~/") {
		return r.cfg.Resolve(path)
	}
	return path
}

// expand replaces the references in a value, once: what a variable holds is not searched for more.
// An unset ${NAME} that own has is left for the server, as mcp-remote and "sh -c" expect.
func (r *resolver) expand(n node, own map[string]string) string {
	return reference().ReplaceAllStringFunc(n.Text, func(whole string) string {
		match := reference().FindStringSubmatch(whole)
		name := match[1]
		fallback, hasFallback := strings.CutPrefix(match[2], ":-")
		switch {
		case whole == "$${":
			return "${"
		case whole == "${/}":
			return "/"
		case name == "":
			r.fail(n, whole+" needs an editor to prompt for it", "Put the value in .env as NAME=value, and write ${NAME}.")
			return ""
		}
		if value := r.lookup(name); value != "" {
			return value
		}
		if _, left := own[name]; left && whole == "${"+name+"}" {
			return whole
		}
		if !hasFallback {
			r.fail(n, fmt.Sprintf("the variable %s is not set", name), fmt.Sprintf("Set it in .env, or write ${%s:-default}.", name))
		}
		n.Text = fallback
		return r.expand(n, own)
	})
}

func (r *resolver) lookup(name string) string {
	workspace := r.cfg.Resolve(r.cfg.Runtime.Workspace)
	if value, given := r.bundleVariables()[name]; given {
		return value
	}
	switch name {
	case "workspaceFolder":
		return workspace
	case "workspaceFolderBasename":
		return filepath.Base(workspace)
	case "userHome":
		return r.cfg.Getenv("HOME")
	case "pathSeparator":
		return "/"
	}
	return r.note(name, cmp.Or(r.cfg.Getenv(name), r.fromFile[name]))
}
