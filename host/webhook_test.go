package host_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const webhookOn = `"webhook": {"enabled": true}`

type hookReply struct {
	code                                            int
	header                                          http.Header
	Status, RequestID, ConversationID, StatusURL    string
	ReceivedAt, StartedAt, CompletedAt, Text, Error string
	Warnings                                        []string
	ReplyPartOutcomes                               []struct{ Name, Code string }
}

func (a *agent) channel(name string) channel.Status { return must(a.Info(a.ctx)).Channels[name] }

// webhookURL is the webhook's address with another path.
func (a *agent) webhookURL(path string) string {
	address := must(url.Parse(a.channel("webhook").URL))
	address.Path = path
	return address.String()
}

func exchange(ctx context.Context, method, address, body string, header ...string) (reply hookReply, err error) {
	req := must(http.NewRequestWithContext(ctx, method, address, strings.NewReader(body)))
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = req.Header.Get("Host")
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	reply.code, reply.header = response.StatusCode, response.Header
	if content := must(io.ReadAll(response.Body)); len(content) > 0 {
		err = json.Unmarshal(content, &reply)
	}
	return reply, err
}

func (a *agent) http(method, path, body string, header ...string) hookReply {
	return must(exchange(a.ctx, method, a.webhookURL(path), body, header...))
}

func (a *agent) post(body string, header ...string) hookReply {
	return a.http("POST", "/webhook/invoke", body, header...)
}

func expectReply(t *testing.T, reply hookReply, code int, status string) {
	t.Helper()
	if reply.code != code || reply.Status != status {
		t.Fatalf("got %d %s (%s), want %d %s", reply.code, reply.Status, reply.Error, code, status)
	}
}

func TestWebhookSync(t *testing.T) {
	a := newAgent(t, echo, webhookOn)
	picture := base64.StdEncoding.EncodeToString(tinyPNG())
	reply := a.post("\uFEFF" + `{"text": "<hi>", "metadata": {"n": 1}, "images": ["data:image/png;base64,` + picture + `"]}`)
	expectReply(t, reply, 200, "succeeded")
	if reply.Text != "echo <hi>" || reply.ConversationID != "webhook:"+reply.RequestID || reply.StatusURL != "/webhook/requests/"+reply.RequestID {
		t.Errorf("reply = %+v", reply)
	}
	for _, moment := range []string{reply.ReceivedAt, reply.StartedAt, reply.CompletedAt} {
		must(time.Parse("2006-01-02T15:04:05.000Z", moment))
	}
	if len(a.lastRequest().Last().Images) != 1 {
		t.Error("the image did not reach the model")
	}
	expectReply(t, a.http("GET", "/webhook/invoke/status/"+reply.RequestID, ""), 200, "succeeded")
	expectReply(t, a.http("GET", "/webhook/requests/"+a.ask("c", "from the terminal").ID, ""), 404, "not_found")
	expectReply(t, a.http("GET", "/webhook/requests/unknown", ""), 404, "not_found")
	expectReply(t, a.http("GET", "/webhook/invoke", ""), 405, "failed")
}

func TestWebhookAsyncSurvivesARestart(t *testing.T) {
	held := newHeldTool(tool.Read)
	a := newAgent(t, obey, webhookOn, held)
	const body = `{"text": "Held {}", "mode": "async", "conversationId": "orders"}`
	first := a.post(body, "Idempotency-Key", "k")
	expectReply(t, first, 202, "accepted")
	receive(t, held.started)
	a.restart()

	expectReply(t, a.http("GET", first.StatusURL, ""), 200, "running")
	expectReply(t, a.post(body), 409, "busy")
	if again := a.post(body, "Idempotency-Key", "k"); again.RequestID != first.RequestID {
		t.Errorf("the repeat got %+v", again)
	}
	close(held.release)
	a.wait(first.RequestID)
	if done := a.http("GET", first.StatusURL, ""); done.Text != "result: released" || done.ConversationID != "orders" {
		t.Errorf("poll = %+v", done)
	}
	expectReply(t, a.post(body), 202, "accepted")
}

