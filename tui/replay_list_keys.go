package tui

import (
	"slices"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/tui/internal/dialog"
)

func (l *runList) commands() commandTable {
	if l.typing() {
		return nil
	}
	k := l.keys.browse
	statuses := func(hostreplay.Ledger) ([]string, error) {
		return []string{string(event.Running), string(event.Queued), string(event.Succeeded), string(event.Failed), string(event.Cancelled), string(event.Interrupted)}, nil
	}
	deliveries := func(hostreplay.Ledger) ([]string, error) {
		return []string{string(event.DeliveryFailed), string(event.DeliveryPending), string(event.Delivered), string(event.DeliveryQuiet)}, nil
	}
	return commandTable{
		{summary: "Open the run", key: k.open, run: acting(l.openChosen)},
		{summary: "Search the runs", key: k.search, run: acting(l.beginSearch)},
		{summary: "Filter by status", key: k.status, run: l.pick("Status", &l.status, statuses)},
		{summary: "Filter by channel", key: k.channel, run: l.pick("Channel", &l.channel, hostreplay.Ledger.RunChannels)},
		{summary: "Filter by model", key: k.model, run: l.pick("Model", &l.model, hostreplay.Ledger.RunModels)},
		{summary: "Filter by delivery", key: k.delivery, run: l.pick("Delivery", &l.delivery, deliveries)},
		{summary: "Retry the failed delivery", key: k.retry, run: acting(l.retry)},
		{summary: "Copy the run's id", key: k.copy, run: acting(l.copyID)},
		{summary: "Reload the runs", key: k.reload, run: acting(l.reload)},
		{summary: "Clear the filters, or go back", key: k.back, run: acting(l.back)},
	}
}

func (l *runList) beginSearch() tea.Cmd {
	had := l.search.Text() != ""
	if l.search.Open("Words in a message, an answer, an error or an id"); had {
		return l.refilter()
	}
	return nil
}

func (l *runList) copyID() tea.Cmd {
	if run, chosen := l.chosen(); chosen {
		return l.copyText("the run's id", run.ID)
	}
	return nil
}

func (l *runList) retry() tea.Cmd {
	if run, chosen := l.chosen(); chosen {
		return l.retryDelivery(run.ID)
	}
	return nil
}

func (l *runList) back() tea.Cmd {
	if !l.filtered() {
		return l.toChat()
	}
	l.search.Clear()
	l.status, l.channel, l.model, l.delivery = "", "", "", ""
	return l.refilter()
}

func (l *runList) pick(title string, filter *string, list func(hostreplay.Ledger) ([]string, error)) func(string) tea.Cmd {
	choose := func(value string) tea.Cmd {
		*filter = value
		return l.refilter()
	}
	return func(string) tea.Cmd {
		return task(l.session, func() ([]string, error) { return hostreplay.Read(l.config.Path, list) }, func(values []string, err error) tea.Cmd {
			if err != nil {
				l.fail("The ledger could not be read.", err)
				return nil
			}
			items := []dialog.Item{{Label: "all"}}
			for _, value := range values {
				items = append(items, dialog.Item{Value: value, Label: value})
			}
			l.dialogs.Push(dialog.NewPicker(dialog.Choice{Title: title, Placeholder: "Type to search", Items: items, Current: *filter, Choose: choose}))
			return nil
		})
	}
}

func (l *runList) bindings() (hints, all []key.Binding) {
	k := l.keys.browse
	hints = []key.Binding{k.open, k.search, k.status, k.channel, k.model, k.back, l.keys.help, k.delivery, k.copy, k.reload}
	if l.filtered() {
		hints[5] = worded(k.back, "clear")
	}
	if run, _ := l.chosen(); undelivered(run) {
		hints = slices.Insert(hints, 1, k.retry)
	}
	if l.typing() {
		hints = k.searching()
	}
	return hints, []key.Binding{
		k.move, k.page, k.ends, worded(k.open, "open the run"), k.search, worded(k.status, "filter by status"), worded(k.channel, "filter by channel"),
		worded(k.model, "filter by model"), worded(k.delivery, "filter by delivery"), worded(k.retry, "retry the delivery"),
		worded(k.copy, "copy the run's id"), k.reload, worded(k.back, "clear filters, or back"),
	}
}
