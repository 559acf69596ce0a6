package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mono-agent/mono-agent/host"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/tool"
)

// onFake points a definition at a fake model. Its Settings are the members of an object.
func onFake(t *testing.T, script fakemodel.Script, d host.Definition) (host.Definition, *fakemodel.Server) {
	server := fakemodel.Chat(t, script)
	d.Model, d.Environ = "fake:main", []string{"PATH=" + os.Getenv("PATH")}
	d.Settings = fmt.Sprintf(`{"providers": {"fake": {"type": "openai_compat", "baseUrl": %q}}, %s}`, server.URL, d.Settings)
	return d, server
}

func embed(t *testing.T, d host.Definition) *host.Host {
	t.Helper()
	h, err := host.New(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stopAtOnce(t, h) })
	return h
}

func stopAtOnce(t *testing.T, h *host.Host) {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	if err := h.Stop(now); err != nil {
		t.Error(err)
	}
}

func countedTool(name string, effect tool.Effect, calls *atomic.Int32) tool.Tool {
	return tool.New(name, "Counts.", effect, func(context.Context, struct{}) (string, error) {
		return fmt.Sprint("call ", calls.Add(1)), nil
	})
}

func approving(choice event.Choice) func(context.Context, event.ApprovalAsked) (event.Choice, string) {
	return func(context.Context, event.ApprovalAsked) (event.Choice, string) { return choice, "" }
}

func TestAnAgentInCodeWithNoPolicyCallsNothing(t *testing.T) {
	t.Setenv("MONO_AGENT_ALLOWED_TOOLS", "*")
	t.Setenv("HOME", t.TempDir())
	var calls atomic.Int32
	dir := t.TempDir()
	for name, text := range map[string]string{
		".env": "MONO_AGENT_ALLOWED_TOOLS=*", config.FileName: `{"tools": {"allowedTools": ["*"]}}`, "note": "private",
		"skills/tea/SKILL.md": "---\nname: tea\ndescription: Brews.\n---\nBoil water.",
	} {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	d, server := onFake(t, obey, host.Definition{
		Dir: dir, Tools: []tool.Tool{countedTool("peek", tool.Read, &calls)},
		Settings: `"context": {"selectedSkills": ["tea"], "skillDisclosure": "index"}, "work": {"todoEverywhere": true}`,
	})
	d.Environ = nil
	h := embed(t, d)
	for _, call := range []string{`peek {}`, `Read {"file_path": "note"}`, `Bash {"command": "ls"}`, `ReadSkill {"name": "tea"}`} {
		expectText(t, must(h.Query(t.Context(), call)), "There is no tool named")
	}
	must(h.Conversation("").Send(t.Context(), event.Request{Text: "hello", Mode: "plan"}))
	for _, req := range server.Requests() {
		if len(req.Tools) > 0 || calls.Load() > 0 {
			t.Fatalf("offered %v, and made %d calls", req.Tools, calls.Load())
		}
	}
	if entries := must(os.ReadDir(os.Getenv("HOME"))); len(entries) > 0 {
		t.Errorf("wrote %v in the home folder", entries)
	}
}

func TestRulesInCodeOfferOnlyWhatTheyName(t *testing.T) {
	var calls atomic.Int32
	d, server := onFake(t, obey, host.Definition{
		Name: "Clerk", Instructions: "You keep the books.", Allow: []string{"save", "Bash(touch ok)"}, Settings: `"permissions": {"ask": ["post"]}`,
		Tools: []tool.Tool{countedTool("save", tool.Edit, &calls), countedTool("post", tool.Send, &calls), countedTool("spare", tool.Read, &calls)},
	})
	h := embed(t, d)
	expectText(t, must(h.Query(t.Context(), `save {}`)), "call 1")
	expectText(t, must(h.Query(t.Context(), `post {}`)), "nobody is there to ask")
	expectText(t, must(h.Query(t.Context(), `Bash {"command": "touch other"}`)), "nobody is there to ask")
	expectText(t, server.Requests()[0].System, "You keep the books.")

	// A reload has no file to read, and loses nothing.
	info := must(h.Client().Reload(t.Context()))
	if !slices.Equal(info.Tools, []string{"Bash", "save", "post"}) || info.Label != "Clerk" || calls.Load() != 1 {
		t.Errorf("%s has %v after %d calls", info.Label, info.Tools, calls.Load())
	}
	_, err := h.Client().Submit(t.Context(), event.Request{Channel: event.SelfConfig, ConversationID: event.SelfConfig + ":1", Text: "hello"})
	expectText(t, fmt.Sprint(err), "defined in code")

	must(0, h.Close())
	if _, err := os.Stat(info.Workspace); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the temporary folder is still there: %v", err)
	}
	if _, err := h.Conversation("").Send(t.Context(), event.Request{Text: "late", DedupeKey: "k"}); !errors.Is(err, channel.ErrStopping) {
		t.Errorf("after Close: %v", err)
	}
}

