package toolset

import (
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/tool"
)

func (t *Toolbox) slackTools() []tool.Tool {
	settings := t.Config.Slack
	if !settings.Enabled || settings.BotToken == "" || (len(settings.AllowedChannelIDs) == 0 && !settings.AllowAllChannels) {
		return nil
	}
	return []tool.Tool{slack.SendTool(settings, t.Sandbox.Network(), t.Redact)}
}
