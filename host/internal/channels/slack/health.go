package slack

import (
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	nobodyAllowed = "nobody is allowed yet: mention the bot or send it a DM, and the id to put in slack.allowedChannelIds appears here"
	// Of the unlisted channels, so many are logged, and the latest few are in the status.
	maxUnlistedLogged = 100
	maxUnlistedShown  = 5
)

type health struct {
	mu       sync.Mutex
	status   channel.Status
	warning  string
	unlisted []string
	logged   int
}

func (h *health) set(state channel.State, detail string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.status = channel.Status{State: state, Detail: detail}
}

// warn replaces what a running channel says is amiss.
func (h *health) warn(warning string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.warning = warning
}

func (c *slackChannel) Status() channel.Status {
	h := &c.health
	h.mu.Lock()
	defer h.mu.Unlock()
	status := h.status
	details := []string{status.Detail}
	if status.State == channel.Running {
		details = append(details, h.warning)
	}
	if len(h.unlisted) > 0 {
		details = append(details, "not answered in "+strings.Join(h.unlisted, ", ")+": to allow one, add its id to slack.allowedChannelIds")
	} else if status.State == channel.Running && len(c.settings.AllowedChannelIDs) == 0 && !c.settings.AllowAllChannels {
		details = append(details, nobodyAllowed)
	}
	status.Detail = c.Redact(strings.Join(slices.DeleteFunc(details, func(detail string) bool { return detail == "" }), "; "))
	return status
}

// admits checks the allowlist for something that was addressed to the bot, and tells the owner of a refusal.
func (c *slackChannel) admits(channelID, userID string) bool {
	if allows(c.settings, channelID) {
		return true
	}
	h, channelID := &c.health, textutil.Head(channelID, 32)
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.Contains(h.unlisted, channelID) {
		return false
	}
	h.unlisted = append(h.unlisted[max(0, len(h.unlisted)+1-maxUnlistedShown):], channelID)
	if h.logged++; h.logged <= maxUnlistedLogged {
		c.Log.Warn("slack: not answering in a channel that is not in slack.allowedChannelIds", "channel", channelID, "user", userID)
	}
	return false
}
