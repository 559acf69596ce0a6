// Package channels lists the channels that a config can name.
package channels

import (
	"cmp"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/a2a"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/cron"
	"github.com/mono-agent/mono-agent/host/internal/channels/openaiapi"
	"github.com/mono-agent/mono-agent/host/internal/channels/plugin"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram"
	"github.com/mono-agent/mono-agent/host/internal/channels/tuihttp"
	"github.com/mono-agent/mono-agent/host/internal/channels/webhook"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

// Sites returns what each HTTP channel serves under a config, enabled or not.
func Sites(cfg *config.Config) map[string]httpserver.Site {
	return map[string]httpserver.Site{
		webhook.Name: webhook.Site(cfg), tuihttp.Name: tuihttp.Site(cfg), openaiapi.Name: openaiapi.Site(cfg), a2a.Name: a2a.Site(cfg),
	}
}

// Chats returns the plan of each chat channel under a config, enabled or not.
func Chats(cfg *config.Config, around chat.Surroundings) map[string]Plan {
	plans := map[string]Plan{
		telegram.Name: {telegram.Expected(cfg), cfg.Telegram, func() channel.Channel { return telegram.New(cfg.Telegram, around) }},
		slack.Name:    {slack.Expected(cfg), cfg.Slack, func() channel.Channel { return slack.New(cfg.Slack, around) }},
	}
	for _, entry := range cfg.Channels.Plugins {
		if entry.Command != "" {
			settings := plugin.SettingsOf(cfg, entry)
			plans[entry.ID] = Plan{plugin.Expected(cfg, entry), settings, func() channel.Channel { return plugin.New(settings, around) }}
		}
	}
	return plans
}

// Expected returns the status that each channel's settings lead to, short of binding a port. Its keys are those of Reported.
func Expected(cfg *config.Config) map[string]channel.Status {
	statuses := expectedByName(cfg)
	status := statuses[a2a.Name]
	delete(statuses, a2a.Name)
	statuses[Reported(cfg, a2a.Name)] = status
	return statuses
}

// Reported returns what status reports call a channel. A2A goes by its entry's id, unless another channel has that.
func Reported(cfg *config.Config, name string) string {
	if id := a2a.ID(cfg); name == a2a.Name && id != "" {
		if _, taken := expectedByName(cfg)[id]; !taken {
			return id
		}
	}
	return name
}

func expectedByName(cfg *config.Config) map[string]channel.Status {
	statuses := map[string]channel.Status{cron.Name: cron.Expected(cfg)}
	for name, plan := range Chats(cfg, chat.Surroundings{}) {
		statuses[name] = plan.Expected
	}
	for name, site := range Sites(cfg) {
		statuses[name] = site.Expected
	}
	for _, entry := range cfg.Channels.Plugins {
		if entry.Command != "" || entry.Package == a2a.Package {
			continue
		}
		name := cmp.Or(entry.ID, entry.Package)
		if _, taken := statuses[name]; taken {
			name += " (package)"
		}
		statuses[name] = plugin.Expected(cfg, entry)
	}
	return statuses
}
