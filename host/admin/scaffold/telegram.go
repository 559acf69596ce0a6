package scaffold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

const (
	pollSeconds = 25
	pollPause   = time.Second
	// maxUpdates is as many as Telegram shows before the oldest are confirmed.
	maxUpdates = 100
)

// TelegramChat is a chat from which the bot has had a message. Name and Text are the sender's, and untrusted.
type TelegramChat struct {
	ID, Name string
	Group    bool
	// Text and At are zero when a running agent took the message.
	Text string
	At   time.Time
}

// AwaitTelegramChat waits for a message from a chat that is not among known, and returns the newest such chat.
// It confirms no message, so the agent still gets them all.
func (c Choices) AwaitTelegramChat(ctx context.Context, known []string) (TelegramChat, error) {
	cfg, err := c.alone(DemoModel).Config()
	if err != nil {
		return TelegramChat{}, err
	}
	for {
		// Telegram serves one reader at a time, so a running agent is asked and not competed with.
		chats, polling := c.seenByAgent(ctx, cfg)
		full := false
		if !polling {
			if chats, full, err = waitingChats(ctx, cfg); err != nil {
				return TelegramChat{}, err
			}
		}
		for _, chat := range slices.Backward(chats) {
			if !slices.Contains(known, chat.ID) {
				return chat, nil
			}
		}
		if full {
			return TelegramChat{}, fmt.Errorf("%d older messages wait for this bot and hide yours; start the agent and write again, and `mono-agent status` shows your id", maxUpdates)
		}
		if !retry.Sleep(ctx, pollPause) {
			return TelegramChat{}, ctx.Err()
		}
	}
}

// seenByAgent reads the chats that the folder's agent has turned away from its status.
func (c Choices) seenByAgent(ctx context.Context, cfg *config.Config) (chats []TelegramChat, polling bool) {
	if c.IsNew() || c.existing.cfg.Telegram.BotToken != cfg.Telegram.BotToken {
		return nil, false
	}
	running := client.New(c.existing.cfg.StateDir())
	defer running.Close()
	info, err := running.Info(ctx)
	if err != nil || info.Channels[Telegram].State != channel.Running {
		return nil, false
	}
	for _, found := range regexp.MustCompile(`chat (-?\d+) \(("(?:[^"\\]|\\.)*")\)`).FindAllStringSubmatch(info.Channels[Telegram].Detail, -1) {
		name, _ := strconv.Unquote(found[2]) // The id is enough without it.
		chats = append(chats, TelegramChat{ID: found[1], Name: name, Group: strings.HasPrefix(found[1], "-")})
	}
	return chats, true
}

// waitingChats sends no offset, which would confirm messages, and no allowed_updates, which Telegram would keep.
func waitingChats(ctx context.Context, cfg *config.Config) (chats []TelegramChat, full bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollSeconds*time.Second+tokenPatience)
	defer cancel()
	var updates []struct {
		Message *struct {
			Chat          models.Chat
			Date          int64
			Text, Caption string
		}
	}
	err = askTelegram(ctx, cfg, cfg.Telegram.BotToken, "getUpdates?timeout="+strconv.Itoa(pollSeconds), &updates)
	for _, update := range updates {
		if m := update.Message; m != nil {
			name := cmp.Or(m.Chat.Title, strings.TrimSpace(m.Chat.FirstName+" "+m.Chat.LastName))
			if m.Chat.Username != "" {
				name += " (@" + m.Chat.Username + ")"
			}
			chats = append(chats, TelegramChat{strconv.FormatInt(m.Chat.ID, 10), name, m.Chat.ID < 0, cmp.Or(m.Text, m.Caption), time.Unix(m.Date, 0)})
		}
	}
	return chats, len(updates) >= maxUpdates, err
}

// askTelegram returns errors that hold no token.
func askTelegram(ctx context.Context, cfg *config.Config, token, method string, result any) error {
	answer, err := askChat(ctx, "Telegram", cmp.Or(cfg.Telegram.APIRoot, "https://api.telegram.org"), "/bot"+url.PathEscape(token)+"/"+method, "")
	switch {
	case answer.Code == http.StatusConflict && strings.Contains(answer.Description, "webhook"):
		return errors.New("this bot's messages go to a webhook, so they cannot be read here; remove it with the Bot API's deleteWebhook, or use another bot")
	case answer.Code == http.StatusConflict:
		return errors.New("another program is reading this bot's messages; stop it and try again, or type the id, which `mono-agent status` shows if that program is an agent")
	case err != nil:
		return hideToken(err, token)
	}
	return json.Unmarshal(answer.Result, result)
}
