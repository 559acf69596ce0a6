package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
	"github.com/mono-agent/mono-agent/store"
)

// rig is a real ledger, seen from the run "now" of the conversation "chat".
type rig struct {
	t      testing.TB
	ledger *store.Ledger
	now    time.Time
	tools  map[string]tool.Tool
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), tools: map[string]tool.Tool{}}
	var err error
	if r.ledger, err = store.Open(t.TempDir(), store.Options{Now: func() time.Time { return r.now }}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.ledger.Close() })
	for _, made := range Tools(r.ledger.Reader, testCleaner.redact) {
		r.tools[made.Spec().Name] = made
	}
	return r
}

// record adds a run on the day's rollover history, and moves the clock on a day.
func (r *rig) record(id, conversation, request string, steps ...[]event.Fact) {
	r.t.Helper()
	_, err := r.ledger.Accept(event.Request{ID: id, ConversationID: conversation, Channel: "tui", Text: request}, conversation+r.now.Format("#2006-01-02"))
	if err == nil {
		opening := []event.Fact{event.Started{}, event.UserSaid{Text: request, Context: "PRIVATE context"}}
		_, err = r.ledger.Append(store.Entry{RunID: id, Facts: append(opening, slices.Concat(steps...)...)})
	}
	if err != nil {
		r.t.Fatal(err)
	}
	r.now = r.now.AddDate(0, 0, 1)
}

func use(name, arguments string, outcome event.ToolOutcome, result string) []event.Fact {
	call := event.ToolCall{ID: "call_1", Name: name, Arguments: json.RawMessage(arguments)}
	return []event.Fact{
		event.ModelReplied{Route: "lab:big", Message: event.Message{Reasoning: "PRIVATE thought", ToolCalls: []event.ToolCall{call}}},
		event.ToolFinished{CallID: call.ID, Name: name, Outcome: outcome, Text: result},
	}
}

func answer(text string) []event.Fact {
	return []event.Fact{event.ModelReplied{Route: "lab:big", Message: event.Message{Text: text}}, event.Finished{Status: event.Succeeded, Text: text}}
}

type response struct {
	text   string
	Notice string
	Data   struct {
		Runs            []runView
		Calls           []callView
		Timeline        []struct{ Kind, Text, Tool, Arguments, Result, RecordID string }
		Request, Answer string
		Error           string
		Warnings        []string
		Tools           map[string]toolCount

		Arguments, Result string
	}
	Navigation navigation
}

func (r *rig) try(conversation, name, arguments string) (tool.Result, error) {
	return r.tools[name].Run(r.t.Context(), tool.Call{RunID: "now", ConversationID: conversation, Request: event.Request{Audience: event.OwnerAudience}, Arguments: json.RawMessage(arguments)})
}

func (r *rig) call(name, arguments string) response {
	r.t.Helper()
	result, err := r.try("chat", name, arguments)
	got := response{text: result.Text}
	if err == nil {
		err = json.Unmarshal([]byte(result.Text), &got)
	}
	if err != nil || got.Notice != untrusted || len(got.text) > 18<<10 || strings.Contains(got.text, "PRIVATE") {
		r.t.Fatalf("%s %s: %v, %d bytes: %.2000s", name, arguments, err, len(got.text), got.text)
	}
	return got
}

// pages follows the offered action that has a cursor, until there is none.
func (r *rig) pages(name, arguments string) []response {
	r.t.Helper()
	page := r.call(name, arguments)
	for _, next := range page.Navigation.NextActions {
		if next.Arguments["cursor"] != nil {
			data, _ := json.Marshal(next.Arguments)
			return append([]response{page}, r.pages(next.Tool, string(data))...)
		}
	}
	return []response{page}
}

// found lists the run of each hit, with a bar between pages.
func (r *rig) found(name, arguments string) string {
	r.t.Helper()
	var pages []string
	for _, page := range r.pages(name, arguments) {
		var ids []string
		for _, run := range page.Data.Runs {
			ids = append(ids, run.RunID)
		}
		for _, call := range page.Data.Calls {
			ids = append(ids, call.RunID)
		}
		pages = append(pages, strings.Join(ids, " "))
	}
	return strings.Join(pages, " | ")
}

func (r *rig) wantFound(name string, cases map[string]string) {
	r.t.Helper()
	for arguments, want := range cases {
		if got := r.found(name, arguments); got != want {
			r.t.Errorf("%s %s = %q, want %q", name, arguments, got, want)
		}
	}
}

func (r *rig) wantError(conversation, name, arguments, want string) {
	r.t.Helper()
	if result, err := r.try(conversation, name, arguments); err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("%s %s = %q, %v; want an error with %q", name, arguments, result.Text, err, want)
	}
}

func twelveDays(t *testing.T) *rig {
	r := newRig(t)
	for i := range 12 {
		request, step := "water the plants", use("Read", `{"file_path":"a.txt"}`, event.ToolOK, "soil")
		if i%4 == 0 {
			request, step = strings.Repeat("x ", 500)+"Deploy the Café", use("Bash", `{"command":"make && ship"}`, event.ToolError, "No Disk")
		}
		r.record(fmt.Sprintf("r%x", i), "chat", request, step, answer("done"))
	}
	return r
}

