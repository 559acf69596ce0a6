package telegram

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Telegram's limits on the menu.
const (
	maxCommands    = 100
	maxDescription = 256
)

func (c *Channel) ownCommands() (commands []chat.Command) {
	for _, command := range c.api.settings.Commands {
		commands = append(commands, chat.Command{Name: command.Command, Description: command.Description, Prompt: command.Prompt})
	}
	return commands
}

func (c *Channel) commands() []chat.Command {
	return append(c.ownCommands(), chat.BuiltinCommands()...)
}

func (c *Channel) hasCommand(name string) bool {
	return isCancel(name) || slices.ContainsFunc(c.commands(), func(command chat.Command) bool { return strings.EqualFold(command.Name, name) })
}

// publishMenu keeps trying until Telegram has taken the menu or refused it. The commands work without it.
func (c *Channel) publishMenu(ctx context.Context) {
	var menu []models.BotCommand
	for _, command := range c.commands() {
		menu = append(menu, models.BotCommand{Command: command.Name, Description: textutil.TruncateUTF16(command.Description, maxDescription)})
	}
	for tries := 0; ; tries++ {
		calling, cancel := context.WithTimeout(ctx, callTimeout)
		_, err := c.api.SetMyCommands(calling, &bot.SetMyCommandsParams{Commands: menu[:min(len(menu), maxCommands)]})
		cancel()
		if errors.Is(err, bot.ErrorBadRequest) {
			c.health.notify("Telegram refused the command menu (" + c.api.describe(err) + "); check telegram.commands")
			return
		}
		if err == nil || !retry.Sleep(ctx, max(backoff(tries, err), time.Second)) {
			return
		}
	}
}
