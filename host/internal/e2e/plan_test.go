package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

// planScript revises its plan once. While held is set, it hangs just after the plan is accepted.
func planScript(held *atomic.Bool) fakemodel.Script {
	submit := func(document string) fakemodel.Reply {
		return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Plan", `{"title":"Ship it","document":"`+document+`"}`)}}
	}
	return func(req fakemodel.Request) fakemodel.Reply {
		switch last := req.Last().Text; {
		case strings.HasSuffix(last, "plan the release"):
			return submit(`1. Ship to production\n2. Rest \u001b[2J`)
		case strings.Contains(last, "said: staging first"):
			return submit("1. Ship to staging")
		case strings.Contains(last, "The user accepted"):
			return fakemodel.Reply{Text: "Starting now.", Hang: held.Load()}
		case strings.Contains(last, "Ship to staging"):
			return bash("echo staging >> shipped")
		}
		return fakemodel.Reply{Text: "Staging is live."}
	}
}

func (s *screen) acceptSecondPlan() {
	s.t.Helper()
	s.see("Plan, revision 1: Ship it", "│ 1. Ship to production", `│ 2. Rest \x1b[2J`, "Accept it?")
	s.keys("staging first\r")
	s.until("the second question", func(text string) bool { return strings.Count(text, "Accept it?") == 2 })
	s.see("Plan, revision 2: Ship it")
	s.keys("yes\r")
}

func TestPlanOnATerminal(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, planScript(new(atomic.Bool))), askFirst)
	s := f.onScreen(100, 40, "ask", "--mode", "plan", "plan the release")
	s.acceptSecondPlan()
	s.see("Starting now.", "Bash needs approval", "Allow it?")
	s.keys("yes\r")
	s.see("Staging is live.")
	s.exit(0)
	if shipped := f.read("shipped"); shipped != "staging\n" {
		t.Errorf("the command wrote %q", shipped)
	}
}

func TestPlanIsCarriedOutOnceThroughSIGKILL(t *testing.T) {
	t.Parallel()
	var held atomic.Bool
	held.Store(true)
	model := fakemodel.Chat(t, planScript(&held))
	f := newFolder(t).withModel(model, "")
	host := f.start()
	s := f.onScreen(100, 40, "ask", "--mode", "plan", "plan the release")
	s.acceptSecondPlan()
	s.see("Starting now.")
	must(0, host.Process.Kill())
	_ = host.Wait()
	s.exit(1)
	held.Store(false)

	f.start()
	eventually(t, "both runs to succeed", func() bool {
		return !slices.ContainsFunc(f.runs(), func(run event.Run) bool { return run.Status != event.Succeeded })
	})
	if runs, shipped := f.runs(), f.read("shipped"); len(runs) != 2 || shipped != "staging\n" {
		t.Errorf("%d runs wrote %q", len(runs), shipped)
	}
	requests := model.Requests()
	if body := string(requests[len(requests)-1].Body); strings.Contains(body, "production") || strings.Contains(body, "plan the release") {
		t.Errorf("the run saw more than the accepted plan: %s", body)
	}
}

func TestPlanIsAcceptedOnAChatCardThroughSIGKILL(t *testing.T) {
	t.Parallel()
	telegram := telegramtest.New(t)
	f := newFolder(t).withModel(fakemodel.Chat(t, fakemodel.Replies(
		fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("Plan", `{"title":"Ship it","document":"1. Ship to staging"}`)}},
		fakemodel.Reply{Text: "Starting now."}, bash("echo staging >> shipped"), fakemodel.Reply{Text: "Staging is live."},
	)), fmt.Sprintf(`"telegram": {"enabled": true, "apiRoot": %q, "allowedChatIds": [7]},`, telegram.URL))
	f.write(".env", "MONO_AGENT_TELEGRAM_BOT_TOKEN="+telegramtest.Token+"\n")
	host := f.start()
	posted := func(text string) telegramtest.Message { return awaitPost(t, telegram, text) }
	telegram.Text(7, "/plan the release")
	card := posted("document: 1. Ship to staging")
	must(0, host.Process.Kill())
	_ = host.Wait()

	f.start()
	agent := client.New(filepath.Join(f.dir, ".mono-agent"))
	defer agent.Close()
	eventually(t, "the question to be open again", func() bool { return must(agent.Info(t.Context())).Waiting == 1 })
	telegram.Press(7, card, card.Buttons[0][0].CallbackData)
	posted("Staging is live.")
	if shipped := f.read("shipped"); shipped != "staging\n" {
		t.Errorf("the command wrote %q", shipped)
	}
}

func awaitPost(t *testing.T, telegram *telegramtest.Server, text string) (found telegramtest.Message) {
	t.Helper()
	eventually(t, text, func() bool {
		all := telegram.Messages(7)
		at := slices.IndexFunc(all, func(m telegramtest.Message) bool { return strings.Contains(m.Text, text) })
		if at >= 0 {
			found = all[at]
		}
		return at >= 0
	})
	return found
}

func TestGoalIsSetAndStoppedFromAChat(t *testing.T) {
	t.Parallel()
	telegram := telegramtest.New(t)
	f := newFolder(t).withModel(fakemodel.Chat(t, fakemodel.Replies(bash("touch made"), fakemodel.Reply{Text: "Made."}, fakemodel.Reply{Text: "Waiting."})),
		fmt.Sprintf(`"telegram": {"enabled": true, "apiRoot": %q, "allowedChatIds": [7]},`, telegram.URL))
	f.write(".env", "MONO_AGENT_TELEGRAM_BOT_TOKEN="+telegramtest.Token+"\n")
	f.start()
	telegram.Text(7, "/goal")
	awaitPost(t, telegram, "a goal needs an objective")
	telegram.Text(7, "/goal make the file —check “test -e made”")
	awaitPost(t, telegram, "achieved")
	telegram.Text(7, `/goal wait --check "sleep 600"`)
	awaitPost(t, telegram, "Waiting.")
	telegram.Text(7, "/cancel")
	awaitPost(t, telegram, "Stopped the goal.")
}
