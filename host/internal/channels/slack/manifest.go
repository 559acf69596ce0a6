package slack

import (
	"cmp"
	"encoding/json"
	"strings"

	slackapi "github.com/slack-go/slack"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Slack's limits on a manifest, in characters.
const (
	maxAppName             = 35
	maxSlashCommand        = 32
	maxShortcutName        = 24
	maxShortcutDescription = 150
)

// Manifest returns the JSON to paste into Slack's "Create an app from a manifest".
func Manifest(botName string, settings config.Slack) string {
	handle := handleOf(botName)
	events := []string{"app_mention", "message.channels", "message.groups", "message.im", "message.mpim"}
	if settings.HomeTab.Enabled {
		events = append(events, "app_home_opened")
	}
	features := map[string]any{
		// The library's type drops a false, and people cannot write to the app unless the last one is false.
		"app_home": map[string]bool{"home_tab_enabled": settings.HomeTab.Enabled, "messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
		"bot_user": slackapi.BotUser{DisplayName: handle, AlwaysOnline: true},
		"slash_commands": []slackapi.ManifestSlashCommand{
			{Command: "/" + handle + "-model", Description: "Show or choose the model for this channel", UsageHint: "[model or default]"},
			{Command: "/" + handle + "-effort", Description: "Show or choose the effort for this channel", UsageHint: "[level or default]"},
		},
	}
	var shortcuts []slackapi.Shortcut
	for _, one := range settings.Shortcuts {
		shortcuts = append(shortcuts, slackapi.Shortcut{
			Type: slackapi.GlobalShortcut, CallbackID: one.CallbackID,
			Name: textutil.TruncateUTF16(one.CallbackID, maxShortcutName), Description: textutil.TruncateUTF16(textutil.CollapseSpace(one.Prompt), maxShortcutDescription),
		})
	}
	if shortcuts != nil {
		features["shortcuts"] = shortcuts
	}
	manifest, _ := json.MarshalIndent(struct { // These types always encode.
		Display  slackapi.Display     `json:"display_information"`
		Features map[string]any       `json:"features"`
		OAuth    slackapi.OAuthConfig `json:"oauth_config"`
		Settings slackapi.Settings    `json:"settings"`
	}{
		slackapi.Display{Name: textutil.TruncateUTF16(cmp.Or(textutil.CollapseSpace(botName), handle), maxAppName)},
		features,
		slackapi.OAuthConfig{Scopes: slackapi.OAuthScopes{Bot: []string{
			"app_mentions:read", "channels:history", "channels:read", "chat:write", "commands", "files:read", "files:write",
			"groups:history", "groups:read", "im:history", "im:read", "im:write", "mpim:history", "mpim:read", "users:read",
		}}},
		slackapi.Settings{
			SocketModeEnabled:  true,
			Interactivity:      &slackapi.Interactivity{IsEnabled: true},
			EventSubscriptions: &slackapi.EventSubscriptions{BotEvents: events},
		},
	}, "", "  ")
	return string(manifest)
}

// handleOf makes a name that Slack takes for a bot user, short enough to start every slash command.
func handleOf(botName string) string {
	words := strings.FieldsFunc(strings.ToLower(botName), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	handle := strings.Join(words, "-")
	handle = handle[:min(len(handle), maxSlashCommand-len("/-effort"))]
	return cmp.Or(strings.TrimRight(handle, "-"), "agent")
}
