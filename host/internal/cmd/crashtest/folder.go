package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
	"github.com/mono-agent/mono-agent/store"
)

const (
	configFile, identityFile = "mono-agent.config.json", "IDENTITY.md"
	firstEdition             = "edition-0"

	modelKey     = "the-key-of-the-fake-model"
	webhookKey   = "the-key-of-the-webhook"
	serviceToken = "the-token-of-the-ci-service"

	// The Telegram chats that nobody writes in. Job N posts to cronChats+N, and people's chats come after those.
	sendChat, notifyChat, continuationChat = 1, 2, 3
	cronChats, peopleChats                 = 100, 1000
)

var secrets = []string{modelKey, webhookKey, serviceToken, telegramtest.Token, slacktest.BotToken, slacktest.AppToken}

// The agent's folder is on the disk that fills. The workspace and the log are not, so the evidence is never cut short.
func (p plan) agent(parts ...string) string { return p.path("agent", parts) }
func (p plan) work(parts ...string) string  { return p.path("work", parts) }
func (p plan) state() string                { return p.agent(".mono-agent") }
func (p plan) logFile() string              { return p.path("host.log", nil) }

func (p plan) path(top string, parts []string) string {
	return filepath.Join(p.Root, top, filepath.Join(parts...))
}

func (p plan) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.Binary, args...)
	command.Dir, command.Env = p.agent(), []string{"HOME=" + p.path("home", nil), "PATH=" + os.Getenv("PATH"), "TZ=UTC"}
	if p.Sabotage != "" {
		command.Env = append(command.Env, sabotageVariable+"="+p.Sabotage)
	}
	return command
}

func write(path, content string) { must(0, os.WriteFile(path, []byte(content), 0o600)) }

// sparePort is below the ports that the system lends out, so it stays free while the host is down.
func sparePort() int {
	for {
		port := 10000 + rand.IntN(10000)
		if spare, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			spare.Close()
			return port
		}
	}
}

func (c *campaign) writeFolder(modelURL, embeddingsURL string) {
	must(0, os.Mkdir(c.agent("cron"), 0o700))
	write(c.agent(identityFile), "# Courier\n\n## Role\n\nYou are "+firstEdition+".\n")
	write(c.agent(".env"), fmt.Sprintf("MODEL_KEY=%s\nMONO_AGENT_WEBHOOK_API_KEY=%s\nCI_TOKEN=%s\n"+
		"MONO_AGENT_TELEGRAM_BOT_TOKEN=%s\nMONO_AGENT_SLACK_BOT_TOKEN=%s\nMONO_AGENT_SLACK_APP_TOKEN=%s\n",
		modelKey, webhookKey, serviceToken, telegramtest.Token, slacktest.BotToken, slacktest.AppToken))
	write(c.agent(configFile), fmt.Sprintf(`{
  "agent": {"name": %q},
  "runtime": {"model": "fake:m", "workspace": %q, "retry": {"backoffMs": 10}, "timeouts": {"firstTokenMs": 1000}},
  "providers": {"fake": {"type": "openai_compat", "baseUrl": %q, "apiKeyEnv": "MODEL_KEY"}},
  "permissions": {"mode": "bypassPermissions", "ask": ["Bash(printf *)"]},
  "memory": {"mode": "bujo", "writeMode": "capture", "llm": {"provider": "agent-host", "model": "fake:extractor"},
    "embeddings": {"provider": "ollama", "model": "e", "endpoint": %q, "dim": %d}},
  "processJobs": {"enabled": true, "previewChars": 2000},
  "webhook": {"enabled": true, "port": %d, "endpoints": [
    {"name": "ask", "path": "/hook/ask"},
    {"name": "notify", "path": "/hook/notify", "notify": true, "notifyConversationId": "telegram:%d"}]},
  "telegram": {"enabled": true, "apiRoot": %q, "allowAllChats": true},
  "slack": {"enabled": true, "apiRoot": %q, "allowedChannelIds": %s, "reconnectInitialBackoffMs": 20, "reconnectMaxBackoffMs": 100},
  "continuations": {"port": %d, "detachedServices": [{"name": "ci", "tokenEnv": "CI_TOKEN"}],
    "namedRoutes": {"alerts": {"mode": "notify_if_actionable", "conversationId": "telegram:%d"}}}
}
`, firstEdition, c.work(), modelURL, embeddingsURL, dimensions, c.webhookPort, notifyChat, c.telegram.URL,
		c.slack.APIRoot, asJSON(slackChannels), c.continuationPort, continuationChat))
}

// addCronJob adds a job for every minute while the host is down. The binary's clock cannot be moved, so the job's
// note says that it was last seen three minutes ago: the next start has two ticks to record as missed, and one to run.
func (c *campaign) addCronJob() {
	number := len(c.schedules)
	job, chat, when := fmt.Sprintf("job%02d", number), int64(cronChats+number), ""
	if number%3 == 2 {
		when = "when: echo " + job + " >> checks; sleep 0.02\n"
	}
	c.telegram.Join(telegramtest.Private(chat))
	write(c.agent("cron", job+".md"), fmt.Sprintf("---\nexpression: * * * * *\n%snotify: true\nnotifyConversationId: %s\nnotifyFailureCooldownHours: 0\n---\nReport.\n", when, c.telegramChat(chat)))
	since := time.Now().UTC().Add(-3 * time.Minute)
	ledger := must(store.Open(c.state(), store.Options{}))
	defer ledger.Close()
	must(0, ledger.SetNote("cron/job/"+job, map[string]any{"armed": "* * * * * UTC", "through": since}))
	c.schedules = append(c.schedules, schedule{Job: job, Chat: c.telegramChat(chat), Since: since})
}

// keepFolder copies the agent's folder off a disk that ends with this process.
func (c *campaign) keepFolder() {
	write(c.path("evidence.json", nil), asJSON(c.evidence))
	if c.Isolated {
		must(0, exec.Command("cp", "-a", c.agent(), c.path("agent-kept", nil)).Run())
	}
}
