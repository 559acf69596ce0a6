package tui

import (
	"context"
	"errors"
	"fmt"
	"os"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/mono-agent/mono-agent/host/admin/service"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/cells"
	"github.com/mono-agent/mono-agent/tui/internal/prompt"
	"github.com/mono-agent/mono-agent/tui/theme"
)

// errand is something that a service is asked to do, in the words that report it.
type errand struct {
	doing, done string
	run         func(context.Context, *service.Service) ([]service.Finding, error)
}

var (
	starting = errand{"starting", "started", func(ctx context.Context, managed *service.Service) ([]service.Finding, error) {
		started, err := managed.Start(ctx)
		return started.Warnings, err
	}}
	restarting = errand{"restarting", "restarted", func(ctx context.Context, managed *service.Service) ([]service.Finding, error) {
		started, err := managed.Restart(ctx, service.RestartOptions{})
		return started.Warnings, err
	}}
	stopping = errand{"stopping", "stopped", func(ctx context.Context, managed *service.Service) ([]service.Finding, error) {
		stopped, err := managed.Stop(ctx)
		if err == nil && !stopped {
			err = errors.New("it is not running in the background; stop it where it was started")
		}
		return nil, err
	}}
)

// manage returns the agent's service, or says why it cannot be asked anything now.
func (v *agents) manage(n neighbour) (*service.Service, bool) {
	managed, err := service.For(n.config)
	switch {
	case err != nil:
		v.fail("Nothing was changed.", err)
	case v.doing[n.ConfigPath] != "":
		v.say(n.info.Label + " is still " + v.doing[n.ConfigPath] + ".")
	case n.info.PID == os.Getpid():
		v.warn(n.info.Label + " runs in this window, and stops when you quit.")
	default:
		return managed, true
	}
	return nil, false
}

func (v *agents) startService(n neighbour) tea.Cmd {
	if n.Info != nil {
		v.say(n.info.Label + " is already running.")
	} else if managed, ok := v.manage(n); ok {
		return v.ifTrusted(managed.ConfigOptions(), func() tea.Cmd { return v.send(n, managed, starting) })
	}
	return nil
}

func (v *agents) stopService(n neighbour) tea.Cmd {
	if !n.up() {
		v.say(n.info.Label + " is not running.")
	} else if managed, ok := v.manage(n); ok {
		return v.confirm(n, "Stop", "It answers nothing until you start it again.", func() tea.Cmd { return v.send(n, managed, stopping) })
	}
	return nil
}

func (v *agents) restartService(n neighbour) tea.Cmd {
	managed, ok := v.manage(n)
	if !ok {
		return nil
	}
	return v.confirm(n, "Restart", "It comes back with the config as it is on disk.", func() tea.Cmd {
		return v.ifTrusted(managed.ConfigOptions(), func() tea.Cmd { return v.send(n, managed, restarting) })
	})
}

func (v *agents) confirm(n neighbour, verb, effect string, agreed func() tea.Cmd) tea.Cmd {
	body := "No run is in progress."
	if count := n.info.Runs.Running + n.info.Runs.Queued; count > 0 {
		body = fmt.Sprintf("It has %s in hand. What does not end in time continues at its next start.", transcript.Count(count, "run"))
	}
	draw := func(_ theme.Theme, width int) []string { return cells.Wrap(body, lipgloss.Style{}, width) }
	return v.confirmCard(verb+" "+theme.Line(n.info.Label, 40)+"?", draw, prompt.Button{Label: verb, Effect: effect}, agreed)
}

// send outlives a switch to another agent, since a start that is called off is undone.
func (v *agents) send(n neighbour, managed *service.Service, e errand) tea.Cmd {
	v.doing[n.ConfigPath] = e.doing
	ctx := context.WithoutCancel(v.ctx)
	return task(v.session, func() ([]service.Finding, error) { return e.run(ctx, managed) }, func(warnings []service.Finding, err error) tea.Cmd {
		delete(v.doing, n.ConfigPath)
		switch {
		case err != nil:
			v.fail(n.info.Label+" was not "+e.done+".", err)
		case len(warnings) > 0:
			v.notice = &transcript.Entry{Kind: transcript.Warning, Text: n.info.Label + " has " + e.done + ".", Detail: warnings[0].String()}
		default:
			v.say(n.info.Label + " has " + e.done + ".")
		}
		return v.reload()
	})
}