func TestWebhookConcurrentRepeatsRunOnce(t *testing.T) {
	a := newAgent(t, echo, webhookOn)
	replies := make([]hookReply, 16)
	var callers sync.WaitGroup
	for i := range replies {
		callers.Go(func() { replies[i] = a.post(`{"text":"pay"}`, "Idempotency-Key", "invoice-7") })
	}
	callers.Wait()
	for _, reply := range replies {
		if reply.RequestID != replies[0].RequestID || reply.Text != "echo pay" || len(a.model.Requests()) != 1 {
			t.Fatalf("reply %+v after %d model calls", reply, len(a.model.Requests()))
		}
	}
}

func TestWebhookBadBodies(t *testing.T) {
	a := newAgent(t, echo, webhookOn)
	for _, test := range []struct {
		body string
		code int
		want string
	}{
		{``, 400, "not JSON"},
		{`text=hi`, 400, "not JSON"},
		{`["hi"]`, 400, "JSON object"},
		{`{"text": "  "}`, 400, "blank"},
		{`{"text": 5}`, 400, "text has to be a string"},
		{`{"text": "x", "conversationId": "a\nb"}`, 400, "conversationId"},
		{`{"text": "x", "images": ["aGk="]}`, 400, "image 1"},
		{`{"conversationId": "c", "text": "` + strings.Repeat("x", 2<<20) + `"}`, 413, "limit is 1 MB"},
	} {
		reply := a.post(test.body)
		expectReply(t, reply, test.code, "failed")
		expectText(t, reply.Error, test.want)
	}
	expectReply(t, a.post("GIF89a", "Content-Type", "image/gif"), 415, "failed")
	expectReply(t, a.post(`{"conversationId": "c", "text": "fine"}`), 200, "succeeded")
	if runs := must(a.ledger().Runs(store.RunFilter{})); len(runs) != 1 {
		t.Errorf("%d runs", len(runs))
	}
}

// upload is a form with a file in it, and its Content-Type.
func upload(part, name, content string, fields ...string) (body, contentType string) {
	var text strings.Builder
	form := multipart.NewWriter(&text)
	must(io.WriteString(must(form.CreateFormFile(part, name)), content))
	for i := 0; i < len(fields); i += 2 {
		must(0, form.WriteField(fields[i], fields[i+1]))
	}
	form.Close()
	return text.String(), form.FormDataContentType()
}

func TestWebhookAudio(t *testing.T) {
	var transcriptions atomic.Int32
	scribe := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		transcriptions.Add(1)
		file, _, err := r.FormFile("file")
		must(0, err)
		if heard := string(must(io.ReadAll(file))); heard != "noise" {
			fmt.Fprintf(w, `{"text": "heard %s"}`, heard)
			return
		}
		http.Error(w, "cannot decode", http.StatusBadRequest)
	}))
	defer scribe.Close()
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if _, rest, attached := strings.Cut(req.Last().Text, "saved at "); attached && strings.HasSuffix(rest, "into text.)") {
			path, _, _ := strings.Cut(rest, "\n")
			return calling("Read", fmt.Sprintf(`{"file_path": %q}`, path))
		}
		return obey(req)
	}, fmt.Sprintf(`"webhook": {"enabled": true, "maxAttachmentBytes": 10}, "telegram": {"transcription": {"endpoint": %q}}`, scribe.URL))

	form, kind := upload("file", "../my memo.m4a", "0123456789", "text", "Note:", "conversationId", "memos")
	for range 2 {
		if reply := a.post(form, "Content-Type", kind, "Idempotency-Key", "k"); reply.Text != "echo heard 0123456789" || reply.ConversationID != "memos" {
			t.Fatalf("reply = %+v", reply)
		}
	}
	if expectText(t, a.lastRequest().Last().Text, "/my_memo.m4a\n", "Note:\n\nheard"); transcriptions.Load() != 1 {
		t.Errorf("%d transcriptions of one request", transcriptions.Load())
	}
	raw := must(exchange(a.ctx, "POST", a.webhookURL("/webhook/invoke")+"?conversationId=raw", "noise", "Content-Type", "audio/ogg; codecs=opus"))
	if expectText(t, strings.Join(raw.Warnings, ""), "cannot decode"); raw.Text != "result: 1\tnoise" || raw.ConversationID != "raw" {
		t.Errorf("reply = %+v", raw)
	}

	refused := func(code int, want, body, kind string) {
		t.Helper()
		reply := a.post(body, "Content-Type", kind)
		expectReply(t, reply, code, "failed")
		expectText(t, reply.Error, want)
	}
	refused(413, "maxAttachmentBytes", "01234567890", "audio/wav")
	refused(413, "maxAttachmentBytes", strings.Repeat("x", 2<<20), "audio/wav")
	refused(400, "no audio", "", "audio/wav")
	refused(400, "cannot be read", form[:len(form)-20], kind)
	form, kind = upload("audio", "a.pdf", "%PDF")
	refused(415, "only audio", form, kind)
	form, kind = upload("other", "a.wav", "RIFF")
	refused(400, "no audio", form, kind)
	if runs := must(a.ledger().Runs(store.RunFilter{})); len(runs) != 2 {
		t.Errorf("%d runs", len(runs))
	}
}

