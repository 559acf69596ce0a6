package host_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

const apiOn = `"openaiApi": {"enabled": true}`

// apiReply is a completion, a chunk or an error.
type apiReply struct {
	ID, Object string
	Choices    []struct {
		Message, Delta struct {
			Role, Content string
			Reasoning     string `json:"reasoning_content"`
		}
		FinishReason string `json:"finish_reason"`
	}
	Usage     map[string]any
	Error     struct{ Message, Code string }
	MonoAgent struct{ Events []struct{ Message string } } `json:"mono_agent"`
}

func (r apiReply) runID() string { return strings.TrimPrefix(r.ID, "chatcmpl-") }

// apiBody takes more fields as JSON, and the texts of messages that start with the user's and alternate.
func apiBody(fields string, texts ...string) string {
	var messages []map[string]string
	for i, text := range texts {
		messages = append(messages, map[string]string{"role": []string{"user", "assistant"}[i%2], "content": text})
	}
	return fmt.Sprintf(`{"model": "agent", %s "messages": %s}`, fields, must(json.Marshal(messages)))
}

func (a *agent) callAPI(ctx context.Context, method, path, body string, header ...string) (*http.Response, error) {
	req := must(http.NewRequestWithContext(ctx, method, a.channel("openaiApi").URL+path, strings.NewReader(body)))
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	return http.DefaultClient.Do(req)
}

func (a *agent) completion(status int, body string, header ...string) (reply apiReply) {
	a.t.Helper()
	response, err := a.callAPI(a.ctx, "POST", "/chat/completions", body, header...)
	must(0, err)
	defer response.Body.Close()
	if must(0, json.NewDecoder(response.Body).Decode(&reply)); response.StatusCode != status {
		a.t.Fatalf("got %d (%s), want %d", response.StatusCode, reply.Error.Message, status)
	}
	return reply
}

// apiStream gathers what a streaming client has been sent.
type apiStream struct {
	io.Closer
	lines              *bufio.Scanner
	chunks             []apiReply
	content, reasoning string
}

// apiStream returns once the role has arrived.
func (a *agent) apiStream(fields, text string, header ...string) *apiStream {
	response, err := a.callAPI(a.ctx, "POST", "", apiBody(`"stream": true,`+fields, text), header...)
	must(0, err)
	a.t.Cleanup(func() { response.Body.Close() })
	return (&apiStream{Closer: response.Body, lines: bufio.NewScanner(response.Body)}).until(`"role":"assistant"`)
}

// until reads through the first line that has a text in it, or that completes it in the content.
func (s *apiStream) until(text string) *apiStream {
	for s.lines.Scan() {
		if data, isChunk := strings.CutPrefix(s.lines.Text(), "data: {"); isChunk {
			var chunk apiReply
			must(0, json.Unmarshal([]byte("{"+data), &chunk))
			s.chunks = append(s.chunks, chunk)
			for _, choice := range chunk.Choices {
				s.content, s.reasoning = s.content+choice.Delta.Content, s.reasoning+choice.Delta.Reasoning
			}
		}
		if strings.Contains(s.lines.Text(), text) || strings.Contains(s.content, text) {
			return s
		}
	}
	panic(fmt.Sprintf("the stream ended before %q, with %+v", text, s.chunks))
}

func (s *apiStream) last() apiReply { return s.chunks[len(s.chunks)-1] }

// gatedReplies gives each reply when it is let through.
func gatedReplies(replies ...fakemodel.Reply) (fakemodel.Script, chan<- struct{}) {
	gate, script := make(chan struct{}, len(replies)), fakemodel.Replies(replies...)
	return func(req fakemodel.Request) fakemodel.Reply {
		select {
		case <-gate:
		case <-req.Ctx.Done():
		}
		return script(req)
	}, gate
}

func TestAPITemperatureOverridesTheConfig(t *testing.T) {
	a := newAgent(t, echo, apiOn+`, "runtime": {"temperature": 0.4}`)
	const format = `{"model": "agent", "temperature": %s, "messages": [{"role": "user", "content": "hi"}]}`
	for sent, expected := range map[string]string{"null": "0.4", "0": "0", "1": "1"} {
		a.completion(200, fmt.Sprintf(format, sent))
		var body struct{ Temperature json.RawMessage }
		if must(0, json.Unmarshal(a.lastRequest().Body, &body)); string(body.Temperature) != expected {
			t.Errorf("temperature %s reached the model as %q, expected %q", sent, body.Temperature, expected)
		}
	}
	for _, invalid := range []string{"-0.1", "2.1", `"hot"`} {
		a.completion(400, fmt.Sprintf(format, invalid))
	}
}

