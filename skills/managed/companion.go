package managed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/textutil"
)

// CompanionName is the MCP server of the manual in a coding assistant's config.
const CompanionName = "mono-agent-docs"

const (
	assistantTimeout = time.Minute
	// Claude Code keeps its history in the same file as its servers.
	maxClaudeConfigBytes = 256 << 20
)

// Companion pairs `mono-agent docs --mcp` with Claude Code or Codex. Every change goes through the assistant's own command.
type Companion struct {
	// Assistant is the path of claude or codex, and Environ its environment.
	Assistant string
	Environ   []string
	// ClaudeConfig is the .claude.json of Claude Code, and empty for Codex.
	ClaudeConfig string
	// Program is the path of this mono-agent.
	Program string
}

type server struct {
	Command string
	Args    []string
	Env     map[string]string
}

func (c Companion) wanted() server {
	return server{Command: c.Program, Args: []string{"docs", "--mcp"}}
}

// stateOf takes a copy of mono-agent elsewhere, and the npm package of the original, for stale.
func (c Companion) stateOf(s *server) State {
	if s == nil {
		return Missing
	}
	serves := slices.Equal(s.Args, c.wanted().Args)
	original := filepath.Base(s.Command) == "npx" && slices.ContainsFunc(s.Args, func(arg string) bool { return strings.HasPrefix(arg, "@mono-agent/docs-mcp@") })
	switch {
	case serves && s.Command == c.Program:
		return Current
	case len(s.Env) == 0 && (original || serves && filepath.Base(s.Command) == "mono-agent"):
		return Stale
	}
	return Edited
}

// Pair makes the entry current, and returns what it was and a way back. Somebody else's entry is ErrEdited, and is left as it is.
func (c Companion) Pair(ctx context.Context) (was State, undo func() error, err error) {
	old, err := c.read(ctx)
	if err != nil {
		return "", nil, err
	}
	switch was = c.stateOf(old); was {
	case Current:
		return was, func() error { return nil }, nil
	case Edited:
		return was, nil, ErrEdited
	}
	undo = func() error { return c.set(context.WithoutCancel(ctx), old) }
	if err := c.set(ctx, new(c.wanted())); err != nil {
		return was, nil, errors.Join(err, undo())
	}
	return was, undo, nil
}

// set leaves the entry as given. Nil is none.
func (c Companion) set(ctx context.Context, entry *server) error {
	now, err := c.read(ctx)
	if err != nil || (now != nil && entry != nil && now.Command == entry.Command && slices.Equal(now.Args, entry.Args)) {
		return err
	}
	var scope []string
	if c.ClaudeConfig != "" {
		scope = []string{"--scope", "user"}
	}
	if now != nil {
		_, err = c.run(ctx, slices.Concat([]string{"remove"}, scope, []string{CompanionName})...)
	}
	if entry != nil && err == nil {
		_, err = c.run(ctx, slices.Concat([]string{"add"}, scope, []string{CompanionName, "--", entry.Command}, entry.Args)...)
	}
	return err
}

func (c Companion) read(ctx context.Context) (*server, error) {
	if c.ClaudeConfig != "" {
		return c.readClaude()
	}
	out, err := c.run(ctx, "get", CompanionName, "--json")
	if err != nil {
		if strings.Contains(err.Error(), "No MCP server named") {
			return nil, nil
		}
		return nil, err
	}
	var entry struct{ Transport server }
	if err := json.Unmarshal(out, &entry); err != nil {
		return nil, fmt.Errorf("`codex mcp get --json` did not print JSON: %w", err)
	}
	return &entry.Transport, nil
}

// readClaude reads the file, because `claude mcp get` starts the server that it is asked about.
func (c Companion) readClaude() (*server, error) {
	text, err := textutil.Read(c.ClaudeConfig, maxClaudeConfigBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var config struct{ MCPServers map[string]json.RawMessage }
	var entry *server
	if err == nil {
		err = json.Unmarshal([]byte(text), &config)
	}
	if raw := config.MCPServers[CompanionName]; err == nil && raw != nil {
		err = json.Unmarshal(raw, &entry)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", c.ClaudeConfig, err)
	}
	return entry, nil
}

func (c Companion) run(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, assistantTimeout)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, c.Assistant, append([]string{"mcp"}, args...)...)
	// Away from any project, whose own servers would be taken for the user's.
	command.Dir, command.Env, command.Stderr, command.WaitDelay = "/", c.Environ, &stderr, time.Second
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("`%s mcp %s` failed (%w): %.1000s", filepath.Base(c.Assistant), args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
