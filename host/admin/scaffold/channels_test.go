package scaffold_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

const whoPrompt = "Who may talk to it on Telegram?"

func newChatWorld(t *testing.T, settings string) *world {
	w := newWorld(t, nil)
	w.write(config.FileName, `{"runtime": {"model": "demo:tour"}, `+settings+`}`)
	w.write("IDENTITY.md", "# Juniper\n")
	w.write(".env", "MONO_AGENT_TELEGRAM_BOT_TOKEN="+telegramToken+"\n")
	return w
}

func TestOwnerIsLearnedFromAFirstMessage(t *testing.T) {
	w := newChatWorld(t, `"telegram": {"enabled": true}`)
	w.telegram.Text(666, "let me in\x1b[2J")
	term := w.open("configure", "channels")
	term.on("Where else", down, down, down, down, " ", enter)
	term.on("Telegram bot token", telegramToken, enter)
	term.on(whoPrompt, enter)
	term.see("Chat 666 wrote", "let me in")
	term.on("❯ No", enter)
	term.on("https://t.me/juniper_bot", esc)

	w.telegram.Inject(func(telegramtest.Call) telegramtest.Fault {
		return telegramtest.Fault{Code: 409, Description: "Conflict: terminated by other getUpdates request"}
	})
	term.on(whoPrompt, enter)
	term.see("another program is reading")
	w.telegram.Inject(nil)
	w.telegram.Text(42, "it is me")
	term.on(whoPrompt, enter)
	term.on("“it is me”", down, enter)
	term.on("When should it run?", enter)
	term.on("Europe/Oslo", enter)
	term.on("What should it do then?", enter)
	term.on("Save these changes?", enter)
	output, cfg := term.exits(0), w.config()
	if fmt.Sprint(cfg.Telegram.AllowedChatIDs) != "[42]" || fmt.Sprint(cfg.Agent.Owners) != "[telegram:42]" || !cfg.Cron.Notify || w.telegram.Unconfirmed() != 2 || strings.Contains(output, telegramToken) {
		t.Errorf("%d messages still wait, and the config is %s", w.telegram.Unconfirmed(), w.files()[config.FileName])
	}
}

func TestRunningAgentTellsWhoWroteInPlainMode(t *testing.T) {
	w := newChatWorld(t, `"telegram": {"enabled": true, "allowedChatIds": ["7"]}`)
	w.open("start", "--foreground").see("Ctrl+C")
	term := w.open("configure", "channels", "--accessible")
	term.onPlain("Where else", enter)
	term.onPlain("Telegram bot token", enter)
	term.onPlain("1. Keep 7", "2", enter)
	term.see("Send your bot any message")
	w.telegram.Text(42, "it is me")
	term.onPlain("Chat 42 wrote to the bot", "3", enter)
	term.onPlain("Save these changes?", enter)
	term.onPlain("Reload it now?", "2", enter)
	term.exits(0)
	if got, status := fmt.Sprint(w.config().Telegram.AllowedChatIDs), w.run(0, "status"); got != "[7 42]" || len(w.config().Agent.Owners) > 0 || strings.Contains(status, "second program") {
		t.Errorf("the chats are %s, with the status\n%s", got, status)
	}
}

func TestSlackManifestCanBeCopiedFromTheScreen(t *testing.T) {
	w := newChatWorld(t, `"agent": {"name": "Zoë \"Z\""}, "slack": {"enabled": true}`)
	term := w.open("configure", "channels")
	term.on("Where else", enter)
	term.see("Create the app", "ctrl+c quit")
	screen, _ := term.state()
	var copied, want any
	must(t, json.Unmarshal([]byte(screen[strings.Index(screen, "{"):strings.LastIndex(screen, "}")+1]), &copied))
	must(t, json.Unmarshal([]byte(slack.Manifest(`Zoë "Z"`, config.Slack{})), &want))
	if fmt.Sprint(copied) != fmt.Sprint(want) {
		t.Errorf("the screen shows\n%s", screen)
	}
}
