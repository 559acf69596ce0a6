package config

// Slack is the slack block. Missing tokens leave the channel waiting and do not fail the load.
type Slack struct {
	Enabled             bool     `json:"enabled" doc:"Start the channel."`
	BotToken            string   `json:"botToken" is:"secret" doc:"The bot token, which starts with xoxb-."`
	AppToken            string   `json:"appToken" is:"secret" doc:"The Socket Mode token, which starts with xapp-."`
	APIRoot             string   `json:"apiRoot" is:"url" doc:"Another address for Slack's API."`
	AllowedChannelIDs   []string `json:"allowedChannelIds" doc:"The channels that it answers in."`
	AllowAllChannels    bool     `json:"allowAllChannels" doc:"Answer in every channel."`
	BotUserIDs          []string `json:"botUserIds" doc:"Further user ids that count as the bot."`
	MentionTextAliases  []string `json:"mentionTextAliases" doc:"Words that count as a mention."`
	StripMentionText    *bool    `json:"stripMentionText" doc:"Remove mentions of the bot. Default: keep one, readable."`
	ResolveUserNames    bool     `json:"resolveUserNames" default:"true" doc:"Show the model people's names."`
	ResolveChannelNames bool     `json:"resolveChannelNames" default:"true" doc:"Show the model channels' names."`
	ThreadContext       struct {
		Enabled            bool `json:"enabled" default:"true" doc:"Show them to the model."`
		IncludeBotMessages bool `json:"includeBotMessages" default:"true" doc:"Include those of bots."`
		MaxMessages        int  `json:"maxMessages" default:"15" range:"0,30" doc:"Most messages shown."`
		RequestLimit       int  `json:"requestLimit" default:"15" doc:"Most messages asked of Slack."`
		TimeoutMs          int  `json:"timeoutMs" default:"4000" doc:"The time limit for fetching them."`
	} `json:"threadContext" doc:"Earlier messages of a thread."`
	HeartbeatIntervalMs       int             `json:"heartbeatIntervalMs" default:"30000" doc:"How often the socket is pinged."`
	HeartbeatTimeoutMs        int             `json:"heartbeatTimeoutMs" default:"90000" doc:"The silence after which it is redialled."`
	ReconnectInitialBackoffMs int             `json:"reconnectInitialBackoffMs" default:"500" doc:"The first wait before redialling."`
	ReconnectMaxBackoffMs     int             `json:"reconnectMaxBackoffMs" default:"30000" doc:"The longest wait before redialling."`
	ReconnectStabilityMs      int             `json:"reconnectStabilityMs" default:"30000" doc:"How long a connection lasts before the wait resets."`
	ReconnectStartupGraceMs   int             `json:"reconnectStartupGraceMs" default:"10000" doc:"How long failures at start go unreported."`
	DrainDeadlineMs           int             `json:"drainDeadlineMs" default:"5000" doc:"The wait for a closing socket."`
	Shortcuts                 []SlackShortcut `json:"shortcuts" doc:"Shortcuts that run a prompt."`
	HomeTab                   struct {
		Enabled    bool          `json:"enabled" doc:"Publish it."`
		HeaderText string        `json:"headerText" doc:"The text at its top."`
		Buttons    []SlackButton `json:"buttons" doc:"Buttons that run a prompt."`
	} `json:"homeTab" env:"-" doc:"The app's Home tab."`
}

// SlackAction is what a shortcut or button does.
type SlackAction struct {
	Prompt      string `json:"prompt" is:"required" doc:"The prompt to run."`
	ChannelID   string `json:"channelId" doc:"The channel for the answer."`
	AckText     string `json:"ackText" doc:"A message posted at once."`
	ThreadReply bool   `json:"threadReply" doc:"Answer in the thread of ackText."`
}

// SlackShortcut is one entry of slack.shortcuts.
type SlackShortcut struct {
	CallbackID string `json:"callbackId" is:"required" doc:"The shortcut's callback id in the Slack app."`
	SlackAction
}