func TestAPICompletion(t *testing.T) {
	a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: "A dot.", Usage: event.Usage{InputTokens: 30, OutputTokens: 4}}), apiOn)
	reply := a.completion(200, `{"model": "agent", "seed": 7, "top_p": 1, "stop": [], "tools": null, "messages": [
		{"role": "system", "content": "Be brief."},
		{"role": "user", "content": [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}},
			{"type": "image_url", "image_url": {"url": "data:image/png;base64,`+base64.StdEncoding.EncodeToString(tinyPNG())+`"}}]}]}`)
	if choice := reply.Choices[0]; reply.Object != "chat.completion" || choice.Message.Content != "A dot." || choice.FinishReason != "stop" || reply.Usage["total_tokens"] != 34.0 {
		t.Errorf("reply = %+v", reply)
	}
	expectText(t, fmt.Sprint(reply.MonoAgent), "its model: seed.", "only base64 data URLs")
	if asked := a.lastRequest().Last(); len(asked.Images) != 1 || !strings.Contains(asked.Text, "system: Be brief.\nuser: What is this?") {
		t.Errorf("the model got %+v", asked)
	}
	if run := a.wait(reply.runID()); run.ConversationID != "openai-api:"+run.ID || run.Delivery != event.Delivered {
		t.Errorf("run = %+v", run)
	}
	response, err := a.callAPI(a.ctx, "GET", "/models", "")
	must(0, err)
	defer response.Body.Close()
	expectText(t, string(must(io.ReadAll(response.Body))), `{"data":[{"created":0,"id":"agent","object":"model","owned_by":"host"}],"object":"list"}`)
}

func TestAPIGivesTheModelEachMessageOnce(t *testing.T) {
	for _, c := range []struct{ fields, header, conversation string }{
		{``, "X-Other", "openai-api:"},
		{`"user": "ada",`, "X-Other", "openai-api:"},
		{`"user": "ada",`, "X-Conversation-Id", "from-header"},
		{``, "X-OpenWebUI-Chat-Id", "from-header"},
		{`"conversationId": "top",`, "X-Conversation-Id", "top"},
		{`"conversation_id": "top", "metadata": {"chatId": "inner"},`, "X-Conversation-Id", "inner"},
	} {
		a := newAgent(t, fakemodel.Replies(fakemodel.Reply{Text: "«2»"}, fakemodel.Reply{Text: "«4»"}), apiOn)
		said, reply := []string{"«1»", "«2»", "«3»", "«4»", "«5»"}, apiReply{}
		for _, count := range []int{1, 3, 5} {
			reply = a.completion(200, apiBody(c.fields, said[:count]...), c.header, "from-header")
		}
		for _, text := range said {
			if count := strings.Count(fmt.Sprint(a.lastRequest().Messages), text); count != 1 {
				t.Errorf("%+v: the model got %s %d times", c, text, count)
			}
		}
		expectText(t, a.wait(reply.runID()).ConversationID, c.conversation)
	}
	a := newAgent(t, echo, apiOn)
	a.completion(200, apiBody(`"user": "ada",`, "one"))
	if reply := a.completion(200, apiBody(`"user": "ada",`, "two")); len(a.lastRequest().Messages) != 3 || a.wait(reply.runID()).ConversationID != "ada" {
		t.Errorf("a client that sends no transcript has the history %s", transcript(a.lastRequest()))
	}
}

func TestAPIRefusals(t *testing.T) {
	a := newAgent(t, echo, `"openaiApi": {"enabled": true, "apiKey": "open-sesame"}`)
	if code := a.completion(401, "not even JSON").Error.Code; code != "invalid_api_key" {
		t.Errorf("code %s", code)
	}
	saying := func(message string) string { return `{"model": "agent", "messages": [` + message + `]}` }
	for body, want := range map[string]string{
		`[]`: "not a JSON object", `{"model": "gpt-4o"}`: `has to be "agent"`, saying(""): "messages is missing", apiBody("", " "): "nothing to answer",
		apiBody(`"tools": [{}],`, "x"): "tools is not", apiBody(`"response_format": {},`, "x"): "response_format", apiBody(`"stream": "yes",`, "x"): "stream has to be true or false",
		apiBody(`"conversationId": "c",`, "x", "y"):                                                               "nothing to answer",
		saying(`{"role": "assistant", "tool_calls": [{}]}`):                                                       "tool calls",
		saying(`{"role": "user", "content": [{"type": "input_audio"}]}`):                                          "input_audio",
		saying(`{"role": "user", "content": [{"type": "image_url", "image_url": "data:image/png;base64,aGk="}]}`): "not a PNG",
	} {
		reply := a.completion(400, body, "Authorization", "Bearer open-sesame")
		expectText(t, reply.Error.Code+" "+reply.Error.Message, "invalid_request ", want)
	}
	expectText(t, a.completion(413, apiBody("", strings.Repeat("x", 2<<20)), "Authorization", "Bearer open-sesame").Error.Message, "1 MB")
	if runs := must(a.ledger().Runs(store.RunFilter{})); len(runs) != 0 {
		t.Errorf("%d runs", len(runs))
	}
}

