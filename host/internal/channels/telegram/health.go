package telegram

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// A rival is reported once conflicts have gone on for rivalAfter, and forgotten after rivalGone without one.
	rivalAfter = 20 * time.Second
	rivalGone  = time.Minute
	// Anyone can write to a bot, so only this many strangers are shown, and this many logged in an hour.
	shownStrangers  = 3
	loggedStrangers = 20
	shownNotices    = 3
)

var connecting = channel.Connecting()

// health is what the owner is told.
type health struct {
	log     *slog.Logger
	now     func() time.Time
	warning string

	mu sync.Mutex
	// poll is how the last poll went.
	poll                        channel.Status
	firstConflict, lastConflict time.Time
	// stuck has the reason for each message that cannot be stored.
	stuck              map[string]string
	strangers, notices []string
	logged             []int64
	loggedSince        time.Time
}

func allowlistWarning(settings config.Telegram) string {
	switch {
	case settings.AllowAllChats:
		return "telegram.allowAllChats lets anyone who finds the bot use the agent"
	case len(settings.AllowedChatIDs) == 0:
		return "telegram.allowedChatIds is empty, so nobody is answered; write to the bot, and `mono-agent status` shows the id to add"
	}
	for _, listed := range settings.AllowedChatIDs {
		if _, err := strconv.ParseInt(strings.TrimSpace(listed), 10, 64); err != nil {
			return fmt.Sprintf("%.40q in telegram.allowedChatIds lets nobody in, since an id is a number; write to the bot, and `mono-agent status` shows it", listed)
		}
	}
	return ""
}

func (h *health) status() channel.Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Two pollers oust each other in turn, so a poll that succeeds does not show that the other has gone.
	if h.poll.State != channel.Failed && h.hasRival() {
		return channel.Status{State: channel.Degraded, Detail: rival}
	}
	if h.poll.State != channel.Running {
		return h.poll
	}
	for _, reason := range h.stuck {
		return channel.Status{State: channel.Degraded, Detail: "messages are waiting at Telegram, because " + reason}
	}
	details := slices.Clone(h.notices)
	if len(h.strangers) > 0 {
		details = append(details, "not answered: "+strings.Join(h.strangers, ", ")+"; to let a chat in, add its id to telegram.allowedChatIds")
	} else if h.warning != "" {
		details = append(details, h.warning)
	}
	return channel.Status{State: channel.Running, Detail: strings.Join(details, ". ")}
}

const rival = "a second program is polling with this bot's token and takes some of its messages; stop it, or give each its own bot"

func (h *health) hasRival() bool {
	return h.lastConflict.Sub(h.firstConflict) >= rivalAfter && h.now().Sub(h.lastConflict) < rivalGone
}

// polled logs only a change of state, so that an outage is two lines.
func (h *health) polled(status channel.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case status.State == h.poll.State && h.poll != connecting, h.hasRival():
	case status.State == channel.Running:
		h.log.Info("telegram is receiving")
	default:
		h.log.Warn("telegram cannot receive", "cause", status.Detail)
	}
	h.poll = status
}

func (h *health) isPolling() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.poll.State == channel.Running
}

func (h *health) conflict() {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, known := h.now(), h.hasRival()
	if now.Sub(h.lastConflict) >= rivalGone {
		h.firstConflict = now
	}
	if h.lastConflict = now; h.hasRival() && !known {
		h.log.Warn("telegram: " + rival)
	}
}

// storing records why a message cannot be stored, or with a nil error that it no longer waits.
func (h *health) storing(key string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		delete(h.stuck, key)
		return
	}
	if len(h.stuck) == 0 {
		h.stuck = map[string]string{}
		h.log.Error("telegram cannot store a message, and will keep trying", "error", err)
	}
	h.stuck[key] = err.Error()
}

func (h *health) stranger(chat models.Chat) {
	name := cmp.Or(chat.Title, strings.TrimSpace(chat.FirstName+" "+chat.LastName), chat.Username)
	prefix := fmt.Sprintf("chat %d ", chat.ID)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.strangers = slices.DeleteFunc(h.strangers, func(shown string) bool { return strings.HasPrefix(shown, prefix) })
	h.strangers = newest(append(h.strangers, fmt.Sprintf("%s(%.32q)", prefix, name)), shownStrangers)
	if h.now().Sub(h.loggedSince) > time.Hour {
		h.logged, h.loggedSince = nil, h.now()
	}
	if len(h.logged) < loggedStrangers && !slices.Contains(h.logged, chat.ID) {
		h.logged = append(h.logged, chat.ID)
		h.log.Warn("telegram did not answer a chat; to let it in, add its id to telegram.allowedChatIds", "chat", chat.ID, "name", textutil.TruncateUTF16(name, 32))
	}
}

func (h *health) notify(notice string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.notices, notice) {
		h.notices = newest(append(h.notices, notice), shownNotices)
		h.log.Warn("telegram: " + notice)
	}
}

func newest(list []string, n int) []string { return list[max(0, len(list)-n):] }
