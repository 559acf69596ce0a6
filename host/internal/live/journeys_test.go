//go:build live

package live

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/event"
)

const (
	aboutFrance = "What is the capital of France?"
	aboutItaly  = "What is the capital of Italy?"
	longStory   = "Tell me a long story about a lighthouse keeper."
)

// filler is about ten tokens a sentence.
func filler(sentences int) string {
	return strings.Repeat("The quick brown fox jumps over the lazy dog. ", sentences)
}

// firstRun goes from an empty folder to an answer by every way in. The model has no tool support.
func firstRun(t *testing.T, a agent, model string, initFlags ...string) {
	a.run(t, 0, append([]string{"init", "--model", model}, initFlags...)...)
	contains(t, a.run(t, 0, "validate"), model+" is listed", "No errors")

	host := background(t, a.command(t, binary, "start", "--foreground"))
	host.await(t, "the agent to start", func() bool { return strings.Contains(host.output(), "Ctrl+C") })
	pasteCurlLine(t, a, host.output())
	contains(t, a.newest(t).warnings(), "tools_unsupported")

	attached := a.ask(t, "--conversation", "capitals", aboutFrance)
	contains(t, attached.Run.Text, "Paris")
	chatInTUI(t, a, model)
	check(t, host.cmd.Process.Signal(os.Interrupt))
	host.exitsCleanly(t)

	inProcess := a.ask(t, "--conversation", "capitals", aboutItaly)
	contains(t, inProcess.Run.Text, "Rome")
	continues(t, attached, inProcess)

	var channels []string
	for _, run := range a.runs(t) {
		answeredBy(t, run, model)
		channels = append(channels, run.Channel)
	}
	equal(t, "channels, newest first", strings.Join(channels, " "), "ask tui ask webhook")
}

func pasteCurlLine(t *testing.T, a agent, printed string) {
	line := regexp.MustCompile(`(?m)^ *curl .*$`).FindString(printed)
	if line == "" {
		t.Fatalf("no curl line in:\n%s", printed)
	}
	out, err := a.command(t, "sh", "-c", line).Output()
	check(t, err)
	t.Logf("curl printed %s", out)
	answer := decode[struct{ Text string }](t, string(out)).Text
	if recorded := a.newest(t).Run.Text; answer == "" || answer != recorded {
		t.Errorf("curl got the answer %q, and the ledger has %q", answer, recorded)
	}
}

func chatInTUI(t *testing.T, a agent, model string) {
	term := a.openTUI(t)
	term.see(t, model)
	term.keys(t, longStory)
	term.see(t, longStory)
	term.keys(t, "\r")
	term.await(t, "the run to end", func() bool {
		run := a.runs(t)[0]
		return run.Channel == "tui" && run.Status.Ended()
	})
	run := a.newest(t).Run
	t.Logf("the TUI was told %q", run.Text)

	// Only letters are compared, so that line wrapping and Markdown do not matter.
	nonLetters := regexp.MustCompile(`\PL+`)
	isOnScreen := func(screen, letters string) bool {
		return strings.Contains(nonLetters.ReplaceAllString(screen, ""), letters)
	}
	replyText, _, _ := strings.Cut(run.Text, "\n\n[This answer is incomplete") // The terminal renders a warning instead.
	fullReply := nonLetters.ReplaceAllString(replyText, "")
	if len(fullReply) < 2*len(longStory) {
		t.Fatalf("the answer is too short to show streaming: %+v", run)
	}
	term.await(t, "the full answer", func() bool {
		return slices.ContainsFunc(term.seen(), func(screen string) bool { return isOnScreen(screen, fullReply) })
	})
	firstHalf := fullReply[:len(fullReply)/2]
	if !slices.ContainsFunc(term.seen(), func(screen string) bool { return isOnScreen(screen, firstHalf) && !isOnScreen(screen, fullReply) }) {
		t.Error("no screen had only a part of the answer, so it was not streamed")
	}
	term.keys(t, "\x04")
	term.exitsCleanly(t)
}

// chatsOnEveryWire has two turns on each wire, and a reply that is cut off.
func chatsOnEveryWire(t *testing.T, s server, model string) {
	const limit = 16
	a := configured(t, s, model, object{"max_tokens": limit})
	for _, kind := range s.providerTypes() {
		t.Run(kind, func(t *testing.T) {
			via := route(kind, model)
			first := a.ask(t, "--model", via, "--conversation", kind, aboutFrance)
			second := a.ask(t, "--model", via, "--conversation", kind, aboutItaly)
			contains(t, first.Run.Text, "Paris")
			contains(t, second.Run.Text, "Rome")
			answeredBy(t, first.Run, via)
			answeredBy(t, second.Run, via)
			continues(t, first, second)

			cut := a.ask(t, "--model", via, longStory)
			equal(t, "tokens of a long reply", cut.Run.Usage.OutputTokens, limit)
			contains(t, cut.warnings(), "output_limit")
		})
	}
}

// callsAToolOnEveryWire asks for a word that only the tool's result holds.
func callsAToolOnEveryWire(t *testing.T, s server, model string) {
	const word = "marmalade"
	a := configured(t, s, model, object{"max_tokens": maxReplyTokens, "num_ctx": ollamaWindow})
	a.write(t, "note.txt", "The word of the day is "+word+".\n")
	for _, kind := range s.providerTypes() {
		t.Run(kind, func(t *testing.T) {
			via := route(kind, model)
			r := a.ask(t, "--model", via, `Use the Read tool with file_path "note.txt". What is the word of the day?`)
			answeredBy(t, r.Run, via)
			replies, results := facts[event.ModelReplied](r), facts[event.ToolFinished](r)
			if len(replies) != 2 || len(replies[0].Message.ToolCalls) != 1 || len(results) != 1 {
				t.Fatalf("want one call, its result and an answer; got %+v and %+v", replies, results)
			}
			call := replies[0].Message.ToolCalls[0]
			t.Logf("it called %s %s", call.Name, call.Arguments)
			equal(t, "tool", call.Name, "Read")
			equal(t, "the result's call", results[0].CallID, call.ID)
			equal(t, "outcome", results[0].Outcome, event.ToolOK)
			contains(t, results[0].Text, word)
			contains(t, replies[1].Message.Text, word)
			equal(t, "warnings", r.warnings(), "")
			equal(t, "failed attempts", len(facts[event.ModelFailed](r)), 0)
		})
	}
}

func answeredBy(t *testing.T, run event.Run, model string) {
	t.Helper()
	equal(t, "status", run.Status, event.Succeeded)
	equal(t, "delivery", run.Delivery, event.Delivered)
	equal(t, "route", run.Model, model)
	// The system prompt alone is over 100 tokens.
	if run.Usage.InputTokens < 100 || run.Usage.OutputTokens == 0 {
		t.Errorf("the usage is not on record: %+v", run)
	}
}

// continues checks by the server's own count that the second prompt held the first exchange.
func continues(t *testing.T, first, second record) {
	t.Helper()
	if before, now := first.Run.Usage.Tokens(), second.Run.Usage.InputTokens; now <= before {
		t.Errorf("the second prompt had %d tokens, too few to hold the first turn's %d", now, before)
	}
}
