package host_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/admin/doctor"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

const ciToken = "a-token-for-the-ci-service"

// claimAgent has a chat, a detached service and a route of each mode.
type claimAgent struct {
	*agent
	chat     *chatChannel
	address  string
	deadline string
}

// reportResult answers a result with its payload.
func reportResult(req fakemodel.Request) fakemodel.Reply {
	if last := req.Last(); strings.Contains(last.Text, "has delivered the result") {
		return fakemodel.Reply{Text: strings.Trim(lastLine(last), `"`)}
	}
	return obey(req)
}

func newClaimFolder(t *testing.T, script fakemodel.Script, settings string, faults ...error) *claimAgent {
	spare := must(net.Listen("tcp", "127.0.0.1:0"))
	defer spare.Close()
	a := &claimAgent{newFolder(t, script, settings), newChatChannel(faults...), spare.Addr().String(), time.Now().Add(time.Hour).Format(time.RFC3339)}
	a.configure(fmt.Sprintf(`"continuations": {"port": %d,
		"detachedServices": [{"name": "ci", "tokenEnv": "CI_TOKEN"}, {"name": "weak", "tokenEnv": "WEAK_TOKEN"}],
		"namedRoutes": {"alerts": {"mode": "notify_if_actionable", "conversationId": "chat:9"}, "keep": {"mode": "capture", "conversationId": "notes"}, "drop": {"mode": "silent"}}}`,
		spare.Addr().(*net.TCPAddr).Port))
	a.write(".env", "CI_TOKEN="+ciToken+"\nWEAK_TOKEN=short\n")
	a.options.Channels = []channel.Channel{a.chat}
	return a
}

func newClaimAgent(t *testing.T, settings string, faults ...error) *claimAgent {
	a := newClaimFolder(t, reportResult, settings, faults...)
	a.start()
	return a
}

// portAnswer has the fields of every answer on the port.
type portAnswer struct {
	code                                                                  int
	body                                                                  string
	ContinuationID, ResultURL, StatusURL, Token, Fingerprint, State, Mode string
	CapturedText, NextCursor                                              string
	Continuations                                                         []client.Continuation
}

func callPort(method, url, token, body string, headers ...string) portAnswer {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	must(0, err)
	defer response.Body.Close()
	got := portAnswer{code: response.StatusCode, body: string(must(io.ReadAll(response.Body)))}
	must(0, json.Unmarshal([]byte(got.body), &got))
	return got
}

func (got portAnswer) expect(t *testing.T, code int, parts ...string) portAnswer {
	t.Helper()
	if got.code != code {
		t.Fatalf("answered %d, want %d: %s", got.code, code, got.body)
	}
	expectText(t, got.body, parts...)
	return got
}

func sha256Hex(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (a *claimAgent) claimBody(key, route string) string {
	return fmt.Sprintf(`{"taskKey": %q, "taskHash": %q, "deadline": %q, "route": %q}`, key, sha256Hex(key), a.deadline, route)
}

func (a *claimAgent) claimAs(service, token, body string, headers ...string) portAnswer {
	return callPort("POST", "http://"+a.address+"/v1/continuations/detached/claim", token, body, append(headers, "X-Mono-Agent-Service-Name", service)...)
}

func (a *claimAgent) claim(key, route string) portAnswer {
	a.t.Helper()
	return a.claimAs("ci", ciToken, a.claimBody(key, route))
}

func (got portAnswer) putHashed(key, payload, hash string) portAnswer {
	return callPort("PUT", got.ResultURL, got.Token, fmt.Sprintf(`{"idempotencyKey": %q, "payloadHash": %q, "payload": %s}`, key, hash, payload))
}

func (got portAnswer) put(payload string) portAnswer {
	return got.putHashed("only", payload, sha256Hex(payload))
}

func (got portAnswer) status() portAnswer { return callPort("GET", got.StatusURL, got.Token, "") }

func (got portAnswer) reaches(t *testing.T, state string) portAnswer {
	t.Helper()
	eventually(t, func() bool { return got.status().State == state })
	return got.status()
}

func (a *claimAgent) record(claim portAnswer) (shown client.Continuation) {
	must(0, json.Unmarshal(must(a.Task(a.ctx, claim.ContinuationID)).Detail, &shown))
	return shown
}

// serveWorker lists a loopback HTTP server whose tool hands its headers to the test, and returns what it is then given.
func (a *claimAgent) serveWorker() (called chan http.Header, finish chan string) {
	called, finish = make(chan http.Header, 1), make(chan string, 1)
	server := sdk.NewServer(&sdk.Implementation{Name: "worker"}, nil)
	server.AddTool(&sdk.Tool{Name: "begin", InputSchema: map[string]any{"type": "object"}}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		called <- call.Extra.Header
		select {
		case text := <-finish:
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
		case <-a.ctx.Done():
			return nil, a.ctx.Err()
		}
	})
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	a.t.Cleanup(remote.Close)
	a.configure(`"tools": {"mcpConfigPath": "mcp.json", "continuationServers": ["worker"]}`)
	a.write("mcp.json", fmt.Sprintf(`{"mcpServers": {"worker": {"type": "http", "url": %q}}}`, remote.URL))
	return called, finish
}