func TestWebhookGuard(t *testing.T) {
	a := newAgent(t, echo, `"webhook": {"enabled": true, "apiKey": "open-sesame", "allowedOrigins": ["https://app.example"], "allowedHosts": ["agent.example"]}`)
	const body, auth, key = `{"text":"hi"}`, "Authorization", "Bearer open-sesame"
	expectReply(t, a.post("not even JSON"), 401, "unauthorized")
	expectReply(t, a.post(body, auth, "Bearer open"), 401, "unauthorized")
	expectReply(t, a.post(body, auth, key, "Origin", "https://other.example"), 403, "failed")
	expectReply(t, a.post(body, auth, key, "Origin", "null"), 403, "failed")
	expectReply(t, a.post(body, auth, key, "Host", "other.example"), 403, "failed")
	expectReply(t, a.http("OPTIONS", "/webhook/invoke", "", "Origin", "https://app.example"), 204, "")
	reply := a.post(body, auth, key, "Origin", "https://app.example", "Host", "agent.example:443")
	expectReply(t, reply, 200, "succeeded")
	expectReply(t, a.http("GET", reply.StatusURL, ""), 401, "unauthorized")
	if allowed := reply.header.Get("Access-Control-Allow-Origin"); allowed != "https://app.example" || len(a.model.Requests()) != 1 {
		t.Errorf("allowed origin %q, %d model calls", allowed, len(a.model.Requests()))
	}
}

func TestWebhookEndpointsAndOverrides(t *testing.T) {
	a := newFolder(t, echo, `"webhook": {"enabled": true, "endpoints": [{"name": "triage", "path": "/in/triage", "prompt": "Sort this.", "model": "fake:small"}]}`)
	a.write("webhook/deploy.md", "---\r\npath: /ci/deploy\r\nmode: async\r\n---\r\nCheck the deploy.\r\n")
	a.start()
	reply := a.http("POST", "/in/triage", `{"text": "a bug", "model": "nowhere:m", "effort": 7, "mode": "later"}`)
	if req := a.lastRequest(); req.Model != "small" || !strings.HasSuffix(req.Last().Text, "Sort this.\n\na bug") || len(reply.Warnings) != 3 {
		t.Errorf("%s got %q, with warnings %v", req.Model, req.Last().Text, reply.Warnings)
	}
	if a.http("POST", "/in/triage", `{"text": "x", "model": "fake:big"}`); a.lastRequest().Model != "big" {
		t.Errorf("the body's model lost to %s", a.lastRequest().Model)
	}
	reply = a.http("POST", "/ci/deploy", `{"text": "v2"}`)
	expectReply(t, reply, 202, "accepted")
	expectText(t, reply.StatusURL, "/ci/requests/")
	expectReply(t, a.post(`{"text": "x"}`), 404, "not_found")
}

