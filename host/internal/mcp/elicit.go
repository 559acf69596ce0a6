package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	questionsPerForm = 5
	maxFields        = 50
	// maxTries is how often a question is put before the elicitation is given up.
	maxTries = 3

	accept  = "accept"
	decline = "decline"
	dismiss = "cancel"
)

// elicit puts a server's form to the person behind the call that caused it.
func (l *link) elicit(ctx context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	flights := l.askers(ctx)
	if len(flights) == 0 {
		l.backend.log.Warn("MCP server's question was declined: it does not belong to exactly one conversation")
		return &sdk.ElicitResult{Action: decline}, nil
	}
	fields, err := fieldsOf(request.Params.RequestedSchema)
	if err != nil {
		return nil, err
	}
	if flights[0].call.Ask == nil || request.Params.Mode == "url" {
		return &sdk.ElicitResult{Action: decline}, nil
	}
	for _, f := range flights {
		defer f.pause()()
	}
	// The form is withdrawn when every call that may be asking has ended.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for _, f := range flights {
			select {
			case <-f.ctx.Done():
			case <-ctx.Done():
			}
		}
	}()
	f := flights[0]
	f.asking.Lock()
	defer f.asking.Unlock()
	message := textutil.Truncate(fmt.Sprintf("The MCP server %s asks: %s", l.backend.Name, request.Params.Message), 4096)
	return interview{f.call.Ask, message}.run(ctx, fields), nil
}

type interview struct {
	ask     func(context.Context, event.Form) (event.Answers, error)
	message string
}

func (i interview) run(ctx context.Context, fields []field) *sdk.ElicitResult {
	content := map[string]any{}
	if len(fields) == 0 {
		return &sdk.ElicitResult{Action: i.confirm(ctx)}
	}
	for page := range slices.Chunk(fields, questionsPerForm) {
		if action := i.fill(ctx, page, content); action != accept {
			return &sdk.ElicitResult{Action: action}
		}
	}
	return &sdk.ElicitResult{Action: accept, Content: content}
}

// confirm handles a form with no fields, which asks for a yes or a no.
func (i interview) confirm(ctx context.Context) string {
	question := field{name: "ok", title: "Confirm", description: "Go ahead?", required: true, kind: "boolean", choices: yesNo}
	content := map[string]any{}
	action := i.fill(ctx, []field{question}, content)
	if action == accept && content["ok"] != true {
		return decline
	}
	return action
}

// fill asks a page of questions, and again those whose answers do not fit.
func (i interview) fill(ctx context.Context, fields []field, content map[string]any) (action string) {
	message := i.message
	for range maxTries {
		form := event.Form{Message: message}
		for _, f := range fields {
			form.Questions = append(form.Questions, f.question())
		}
		answers, err := i.ask(ctx, form)
		switch {
		case err != nil, answers.Reason == "timeout", answers.Reason == "cancelled":
			return dismiss
		case !answers.Answered:
			return decline
		}
		var again []field
		var reasons []string
		for n, f := range fields {
			var answer []string
			if n < len(answers.Answers) {
				answer = answers.Answers[n]
			}
			if value, err := f.convert(answer); err != nil {
				again, reasons = append(again, f), append(reasons, fmt.Sprintf("%s: %v.", f.title, err))
			} else if value != nil {
				content[f.name] = value
			}
		}
		if len(again) == 0 {
			return accept
		}
		fields, message = again, textutil.Truncate(strings.Join(reasons, "\n")+"\n\n"+i.message, 4096)
	}
	return dismiss
}
