package acp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/event"
)

// fill puts a form to the editor. If that cannot show one, the turn ends with the questions, to be answered in the next.
func (d dialogs) fill(ctx context.Context, shown *dialog) {
	asked := shown.asked.Load()
	if !d.bridge.hasForms.Load() {
		d.giveUp(interactionRequired(*asked.form))
		return
	}
	request := elicitationOf(*asked.form)
	request.Session = &acp.ElicitationSessionScope{SessionId: d.session, ToolCallId: &asked.call.shownID}
	response, err := d.bridge.editor.CreateElicitation(ctx, acp.CreateElicitationRequest{Form: &request})
	if err != nil {
		if ctx.Err() == nil {
			d.giveUp(interactionRequired(*asked.form))
		}
		return
	}
	settled := event.FormSettled{By: event.ACPChannel}
	if response.Accept != nil {
		settled.Answers = answersOf(*asked.form, response.Accept.Content)
	}
	err = deliver(ctx, func() error {
		settled.ID = shown.asked.Load().id
		return d.bridge.host.Answer(ctx, settled)
	})
	if err != nil && ctx.Err() == nil {
		d.giveUp(protocolError(err))
	}
}

func interactionRequired(form event.Form) error {
	lines := []string{"The agent has a question, and this editor cannot show a form. Answer in your next message."}
	if form.Message != "" {
		lines = append(lines, form.Message)
	}
	for _, one := range form.Questions {
		lines = append(lines, one.Question)
		for _, option := range one.Options {
			lines = append(lines, "- "+strings.TrimSuffix(option.Label+": "+option.Description, ": "))
		}
	}
	return refusal(internalError, "interaction_required", "%s", strings.Join(lines, "\n"))
}

// fieldsOf names a question's choice and its typed answer. The names sort in the order of the form.
func fieldsOf(index int) (chosen, typed string) {
	return fmt.Sprintf("question%d", index+1), fmt.Sprintf("question%d_text", index+1)
}

func elicitationOf(form event.Form) acp.CreateElicitationForm {
	fields := map[string]acp.ElicitationPropertySchema{}
	for i, one := range form.Questions {
		chosen, typed := fieldsOf(i)
		fields[typed] = acp.ElicitationPropertySchema{String: &acp.ElicitationPropertySchemaString{Title: new(one.Header + ": your own answer")}}
		var options []acp.EnumOption
		for _, option := range one.Options {
			options = append(options, acp.EnumOption{Const: option.Label, Title: option.Label, Description: &option.Description})
		}
		switch {
		case len(options) == 0:
			fields[typed].String.Title, fields[typed].String.Description = &one.Header, &one.Question
		case one.MultiSelect:
			items := acp.MultiSelectItems{Titled: &acp.TitledMultiSelectItems{AnyOf: options}}
			fields[chosen] = acp.ElicitationPropertySchema{Array: &acp.ElicitationPropertySchemaArray{Title: &one.Header, Description: &one.Question, Items: items}}
		default:
			fields[chosen] = acp.ElicitationPropertySchema{String: &acp.ElicitationPropertySchemaString{Title: &one.Header, Description: &one.Question, OneOf: options}}
		}
	}
	return acp.CreateElicitationForm{Message: cmp.Or(form.Message, "The agent has a question."), RequestedSchema: acp.ElicitationSchema{Type: "object", Properties: fields}}
}

func answersOf(form event.Form, content map[string]acp.ElicitationContentValue) event.Answers {
	answers := event.Answers{Answers: make([][]string, len(form.Questions))}
	for i := range form.Questions {
		chosen, typed := fieldsOf(i)
		for _, value := range []acp.ElicitationContentValue{content[chosen], content[typed]} {
			if value.StringArray != nil {
				answers.Answers[i] = append(answers.Answers[i], *value.StringArray...)
			} else if value.String != nil && strings.TrimSpace(string(*value.String)) != "" {
				answers.Answers[i] = append(answers.Answers[i], string(*value.String))
			}
		}
		answers.Answered = answers.Answered || len(answers.Answers[i]) > 0
	}
	return answers
}
