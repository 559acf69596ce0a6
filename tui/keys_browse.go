package tui

import "charm.land/bubbles/v2/key"

// browseKeys are the keys of the views that have no editor, where a bare letter acts.
type browseKeys struct {
	move, page, ends, open, back, search, next, previous, copy, reload, views key.Binding
	// Replay.
	status, channel, model, delivery, step, pages, play, faster, slower, fork, retry, parent, saveCase key.Binding
	// Agents.
	start, stop, restart key.Binding
	// Cron.
	runNow, toggle, earlier key.Binding
	// Memory.
	correct, forget key.Binding
	// Tasks.
	cancel, kind key.Binding
}

func newBrowseKeys() browseKeys {
	return browseKeys{
		move:     bind("↑ ↓", "move", "up", "down"),
		page:     bind("pgup pgdn", "move by a page", "pgup", "pgdown"),
		ends:     bind("g G", "first, last", "g", "G"),
		open:     bind("enter", "open"),
		back:     bind("esc", "back"),
		search:   bind("/", "search"),
		next:     bind("n", "next match"),
		previous: bind("N", "previous match"),
		copy:     bind("y", "copy"),
		reload:   bind("r", "reload"),
		views:    bind("tab, f2-f8", "change the view"),

		status:   bind("s", "status"),
		channel:  bind("c", "channel"),
		model:    bind("m", "model"),
		delivery: bind("d", "delivery"),
		step:     bind("← →", "step", "left", "right"),
		pages:    bind("1 2 3", "page", "1", "2", "3"),
		play:     bind("space", "play"),
		faster:   bind("+", "play faster", "+", "="),
		slower:   bind("-", "play slower"),
		fork:     bind("f", "fork"),
		retry:    bind("R", "send again"),
		parent:   bind("p", "parent run"),
		saveCase: bind("e", "save as eval"),

		start:   bind("s", "start"),
		stop:    bind("x", "stop"),
		restart: bind("R", "restart"),

		runNow:  bind("R", "run now"),
		toggle:  bind("space", "turn on or off"),
		earlier: bind("o", "open an earlier run"),

		correct: bind("e", "correct"),
		forget:  bind("x", "forget"),

		cancel: bind("x", "cancel"),
		kind:   bind("f", "kind"),
	}
}

// searching returns the hints under an open search field.
func (k browseKeys) searching() []key.Binding {
	return []key.Binding{worded(k.open, "keep"), worded(k.back, "clear")}
}