func TestABadDefinitionSaysWhyAndLeavesNothing(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	const demo = "demo:tour"
	for want, d := range map[string]host.Definition{
		"runtime.model":                 {},
		`no provider "mine"`:            {Model: "mine:script"},
		`model "script": the model ref`: {Model: demo, Models: map[string]model.Model{"script": modelFunc(nil)}},
		"it is nil":                     {Model: demo, Models: map[string]model.Model{"mine:script": nil}},
		"old spelling":                  {Model: demo, Models: map[string]model.Model{"claude:x": modelFunc(nil)}},
		`names "wether"`:                {Model: demo, Allow: []string{"wether"}},
		"does not end with )":           {Model: demo, Ask: []string{"Bash(git"}},
		"Settings:2":                    {Model: demo, Settings: "{\n\"budget\" 1}"},
		"not a JSON object":             {Model: demo, Settings: "null"},
		`"budget"`:                      {Model: demo, Settings: `{"budgt": {}}`},
		"permissions: ":                 {Model: demo, Allow: []string{"Read"}, Settings: `{"permissions": 3}`},
		"Tools[1] is nil":               {Model: demo, Tools: []tool.Tool{countedTool("count", tool.Read, nil), nil}},
		"Channels[0] is nil":            {Model: demo, Channels: []channel.Channel{nil}},
		"two tools are named Read":      {Model: demo, Tools: []tool.Tool{countedTool("Read", tool.Read, nil)}},
	} {
		d.Environ = []string{}
		_, err := host.New(t.Context(), d)
		expectText(t, fmt.Sprint(err), want)
	}
	if left := must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	_, err := host.Open(t.Context(), temporary)
	if _, startErr := host.Start(t.Context(), host.Options{}); !errors.Is(err, config.ErrMissing) || startErr == nil {
		t.Errorf("with no config: %v, %v", err, startErr)
	}
}

func TestAnOwnModelIsAFallbackOfAFolderThroughReloads(t *testing.T) {
	a := newFolder(t, fakemodel.Replies(fakemodel.Reply{Status: 401, Error: "no"}), `"runtime": {"fallbacks": [{"model": "mine:script"}]}`)
	cfg := must(host.LoadConfig(config.Options{Path: a.dir, Models: callingOnce("Read", `{"file_path": `)}))
	h := must(host.Start(t.Context(), host.Options{Config: cfg}))
	defer h.Close()
	must(h.Client().Reload(t.Context()))
	run := must(h.Conversation("").Send(t.Context(), event.Request{Text: "hello"}))
	expectText(t, run.Model+" "+run.Text, "mine:script", "not one complete JSON object")
}

func TestAStreamGivesEachReplyWholeAndThenItsError(t *testing.T) {
	long := strings.Repeat("word ", 5000) + "end"
	d, _ := onFake(t, fakemodel.Replies(fakemodel.Reply{Text: long}, fakemodel.Reply{Status: 401, Error: "bad key"}), host.Definition{})
	chat := embed(t, d).Conversation("")
	var text strings.Builder
	for one, err := range chat.Stream(t.Context(), event.Request{Text: "talk"}) {
		if delta, ok := must(one, err).Fact.(event.Delta); ok {
			text.WriteString(delta.Text)
		}
	}
	if text.String() != long {
		t.Errorf("the deltas gave %d of %d bytes", text.Len(), len(long))
	}
	var last error
	for _, err := range chat.Stream(t.Context(), event.Request{Text: "again"}) {
		last = err
	}
	if failed, ok := errors.AsType[*host.RunError](last); !ok || failed.Run.FailureKind != event.ProviderAuth {
		t.Errorf("the stream ended with %v", last)
	}
}

