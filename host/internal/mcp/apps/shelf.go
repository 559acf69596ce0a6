// Package apps keeps the pages of MCP Apps, and sees each tool call that a page asks for through to its end.
package apps

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/tool"
)

// resultFile is in the folder of a run that records a page's call.
const resultFile = "result.json"

// Shelf holds a folder for each run. It lies in the state folder, where no tool can reach.
type Shelf struct {
	root     string
	redactor secret.Redactor
	// latest maps a page's URI to its newest file. The next run that shows the same page links to it, and takes no more room.
	latest sync.Map
}

// NewShelf touches no file.
func NewShelf(stateDir string, redactor secret.Redactor) *Shelf {
	return &Shelf{root: filepath.Join(stateDir, "apps"), redactor: redactor}
}

// keptCall is the call that a page came with.
type keptCall struct {
	Arguments json.RawMessage `json:"arguments"`
	Result    json.RawMessage `json:"result"`
}

// Keep implements mcp.AppKeeper.
func (s *Shelf) Keep(call tool.Call, app *event.App, page mcp.Page, result json.RawMessage) error {
	app.Tool, app.URI = s.redactor.Text(app.Tool), s.redactor.Text(app.URI)
	data, err := s.encode(page)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(data)
	app.Page, app.Call = fmt.Sprintf("page-%x.json", sum[:12]), fmt.Sprintf("call-%d.json", call.Number)
	if len(call.Arguments) == 0 {
		call.Arguments = json.RawMessage("{}")
	}
	if err := s.put(call.RunID, app.Call, keptCall{call.Arguments, result}); err != nil {
		return err
	}
	path := filepath.Join(s.root, call.RunID, app.Page)
	before, _ := s.latest.Load(app.URI)
	if earlier, _ := before.(string); filepath.Base(earlier) != app.Page || os.Link(earlier, path) != nil {
		if _, missing := os.Lstat(path); missing != nil {
			err = s.write(call.RunID, app.Page, data)
		}
	}
	s.latest.Store(app.URI, path)
	return err
}

func (s *Shelf) encode(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	return s.redactor.JSON(data), err
}

func (s *Shelf) put(runID, name string, value any) error {
	data, err := s.encode(value)
	if err != nil {
		return err
	}
	return s.write(runID, name, data)
}

func (s *Shelf) write(runID, name string, data []byte) error {
	dir := filepath.Join(s.root, runID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	dir, err := filepath.EvalSymlinks(dir) // the way to the agent's folder may have links
	if err != nil {
		return err
	}
	return nofollow.Replace(filepath.Join(dir, name), data)
}

func (s *Shelf) get(runID, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(s.root, runID, filepath.Base(cmp.Or(name, "none"))))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: the kept copy of this app has been deleted; have the tool called again", channel.ErrNotFound)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Remove deletes the files of runs.
func Remove(stateDir string, runIDs []string) error {
	root := NewShelf(stateDir, secret.Redactor{}).root
	var errs []error
	for _, id := range runIDs {
		errs = append(errs, os.RemoveAll(filepath.Join(root, id)))
	}
	return errors.Join(errs...)
}
