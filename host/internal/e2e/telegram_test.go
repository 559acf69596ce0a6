package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-telegram/bot/models"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

var telegramNames = regexp.MustCompile(`msg-\d+-\d+`)

func TestTelegramFromNoChatIdToAFirstReply(t *testing.T) {
	telegram, model := telegramtest.New(t), fakemodel.Chat(t, echo)
	allow := func(f folder, ids string) folder {
		return f.withModel(model, fmt.Sprintf(`"telegram": {"enabled": true, "apiRoot": %q, "allowedChatIds": [%s]},`, telegram.URL, ids))
	}
	f := allow(newFolder(t), "")
	f.write(".env", "MONO_AGENT_TELEGRAM_BOT_TOKEN="+telegramtest.Token+"\n")
	f.start()
	telegram.Text(700100200, "hello?")
	eventually(t, "status to show the chat's id", func() bool {
		out, _ := f.command("status").CombinedOutput()
		return strings.Contains(string(out), "not answered: chat 700100200")
	})
	allow(f, "700100200").run(0, "reload")
	telegram.Text(700100200, "and now?")
	eventually(t, "the reply", func() bool {
		return slices.ContainsFunc(telegram.Messages(700100200), func(m telegramtest.Message) bool { return m.Text == "echo and now?" })
	})
	if runs := f.runs(); len(runs) != 1 {
		t.Errorf("runs = %+v", runs)
	}
}

// Each round sends one message to each of five conversations. The host is killed once in every five rounds:
// by turns before it has confirmed an update, with a run at the model, and with an answer that Telegram has taken.
func TestTelegramCarries200MessagesThroughFaultsAndKills(t *testing.T) {
	const rounds = 40
	conversations := []models.Message{
		{Chat: telegramtest.Private(1)}, {Chat: telegramtest.Private(2)}, {Chat: telegramtest.Private(3)},
		{Chat: telegramtest.Group(-4), From: telegramtest.Person(1)},
		{Chat: telegramtest.Group(-4), From: telegramtest.Person(2), IsTopicMessage: true, MessageThreadID: 7},
	}
	var killer telegramKiller
	model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		killer.at("model")
		// A message that steers a run is answered together with the one before it.
		var asked []string
		for _, message := range req.Messages {
			if asked = append(asked, telegramNames.FindAllString(message.Text, -1)...); message.Role == event.Assistant {
				asked = nil
			}
		}
		return fakemodel.Reply{Text: "re " + strings.Join(asked, " ")}
	})
	telegram, random := telegramtest.New(t), rand.New(rand.NewPCG(7, 7))
	var drops atomic.Int32
	telegram.Inject(func(call telegramtest.Call) telegramtest.Fault {
		if killer.at(call.Method) {
			return telegramtest.Fault{DropBefore: call.Method == "getUpdates", DropAfter: true}
		}
		if roll := random.IntN(30); roll < 2 {
			drops.Add(1)
			return telegramtest.Fault{DropBefore: roll == 0, DropAfter: roll == 1}
		}
		return telegramtest.Fault{}
	})
	f := newFolder(t).withModel(model, fmt.Sprintf(`"telegram": {"enabled": true, "apiRoot": %q, "allowedChatIds": [1, 2, 3, -4]},`, telegram.URL))
	f.write(".env", "MONO_AGENT_TELEGRAM_BOT_TOKEN="+telegramtest.Token+"\n")
	log := must(os.Create(filepath.Join(f.home, "host.log")))
	defer log.Close()
	start := func() *exec.Cmd {
		host := f.command("start", "--foreground")
		host.Stdout, host.Stderr = log, log
		must(0, host.Start())
		t.Cleanup(func() { _ = host.Wait() })
		return host
	}
	status := func() string {
		out, _ := f.command("status", "--json").CombinedOutput()
		must(log.Write(out))
		return string(out)
	}
	sent := make([][]string, len(conversations))
	caughtUp := func() bool {
		for i, in := range conversations {
			if all, _ := telegramAnswers(telegram, in); len(sent[i]) > 0 && !slices.Contains(all, sent[i][len(sent[i])-1]) {
				return false
			}
		}
		return true
	}

	host, kills := start(), 0
	var endOutage func()
	for round := range rounds {
		switch {
		case round%5 == 2:
			killer.arm(host, []string{"getUpdates", "model", "sendMessage"}[kills%3])
		case round == 19:
			endOutage = telegram.Outage()
		}
		for i, m := range conversations {
			m.Text = fmt.Sprintf("msg-%d-%d", i, round)
			sent[i] = append(sent[i], m.Text)
			telegram.Say(m)
		}
		switch {
		case round%5 == 2:
			eventually(t, "the kill", func() bool { return killer.order.Load() == nil })
			_ = host.Wait()
			host, kills = start(), kills+1
		case round == 19:
			eventually(t, "the outage to be reported", func() bool { return strings.Contains(status(), "cannot reach Telegram") })
		case round == 20:
			endOutage()
		default:
			eventually(t, fmt.Sprint("the answers of round ", round), caughtUp)
		}
	}
	eventually(t, "every update to be confirmed and every answer delivered", func() bool {
		return telegram.Unconfirmed() == 0 && !slices.ContainsFunc(f.runs(), func(run event.Run) bool { return run.Delivery == event.DeliveryPending })
	})

	repeats := 0
	for i, in := range conversations {
		all, marked := telegramAnswers(telegram, in)
		if repeats += marked; !slices.Equal(all, sent[i]) {
			t.Errorf("conversation %d got answers to\n%v\nafter sending\n%v", i, all, sent[i])
		}
	}
	runs := f.runs()
	resumed := slices.ContainsFunc(runs, func(run event.Run) bool { return run.Resumes > 0 })
	t.Logf("%d runs, %d kills, %d dropped connections, %d marked repeats", len(runs), kills, drops.Load(), repeats)
	if len(runs) != rounds*len(conversations) || !resumed || repeats == 0 {
		t.Errorf("%d runs; a resumed one: %v; %d marked repeats", len(runs), resumed, repeats)
	}
	expectNoTelegramToken(t, f.home, filepath.Join(f.dir, ".mono-agent"))
}