// SlackButton is one entry of slack.homeTab.buttons.
type SlackButton struct {
	ActionID string `json:"actionId" is:"required" doc:"The button's id."`
	Label    string `json:"label" is:"required" doc:"Its text."`
	SlackAction
}

// Telegram is the telegram block. A missing token leaves the channel waiting and does not fail the load.
type Telegram struct {
	Enabled          bool     `json:"enabled" doc:"Start the channel."`
	BotToken         string   `json:"botToken" is:"secret" doc:"The token from BotFather."`
	APIRoot          string   `json:"apiRoot" is:"url" doc:"Another address for the Bot API."`
	AllowedChatIDs   []string `json:"allowedChatIds" is:"ids" doc:"The chats that it answers in."`
	AllowAllChats    bool     `json:"allowAllChats" doc:"Answer in every chat."`
	GroupMode        string   `json:"groupMode" default:"any" enum:"any,mention" doc:"In groups, answer everything or only mentions and replies."`
	StripMentionText bool     `json:"stripMentionText" default:"true" doc:"Remove mentions of the bot."`
	PollWatchdogMs   int      `json:"pollWatchdogMs" default:"120000" doc:"The silence after which polling restarts. 0 is never."`
	Transport        struct {
		IPFamily int `json:"ipFamily" env:"TELEGRAM_IP_FAMILY" enum:"4,6" doc:"Use only IPv4 or only IPv6."`
	} `json:"transport" doc:"The connection to Telegram."`
	Reactions   *Reactions `json:"reactions" is:"switch" doc:"Emoji that show a message's progress. true turns on all three."`
	Attachments struct {
		MaxBytes          int `json:"maxBytes" default:"20971520" doc:"The largest download."`
		DownloadTimeoutMs int `json:"downloadTimeoutMs" doc:"The time limit of a download."`
		MaxUploadBytes    int `json:"maxUploadBytes" env:"TELEGRAM_UPLOAD_MAX_BYTES" doc:"The largest upload."`
	} `json:"attachments" env:"TELEGRAM_ATTACHMENT_*" doc:"Files in and out."`
	Transcription struct {
		Endpoint  string `json:"endpoint" is:"url" doc:"The address of a transcription API."`
		Model     string `json:"model" doc:"Its model. Default: gpt-transcribe, or else the first speech model that the server lists."`
		Language  string `json:"language" doc:"The language spoken."`
		TimeoutMs int    `json:"timeoutMs" doc:"The time limit of a request."`
	} `json:"transcription" doc:"Turning voice notes into text."`
	Commands   []TelegramCommand `json:"commands" doc:"Entries of the bot's command menu."`
	QuietHours *QuietHours       `json:"quietHours" env:"-" doc:"When notifications arrive without sound."`
	SendTools  struct {
		Scope     string `json:"scope" enum:"producing-conversation" doc:"Send only to the chat that the run came from."`
		PathScope string `json:"pathScope" enum:"run-output" doc:"Send only files that the run made."`
	} `json:"sendTools" env:"-" doc:"Limits on the Telegram send tools."`
}

// Reactions is the telegram.reactions block.
type Reactions struct {
	Working bool `json:"working" default:"true" doc:"React while working."`
	Done    bool `json:"done" default:"true" doc:"React when done."`
	Error   bool `json:"error" default:"true" doc:"React on failure."`
}

// TelegramCommand is one entry of telegram.commands.
type TelegramCommand struct {
	Command     string `json:"command" is:"required,botCommand" range:"1,32" doc:"Its name: lower-case letters, digits and _."`
	Description string `json:"description" is:"required" doc:"Its text in the menu."`
	Prompt      string `json:"prompt" doc:"The prompt that it runs."`
}

// QuietHours is the telegram.quietHours block.
type QuietHours struct {
	Start    string `json:"start" is:"required,clock" doc:"When they start, as HH:MM."`
	End      string `json:"end" is:"required,clock" doc:"When they end, as HH:MM."`
	Timezone string `json:"timezone" default:"UTC" is:"timezone" doc:"The time zone of both."`
}