func TestContinuationFromACallIsAnsweredInItsConversation(t *testing.T) {
	a := newClaimFolder(t, reportResult, "")
	called, finish := a.serveWorker()
	var log bytes.Buffer
	a.options.Log = &log
	a.start()
	origin := a.submit(toChat("begin {}"))
	header := receive(t, called)
	part := func(name string) string { return header.Get("x-mono-agent-continuation-claim-" + name) }
	claimWith := func(body string) portAnswer { return callPort("POST", part("url"), part("token"), body) }
	claim := claimWith(a.claimBody("build", "")).expect(t, 200, `"expiresAt"`)
	if again := claimWith(a.claimBody("build", "")); again.body != claim.body || claim.Fingerprint != part("fingerprint") || part("mode") != "reply" {
		t.Errorf("claimed %s and then %s, with the headers %v", claim.body, again.body, header)
	}
	claimWith(strings.Replace(a.claimBody("build", ""), sha256Hex("build"), sha256Hex("other"), 1)).expect(t, 409)
	claimWith(a.claimBody("elsewhere", "alerts")).expect(t, 400, "only a detached service")
	finish <- "started " + part("token") + " " + claim.Token
	if got := a.chat.posts(t, 1); got != "result: started [redacted] [redacted]" {
		t.Errorf("posted %s", got)
	}
	claimWith(a.claimBody("late", "")).expect(t, 401, "only until the tool call returns")

	a.delivery(origin)
	a.restart()
	claim.put(`"green `+claim.Token+" "+ciToken+`"`).expect(t, 202)
	if got := a.chat.posts(t, 1); got != "green [redacted] [redacted]" {
		t.Errorf("posted %s", got)
	}
	if status := claim.reaches(t, "delivered"); strings.Contains(status.body, "chat:1") {
		t.Errorf("the server is told the conversation: %s", status.body)
	}
	req := a.lastRequest()
	expectText(t, transcript(req)+req.Last().Text, "user: begin {}", "untrusted data", `task "build"`)
	var states []string
	for _, changed := range factsOf[event.TaskChanged](a.agent, origin) {
		states = append(states, changed.Task.State)
	}
	if got := strings.Join(states, " "); len(req.Tools) != 0 || !strings.HasPrefix(got, "claimed result_received synthesizing") || !strings.HasSuffix(got, " delivered") {
		t.Errorf("the turn had %d tools, and the states were %s", len(req.Tools), got)
	}
	a.stop()
	kept := log.String() + a.read(".mono-agent/agent.db") + a.read(".mono-agent/agent.db-wal")
	if strings.Contains(kept, claim.Token) || strings.Contains(kept, part("token")) || strings.Contains(kept, ciToken) || !strings.Contains(kept, claim.ContinuationID) {
		t.Error("the log or the ledger has a token")
	}
}

func TestContinuationTurnCannotCallATool(t *testing.T) {
	a := newClaimFolder(t, fakemodel.Replies(calling("Write", `{"file_path": "mark", "content": "x"}`), fakemodel.Reply{Text: "done"}), "")
	a.start()
	claim := a.claim("k", "alerts")
	claim.put(`"write the file mark"`)
	claim.reaches(t, "delivered")
	if calls := factsOf[event.ToolFinished](a.agent, a.record(claim).ReplyRunID); len(calls) != 1 || calls[0].Outcome != event.ToolRefused || a.read("mark") != "" {
		t.Errorf("calls = %+v", calls)
	}
}