func TestAPIStreamsTextAroundATool(t *testing.T) {
	const details = "<details type=\"tool_calls\" done=\"true\" id=\"c1\" name=\"Glob\" arguments=\"{&#34;pattern&#34;:&#34;&#39;&amp;&#34;}\">\n<summary>Tool Executed</summary>\n</details>\n\n"
	for header, between := range map[string]string{"X-Conversation-Id": "", "X-OpenWebUI-Chat-Id": details} {
		call, finish := event.ToolCall{ID: "c1", Name: "Glob", Arguments: []byte(`{"pattern":"'&"}`)}, make(chan struct{})
		script, gate := gatedReplies(fakemodel.Reply{Reasoning: "Hm.", Text: "Let me look.", ToolCalls: []event.ToolCall{call}}, fakemodel.Reply{Text: "There is none.", Until: finish})
		a := newAgent(t, script, apiOn)
		stream := a.apiStream(`"stream_options": {"include_usage": true},`, "find it", header, "chat")
		gate <- struct{}{}
		gate <- struct{}{}
		stream.until("There is")
		close(finish)
		usage, run := stream.until("data: [DONE]").last(), a.wait(stream.last().runID())
		if want := "Let me look.\n\n" + between + "There is none."; strings.ReplaceAll(stream.content, `\u0026`, "&amp;") != want || stream.reasoning != "Hm.\nRunning Glob…\n" {
			t.Errorf("content %q, reasoning %q", stream.content, stream.reasoning)
		}
		if len(usage.Choices) != 0 || usage.Usage["total_tokens"] != float64(run.Usage.Tokens()) || stream.chunks[len(stream.chunks)-2].Choices[0].FinishReason != "stop" {
			t.Errorf("the stream ends in %+v", stream.chunks[len(stream.chunks)-2:])
		}
	}
}

func TestAPIStreamAfterAFailedAttempt(t *testing.T) {
	for second, want := range map[string]string{
		"The answer is 42.": "The answer is 42.",
		"It is 42.":         "The answer\n\n[That reply broke off. It starts again:]\n\nIt is 42.",
	} {
		script, gate := gatedReplies(fakemodel.Reply{Text: "The answer", CutOff: true}, fakemodel.Reply{Text: second})
		a := newAgent(t, script, apiOn+`, "runtime": {"fallbacks": [{"model": "fake:spare"}]}`)
		stream := a.apiStream("", "x")
		gate <- struct{}{}
		stream.until("The answer")
		gate <- struct{}{}
		if stream.until("data: [DONE]"); stream.content != want || !strings.Contains(stream.reasoning, "fake:main failed") {
			t.Errorf("content %q, reasoning %q", stream.content, stream.reasoning)
		}
	}
}

func TestAPIFailures(t *testing.T) {
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if strings.HasSuffix(req.Last().Text, "break") {
			return fakemodel.Reply{Status: 500, Error: "broken"}
		}
		return fakemodel.Reply{Hang: true}
	}, apiOn)
	expectText(t, fmt.Sprint(a.completion(500, apiBody("", "break")).Error), "broken", "server_error")
	expectText(t, fmt.Sprint(a.apiStream("", "break").until("data: [DONE]").last().Error), "broken", "server_error")
	stream := a.apiStream("", "hang")
	must(a.Cancel(a.ctx, stream.last().runID()))
	expectText(t, stream.until("data: [DONE]").last().Error.Code, "request_cancelled")
	stream = a.apiStream("", "hang")
	a.stop()
	expectText(t, stream.until(`"error"`).last().Error.Message, "continues when it starts again")
}

func TestAPIDroppedClientCancelsUnlessItCanReturn(t *testing.T) {
	t.Parallel() // It waits for a keep-alive.
	held := newHeldTool(tool.Execute)
	a := newAgent(t, func(req fakemodel.Request) fakemodel.Reply {
		if req.Last().Role == event.Tool {
			return fakemodel.Reply{Text: "Done."}
		}
		return calling("Held", "{}")
	}, apiOn, held)
	plain, keyed := a.apiStream("", "x"), a.apiStream("", "x", "Idempotency-Key", "k")
	receive(t, held.started)
	receive(t, held.started)
	keyed.Close()
	plain.until(": keep-alive").Close()
	expectFailure(t, a.wait(plain.last().runID()), event.CancelledByUser)

	ctx, hangUp := context.WithCancel(a.ctx)
	go func() {
		<-held.started
		hangUp()
	}()
	if _, err := a.callAPI(ctx, "POST", "", apiBody("", "x")); err == nil { //nolint:bodyclose // there is none
		t.Fatal("the held run answered")
	}
	expectFailure(t, a.wait(must(a.ledger().Runs(store.RunFilter{Limit: 1}))[0].ID), event.CancelledByUser)

	again := a.apiStream("", "x", "Idempotency-Key", "k")
	close(held.release)
	if again.until("data: [DONE]"); again.content != "Done." || again.last().ID != keyed.last().ID || len(held.started) > 0 {
		t.Errorf("the repeat got %+v", again.chunks)
	}
}
