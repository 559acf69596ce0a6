package config

// Channels is the channels block.
type Channels struct {
	Plugins []Plugin `json:"plugins" doc:"Channels that a command or a package provides."`
}

// Plugin is one entry of channels.plugins. It names a command or a package, and a package decides which field holds its config key.
type Plugin struct {
	Package  string         `json:"package" doc:"The package name of a channel that has no command."`
	ID       string         `json:"id" doc:"Its id in status reports. A command needs one, and its chats are ID:CHAT."`
	Label    string         `json:"label" doc:"Its name for people."`
	WhatsApp *WhatsApp      `key:"config" package:"@mono-agent/whatsapp-adapter" env:"WHATSAPP_*" doc:"The WhatsApp channel."`
	A2A      *A2A           `key:"config" package:"@mono-agent/a2a-adapter" env:"A2A_*" doc:"The Agent2Agent channel."`
	Config   map[string]any `json:"config" doc:"The channel's own settings."`
	PluginCommand
}

// PluginCommand is the keys of a plugin that is a program. It is zero in an entry that names a package.
type PluginCommand struct {
	Command         string            `json:"command" is:"line" doc:"The program to run in the agent's folder, with no shell."`
	Args            []string          `json:"args" doc:"Its arguments."`
	Enabled         bool              `json:"enabled" default:"true" doc:"Start the command."`
	PassEnv         []string          `json:"passEnv" is:"keyVariable" doc:"The variables that hold its secrets. It gets them, and their values are redacted."`
	Env             map[string]string `json:"env" is:"headers" doc:"More variables for it, with their values as written."`
	AllowedSenders  []string          `json:"allowedSenders" is:"ids" doc:"The people that it answers, by the plugin's ids for them."`
	AllowAllSenders bool              `json:"allowAllSenders" doc:"Answer everybody."`
	GroupMode       string            `json:"groupMode" default:"mention" enum:"mention,any" doc:"In groups, answer only mentions or everything."`
}

// PluginIDs returns the ids of the enabled command plugins. Each is a channel, whose chats are "ID:CHAT".
func (c *Config) PluginIDs() (ids []string) {
	for _, plugin := range c.Channels.Plugins {
		if plugin.Enabled {
			ids = append(ids, plugin.ID)
		}
	}
	return ids
}

// WhatsApp is the config of the WhatsApp plugin.
type WhatsApp struct {
	Enabled            bool     `json:"enabled" doc:"Start the channel."`
	AllowedChatJIDs    []string `json:"allowedChatJids" doc:"The chats that it answers in."`
	AllowAllChats      bool     `json:"allowAllChats" doc:"Answer in every chat."`
	GroupMode          string   `json:"groupMode" default:"mention" enum:"mention,any" doc:"In groups, answer only mentions or everything."`
	BotJIDs            []string `json:"botJids" doc:"Ids that count as the bot."`
	MentionTextAliases []string `json:"mentionTextAliases" doc:"Words that count as a mention."`
	StripMentionText   bool     `json:"stripMentionText" doc:"Remove mentions of the bot."`
}
