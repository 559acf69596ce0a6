package e2e

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
)

func (f folder) continuations() []client.Continuation {
	var page client.ContinuationPage
	out, _ := f.run(0, "continuations", "list", "--json")
	must(0, json.Unmarshal([]byte(out), &page))
	return page.Continuations
}

func continuationPort() int {
	spare := must(net.Listen("tcp", "127.0.0.1:0"))
	defer spare.Close()
	return spare.Addr().(*net.TCPAddr).Port
}

// serveLate lists the server in mcp.json. Over HTTP it is a process of its own, which outlives every host.
func (f folder) serveLate(transport, work string) {
	self := must(os.Executable())
	entry := fmt.Sprintf(`{"command": %q, "env": {"LATE_ROLE": "stdio", "LATE_DIR": %q}}`, self, work)
	if transport == "http" {
		remote := f.program(self)
		remote.Env = append(remote.Env, "LATE_ROLE=http", "LATE_DIR="+work)
		out := bufio.NewReader(must(remote.StdoutPipe()))
		must(0, remote.Start())
		f.t.Cleanup(func() { _ = remote.Wait() })
		entry = fmt.Sprintf(`{"type": "http", "url": %q}`, strings.TrimSpace(must(out.ReadString('\n'))))
	}
	f.write("mcp.json", `{"mcpServers": {"builder": `+entry+`}}`)
}

// The host is killed twice: with the claim open, and with the reply at the model. The server sends its result all the while.
func TestContinuationIsAnsweredOnceThroughKills(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			var killer telegramKiller
			telegram, work := telegramtest.New(t), t.TempDir()
			model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
				switch last := req.Last(); {
				case last.Role == event.Tool:
					return fakemodel.Reply{Text: "It is " + last.Text}
				case len(req.Tools) > 0:
					return fakemodel.Reply{ToolCalls: []event.ToolCall{fakemodel.Call("build", "{}")}}
				default:
					killer.at("reply")
					return fakemodel.Reply{Text: "The result: " + lastLine(last)}
				}
			})
			f := newFolder(t).withModel(model, fmt.Sprintf(`"telegram": {"enabled": true, "apiRoot": %q, "allowedChatIds": [5]},
				"tools": {"mcpConfigPath": "mcp.json", "continuationServers": ["builder"]}, "continuations": {"port": %d},`, telegram.URL, continuationPort()))
			f.write(".env", "MONO_AGENT_TELEGRAM_BOT_TOKEN="+telegramtest.Token+"\n")
			f.serveLate(transport, work)

			host := f.start()
			telegram.Text(5, "build it")
			eventually(t, "the first answer", func() bool {
				runs := f.runs()
				return len(runs) == 1 && runs[0].Delivery == event.Delivered
			})
			must(0, host.Process.Kill())
			_ = host.Wait()
			if open := f.continuations(); len(open) != 1 || open[0].State != "claimed" {
				t.Fatalf("after the first kill: %+v, and the runs %+v", open, f.runs())
			}

			host = f.start()
			killer.arm(host.Cmd, "reply")
			must(0, os.WriteFile(filepath.Join(work, "go"), nil, 0o600))
			eventually(t, "the second kill", func() bool { return killer.order.Load() == nil })
			_ = host.Wait()

			f.start()
			eventually(t, "the server to hear of the delivery", func() bool {
				_, err := os.Stat(filepath.Join(work, "accepted"))
				return err == nil
			})
			var said []string
			for _, message := range telegram.Messages(5) {
				if strings.Contains(message.Text, "It is") || strings.Contains(message.Text, "The result") {
					said = append(said, message.Text)
				}
			}
			if runs := f.runs(); !slices.Equal(said, []string{"It is building", `The result: {"build":"green"}`}) || len(runs) != 2 || runs[0].Resumes != 1 {
				t.Errorf("the chat has %q, after the runs %+v", said, runs)
			}
			out, _ := f.run(0, "continuations", "health")
			expectText(t, out, "healthy", "1 delivered")
		})
	}
}

func TestContinuationCommandsMendRecordsWhileTheAgentIsStopped(t *testing.T) {
	const token = "a-token-for-the-ci-service"
	port, model := continuationPort(), fakemodel.Chat(t, echo)
	f := newFolder(t).withModel(model, fmt.Sprintf(`"continuations": {"port": %d, "detachedServices": [{"name": "ci", "tokenEnv": "CI_TOKEN"}],
		"namedRoutes": {"lost": {"mode": "notify_if_actionable", "conversationId": "pigeon:1"}}},`, port))
	f.write(".env", "CI_TOKEN="+token+"\n")
	host := f.start()
	claim := func(key string) (claim lateClaim) {
		body := fmt.Sprintf(`{"taskKey": %q, "taskHash": %q, "deadline": %q, "route": "lost"}`, key, strings.Repeat("0", 64), time.Now().Add(time.Hour).Format(time.RFC3339))
		must(0, sendLate("POST", fmt.Sprintf("http://127.0.0.1:%d/v1/continuations/detached/claim", port), token, body, &claim, "X-Mono-Agent-Service-Name", "ci"))
		return claim
	}
	claim("unwanted")
	answered := claim("answered")
	must(0, sendLate("PUT", answered.ResultURL, answered.Token, fmt.Sprintf(`{"idempotencyKey": "k", "payloadHash": "%x", "payload": 1}`, sha256.Sum256([]byte("1"))), &struct{}{}))
	eventually(t, "the dead letter", func() bool { return f.continuations()[0].State == "dead_lettered" })
	operator, _ := f.run(0, "continuations", "token")
	var page client.ContinuationPage
	must(0, sendLate("GET", fmt.Sprintf("http://127.0.0.1:%d/v1/operator/continuations", port), strings.TrimSpace(operator), "", &page))
	must(0, host.Process.Kill())
	_ = host.Wait()

	dead, open := page.Continuations[0].ID[:8], page.Continuations[1].ID[:8]
	expect := func(code int, command string, parts ...string) {
		t.Helper()
		out, errs := f.run(code, strings.Fields("continuations "+command)...)
		expectText(t, out+errs, parts...)
	}
	expect(0, "list --limit 1", dead, "dead_lettered", `no channel named "pigeon"`, "--cursor "+dead)
	expect(1, "retry "+open, "is claimed")
	expect(1, "resolve "+dead+" delivered --json", `"code":"invalid"`)
	expect(0, "cancel "+open+" --json", `"state":"cancelled"`)
	expect(0, "retry "+dead, "is ready_to_deliver", "mono-agent start")
	expect(1, "health", "degraded", "1 cancelled, 1 ready_to_deliver")
	f.start()
	eventually(t, "the second try", func() bool { return f.continuations()[0].State == "dead_lettered" })
	if calls := len(model.Requests()); calls != 1 {
		t.Errorf("%d model calls", calls)
	}
}