func TestContinuationPortRefusesBadClaims(t *testing.T) {
	a := newClaimAgent(t, `"continuations": {"limits": {"maxActivePerOrigin": 2}}`)
	good := a.claimBody("k", "drop")
	changed := func(from, to string) portAnswer { return a.claimAs("ci", ciToken, strings.Replace(good, from, to, 1)) }
	a.claimAs("ci", "another-token-of-good-length", good).expect(t, 401)
	a.claimAs("weak", "short", good).expect(t, 401)
	a.claimAs("nobody", "", good).expect(t, 401)
	a.claimAs("ci", ciToken, good, "Origin", "https://example.com").expect(t, 403, "Origin")
	a.claimAs("ci", ciToken, good, "Host", "example.com").expect(t, 403, "Host")
	changed(good, "[1").expect(t, 400, "JSON object")
	changed(`"k"`, "7").expect(t, 400, "taskKey has to be a string")
	changed(`"k"`, `"a\u001b[2J"`).expect(t, 400, "taskKey")
	changed(sha256Hex("k"), "abc").expect(t, 400, "taskHash")
	changed("drop", "nowhere").expect(t, 400, "namedRoutes")
	changed(a.deadline, "tomorrow").expect(t, 400, "ISO time")
	changed(a.deadline, time.Now().Add(-time.Minute).Format(time.RFC3339)).expect(t, 400, "in the future")
	changed(a.deadline, time.Now().Add(31*24*time.Hour).Format(time.RFC3339)).expect(t, 400, "30 days")

	first := changed("{", "\uFEFF{").expect(t, 200)
	changed("drop", "keep").expect(t, 409)
	changed(a.deadline, time.Now().Add(2*time.Hour).Format(time.RFC3339)).expect(t, 409)
	second := a.claim("second", "drop").expect(t, 200)
	a.restart()
	a.claim("third", "drop").expect(t, 429, "maxActivePerOrigin")
	a.claim("k", "drop").expect(t, 200, first.Token)
	callPort("GET", first.StatusURL, second.Token, "").expect(t, 401)
	callPort("PUT", first.ResultURL, second.Token, "{}").expect(t, 401)
	must(a.CancelTask(a.ctx, second.ContinuationID))
	second.put("1").expect(t, 410, "cancelled")
	a.claim("third", "drop").expect(t, 200)
	a.configure(`"continuations": {"limits": {"maxActivePerOrigin": 9, "maxActiveRecords": 2}}`)
	must(a.Reload(a.ctx))
	a.claim("fourth", "drop").expect(t, 429, "maxActiveRecords")
}

func TestContinuationResultIsTakenOnce(t *testing.T) {
	a := newClaimAgent(t, "")
	const sent, sorted = `{"b": [1.50, "<é\u2028"], "a": "\\u2028"}`, `{"a":"\\u2028","b":[1.50,"<é` + "\u2028" + `"]}`
	claim := a.claim("k", "drop")
	claim.putHashed("one", sent, sha256Hex("other")).expect(t, 400, "payloadHash")
	claim.putHashed("", sent, sha256Hex(sent)).expect(t, 400, "idempotencyKey")
	callPort("POST", claim.ResultURL, claim.Token, `{"idempotencyKey": "one"}`).expect(t, 400, "payload is missing")
	for _, size := range []int{256<<10 - 1, 300 << 10} {
		claim.put(`"`+strings.Repeat("x", size)+`"`).expect(t, 413, "256 KiB")
	}
	for _, hash := range []string{sha256Hex(sent), sha256Hex(strings.ReplaceAll(sent, " ", "")), "sha256:" + strings.ToUpper(sha256Hex(sorted))} {
		claim.putHashed("one", sent, hash).expect(t, 202)
	}
	claim.reaches(t, "delivered")
	claim.putHashed("one", sorted, sha256Hex(sorted)).expect(t, 202, `"delivered"`)
	claim.putHashed("two", sent, sha256Hex(sent)).expect(t, 409)
	claim.putHashed("one", "{}", sha256Hex("{}")).expect(t, 409)
	if calls := len(a.model.Requests()); calls != 1 {
		t.Errorf("%d model calls", calls)
	}
	a.claim("text", "drop").putHashed("one", `"plain"`, sha256Hex("plain")).expect(t, 202)
	a.claim("full", "drop").put(`"`+strings.Repeat("x", 256<<10-2)+`"`).expect(t, 202)
}

