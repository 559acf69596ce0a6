// Package askuser is the tool with which a model puts questions to a person.
package askuser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
)

type arguments struct {
	Message   string     `json:"message,omitempty"`
	Questions []question `json:"questions" jsonschema:"1-5"`
}

type question struct {
	Header   string `json:"header" jsonschema:"Up to 12 characters"`
	Question string `json:"question"`
	Options  []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options" jsonschema:"2-3"`
	MultiSelect bool `json:"multiSelect,omitempty"`
}

// Tool returns AskUser.
func Tool() tool.Tool {
	return tool.New("AskUser", "Ask the user multiple-choice questions and wait. They can also type an answer.", tool.Read, run)
}

func run(ctx context.Context, args arguments) (tool.Result, error) {
	form, err := args.form()
	if err != nil {
		return tool.Result{}, err
	}
	answers, err := tool.CallOf(ctx).Ask(ctx, form)
	if err != nil {
		return tool.Result{}, err
	}
	type answer struct {
		Header string   `json:"header"`
		Answer []string `json:"answer"`
	}
	result := struct {
		Answered bool     `json:"answered"`
		Answers  []answer `json:"answers"`
		Reason   string   `json:"reason,omitempty"`
	}{answers.Answered, []answer{}, answers.Reason}
	for i, given := range answers.Answers {
		result.Answers = append(result.Answers, answer{form.Questions[i].Header, given})
	}
	text, err := json.Marshal(result)
	return tool.Result{Text: string(text)}, err
}

func (a arguments) form() (event.Form, error) {
	form := event.Form{Message: a.Message}
	if len(a.Questions) < 1 || len(a.Questions) > 5 {
		return form, errors.New("ask 1 to 5 questions")
	}
	err := atMost("message", a.Message, 4096)
	for _, q := range a.Questions {
		if len(q.Options) < 2 || len(q.Options) > 3 {
			return form, errors.New("give each question 2 or 3 options")
		}
		err = cmp.Or(err, atMost("header", q.Header, 12), atMost("question", q.Question, 1000))
		asked := event.Question{Header: q.Header, Question: q.Question, MultiSelect: q.MultiSelect}
		for _, option := range q.Options {
			err = cmp.Or(err, atMost("label", option.Label, 75), atMost("description", option.Description, 300))
			asked.Options = append(asked.Options, event.Option(option))
		}
		form.Questions = append(form.Questions, asked)
	}
	return form, err
}

func atMost(field, text string, limit int) error {
	if utf8.RuneCountInString(text) > limit {
		return fmt.Errorf("shorten %s to %d characters", field, limit)
	}
	return nil
}