// telegramAnswers returns the names in a conversation's answers, in order, leaving out the repeats that say that they are.
func telegramAnswers(telegram *telegramtest.Server, in models.Message) (all []string, repeats int) {
	for _, m := range telegram.Messages(in.Chat.ID) {
		text, marked := strings.CutPrefix(m.Text, chat.RepeatNotice+"\n\n")
		found := telegramNames.FindAllString(text, -1)
		switch {
		case m.Thread != in.MessageThreadID || !strings.HasPrefix(text, "re "):
		case marked && len(found) <= len(all) && slices.Equal(found, all[len(all)-len(found):]):
			repeats++
		default:
			all = append(all, found...)
		}
	}
	return all, repeats
}

// telegramKiller kills the host while it waits on one of the fakes.
type telegramKiller struct{ order atomic.Pointer[telegramKill] }

type telegramKill struct {
	host  *exec.Cmd
	where string
}

func (k *telegramKiller) arm(host *exec.Cmd, where string) { k.order.Store(&telegramKill{host, where}) }

func (k *telegramKiller) at(where string) bool {
	order := k.order.Load()
	return order != nil && order.where == where && k.order.CompareAndSwap(order, nil) && order.host.Process.Kill() == nil
}

func expectNoTelegramToken(t *testing.T, dirs ...string) {
	_, secret, _ := strings.Cut(telegramtest.Token, ":")
	var read []string
	for _, dir := range dirs {
		must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content, _ := os.ReadFile(path)
				if read = append(read, entry.Name()); bytes.Contains(content, []byte(secret)) {
					t.Errorf("the token is in %s", path)
				}
			}
			return err
		}))
	}
	expectText(t, strings.Join(read, " "), "agent.db", "host.log")
}
