package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
)

// slackThread is one chat of the campaign, and what has been said in it.
type slackThread struct {
	channel, user, root string
	said                []string
}

type slackCampaign struct {
	*slacktest.Server
	folder
	threads []*slackThread
	sent    int
	host    *exec.Cmd
}

func slackMarks(text string) []string { return regexp.MustCompile(`msg\d{3}`).FindAllString(text, -1) }

// answerSlackMarks names each message since the last answer, as steering hands over several. It skips quoted context.
func answerSlackMarks(req fakemodel.Request) fakemodel.Reply {
	var marks []string
	for _, message := range req.Messages {
		if message.Role == event.Assistant {
			marks = nil
			continue
		}
		for line := range strings.Lines(message.Text) {
			if !strings.HasPrefix(line, ">") {
				marks = append(marks, slackMarks(line)...)
			}
		}
	}
	return fakemodel.Reply{Text: "re " + strings.Join(marks, " ")}
}

func newSlackCampaign(t *testing.T) *slackCampaign {
	c := &slackCampaign{Server: slacktest.New(t, slack.Manifest("helper", config.Slack{})), folder: newFolder(t)}
	// Slack's three retries, sped up so that an outage outlasts them.
	c.SetRetries(20*time.Millisecond, 50*time.Millisecond, 100*time.Millisecond)
	ids := []string{"C0ONE", "G0TWO", "D0THREE", "D0FOUR"}
	for i, id := range ids {
		user := fmt.Sprint("U0", i)
		c.AddUser(user, fmt.Sprint("person", i))
		c.AddChannel(id, strings.ToLower(id), user)
		c.threads = append(c.threads, &slackThread{channel: id, user: user}, &slackThread{channel: id, user: user})
	}
	c.withModel(fakemodel.Chat(t, answerSlackMarks), fmt.Sprintf(`"slack": {"enabled": true, "apiRoot": %q, "allowedChannelIds": %s,
		"heartbeatIntervalMs": 100, "heartbeatTimeoutMs": 1000, "reconnectInitialBackoffMs": 20, "reconnectMaxBackoffMs": 100},`, c.APIRoot, must(json.Marshal(ids))))
	c.write(".env", "MONO_AGENT_SLACK_BOT_TOKEN="+slacktest.BotToken+"\nMONO_AGENT_SLACK_APP_TOKEN="+slacktest.AppToken+"\n")
	return c
}