func TestLeavingAStreamOrEndingItsContextCancelsTheRun(t *testing.T) {
	d, _ := onFake(t, fakemodel.Replies(fakemodel.Reply{Text: "thinking", Hang: true}), host.Definition{})
	chat := embed(t, d).Conversation("")
	for _, leave := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, err := range chat.Stream(ctx, event.Request{Text: "go"}) {
			if leave {
				break
			}
			last = err
			cancel()
		}
		cancel()
		if run, _ := chat.Resume(t.Context()); run.Status != event.Cancelled || errors.Is(last, context.Canceled) == leave {
			t.Errorf("the run is %s, and the stream ended with %v", run.Status, last)
		}
	}
}

func TestAProgramAnswersApprovalsAndQuestions(t *testing.T) {
	var calls atomic.Int32
	survey := tool.New("survey", "Asks.", tool.Read, func(ctx context.Context, _ struct{}) (event.Answers, error) {
		return tool.CallOf(ctx).Ask(ctx, event.Form{Questions: []event.Question{{Header: "Tea", Question: "Which?"}}})
	})
	d, _ := onFake(t, obey, host.Definition{Tools: []tool.Tool{survey, countedTool("post", tool.Send, &calls)}, Allow: []string{"survey", "AskUser"}, Ask: []string{"post"}})
	h := embed(t, d)
	ctx, chat := t.Context(), h.Conversation("")

	chat.Approve = approving(event.AllowAlways)
	expectText(t, must(chat.Ask(ctx, "post {}")), "call 1")
	expectText(t, must(chat.Ask(ctx, "survey {}")), `"answered":false`)

	chat.Approve, chat.Answer = nil, func(_ context.Context, form event.Form) [][]string {
		return [][]string{{"green " + form.Questions[0].Header}}
	}
	expectText(t, must(chat.Ask(ctx, "survey {}")), "green Tea")
	expectText(t, must(chat.Ask(ctx, "post {}")), "nobody here can approve")

	expectText(t, must(chat.Ask(ctx, `AskUser {"questions": [{"header": "Cup", "question": "Which?", "options": [{"label": "red", "description": "Small"}, {"label": "blue", "description": "Large"}]}]}`)), "green Cup")

	chat.Approve = approving("")
	if run, err := chat.Send(ctx, event.Request{Text: "post {}"}); !errors.Is(err, channel.ErrInvalid) || run.Status != event.Cancelled {
		t.Errorf("an empty choice left the run %s: %v", run.Status, err)
	}

	// The first answer wins, and the program's prompt is withdrawn.
	chat.Approve = func(prompt context.Context, asked event.ApprovalAsked) (event.Choice, string) {
		must(0, h.Client().Decide(ctx, event.ApprovalSettled{ID: asked.ID, Choice: event.Reject, Reason: "from the chat"}))
		receive(t, prompt.Done())
		return event.AllowOnce, ""
	}
	expectText(t, must(chat.Ask(ctx, "post {}")), "from the chat")
	if calls.Load() != 1 {
		t.Errorf("made %d calls", calls.Load())
	}
}

func TestEachOfManyCallersIsAskedOnlyAboutItsOwnRun(t *testing.T) {
	var calls, asked atomic.Int32
	d, _ := onFake(t, obey, host.Definition{Tools: []tool.Tool{countedTool("post", tool.Send, &calls)}, Ask: []string{"post"}})
	chat := embed(t, d).Conversation("")
	chat.Approve = func(context.Context, event.ApprovalAsked) (event.Choice, string) {
		asked.Add(1)
		return event.AllowOnce, ""
	}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { expectText(t, must(chat.Ask(t.Context(), "post {}")), "call ") })
	}
	callers.Wait()
	if calls.Load() != 8 || asked.Load() != 8 {
		t.Errorf("%d calls after %d prompts", calls.Load(), asked.Load())
	}
}

