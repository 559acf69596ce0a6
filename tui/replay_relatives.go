package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
)

// readRelatives looks up the other runs that the events refer to: subagents, and requests that steered.
func (r *runScreen) readRelatives() tea.Cmd {
	if !r.showing {
		return nil
	}
	cmds := []tea.Cmd{r.children.follow(r.session, r.childRuns, r.learnChildren)}
	for _, e := range r.conversation.events {
		if said, _ := e.Fact.(event.UserSaid); said.SteeredBy != "" && e.RunID == r.run.ID && !r.steerers[said.SteeredBy] {
			r.steerers[said.SteeredBy] = true
			cmds = append(cmds, r.readSteerer(said.SteeredBy, e.Seq))
		}
	}
	return tea.Batch(cmds...)
}

func (r *runScreen) childRuns() (ids []string) {
	for _, e := range r.conversation.events {
		if started, ok := e.Fact.(event.SubagentStarted); ok && r.showing {
			ids = append(ids, started.RunID)
		}
	}
	return ids
}

func (r *runScreen) learnChildren() tea.Cmd {
	r.conversation.children = r.children.known
	if r.timeline.Learn(r.children.known); r.step().Child() != "" {
		r.detail.Replace(timeline.Describe(r.step()))
	}
	return nil
}

// readSteerer puts a request before its message, so that a task's is not taken for a person's.
func (r *runScreen) readSteerer(id string, saidAt int64) tea.Cmd {
	return task(r.session, func() (event.Request, error) {
		return hostreplay.Read(r.config.Path, func(ledger hostreplay.Ledger) (event.Request, error) { return ledger.Request(id) })
	}, func(req event.Request, err error) tea.Cmd {
		if err == nil { // retention may have deleted it
			at := slices.IndexFunc(r.conversation.events, func(e event.Event) bool { return e.Seq == saidAt })
			r.conversation.events = slices.Insert(r.conversation.events, at, event.Event{RunID: id, Fact: event.Accepted{Request: req}})
			r.conversation.forget()
			r.timeline.SteeredBy(id, req)
		}
		return nil
	})
}

func (r *runScreen) inspect() tea.Cmd {
	if child := r.step().Child(); child != "" {
		return r.openRelative(child)
	}
	r.inspecting = !r.inspecting
	return nil
}

func (r *runScreen) openParent() tea.Cmd {
	if r.timeline.Parent == "" {
		r.say("This run is not a subagent's, so it has no parent.")
		return nil
	}
	return r.openRelative(r.timeline.Parent)
}
