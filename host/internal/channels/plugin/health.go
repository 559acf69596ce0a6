package plugin

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
)

// Anyone may be able to write to a plugin, so only this many strangers are shown.
const shownStrangers = 3

// allowance counts events within a period. Its owner guards it.
type allowance struct {
	most, taken int
	per         time.Duration
	since       time.Time
}

func (a *allowance) take() bool {
	if time.Since(a.since) > a.per {
		a.taken, a.since = 0, time.Now()
	}
	a.taken++
	return a.taken <= a.most
}

// health is what the owner is told.
type health struct {
	logger  *slog.Logger
	warning string

	mu      sync.Mutex
	process channel.Status
	// stuck says why a message cannot be stored.
	stuck                         string
	strangers                     []string
	troubles, output, strangerLog allowance
}

func newHealth(logger *slog.Logger, warning string) *health {
	return &health{
		logger: logger, warning: warning, process: channel.Connecting(),
		troubles: allowance{most: 10, per: time.Minute}, output: allowance{most: 100, per: time.Minute}, strangerLog: allowance{most: 20, per: time.Hour},
	}
}

func (h *health) status() channel.Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	status, remark := h.process, h.warning
	if h.stuck != "" {
		return channel.Status{State: channel.Degraded, Detail: "messages are waiting at the plugin, because " + h.stuck}
	}
	if len(h.strangers) > 0 {
		remark = "not answered: " + strings.Join(h.strangers, ", ") + "; to let someone in, add their id to allowedSenders"
	}
	if status.State == channel.Running {
		status.Detail = strings.TrimSpace(status.Detail + "\n" + remark)
	}
	return status
}

func (h *health) set(state channel.State, detail string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.process = channel.Status{State: state, Detail: detail}
}

func (h *health) storing(problem string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stuck = problem
}

func (h *health) stranger(who sender) {
	entry := fmt.Sprintf("%q (%.40q)", who.ID, cmp.Or(who.Name, "no name"))
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.Contains(h.strangers, entry) {
		return
	}
	h.strangers = append(h.strangers[max(0, len(h.strangers)-shownStrangers+1):], entry)
	if h.strangerLog.take() {
		h.logger.Warn("a sender who is not in allowedSenders was not answered", "sender", entry)
	}
}

func (h *health) may(a *allowance) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return a.take()
}

func (h *health) log(what string, details ...any) {
	if h.may(&h.troubles) {
		h.logger.Warn(what, details...)
	}
}

func (h *health) logOutput(line string) {
	if h.may(&h.output) {
		h.logger.Info("plugin output", "stderr", line)
	}
}
