package tui

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/transcript"
)

const selfConfigName = "SELF-CONFIG"

// selfConfig is what the chat keeps while it is the SELF-CONFIG conversation.
type selfConfig struct {
	// mapShown is true while the map covers the transcript.
	mapShown bool
	// refused are the keys that the host has refused since the last message.
	refused []string
}

func isSelfConfig(conversationID string) bool {
	return strings.HasPrefix(conversationID, event.SelfConfig+":")
}

const selfConfigElsewhere = "that is the " + selfConfigName + " conversation; open it with `mono-agent tui --configure`"

// enterSelfConfig leaves the app one view of one conversation, so that nothing leads out of it but quitting.
func (a *app) enterSelfConfig() {
	c := a.chat
	c.conversationID, c.self = event.SelfConfig+":"+a.info.SourceID, &selfConfig{mapShown: true}
	c.editor.Private = func(text string) bool { return secret.Kind(text) != "" }
	a.tabs = a.tabs[:1]
	for _, binding := range []*key.Binding{&a.keys.quit, &a.keys.model, &a.keys.browse.views} {
		binding.Unbind()
	}
}

// channel is the one that the chat submits under.
func (c *chat) channel() string {
	if c.self != nil {
		return event.SelfConfig
	}
	return transcript.Channel
}

// selfConfigCommands drops those that leave the conversation, and those that would pass for a change of the config.
func (c *chat) selfConfigCommands(ordinary commandTable) commandTable {
	return append(commandTable{
		{name: "map", summary: "Show what can be changed", run: plain(func() { c.self.mapShown = true })},
		{name: "setup", argument: "[part]", summary: "Open the guided setup", key: c.keys.config, run: c.openGuided},
	}, slices.DeleteFunc(ordinary, func(one command) bool {
		return slices.Contains([]string{"new", "resume", "model", "effort", "mode", "goal", "rewind"}, one.name)
	})...)
}

func (c *chat) selfConfigHints() []key.Binding {
	return []key.Binding{c.keys.help, worded(c.keys.config, "guided setup"), bind("/map", "what can change"), bind("/quit", "leave"), worded(c.keys.details, "expand")}
}

// settling lasts until the run that proposed a change has ended, because that run still has the old config.
func (c *chat) settling() bool { return c.transcript.Run != nil && c.transcript.Run.Proposed() }

// holdsBack reports whether the draft has to stay in the editor, and says why.
func (c *chat) holdsBack(text string) bool {
	if c.self == nil {
		return false
	}
	if kind := secret.Kind(text); kind != "" {
		c.notice = &transcript.Entry{
			Kind: transcript.Warning, Text: "Held back: that looks like " + kind + ". Nothing was sent.",
			Detail: "Take it out, or clear the draft with ctrl+c. A secret goes in .env, or through the guided setup (f4).",
		}
		return true
	}
	if c.settling() && !isCommand(c.editor.Typed()) {
		c.say("A change is settling. Your message waits here: send it once that is done.")
		return true
	}
	return false
}

// follow keeps up with a new fact of the conversation.
func (s *selfConfig) follow(fact event.Fact) {
	switch fact := fact.(type) {
	case event.Accepted:
		s.refused = nil
	case event.ProposalEnded:
		s.refused = append(s.refused, transcript.RefusedKeys(fact)...)
	}
	s.mapShown = false
}

// uncover takes the map away for input that reads the transcript under it, and reports whether that has used the input up.
func (c *chat) uncover(msg tea.Msg) bool {
	if !c.showsMap() || len(c.transcript.Entries) == 0 {
		return false
	}
	pressed, _ := msg.(tea.KeyPressMsg)
	_, wheel := msg.(tea.MouseWheelMsg)
	c.self.mapShown = !wheel && !key.Matches(pressed, c.keys.pageUp, c.keys.top, c.keys.cancel)
	return !c.self.mapShown
}

func (c *chat) showsMap() bool { return c.self != nil && c.self.mapShown && !c.busy() }