func TestRunsAreListedAndSearchedAcrossDays(t *testing.T) {
	twelveDays(t).wantFound(runTool, map[string]string{
		`{}`:                                       "rb ra r9 r8 r7 | r6 r5 r4 r3 r2 | r1 r0",
		`{"action":"list","limit":99}`:             "rb ra r9 r8 r7 r6 r5 r4 r3 r2 | r1 r0",
		`{"query":"CAFÉ deploy","limit":2}`:        "r8 r4 | r0",
		`{"query":"deploy","limit":3}`:             "r8 r4 r0",
		`{"query":"2026-03-05 succeeded lab:big"}`: "r4",
		`{"query":"deploy plants"}`:                "",
	})
}

func TestToolCallsAreFiltered(t *testing.T) {
	twelveDays(t).wantFound(sessionTool, map[string]string{
		`{"action":"search"}`:                          "rb ra r9 r8 r7 r6 r5 r4 r3 r2 | r1 r0",
		`{"query":"&& disk","limit":2}`:                "r8 r4 | r0",
		`{"tool":"bash","since":"2026-03-02"}`:         "r8 r4",
		`{"state":"ok","until":"2026-03-04"}`:          "r3 r2 r1",
		`{"until":"2026-03-02T13:00:00+01:00"}`:        "r0",
		`{"runId":"r5"}`:                               "r5",
		`{"action":"search","toolCallId":"elsewhere"}`: "",
	})
}

func TestOnlyFinishedRunsOfThisConversationAreSeen(t *testing.T) {
	r := newRig(t)
	step := use("Read", `{}`, event.ToolOK, "text")
	r.record("mine", "chat", "a", step, answer("done"))
	r.record("theirs", "chat:thread", "a", step, answer("done"))
	r.record("now", "chat", "a", step, answer("done"))
	r.record("running", "chat", "a", step)
	r.wantFound(runTool, map[string]string{`{}`: "mine", `{"query":"theirs"}`: ""})
	r.wantFound(sessionTool, map[string]string{`{}`: "mine", `{"runId":"theirs"}`: ""})

	for _, id := range []string{"theirs", "now", "running", "absent"} {
		r.wantError("chat", runTool, `{"run_id":"`+id+`"}`, "no such run")
		r.wantError("chat", sessionTool, `{"toolCallId":"call_1","runId":"`+id+`"}`, "no such tool call")
	}
	mine := r.call(sessionTool, `{}`).Data.Calls[0].RecordID
	for seq := range 30 {
		if id := fmt.Sprint(recordPrefix, seq); id != mine {
			r.wantError("chat", sessionTool, `{"recordId":"`+id+`"}`, "no such tool call")
		}
	}
	r.wantError("", runTool, `{"runId":"mine"}`, "no such run")
	r.wantError("", sessionTool, `{"recordId":"`+mine+`"}`, "no such tool call")
}

func TestBadArgumentsSayWhatToDo(t *testing.T) {
	r := twelveDays(t)
	cursor := r.call(runTool, `{"query":"plants"}`).Navigation.NextActions[1].Arguments["cursor"].(string)
	for _, c := range [][4]string{
		{"chat", runTool, `{"query":"deploy","cursor":"` + cursor + `"}`, "cursor is not for"},
		{"other", runTool, `{"query":"plants","cursor":"` + cursor + `"}`, "cursor is not for"},
		{"chat", sessionTool, `{"query":"plants","cursor":"` + cursor + `"}`, "cursor is not for"},
		{"chat", runTool, `{"runId":"r1","cursor":"-1"}`, "cursor is not for"},
		{"chat", runTool, `{"action":"inspect"}`, "needs a runId"},
		{"chat", runTool, `{"action":"search"}`, "needs a query"},
		{"chat", runTool, `{"query":"` + strings.Repeat("a", 501) + `"}`, "500 bytes"},
		{"chat", sessionTool, `{"action":"get"}`, "needs a recordId"},
		{"chat", sessionTool, `{"since":"yesterday"}`, "since must be a date"},
	} {
		r.wantError(c[0], c[1], c[2], c[3])
	}
}

