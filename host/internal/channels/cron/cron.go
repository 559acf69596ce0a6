// Package cron fires scheduled jobs, and sees to it that each tick ends in the ledger exactly once.
package cron

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
)

// Name is the channel's name, and that of its config block.
const Name = "cron"

// Expected returns the status that a config leads to, before any override.
func Expected(cfg *config.Config) channel.Status {
	return statusOf(cfg, func(job config.CronJob) bool { return job.Enabled })
}

func statusOf(cfg *config.Config, enabled func(config.CronJob) bool) channel.Status {
	status := channel.Status{State: channel.Disabled}
	var warnings []string
	for _, job := range cfg.CronJobs() {
		if !enabled(job) {
			continue
		}
		if status.State = channel.Running; warning(cfg, job) != "" {
			warnings = append(warnings, "job "+job.ID+": "+warning(cfg, job))
		}
	}
	status.Detail = strings.Join(warnings, "\n")
	return status
}

const noDestination = "notify has no chat to post to, since Telegram and Slack do not allow exactly one; set notifyConversationId, such as telegram:123 or web:new"

// warning says why a job's posts would not arrive.
func warning(cfg *config.Config, job config.CronJob) string {
	to := cfg.NotifyDestination(job.NotifyConversationID)
	if to == nil {
		if job.Notify {
			return noDestination
		}
		return ""
	}
	chat, _, _ := strings.Cut(strings.TrimPrefix(to.ConversationID, to.Channel+":"), ":")
	check := func(enabled, all bool, allowed []string, key string) string {
		switch {
		case !enabled:
			return fmt.Sprintf("it posts to %s, but %s is off; set %[2]s.enabled", to.ConversationID, to.Channel)
		case !all && !slices.Contains(allowed, chat):
			return fmt.Sprintf("it posts to %s, which is not allowed; add %s to %s.%s", to.ConversationID, chat, to.Channel, key)
		}
		return ""
	}
	switch to.Channel {
	case "telegram":
		return check(cfg.Telegram.Enabled, cfg.Telegram.AllowAllChats, cfg.Telegram.AllowedChatIDs, "allowedChatIds")
	case "slack":
		return check(cfg.Slack.Enabled, cfg.Slack.AllowAllChannels, cfg.Slack.AllowedChannelIDs, "allowedChannelIds")
	case event.WebChannel:
		if err := config.CheckWebDestination(to.ConversationID); err != nil {
			return "notifyConversationId: " + err.Error()
		}
		return ""
	}
	if strings.HasPrefix(to.ConversationID, to.Channel+":") && chat != "" && slices.Contains(cfg.PluginIDs(), to.Channel) {
		return ""
	}
	return fmt.Sprintf("it posts to %s, which is no Telegram or Slack chat; write telegram:<chat>, slack:<channel>, web:new, or <id>:<chat> for an enabled plugin", to.ConversationID)
}

// destination sends a job's failures to the owner's chat even when its answers go nowhere.
func destination(cfg *config.Config, job config.CronJob) *event.Destination {
	to := cfg.NotifyDestination(job.NotifyConversationID)
	if to == nil && job.Notify {
		// The Scheduler refuses the post, so the delivery fails and does not pass for a quiet one.
		to = &event.Destination{Channel: Name, ConversationID: ownConversation(job.ID), Notification: true}
	} else if to == nil {
		to = &event.Destination{}
	}
	to.Failures = &event.FailureNotices{Only: !job.Notify, CooldownMs: int64(job.NotifyFailureCooldownHours * 3_600_000)}
	return to
}

// ownConversation holds a job's records that called no model, away from any history.
func ownConversation(id string) string { return Name + ":" + id }

func findJob(cfg *config.Config, id string) (config.CronJob, error) {
	var ids []string
	for _, job := range cfg.CronJobs() {
		if ids = append(ids, job.ID); job.ID == id {
			return job, nil
		}
	}
	known := "there are none"
	if len(ids) > 0 {
		known = "the jobs are " + strings.Join(ids, ", ")
	}
	return config.CronJob{}, fmt.Errorf("%w: no job is called %q; %s. A running agent sees a new one after `mono-agent reload`", channel.ErrNotFound, id, known)
}

func scheduleOf(job config.CronJob) (config.Schedule, error) {
	return config.ParseSchedule(job.Expression, job.Timezone, job.ID)
}
