package host_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

// ownerChannel is a chatChannel that does not split messages.
type ownerChannel struct{ *chatChannel }

func (ownerChannel) Split(text string) []string { return []string{text} }

// newOwnedAgent prepares an agent whose owner is chat:owner. It does not start it.
func newOwnedAgent(t *testing.T, script fakemodel.Script, settings string) (*agent, *chatChannel) {
	chat := newChatChannel()
	a := newFolder(t, script, settings)
	a.configure(`"agent": {"owners": ["chat:owner"]}`)
	a.options.Channels = []channel.Channel{ownerChannel{chat}}
	return a, chat
}

// expectProblem requires exactly one problem, of kind, whose cause and fix contain parts.
func (a *agent) expectProblem(kind string, parts ...string) {
	a.t.Helper()
	info := must(a.Info(a.ctx))
	if info.Health != "degraded" || len(info.Problems) != 1 || info.Problems[0].Kind != kind {
		a.t.Fatalf("health is %s with %+v, expected one %s problem", info.Health, info.Problems, kind)
	}
	expectText(a.t, info.Problems[0].Cause+"\n"+info.Problems[0].Fix, parts...)
}

func (a *agent) expectHealthy() {
	a.t.Helper()
	if info := must(a.Info(a.ctx)); info.Health != "ok" {
		a.t.Fatalf("health is %s with %+v, expected ok", info.Health, info.Problems)
	}
}

// waitForNoEpisodes returns once the stored health state has no open episode.
func (a *agent) waitForNoEpisodes() {
	a.t.Helper()
	ledger := a.ledger()
	eventually(a.t, func() bool {
		var state struct{ Episodes map[string]any }
		must(ledger.Note("health", &state))
		return len(state.Episodes) == 0
	})
}

// expectNoticeCount stops the host, which completes its pending check.
func (a *agent) expectNoticeCount(expected int) {
	a.t.Helper()
	a.stop()
	if runs := must(a.ledger().Runs(store.RunFilter{ConversationID: "health:notices", Limit: 100})); len(runs) != expected {
		a.t.Errorf("%d notices were recorded, expected %d", len(runs), expected)
	}
}

// receiveNotice skips possible repeats, which a stop in the middle of a send causes.
func receiveNotice(t *testing.T, chat *chatChannel) string {
	t.Helper()
	for {
		if part := receive(t, chat.arrived); part.ConversationID == "chat:owner" && !part.PossibleRepeat {
			return part.Text
		}
	}
}

func TestFailingRouteDegradesAndNotifiesOncePerEpisode(t *testing.T) {
	t.Parallel()
	var isDown atomic.Bool
	a, chat := newOwnedAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if isDown.Load() {
			return fakemodel.Reply{Status: 500, Error: "out of memory"}
		}
		return echo(req)
	}, "")
	a.start()
	a.expectHealthy()
	for range 2 {
		isDown.Store(true)
		a.ask("c", "one")
		a.expectProblem(client.ProblemRoute, "fake:main", "out of memory", "model server")
		expectText(t, receiveNotice(t, chat), "is degraded", "out of memory", "model server")
		a.restart()
		a.expectProblem(client.ProblemRoute, "out of memory")
		a.ask("c", "two")
		isDown.Store(false)
		a.ask("c", "three")
		a.expectHealthy()
		a.waitForNoEpisodes()
	}
	a.expectNoticeCount(2)
	if count := len(a.model.Requests()); count != 10 {
		t.Errorf("the model got %d requests, expected 10, none of them for a notice", count)
	}
}

func TestIsolatedFailuresDoNotDegrade(t *testing.T) {
	t.Parallel()
	a := newAgent(t, fakemodel.Replies(
		fakemodel.Reply{Status: 500, Error: "transient"}, fakemodel.Reply{Text: "ok"},
		fakemodel.Reply{Status: 404, Error: "no such model"}, fakemodel.Reply{Status: 400, Error: "bad request"},
	), "")
	expectAnswer(t, a.ask("c", "retried"), "ok")
	a.expectHealthy()
	req := request("c", "misspelled")
	req.Model = "fake:typo"
	a.wait(a.submit(req))
	a.expectHealthy()
	expectFailure(t, a.ask("c", "rejected"), event.ProviderRefused)
	a.expectHealthy()
}