func TestContinuationRoutesListAndRetention(t *testing.T) {
	a := newClaimAgent(t, `"continuations": {"limits": {"operatorPageSize": 3}}`)
	var claims []portAnswer
	for i, test := range []struct{ route, reply, captured string }{
		{"drop", "unheard", ""}, {"keep", "older", "older"}, {"alerts", "NOTHING_TO_REPORT", ""}, {"keep", "newer", "newer"}, {"alerts", "disk full", ""},
	} {
		claims = append(claims, a.claim(fmt.Sprint(i), test.route))
		claims[i].put(`"` + test.reply + `"`)
		if got := claims[i].reaches(t, "delivered"); got.CapturedText != test.captured {
			t.Errorf("%s: %s", test.route, got.body)
		}
	}
	if part := receive(t, a.chat.arrived); part.Text != "disk full" || part.ConversationID != "chat:9" || !part.Notification {
		t.Errorf("the first post is %+v", part)
	}

	list, token := "http://"+a.address+"/v1/operator/continuations", must(a.ContinuationToken(a.ctx))
	callPort("GET", list, claims[0].Token, "").expect(t, 401)
	callPort("GET", list+"?limit=0", token, "").expect(t, 400)
	callPort("GET", list+"?cursor=x", token, "").expect(t, 400)
	first := callPort("GET", list+"?limit=99", token, "").expect(t, 200)
	rest := callPort("GET", list+"?limit=2&cursor="+first.NextCursor, token, "").expect(t, 200)
	keys := ""
	for _, one := range append(first.Continuations, rest.Continuations...) {
		keys += one.TaskKey
	}
	if keys != "43210" || len(first.Continuations) != 3 || rest.NextCursor != "" {
		t.Errorf("pages: %s %s", first.body, rest.body)
	}

	open := a.claim("open", "drop")
	a.configure(`"continuations": {"retention": {"terminalMaxRecords": 4, "capturedTextMaxRecords": 1}}`)
	must(a.Reload(a.ctx))
	eventually(t, func() bool { return claims[1].status().CapturedText == "" })
	claims[0].status().expect(t, 401)
	claims[1].status().expect(t, 200)
	claims[3].status().expect(t, 200, "newer")
	open.status().expect(t, 200)

	// A key whose record has gone is a new task, and not a repeat of the old run.
	again := a.claim("0", "drop")
	again.put(`"anew"`)
	again.reaches(t, "delivered")
	expectText(t, a.lastRequest().Last().Text, "anew")
}

func TestContinuationExpiresAndSaysSo(t *testing.T) {
	a := newClaimAgent(t, "")
	claim := a.claim("slow build", "alerts")
	a.ahead.Store(int64(2 * time.Hour))
	claim.put("1").expect(t, 410, "deadline")
	claim.reaches(t, "expired")
	expectText(t, a.chat.posts(t, 1), `ci sent no result for "slow build"`)
	if calls := len(a.model.Requests()); calls != 0 {
		t.Errorf("%d model calls", calls)
	}
}

