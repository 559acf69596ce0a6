package tui

import (
	"errors"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
)

// fork is a conversation to be.
type fork struct {
	seq          int64
	draft, route string
	// place names the cut, such as "after step 3".
	place string
}

func (r *runScreen) offerFork() tea.Cmd {
	r.player.stop()
	f := fork{place: fmt.Sprintf("after step %d", r.table.Cursor+1)}
	if f.seq, f.draft = r.step().Fork(); f.draft != "" {
		f.place = fmt.Sprintf("before step %d", r.table.Cursor+1)
	}
	var items []dialog.Item
	hints := map[string]string{r.info.Model: "default", r.timeline.Route: "as in this run"}
	for _, route := range slices.Concat([]string{r.timeline.Route, r.info.Model}, r.info.Routes) {
		if route != "" && !slices.ContainsFunc(items, func(item dialog.Item) bool { return item.Value == route }) {
			items = append(items, dialog.Item{Value: route, Label: transcript.Route(route), Hint: hints[route]})
		}
	}
	r.dialogs.Push(dialog.NewPicker(dialog.Choice{
		Title: "Fork " + f.place + ", on which model?", Placeholder: "Search, or type provider:model", Items: r.addCatalogItems(items), Accepts: isRoute,
		Choose: func(route string) tea.Cmd {
			f.route = route
			return r.fork(f, true)
		},
	}))
	return nil
}

func (r *runScreen) fork(f fork, mayStart bool) tea.Cmd {
	return task(r.session, func() (event.Run, error) { return r.host.Fork(r.ctx, r.run.ID, f.seq) }, func(forked event.Run, err error) tea.Cmd {
		switch {
		case errors.Is(err, client.ErrNotRunning) && mayStart && r.startHost != nil:
			return r.ifTrusted(r.config, func() tea.Cmd { return r.startAndFork(f) })
		case err != nil:
			r.fail("Nothing was forked.", err)
			return nil
		}
		note := "Forked " + f.place + ". Files are not rolled back."
		if !mayStart {
			note += " The agent runs here, without its channels, until you quit."
		}
		return func() tea.Msg {
			return openMsg{conversationID: forked.BaseConversationID, model: f.route, draft: f.draft, note: note}
		}
	})
}

func (r *runScreen) startAndFork(f fork) tea.Cmd {
	r.say("Starting the agent here, without its channels.")
	return task(r.session, func() (struct{}, error) { return struct{}{}, r.startHost(r.config) }, func(_ struct{}, err error) tea.Cmd {
		if err != nil {
			r.fail("Nothing was forked, because the agent did not start.", err)
			return nil
		}
		return r.fork(f, false)
	})
}
