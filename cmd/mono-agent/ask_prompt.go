package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/term"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// prompter answers a run's approvals and questions with typed lines.
type prompter struct {
	*app
	agent *client.Client
	// withdraw ends the prompt that is showing, if any.
	withdraw context.CancelFunc
	lines    chan string
}

func (a *app) canPrompt() bool { return !a.json && a.err.isTerminal() && term.IsTerminal(a.stdin.Fd()) }

// follow shows a prompt when one is asked, and takes it away at the next thing that happens.
func (p *prompter) follow(ctx context.Context, fact event.Fact) {
	switch fact.(type) {
	case event.ToolProgress, event.TaskChanged, event.SubagentStarted: // these happen while a prompt waits
		return
	}
	if p.withdraw != nil {
		p.withdraw()
	}
	var answer func(context.Context) error
	switch asked := fact.(type) {
	case event.ApprovalAsked:
		answer = func(ctx context.Context) error { return p.approve(ctx, asked) }
		if asked.Plan != nil {
			answer = func(ctx context.Context) error { return p.review(ctx, asked) }
		}
	case event.FormAsked:
		answer = func(ctx context.Context) error { return p.fill(ctx, asked) }
	default:
		return
	}
	ctx, p.withdraw = context.WithCancel(ctx)
	p.startReading()
	go func() {
		if err := answer(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, channel.ErrNotFound) {
			p.err.warning(err.Error())
		}
	}()
}

// startReading drops whatever was typed ahead, so that only an answer to what is on the screen counts.
func (p *prompter) startReading() {
	discardInput(p.stdin)
	if p.lines != nil {
		return
	}
	p.lines = make(chan string, 1)
	go func() {
		defer close(p.lines)
		for input := bufio.NewScanner(p.stdin); input.Scan(); {
			select {
			case p.lines <- input.Text():
			default:
			}
		}
	}()
}

// read returns "" at the end of input.
func (p *prompter) read(ctx context.Context, prompt string) (string, error) {
	select {
	case <-p.lines:
	default:
	}
	fmt.Fprint(p.err.file, prompt)
	select {
	case line := <-p.lines:
		return strings.TrimSpace(line), nil
	case <-ctx.Done():
		p.err.line("")
		return "", ctx.Err()
	}
}

func (p *prompter) approve(ctx context.Context, asked event.ApprovalAsked) error {
	out := p.err
	out.hanging(out.Warning.Render(textutil.EscapeInvisible(asked.Call.Name)+" needs approval: "), asked.Why)
	var arguments map[string]any
	if err := jsonutil.Decode(asked.Call.Arguments, &arguments); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		text, isText := arguments[name].(string)
		if !isText {
			encoded, _ := json.Marshal(arguments[name]) // it was just decoded
			text = string(encoded)
		}
		out.hanging(out.Muted.Render("  "+strings.ReplaceAll(textutil.EscapeInvisible(name), "\n", `\n`)+": "), textutil.EscapeInvisible(text))
	}
	choices, offer := map[string]event.Choice{"y": event.AllowOnce, "yes": event.AllowOnce}, "yes"
	if len(asked.Grants) > 0 {
		out.hanging(out.Muted.Render("  conversation or always would allow: "), textutil.EscapeInvisible(strings.Join(asked.Grants, ", ")))
		choices["conversation"], choices["always"], offer = event.AllowConversation, event.AllowAlways, "yes, conversation, always"
	}
	return p.decide(ctx, asked, out.Strong.Render("Allow it?")+" ("+offer+"; Enter or a reason rejects) ", choices)
}

func (p *prompter) review(ctx context.Context, asked event.ApprovalAsked) error {
	out, plan := p.err, asked.Plan
	out.hanging(out.Accent.Render(fmt.Sprintf("Plan, revision %d:", plan.Revision))+" ", textutil.EscapeInvisible(plan.Title))
	for line := range strings.Lines(strings.TrimSpace(plan.Document)) {
		out.hanging(out.Muted.Render("│")+" ", textutil.EscapeInvisible(strings.TrimRight(line, "\r\n")))
	}
	out.hanging(out.Warning.Render("Plan needs approval:")+" ", asked.Why)
	return p.decide(ctx, asked, out.Strong.Render("Accept it?")+" (yes; or say what to change; Enter rejects) ", map[string]event.Choice{"y": event.AllowOnce, "yes": event.AllowOnce})
}

// decide takes any line that is not among the choices as the reason for a rejection.
func (p *prompter) decide(ctx context.Context, asked event.ApprovalAsked, question string, choices map[string]event.Choice) error {
	line, err := p.read(ctx, question)
	if err != nil {
		return err
	}
	verdict := event.ApprovalSettled{ID: asked.ID, Choice: event.Reject, By: "ask", Reason: line}
	if choice, allowed := choices[strings.ToLower(line)]; allowed {
		verdict.Choice, verdict.Reason = choice, ""
	}
	return p.agent.Decide(ctx, verdict)
}

func (p *prompter) fill(ctx context.Context, asked event.FormAsked) error {
	out, settled := p.err, event.FormSettled{ID: asked.ID, By: "ask"}
	if asked.Form.Message != "" {
		out.hanging("", asked.Form.Message)
	}
	for _, question := range asked.Form.Questions {
		out.hanging(out.Accent.Render("? "), question.Question)
		for i, option := range question.Options {
			out.hanging(fmt.Sprintf("  %d. ", i+1), strings.TrimSuffix(option.Label+": "+option.Description, ": "))
		}
		line, err := p.read(ctx, out.Strong.Render("Answer")+" (a number or your own words; Enter declines) ")
		if err != nil {
			return err
		}
		if settled.Answered = line != ""; !settled.Answered {
			break
		}
		settled.Answers.Answers = append(settled.Answers.Answers, chosen(question, line))
	}
	return p.agent.Answer(ctx, settled)
}

// chosen reads a line as the numbers of options, or else as the answer itself.
func chosen(question event.Question, line string) []string {
	var labels []string
	for word := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
		n, err := strconv.Atoi(word)
		if err != nil || n < 1 || n > len(question.Options) || (len(labels) > 0 && !question.MultiSelect) {
			return []string{line}
		}
		labels = append(labels, question.Options[n-1].Label)
	}
	return labels
}