func TestInspectGivesAnOverviewAndThenTheTimeline(t *testing.T) {
	r := newRig(t)
	long := strings.Repeat("é0123456789", 3000)
	r.record("r1", "chat", "fix it",
		use("Bash", `{"command":"one"}`, event.ToolError, long), use("Bash", `{"command":"two"}`, event.ToolOK, "fine"),
		use(runTool, `{}`, event.ToolOK, "PRIVATE nested"), use("MemoryRecall", `{}`, event.ToolOK, "PRIVATE memory"),
		[]event.Fact{
			event.Warning{Code: "slow", Text: "took long"}, event.UserSaid{Text: "PRIVATE note", Host: true},
			event.Compacted{Summary: "PRIVATE summary"}, event.UserSaid{Text: "hurry", SteeredBy: "r2"},
		}, answer(long))

	pages := r.pages(runTool, `{"runId":"r1"}`)
	first := pages[0].Data
	if first.Request != "fix it" || first.Answer != cut(long, answerBytes) || first.Tools["Bash"] != (toolCount{2, 1}) ||
		!slices.Equal(first.Warnings, []string{"slow: took long"}) || first.Timeline != nil {
		t.Errorf("overview = %s", pages[0].text)
	}
	var steps []string
	var said strings.Builder
	for _, page := range pages[1:] {
		for _, e := range page.Data.Timeline {
			if e.Kind == "assistant" {
				said.WriteString(e.Text)
			} else {
				steps = append(steps, e.Kind+" "+e.Text+e.Tool+e.Arguments)
			}
		}
	}
	want := []string{"user fix it", `tool Bash{"command":"one"}`, `tool Bash{"command":"two"}`, "tool RunHistory{}", "tool MemoryRecall{}", "warning slow: took long", "user hurry"}
	if !slices.Equal(steps, want) || said.String() != long || len(pages) != 5 {
		t.Errorf("%d pages, %d bytes said, steps %q", len(pages), said.Len(), steps)
	}
	if got := r.call(sessionTool, `{"recordId":"`+pages[1].Data.Timeline[2].RecordID+`"}`).Data; got.Arguments != `{"command":"two"}` || got.Result != "fine" {
		t.Errorf("record = %+v", got)
	}
	r.wantFound(sessionTool, map[string]string{`{}`: "r1 r1 r1 r1", `{"query":"nested"}`: ""})
}

func TestGetReturnsAWholeCallInChunks(t *testing.T) {
	r := newRig(t)
	arguments, result := `{"content":"`+strings.Repeat("ü", 5000)+`"}`, strings.Repeat("日本語\n", 2000)
	r.record("r1", "chat", "write", use("Write", arguments, event.ToolOK, result), answer("done"))
	var gotArguments, gotResult string
	for _, page := range r.pages(sessionTool, `{"action":"get","toolCallId":"call_1"}`) {
		if size := len(page.Data.Arguments + page.Data.Result); size > chunkBytes {
			t.Errorf("a chunk has %d bytes", size)
		}
		gotArguments, gotResult = gotArguments+page.Data.Arguments, gotResult+page.Data.Result
	}
	if gotArguments != arguments || gotResult != result {
		t.Errorf("got %d and %d bytes, want %d and %d", len(gotArguments), len(gotResult), len(arguments), len(result))
	}
}

func TestHiddenValuesAreNeitherShownNorSearchable(t *testing.T) {
	r := newRig(t)
	const text = "visible known-value /home/PRIVATE/a.txt password=PRIVATE"
	r.record("r1", "chat", text, use("Bash", `{"command":"`+text+`","token":"PRIVATE"}`, event.ToolOK, text), []event.Fact{
		event.ModelFailed{Error: text}, event.ModelReplied{Message: event.Message{Text: text}},
		event.Finished{Status: event.Failed, Error: text, Partial: text},
	})
	for _, c := range [][2]string{{runTool, `{}`}, {runTool, `{"runId":"r1"}`}, {sessionTool, `{}`}, {sessionTool, `{"toolCallId":"call_1"}`}} {
		for _, page := range r.pages(c[0], c[1]) {
			if strings.Contains(page.text, "known-value") || !strings.Contains(page.text, "visible [redacted] [host-path]/a.txt password=[redacted]") {
				t.Errorf("%s = %s", c, page.text)
			}
		}
	}
	for _, name := range []string{runTool, sessionTool} {
		r.wantFound(name, map[string]string{`{"query":"visible"}`: "r1", `{"query":"known-v"}`: "", `{"query":"password=priv"}`: ""})
	}
}

func TestALongSearchStopsAndGoesOn(t *testing.T) {
	r := newRig(t)
	r.record("old", "chat", "a", use("Read", `{}`, event.ToolOK, "needle"), answer("done"))
	r.record("new", "chat", "a", use("Read", `{}`, event.ToolOK, strings.Repeat("hay ", maxScanBytes/4)), answer("done"))
	r.wantFound(sessionTool, map[string]string{`{"query":"needle"}`: " | old"})
}

func BenchmarkSearchToolCalls(b *testing.B) {
	r := newRig(b)
	step := use("Read", `{"file_path":"/srv/app/main.go"}`, event.ToolOK, strings.Repeat("12\tkey := load(\"/srv/app/a\") // a line\n", 100))
	for i := range 200 {
		r.record(fmt.Sprint(i), "chat", "a", slices.Repeat(step, 10), answer("done"))
	}
	for _, query := range []string{"", "absent"} {
		b.Run("query="+query, func(b *testing.B) {
			for b.Loop() {
				r.call(sessionTool, `{"query":"`+query+`"}`)
			}
		})
	}
}