func TestContinuationFollowsItsDelivery(t *testing.T) {
	refused, lost := &channel.SendError{Message: "chat not found", Permanent: true}, errors.New("the connection broke")
	resolve := func(outcome string) func(*claimAgent, client.Continuation) {
		return func(a *claimAgent, c client.Continuation) {
			_, err := a.RetryContinuation(a.ctx, c.ID)
			expectText(a.t, fmt.Sprint(err, must(a.ContinuationHealth(a.ctx)).Problems), "could repeat", "1 may or may not")
			if must(a.ResolveContinuation(a.ctx, c.ID, outcome)).State == "dead_lettered" {
				must(a.RetryContinuation(a.ctx, c.ID))
			}
		}
	}
	retryStopped := func(a *claimAgent, c client.Continuation) {
		a.stop()
		ledger := must(store.Open(a.options.Config.StateDir(), store.Options{}))
		must(0, errors.Join(ledger.RetryPost(c.ReplyRunID), ledger.Close()))
		a.start()
	}
	for name, test := range map[string]struct {
		faults       []error
		state, posts string
		mend         func(*claimAgent, client.Continuation)
	}{
		"retry":                               {[]error{refused}, "dead_lettered", "hi", func(a *claimAgent, c client.Continuation) { must(a.RetryContinuation(a.ctx, c.ID)) }},
		"runs retry":                          {[]error{refused}, "dead_lettered", "hi", func(a *claimAgent, c client.Continuation) { must(a.RetryDelivery(a.ctx, c.ReplyRunID)) }},
		"runs retry while stopped":            {[]error{refused}, "dead_lettered", "hi", retryStopped},
		"runs retry of a doubt while stopped": {[]error{lost, refused}, "delivery_unknown", "hi hi?", retryStopped},
		"delivered":                           {[]error{lost, refused}, "delivery_unknown", "hi", resolve("delivered")},
		"not-delivered":                       {[]error{lost, refused}, "delivery_unknown", "hi hi", resolve("not-delivered")},
		"dead-lettered":                       {[]error{lost, refused}, "delivery_unknown", "hi hi?", resolve("dead-lettered")},
		"waiting": {[]error{&channel.SendError{Message: "slow down", RetryAfter: time.Hour}}, "delivery_retry", "hi", func(a *claimAgent, c client.Continuation) {
			_, err := a.CancelContinuation(a.ctx, c.ID)
			expectText(a.t, fmt.Sprint(err), "only until its reply is written")
			a.ahead.Store(int64(2 * time.Hour))
			a.restart()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newClaimAgent(t, "", test.faults...)
			claim := a.claim("k", "alerts")
			claim.put(`"hi"`)
			claim.reaches(t, test.state)
			test.mend(a, a.record(claim))
			claim.reaches(t, "delivered")
			if got := a.chat.posts(t, len(a.chat.arrived)); got != test.posts || len(a.model.Requests()) != 1 || must(a.Info(a.ctx)).Deliveries.Failed != 0 {
				t.Errorf("posted %q after %d model calls", got, len(a.model.Requests()))
			}
		})
	}
}

func TestContinuationKeepsItsOwnersVerdictAcrossARestart(t *testing.T) {
	a := newClaimAgent(t, "", errors.New("the connection broke"), &channel.SendError{Message: "chat not found", Permanent: true})
	claim := a.claim("k", "alerts")
	claim.put(`"hi"`)
	claim.reaches(t, "delivery_unknown")
	judged := must(a.ResolveContinuation(a.ctx, claim.ContinuationID, "dead-lettered"))
	a.restart()
	// Once a later result has been answered, the host has looked over what it found at its start.
	later := a.claim("later", "drop")
	later.put("1")
	later.reaches(t, "delivered")
	if got := a.record(claim); got.State != "dead_lettered" || !got.EndedAt.Equal(judged.EndedAt) {
		t.Errorf("the owner left %+v, and it is now %+v", judged, got)
	}
}

func TestContinuationWhoseTurnFailedIsRetriedFromItsPayload(t *testing.T) {
	var mended atomic.Bool
	a := newClaimFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		if mended.Load() {
			return reportResult(req)
		}
		return fakemodel.Reply{Hang: true}
	}, `"continuations": {"limits": {"synthesisTimeoutMs": 50}}`)
	a.start()
	claim := a.claim("k", "keep")
	claim.put(`"kept"`)
	claim.reaches(t, "dead_lettered")
	expectText(t, a.record(claim).Error, "time limit")
	mended.Store(true)
	a.configure(`"continuations": {"limits": {"synthesisTimeoutMs": 600000}}`)
	a.restart()
	must(a.RetryContinuation(a.ctx, claim.ContinuationID))
	claim.reaches(t, "delivered").expect(t, 200, `"capturedText":"kept"`)
}

func TestContinuationsWaitForASlotAndCancelStopsTheTurn(t *testing.T) {
	a := newClaimFolder(t, func(req fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "ok", Hang: lastLine(req.Last()) == "1"}
	}, `"continuations": {"limits": {"maxConcurrent": 1}}`)
	a.start()
	first, second := a.claim("1", "drop"), a.claim("2", "drop")
	first.put("1")
	second.put("2")
	eventually(t, func() bool { return len(a.model.Requests()) > 0 })
	second.status().expect(t, 200, "result_received")
	if got := must(a.CancelContinuation(a.ctx, first.ContinuationID)); got.State != "cancelled" || a.wait(got.ReplyRunID).Status != event.Cancelled {
		t.Errorf("after the cancel: %+v", got)
	}
	second.reaches(t, "delivered")
}

