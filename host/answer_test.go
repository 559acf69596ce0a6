package host_test

import (
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const trainAnswer = "The train leaves at 9:40."

func makeGlobReply(text string) fakemodel.Reply {
	reply := calling("Glob", `{"pattern":"*.md"}`)
	reply.Text = text
	return reply
}

func TestAnswerIncludesTextWrittenBesideACall(t *testing.T) {
	const missingAnswer = "The model gave no answer after its last tool call (Glob: ok). Ask it for the result, or try another model."
	for name, test := range map[string]struct {
		replies           []fakemodel.Reply
		expected, closing string
	}{
		"closing word":        {[]fakemodel.Reply{makeGlobReply(trainAnswer), {Text: "Noted."}}, trainAnswer + "\n\nNoted.", "Noted."},
		"empty final reply":   {[]fakemodel.Reply{makeGlobReply(trainAnswer), {}}, trainAnswer, ""},
		"announcement":        {[]fakemodel.Reply{makeGlobReply("Let me check."), {Text: "None."}}, "None.", "None."},
		"answer to reminder":  {[]fakemodel.Reply{makeGlobReply("Let me check."), {}, {Text: "None."}}, "None.", "None."},
		"reminder unanswered": {[]fakemodel.Reply{makeGlobReply(""), {}}, missingAnswer, missingAnswer},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, fakemodel.Replies(test.replies...), "")
			run := a.ask("chat", "When is the train?")
			expectAnswer(t, run, test.expected)
			if closing := factsOf[event.Finished](a, run.ID)[0].ClosingText(); closing != test.closing {
				t.Errorf("ClosingText is %q, expected %q", closing, test.closing)
			}
			if run.ToolCalls != 1 {
				t.Errorf("%d tool calls ran, expected 1", run.ToolCalls)
			}
		})
	}
}

func TestTruncatedAnswerIsReported(t *testing.T) {
	const expected = "The train\n\n[This answer is incomplete: the model reached its output limit.]"
	a := newAgent(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "The train", Truncated: true} }, apiOn)
	expectAnswer(t, a.ask("chat", "When is the train?"), expected)
	if choice := a.completion(200, apiBody("", "When?")).Choices[0]; choice.FinishReason != "length" {
		t.Errorf("finish_reason is %q, expected length", choice.FinishReason)
	}
	stream := a.apiStream("", "When?").until("[DONE]")
	if reason := stream.last().Choices[0].FinishReason; stream.content != expected || reason != "length" {
		t.Errorf("streamed %q with finish_reason %q, expected %q with length", stream.content, reason, expected)
	}
}

func TestAPIStreamOmitsARepeatedAnswer(t *testing.T) {
	for finalText, expected := range map[string]string{
		trainAnswer:         trainAnswer,
		"The train is red.": trainAnswer + "\n\nThe train is red.",
		"The train":         trainAnswer + "\n\nThe train",
	} {
		a := newAgent(t, fakemodel.Replies(makeGlobReply(trainAnswer), fakemodel.Reply{Text: finalText}), apiOn)
		if actual := a.apiStream("", "When?").until("[DONE]").content; actual != expected {
			t.Errorf("streamed %q, expected %q", actual, expected)
		}
	}
}

func TestNotificationIsQuietOnlyWithoutAnAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		intermediate, final string
		expectQuiet         bool
	}{
		"answer beside the call": {trainAnswer, "", false},
		"announcement only":      {"Let me check.", "", true},
		"declined":               {"No delays are listed.", "NOTHING_TO_REPORT", true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAgent(t, fakemodel.Replies(makeGlobReply(test.intermediate), fakemodel.Reply{Text: test.final}), "")
			req := request("job", "Report delays.")
			req.DeliverTo = &event.Destination{Channel: "web", ConversationID: "web:new", Notification: true}
			if run := a.wait(a.submit(req)); (run.Delivery == event.DeliveryQuiet) != test.expectQuiet {
				t.Errorf("delivery is %s with answer %q", run.Delivery, run.Text)
			}
		})
	}
}

func TestPolicyAppliesToTheResolvedCall(t *testing.T) {
	a := newAgent(t, obey, `"permissions": {"mode": "bypassPermissions", "deny": ["Write(private/**)", "Bash(touch *)"]}`)
	a.ask("allowed", `write_file {"path": "notes.txt", "contents": "eggs"}`)
	if content := a.read("notes.txt"); content != "eggs" {
		t.Errorf("notes.txt holds %q, expected eggs", content)
	}
	for _, call := range []string{`functions.write {"filePath": "private/a", "text": "x"}`, `shell {"cmd": "touch private"}`} {
		run := a.ask(call[:5], call)
		result := factsOf[event.ToolFinished](a, run.ID)[0]
		if result.Outcome != event.ToolRefused || !strings.Contains(result.Text, "the deny rule") {
			t.Errorf("%s ended %s: %s", call, result.Outcome, result.Text)
		}
	}
}
