// Package mcp offers the tools of Model Context Protocol servers as the agent's own.
package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxFileBytes = 1 << 20
	maxServers   = 100
	maxProblems  = 100

	shapeFix = `Write {"mcpServers": {"name": {"command": "program", "args": []}}}.`
)

type transport string

const (
	stdio      transport = "stdio"
	streamable transport = "http"
	sse        transport = "sse"
	// untyped is a URL with no type: streamable HTTP is tried first, then SSE.
	untyped transport = ""
)

// Server is one configured server.
type Server struct {
	Name string
	// Display is the command line or URL with what is passed to it, unexpanded and safe to print.
	Display  string
	Disabled bool
	// EnvFile is the absolute path of its envFile, if it has one.
	EnvFile string
	// Secrets are the credentials in its environment, headers, arguments and URL.
	Secrets  []string
	Warnings []config.Problem
	// Err is why this server cannot start, such as an unset variable.
	Err error

	transport transport
	argv      []string
	cwd       string
	url       string
	env       map[string]string
	headers   map[string]string
}

// ConfigPath is the file that Load reads: tools.mcpConfigPath from the agent's folder or, if it is only
// there, from the workspace. It is empty if the key is unset.
func ConfigPath(cfg *config.Config) string {
	written := cfg.Tools.MCPConfigPath
	path := cfg.Resolve(written)
	if path == "" || filepath.IsAbs(written) || exists(path) {
		return path
	}
	if other := filepath.Join(cfg.Resolve(cfg.Runtime.Workspace), written); exists(other) {
		return other
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// loader gathers the servers and problems of one Load.
type loader struct {
	cfg      *config.Config
	servers  []Server
	problems []config.Problem
	// bundleRoot is set while a bundle's servers are read.
	bundleRoot string
}

// Load returns the servers of tools.mcpConfigPath and then those of tools.mcpServers, as they are ordered
// there. The error is a *config.InvalidError. What depends on the machine, such as a variable, is no error
// here: it fails one server, through its Err.
func Load(cfg *config.Config) ([]Server, error) {
	l := &loader{cfg: cfg}
	if path := ConfigPath(cfg); path != "" {
		l.readFile(path)
	}
	if len(cfg.Tools.MCPServers) > 0 {
		l.addServers(l.inline())
	}
	if len(l.problems) > 0 {
		return nil, &config.InvalidError{Problems: l.problems}
	}
	return l.servers, nil
}

func (l *loader) fail(at node, message, fix string) {
	if len(l.problems) < maxProblems {
		l.problems = append(l.problems, problem(at, message, fix))
	}
}

func (l *loader) readFile(path string) {
	text, err := textutil.Read(path, maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		l.fail(node{File: path}, "tools.mcpConfigPath names this file, which does not exist", "Create it, or correct or remove the key.")
		return
	}
	if err != nil {
		l.fail(node{File: path}, errors.Unwrap(err).Error(), "Point tools.mcpConfigPath at a readable JSON file.")
		return
	}
	if strings.TrimSpace(text) == "" {
		return
	}
	root, ok := l.parse(path, text)
	if !ok {
		return
	}
	found := false
	for _, keys := range [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}} {
		if list, ok := root.Get(keys...); ok {
			found = true
			l.addServers(list)
		}
	}
	if !found && (root.Kind != jsonc.Object || len(root.Children) > 0) {
		l.fail(root, `the file has no "mcpServers" or "servers"`, shapeFix)
	}
}

// inline reads tools.mcpServers again from the config file, for its lines, order and exact numbers.
// If the loaded value came from elsewhere, that value counts.
func (l *loader) inline() node {
	quiet := &loader{}
	text, _ := textutil.Read(l.cfg.Path, maxFileBytes) // An unreadable file matches nothing below.
	root, _ := quiet.parse(l.cfg.Path, text)
	var file struct {
		Tools struct{ MCPServers map[string]any }
	}
	list, written := root.Get("tools", "mcpServers")
	if written && jsonc.Unmarshal(text, &file) == nil && reflect.DeepEqual(file.Tools.MCPServers, l.cfg.Tools.MCPServers) {
		return list
	}
	data, _ := json.Marshal(map[string]any{"tools": map[string]any{"mcpServers": l.cfg.Tools.MCPServers}}) // It was JSON.
	root, _ = l.parse("", string(data))
	list, _ = root.Get("tools", "mcpServers")
	return list
}

func (l *loader) addServers(list node) {
	if !l.expect(list, jsonc.Object, shapeFix) {
		return
	}
	if len(l.servers)+len(list.Children) > maxServers {
		l.fail(list, fmt.Sprintf("there are more than %d servers", maxServers), "Remove some.")
		return
	}
	for _, written := range list.Children {
		if written.Kind == jsonc.Null || written.IsNote() || !l.expect(written, jsonc.Object, shapeFix) {
			continue
		}
		server := l.readServer(written)
		earlier := slices.IndexFunc(l.servers, func(s Server) bool { return s.Name == server.Name })
		if earlier < 0 {
			l.servers = append(l.servers, server)
			continue
		}
		server.Warnings = append(server.Warnings, problem(written, "this replaces an earlier server of the same name", "Remove or rename one of them."))
		server.Secrets = append(server.Secrets, l.servers[earlier].Secrets...)
		l.servers[earlier] = server
	}
}

// expect reports a value of the wrong kind. It takes null for an absent value.
func (l *loader) expect(n node, want jsonc.Kind, fix string) bool {
	if n.Kind != want && n.Kind != jsonc.Null {
		l.fail(n, fmt.Sprintf("this is %s, not %s", n.Kind, want), fix)
	}
	return n.Kind == want
}