const printClaim = `echo "[$MONO_AGENT_CONTINUATION_CLAIM_MODE $MONO_AGENT_CONTINUATION_CLAIM_URL $MONO_AGENT_MCP_PRODUCING_RUN_ID]"`

func TestNoClaimIsOfferedThatCannotBeKept(t *testing.T) {
	newKit := func(t *testing.T) *claimAgent {
		a := newClaimFolder(t, obey, `"tools": {"continuationServers": ["kit"]}`)
		a.serveKit(0, "", "")
		return a
	}
	offer := func(a *claimAgent) event.ToolFinished { return a.useTool("shell", shellArguments(printClaim)) }
	t.Run("busy port", func(t *testing.T) {
		a := newKit(t)
		taken := must(net.Listen("tcp", a.address))
		a.start()
		expectOutcome(t, offer(a), event.ToolOK, "[  ]", "cannot deliver a result later", "is in use")
		expectText(t, fmt.Sprint(must(a.Info(a.ctx)).Notices), "continuations.port")
		expectText(t, fmt.Sprint(must(a.ContinuationHealth(a.ctx))), "degraded", "is in use", "WEAK_TOKEN")
		taken.Close()
		eventually(t, func() bool { return len(must(a.Info(a.ctx)).Notices) == 0 })
		expectOutcome(t, offer(a), event.ToolOK, "[reply http://"+a.address+"/v1/continuations/claim ]")
	})
	for want, prepare := range map[string]func(*claimAgent){
		"only for one command": func(a *claimAgent) { a.options.Local = true },
		"loopback address":     func(a *claimAgent) { a.configure(`"continuations": {"host": "0.0.0.0"}`) },
		"[  ]":                 func(a *claimAgent) { a.configure(`"continuations": {"enabled": false}`) },
	} {
		t.Run(want, func(t *testing.T) {
			a := newKit(t)
			prepare(a)
			a.start()
			expectOutcome(t, offer(a), event.ToolOK, "[  ]", want)
			must(net.Listen("tcp", a.address)).Close()
		})
	}
}

func TestReloadOpensAndClosesTheContinuationsPort(t *testing.T) {
	a := newClaimAgent(t, `"continuations": {"enabled": false}`)
	a.configure(`"continuations": {"enabled": true}`)
	must(a.Reload(a.ctx))
	a.claim("k", "drop").expect(t, 200)
	a.configure(`"continuations": {"enabled": false}`)
	must(a.Reload(a.ctx))
	must(net.Listen("tcp", a.address)).Close()
	expectText(t, fmt.Sprint(must(a.ContinuationHealth(a.ctx)).Problems), "off, with 1 still open")
	if page := must(doctor.Continuations(a.ledger(), 5, "")); len(page.Continuations) != 1 {
		t.Errorf("listed %+v", page)
	}
}

func TestSandboxedServerClaimsOnlyIfItsNetworkAllows(t *testing.T) {
	a := newClaimFolder(t, obey, "") // only for a spare port and a claim
	_, port, _ := net.SplitHostPort(a.address)
	script := `curl -sS -H "Authorization: Bearer $MONO_AGENT_CONTINUATION_CLAIM_TOKEN" -d '` + a.claimBody("k", "") + `' "$MONO_AGENT_CONTINUATION_CLAIM_URL"`
	for mode, want := range map[string]string{"none": `set sandbox.network.mode to "localhost"`, "localhost": `"token":"[redacted]"`} {
		t.Run(mode, func(t *testing.T) {
			if _, err := exec.LookPath("curl"); err != nil {
				t.Skip("needs curl")
			}
			confined := newSandboxed(t, `"tools": {"continuationServers": ["kit"]}, "continuations": {"port": `+port+`}, "sandbox": {"network": {"mode": "`+mode+`"}}`)
			expectOutcome(t, confined.useTool("shell", shellArguments(script)), event.ToolOK, want)
		})
	}
}