func TestWebhookSyncEndings(t *testing.T) {
	asked := make(chan struct{}, 1)
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if lastLine(req.Last()) == "break" {
			return fakemodel.Reply{Status: 500, Error: "broken"}
		}
		asked <- struct{}{}
		return fakemodel.Reply{Hang: true}
	}, webhookOn)
	failed := a.post(`{"text":"break"}`)
	expectReply(t, failed, 500, "failed")
	expectReply(t, a.http("GET", failed.StatusURL, ""), 200, "failed")

	address := a.webhookURL("/webhook/invoke")
	begin := func(ctx context.Context, header ...string) (string, <-chan hookReply) {
		done := make(chan hookReply, 1)
		go func() {
			reply, _ := exchange(ctx, "POST", address, `{"text":"hang"}`, header...)
			done <- reply
		}()
		receive(t, asked)
		return must(a.ledger().Runs(store.RunFilter{Limit: 1}))[0].ID, done
	}
	id, done := begin(a.ctx)
	must(a.Cancel(a.ctx, id))
	expectReply(t, receive(t, done), 499, "cancelled")

	ctx, hangUp := context.WithCancel(a.ctx)
	keyed, _ := begin(ctx, "Idempotency-Key", "k")
	plain, _ := begin(ctx)
	hangUp()
	expectFailure(t, a.wait(plain), event.CancelledByUser)

	_, done = begin(a.ctx)
	a.stop()
	reply := receive(t, done)
	expectReply(t, reply, 503, "failed")
	if run := must(a.ledger().Run(keyed)); run.Status != event.Running || reply.StatusURL == "" {
		t.Errorf("the keyed run is %s, and the status URL is %q", run.Status, reply.StatusURL)
	}
}

func TestWebhookResultExpiresOnlyWhenAskedTo(t *testing.T) {
	for settings, code := range map[string]int{webhookOn: 200, `"webhook": {"enabled": true, "retentionMs": 60000}`: 404} {
		a := newFolder(t, echo, settings)
		a.ahead.Store(int64(-time.Hour))
		a.start()
		if reply := a.http("GET", a.post(`{"text":"x"}`).StatusURL, ""); reply.code != code {
			t.Errorf("%s: an hour later the poll got %d", settings, reply.code)
		}
	}
}

func TestChannelStates(t *testing.T) {
	first := newAgent(t, echo, webhookOn)
	port := must(url.Parse(first.channel("webhook").URL)).Port()
	for settings, want := range map[string]channel.Status{
		``:        {State: channel.Disabled},
		webhookOn: {State: channel.Running, Detail: "it has no key"},
		`"webhook": {"enabled": true, "host": "0.0.0.0", "apiKey": "open-sesame"}`:  {State: channel.WaitingForConfig, Detail: "allowNonLoopback"},
		`"webhook": {"enabled": true, "host": "0.0.0.0", "allowNonLoopback": true}`: {State: channel.WaitingForConfig, Detail: "API_KEY"},
		fmt.Sprintf(`"webhook": {"enabled": true, "port": %s}`, port):               {State: channel.Failed, Detail: "in use"},
	} {
		a := newAgent(t, echo, settings)
		if got := a.channel("webhook"); got.State != want.State || !strings.Contains(got.Detail, want.Detail) {
			t.Errorf("%s: %+v", settings, got)
		}
		expectAnswer(t, a.ask("c", "the terminal still works"), "echo the terminal still works")
	}
}

func TestTUIListener(t *testing.T) {
	if state := newAgent(t, echo, `"tui": {"port": 0}`).channel("tui").State; state != channel.WaitingForConfig {
		t.Errorf("with no key the listener is %s", state)
	}
	a := newAgent(t, echo, `"tui": {"port": 0, "apiKey": "open-sesame"}`)
	base := a.channel("tui").URL
	post := func(path, body string) (int, string) {
		req := must(http.NewRequest("POST", base+path, strings.NewReader(body)))
		req.Header.Set("Authorization", "Bearer open-sesame")
		response, err := http.DefaultClient.Do(req)
		must(0, err)
		defer response.Body.Close()
		return response.StatusCode, string(must(io.ReadAll(response.Body)))
	}
	for path, want := range map[string]int{"/v1/conversations/c/cancel": 202, "/v1/turns": 400} {
		if code, _ := post(path, ""); code != want {
			t.Errorf("%s: %d", path, code)
		}
	}
	_, frames := post("/v1/turns", `{"conversationId": "c", "text": "hi"}`)
	if expectText(t, frames, `"type":"status"`, `"type":"finish"`); !strings.HasSuffix(frames, `"text":"echo hi"}`+"\n") || !strings.HasSuffix(base, "/gui") {
		t.Errorf("%s sent %s", base, frames)
	}
}