func (c *slackCampaign) launch() {
	log := must(os.OpenFile(filepath.Join(c.home, "host.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer log.Close()
	host := c.command("start", "--foreground")
	host.Stdout, host.Stderr = log, log
	must(0, host.Start())
	c.host = host
	c.t.Cleanup(func() { _ = host.Wait() })
}

func (c *slackCampaign) kill() {
	must(0, c.host.Process.Kill())
	_ = c.host.Wait()
}

func (c *slackCampaign) awaitState(state string) {
	eventually(c.t, "Slack to be "+state, func() bool {
		out, _ := c.command("status", "--json").Output()
		return strings.Contains(string(out), `"slack":{"state":"`+state)
	})
}

// send spreads messages over the threads. Only the first of each has a mention.
func (c *slackCampaign) send(count int) {
	for range count {
		thread, mark := c.threads[c.sent%len(c.threads)], fmt.Sprintf("msg%03d", c.sent)
		message := slacktest.Message{Channel: thread.channel, Thread: thread.root, User: thread.user, Text: mark}
		if thread.root == "" {
			message.Text = slacktest.Mention + " " + mark
			thread.root = c.Say(message)
		} else {
			c.Say(message)
		}
		thread.said = append(thread.said, mark)
		c.sent++
	}
}

// answers returns a thread's messages in the order of their first answers, and those that were answered again unmarked.
func (c *slackCampaign) answers(thread *slackThread) (answered, twice []string, marked int) {
	for _, post := range c.Posts(thread.channel) {
		if post.Thread != thread.root {
			continue
		}
		repeat := strings.HasPrefix(post.Shown, chat.RepeatNotice)
		if repeat {
			marked++
		}
		for _, mark := range slackMarks(post.Shown) {
			if !slices.Contains(answered, mark) {
				answered = append(answered, mark)
			} else if !repeat {
				twice = append(twice, mark)
			}
		}
	}
	return answered, twice, marked
}

func (c *slackCampaign) awaitAnswers() {
	eventually(c.t, fmt.Sprint("answers to ", c.sent, " messages"), func() bool {
		return !slices.ContainsFunc(c.threads, func(thread *slackThread) bool {
			answered, _, _ := c.answers(thread)
			return len(answered) < len(thread.said)
		})
	})
}

// killAt sends messages, and kills the host while a call of the method is unanswered.
func (c *slackCampaign) killAt(method string, messages int) {
	c.Fail(method, slacktest.Fault{Until: c.t.Context().Done()})
	c.send(messages)
	eventually(c.t, "a call of "+method, func() bool { return c.FaultsLeft(method) == 0 })
	c.kill()
}

func TestSlackAnswersEveryMessageOnceAndInOrder(t *testing.T) {
	const posting = "chat.postMessage"
	c := newSlackCampaign(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(string(must(os.ReadFile(filepath.Join(c.home, "host.log")))))
		}
	})
	c.launch()
	c.awaitState("running")
	c.send(4)
	c.awaitAnswers()

	// Connections drop, and half of the threads begin while there is no socket.
	c.Fail(posting, slacktest.Fault{DropAfter: true}, slacktest.Fault{DropBefore: true}, slacktest.Fault{RetryAfter: 1}, slacktest.Fault{Status: 503})
	for _, trouble := range []func(){c.Silence, c.DropSockets, func() { c.Disconnect("refresh_requested") }} {
		trouble()
		c.send(12)
		trouble()
		c.send(8)
		c.awaitAnswers()
	}

	c.send(16)
	c.Down()
	c.send(24)
	c.awaitState("degraded")
	c.Up()
	c.send(16)
	c.awaitAnswers()

	// The host dies in a post, with acknowledged messages in its spool, and while it catches up.
	c.killAt(posting, 16)
	c.send(8)
	c.launch()
	c.awaitAnswers()
	c.killAt("conversations.replies", 16)
	c.send(8)
	c.Fail("conversations.history", slacktest.Fault{}, slacktest.Fault{Until: t.Context().Done()})
	c.launch()
	eventually(t, "the catch-up", func() bool { return c.FaultsLeft("conversations.history") == 0 })
	c.send(16)
	c.kill()
	c.launch()
	c.send(16)
	c.awaitAnswers()
	eventually(t, "every delivery to end", func() bool {
		return !slices.ContainsFunc(c.runs(), func(run event.Run) bool { return run.Delivery == event.DeliveryPending })
	})

	repeats := 0
	for _, thread := range c.threads {
		answered, twice, marked := c.answers(thread)
		if repeats += marked; !slices.Equal(answered, thread.said) || len(twice) > 0 {
			t.Errorf("%s: said %v, answered %v, twice %v", thread.channel, thread.said, answered, twice)
		}
	}
	if runs := len(c.runs()); c.sent != 200 || runs != 200 || repeats == 0 || len(c.Refusals()) > 0 {
		t.Errorf("%d messages, %d runs, %d marked repeats, refusals %v", c.sent, runs, repeats, c.Refusals())
	}
	t.Logf("%d posts were marked as possible repeats", repeats)
	c.kill()
	c.expectNoTokens()
}

func (c *slackCampaign) expectNoTokens() {
	var read []string
	for _, top := range []string{c.dir, c.home} {
		must(0, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || entry.Name() == ".env" {
				return err
			}
			read = append(read, entry.Name())
			if content := string(must(os.ReadFile(path))); strings.Contains(content, slacktest.BotToken) || strings.Contains(content, slacktest.AppToken) {
				c.t.Errorf("a token is in %s", path)
			}
			return nil
		}))
	}
	expectText(c.t, strings.Join(read, " "), "agent.db", "host.log")
}

// These are the steps of docs/chats.md.
func TestSlackFromNoAllowlistToAFirstReply(t *testing.T) {
	c := newSlackCampaign(t)
	model := fakemodel.Chat(t, echo)
	configure := func(allowed string) {
		c.withModel(model, fmt.Sprintf(`"slack": {"enabled": true, "apiRoot": %q, "allowedChannelIds": [%s]},`, c.APIRoot, allowed))
	}
	configure("")
	c.launch()
	c.awaitState("running")
	c.Say(slacktest.Message{Channel: "D0THREE", User: "U02", Text: "anyone there?"})
	eventually(t, "the id in the status", func() bool {
		out, _ := c.command("status").Output()
		return strings.Contains(string(out), "not answered in D0THREE")
	})
	configure(`"D0THREE"`)
	c.run(0, "reload")
	c.Say(slacktest.Message{Channel: "D0THREE", User: "U02", Text: "hello"})
	eventually(t, "the reply", func() bool { return len(c.Posts("D0THREE")) > 0 })
	if posts := c.Posts("D0THREE"); posts[0].Shown != "echo hello" || len(c.runs()) != 1 {
		t.Errorf("posts = %+v, runs = %+v", posts, c.runs())
	}
}