func TestFailingPrimaryDegradesBehindAFallbackUntilItsConfigChanges(t *testing.T) {
	t.Parallel()
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Model == "main" {
			return fakemodel.Reply{Status: 401, Error: "bad key"}
		}
		return echo(req)
	}, withFallback)
	expectAnswer(t, a.ask("c", "one"), "echo one")
	a.expectProblem(client.ProblemRoute, "fake:main", "credential")
	a.configure(`"providers": {"fake": {"apiKey": "another-key-0123456789"}}`)
	a.restart()
	a.expectHealthy()
}

func TestStoppedModelServerIsReportedAndClearsWithoutACall(t *testing.T) {
	t.Parallel()
	a, chat := newOwnedAgent(t, echo, "")
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().String()
	must(0, listener.Close())
	a.configure(fmt.Sprintf(`"providers": {"fake": {"baseUrl": "http://%s"}}`, address))
	a.start()
	a.expectProblem(client.ProblemRoute, "accepts no connection", address)
	a.ask("c", "one")
	expectText(t, receiveNotice(t, chat), "fake:main")

	server := http.Server{Handler: httputil.NewSingleHostReverseProxy(must(url.Parse(a.model.URL)))}
	listener = must(net.Listen("tcp", address))
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	a.expectHealthy()
}

func TestSpentBudgetDegradesUntilTheNextDay(t *testing.T) {
	t.Parallel()
	a, chat := newOwnedAgent(t, echo, `"budget": {"dailyTokens": 1}`)
	a.start()
	a.expectHealthy()
	a.ask("c", "one")
	a.expectProblem(client.ProblemBudget, "budget.dailyTokens", "midnight")
	expectText(t, receiveNotice(t, chat), "budget is spent")
	a.restart()
	a.expectProblem(client.ProblemBudget)
	a.ask("c", "refused")
	a.ahead.Store(int64(25 * time.Hour))
	a.expectHealthy()
	a.ask("c", "two")
	expectText(t, receiveNotice(t, chat), "budget is spent")
	a.expectNoticeCount(2)
}

func TestUnattendedRefusalGivesAWorkingConfigLineOnce(t *testing.T) {
	for name, permissions := range map[string]string{"no block": "", "block": `"permissions": {"deny": ["WebFetch"]},`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, chat := newOwnedAgent(t, obey, "")
			withoutMode := strings.Replace(a.read(config.FileName), `"permissions":{"mode":"bypassPermissions"},`, permissions, 1)
			a.write(config.FileName, withoutMode)
			a.start()
			runTick := func(file string) string {
				req := request("cron:nightly", `Bash {"command": "touch `+file+`"}`)
				req.Channel, req.Source = "cron", "nightly"
				return a.wait(a.submit(req)).Text
			}
			expectText(t, runTick("a"), "Not run")
			notice := receiveNotice(t, chat)
			a.restart()
			runTick("b")
			a.expectProblem(client.ProblemPermission, "cron nightly", "Bash(touch a)")

			line := regexp.MustCompile("To allow this call: `(.*)`").FindStringSubmatch(notice)[1]
			anchor := "{"
			if permissions != "" {
				anchor = `"permissions": {`
			}
			a.write(config.FileName, strings.Replace(withoutMode, anchor, anchor+line, 1))
			a.restart()
			a.expectHealthy()
			if result := runTick("a"); strings.Contains(result, "Not run") {
				t.Errorf("%s did not allow the call: %s", line, result)
			}
			a.expectNoticeCount(1)
		})
	}
}

func TestRefusalThatTheOwnerConfiguredIsNoProblem(t *testing.T) {
	for _, permissions := range []string{`{"mode": "default"}`, `{"ask": ["Bash"]}`} {
		a := newFolder(t, obey, "")
		a.write(config.FileName, strings.Replace(a.read(config.FileName), `{"mode":"bypassPermissions"}`, permissions, 1))
		a.start()
		expectText(t, a.ask("c", `Bash {"command": "touch a"}`).Text, "nobody is there")
		a.expectHealthy()
	}
}
