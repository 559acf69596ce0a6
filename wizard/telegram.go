package wizard

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
	"github.com/mono-agent/mono-agent/tui/theme"
)

func (w *wizard) telegramSteps() []step {
	token := w.tokenStep("Telegram", "Telegram bot token", scaffold.TelegramToken, "Send /newbot to @BotFather to get one.")
	chats := w.idStep("Chats", "Which Telegram chats may talk to it?", "Chat ids, with commas between them. That of your own chat is your user id.", `^-?\d+$`, &w.c.TelegramChats)
	typeIDs := chats.ask
	chats.ask = func() error {
		if !w.c.HasToken(scaffold.TelegramToken) {
			return typeIDs()
		}
		return w.askTelegramChats(token.answer(), typeIDs)
	}
	return []step{token, chats}
}

// askTelegramChats takes the bot's @name, if the token's check has given it.
func (w *wizard) askTelegramChats(bot string, typeIDs func() error) error {
	const keep, listen, byHand = "keep", "listen", "type"
	options := []option{{listen, "I will write to the bot now", "its first message shows my id"}, {byHand, "Type chat ids", "or leave them for later"}}
	if len(w.c.TelegramChats) > 0 {
		options[0].label, options[0].hint = "Add a chat", "by writing to the bot from it"
		options = slices.Insert(options, 0, option{keep, "Keep " + strings.Join(w.c.TelegramChats, ", "), ""})
	}
	for way := ""; ; {
		err := w.into(&way, question{title: "Who may talk to it on Telegram?", help: "Anyone can find a bot, so it answers only the chats that you allow.", options: fixed(options...)})
		if err != nil || way == keep {
			return err
		}
		detour := typeIDs
		if way == listen {
			detour = func() error { return w.learnTelegramChat(bot) }
		}
		if done, err := w.aside(detour); done || err != nil {
			return err
		}
	}
}

func (w *wizard) learnTelegramChat(bot string) error {
	title := "Send your bot any message in Telegram"
	if name, ok := strings.CutPrefix(bot, "@"); ok {
		title = "Send any message to https://t.me/" + name
	}
	for known := slices.Clone(w.c.TelegramChats); ; {
		var chat scaffold.TelegramChat
		err := w.work(title, func(ctx context.Context, _ reporter) (err error) {
			chat, err = w.c.AwaitTelegramChat(ctx, known)
			return err
		})
		if errors.Is(err, errInterrupted) {
			return errBack
		}
		if err != nil {
			return err
		}
		// No comes first, because the question appears by itself and the sender may be a stranger.
		options := []option{{"no", "No", "keep waiting"}, {"yes", "Yes", "it may use the agent and its tools"}}
		if !chat.Group {
			options = []option{options[0], {"owner", "Yes", "it is my own chat, and reads everything"}, {"yes", "As a guest", "it reads only its own and shared memory"}}
		}
		answer, err := w.ask(question{title: "Allow " + theme.Line(chat.Name, 48) + "?", help: describeChat(chat), options: fixed(options...)})
		if err != nil {
			return err
		}
		if ownerID := "telegram:" + chat.ID; answer == "owner" && !slices.Contains(w.c.Owners, ownerID) {
			w.c.Owners = append(slices.Clone(w.c.Owners), ownerID)
		}
		if answer != "no" {
			w.c.TelegramChats = append(slices.Clone(w.c.TelegramChats), chat.ID)
			return nil
		}
		known = append(known, chat.ID)
	}
}

func describeChat(chat scaffold.TelegramChat) string {
	text := "Chat " + chat.ID + " wrote"
	if !chat.At.IsZero() {
		text += " on " + chat.At.Format("2 Jan at 15:04")
	}
	if chat.Text == "" {
		text += " to the bot."
	} else {
		text += ": “" + theme.Line(strings.TrimSpace(chat.Text), 80) + "”"
	}
	if chat.Group {
		return text + "\nIt is a group, so everyone in it would be let in."
	}
	return text + "\nAnyone can take any name, so allow only a message that you know."
}
