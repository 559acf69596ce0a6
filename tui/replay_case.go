package tui

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/eval"
)

// saveCase writes a run into the agent's folder, for `mono-agent eval`.
func (s *session) saveCase(runID string) tea.Cmd {
	save := func(ledger hostreplay.Ledger) (eval.Saved, error) {
		place, err := config.Locate(s.config)
		if err != nil {
			return eval.Saved{}, err
		}
		return eval.Save(place.Dir, ledger.Reader, runID)
	}
	return task(s, func() (eval.Saved, error) { return hostreplay.Read(s.config.Path, save) }, func(saved eval.Saved, err error) tea.Cmd {
		file := fmt.Sprintf("%s/%s.json", eval.Folder, saved.Name)
		switch {
		case errors.Is(err, fs.ErrExist):
			s.say("It is saved already, as " + file + ".")
		case err != nil:
			s.fail("No case was saved.", err)
		case len(saved.Caveats) > 0:
			s.warn("Saved " + file + ". " + strings.Join(saved.Caveats, " "))
		default:
			s.say("Saved " + file + " for mono-agent eval.")
		}
		return nil
	})
}