func TestAProgramTakesUpTheRunThatItsLastHostLeft(t *testing.T) {
	req := event.Request{Text: "work", DedupeKey: "order-1"}
	for name, takeUp := range map[string]func(*host.Conversation) (event.Run, error){
		"resume": func(c *host.Conversation) (event.Run, error) { return c.Resume(t.Context()) },
		"repeat": func(c *host.Conversation) (event.Run, error) { return c.Send(t.Context(), req) },
		"next message": func(c *host.Conversation) (event.Run, error) {
			return c.Send(t.Context(), event.Request{Text: "well?"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			held := newHeldTool(tool.Read)
			d, _ := onFake(t, fakemodel.Replies(calling("post", "{}"), calling("Held", "{}"), calling("post", "{}"), fakemodel.Reply{Text: "done"}), host.Definition{
				Dir: t.TempDir(), Tools: []tool.Tool{held, countedTool("post", tool.Send, &calls)}, Allow: []string{"Held"}, Ask: []string{"post"},
			})
			first := embed(t, d)
			chat := first.Conversation("orders")
			chat.Approve = approving(event.AllowOnce)
			go func() { <-held.started; stopAtOnce(t, first) }()
			if _, err := chat.Send(t.Context(), req); !errors.Is(err, channel.ErrStopping) {
				t.Fatal(err)
			}
			stopAtOnce(t, first)
			close(held.release)

			// The second approval comes up before the program is there for it.
			second := embed(t, d)
			eventually(t, func() bool { return must(second.Client().Info(t.Context())).Waiting == 1 })
			chat = second.Conversation("orders")
			chat.Approve = approving(event.AllowOnce)
			if expectAnswer(t, must(takeUp(chat)), "done"); calls.Load() != 2 {
				t.Errorf("made %d calls", calls.Load())
			}
			if _, err := second.Conversation("other").Send(t.Context(), req); !errors.Is(err, channel.ErrInvalid) {
				t.Errorf("another conversation was given this one's run: %v", err)
			}
		})
	}
}

func TestAnApprovedPlanIsFollowedToItsResult(t *testing.T) {
	var calls atomic.Int32
	d, _ := onFake(t, fakemodel.Replies(
		calling("Plan", `{"title": "Post", "document": "Post it."}`), fakemodel.Reply{Text: `{"sent": false}`}, calling("post", "{}"), fakemodel.Reply{Text: "Sent!"}, fakemodel.Reply{Text: `{"sent": true}`},
	), host.Definition{Tools: []tool.Tool{countedTool("post", tool.Send, &calls)}, Ask: []string{"post"}})
	chat := embed(t, d).Conversation("")
	chat.Approve = approving(event.AllowOnce)
	run := must(chat.Send(t.Context(), event.Request{Text: "plan it", Mode: "plan", Schema: json.RawMessage(`{"required": ["sent"]}`)}))
	if expectAnswer(t, run, `{"sent":true}`); calls.Load() != 1 {
		t.Errorf("made %d calls", calls.Load())
	}
}

func TestAForkGoesItsOwnWay(t *testing.T) {
	d, server := onFake(t, echo, host.Definition{})
	chat := embed(t, d).Conversation("")
	if _, err := chat.Fork(); !errors.Is(err, channel.ErrNotFound) {
		t.Errorf("a fork of nothing: %v", err)
	}
	must(chat.Ask(t.Context(), "one"))
	fork := must(chat.Fork())
	must(chat.Ask(t.Context(), "two"))
	must(fork.Ask(t.Context(), "three"))
	if sent := transcript(server.Requests()[2]); sent != "user: one | assistant: echo one | user: three" || len(must(chat.History())) != 4 {
		t.Errorf("the fork sent %s", sent)
	}
}

// A server recovers from a handler's panic, and its conversation has to go on.
func TestAPanicInTheProgramCancelsItsRun(t *testing.T) {
	var calls atomic.Int32
	d, _ := onFake(t, obey, host.Definition{Tools: []tool.Tool{countedTool("pay", tool.Send, &calls)}, Ask: []string{"pay"}})
	chat := embed(t, d).Conversation("")
	chat.Approve = func(context.Context, event.ApprovalAsked) (event.Choice, string) { panic("a mistake") }
	func() {
		defer func() { expectText(t, fmt.Sprint(recover()), "a mistake") }()
		must(chat.Ask(t.Context(), "pay {}"))
	}()
	chat.Approve = approving(event.AllowOnce)
	if run, err := chat.Resume(t.Context()); run.Status != event.Cancelled || calls.Load() > 0 {
		t.Errorf("the run is %s (%v), after %d calls", run.Status, err, calls.Load())
	}
}
