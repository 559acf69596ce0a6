package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// maxTypedBytes stays under the desk's limit for an answer, with room for the options picked beside it.
	maxTypedBytes       = 7000
	maxShownAnswerUnits = 200

	declineAction = "decline"
	doneAction    = "done"
)

func questionText(form event.Form, i int) string {
	question := form.Questions[i]
	text := question.Header
	if len(form.Questions) > 1 {
		text += fmt.Sprintf(" (%d of %d)", i+1, len(form.Questions))
	}
	if i == 0 && form.Message != "" {
		text = form.Message + "\n\n" + text
	}
	text += "\n" + question.Question + "\n"
	for _, option := range question.Options {
		text += "\n• " + option.Label
		if option.Description != "" {
			text += ": " + option.Description
		}
	}
	return cmp.Or(strings.TrimSpace(textutil.StripControls(text)), "?")
}

// formCards has a card for each question that has been reached, so that the one in hand is the chat's newest message.
func (p *prompt) formCards(asked event.FormAsked) (cards []Card) {
	if p.ownerOnly() {
		return []Card{{Text: "The agent has a question.\n" + cmp.Or(p.outcome, ownerOnly)}}
	}
	for i := range min(len(p.Answers)+1, len(asked.Form.Questions)) {
		for _, page := range Pages(questionText(asked.Form, i), pageUnits) {
			cards = append(cards, Card{Text: page})
		}
		last, question := &cards[len(cards)-1], asked.Form.Questions[i]
		switch {
		case i < len(p.Answers):
			last.Text += "\n\nAnswer: " + oneLine(strings.Join(p.Answers[i], ", "), maxShownAnswerUnits)
		case p.outcome != "":
			last.Text += "\n\n" + p.outcome
		default:
			last.Text += "\n\n" + instruction(question) + p.addressee()
			last.Buttons = p.questionButtons(asked.ID, i, question)
		}
	}
	return cards
}

func instruction(question event.Question) string {
	switch {
	case len(question.Options) == 0:
		return "Type your answer."
	case question.MultiSelect:
		return "Pick any and press Done, or type your own answer."
	}
	return "Pick one, or type your own answer."
}

func (p *prompt) questionButtons(id string, i int, question event.Question) (rows [][]Button) {
	data := func(action string) string { return fmt.Sprintf("%s:%d:%s", id, i, action) }
	for n, option := range question.Options {
		text := cmp.Or(label(option.Label), strconv.Itoa(n+1))
		if p.picked[n] {
			text = label("✓ " + text)
		}
		rows = append(rows, []Button{{text, data(strconv.Itoa(n))}})
	}
	last := []Button{{"Decline", data(declineAction)}}
	if question.MultiSelect && len(question.Options) > 0 {
		last = slices.Insert(last, 0, Button{"Done", data(doneAction)})
	}
	return append(rows, last)
}

// question returns the question in hand, if the prompt is a form that has one.
func (p *prompt) question() (event.Question, bool) {
	asked, isForm := p.Asked.Fact.(event.FormAsked)
	if !isForm || p.outcome != "" || len(p.Answers) >= len(asked.Form.Questions) {
		return event.Question{}, false
	}
	return asked.Form.Questions[len(p.Answers)], true
}

func (p *prompt) pickedLabels(question event.Question) (labels []string) {
	for n, option := range question.Options {
		if p.picked[n] {
			labels = append(labels, option.Label)
		}
	}
	return labels
}

// advance takes the answer to the question in hand. After the last, it returns the answers to hand in.
func (p *prompt) advance(answer []string) *event.Answers {
	defer p.changed.raise()
	if all := append(slices.Clone(p.Answers), answer); len(all) == len(p.Asked.Fact.(event.FormAsked).Form.Questions) {
		return &event.Answers{Answered: true, Answers: all}
	}
	p.Answers, p.picked, p.inSight = append(p.Answers, answer), map[int]bool{}, false
	return nil
}

// pressOption returns a notice, and the answers to hand in if the press ends the form.
func (p *prompt) pressOption(action string) (string, *event.Answers) {
	number, action, _ := strings.Cut(action, ":")
	question, inHand := p.question()
	if !inHand || number != strconv.Itoa(len(p.Answers)) {
		return noticeStale, nil
	}
	n, err := strconv.Atoi(action)
	switch {
	case action == declineAction:
		return "Declined.", &event.Answers{}
	case action == doneAction && len(p.pickedLabels(question)) == 0:
		return "Pick at least one first, or type your answer.", nil
	case action == doneAction:
		return "Answered.", p.advance(p.pickedLabels(question))
	case err != nil || n < 0 || n >= len(question.Options):
		return noticeStale, nil
	case !question.MultiSelect:
		return "Answered.", p.advance([]string{question.Options[n].Label})
	}
	p.picked[n] = !p.picked[n]
	p.changed.raise()
	return "", nil
}

// awaitingText returns the form that a message answers, or nil. It needs c.mu.
func (c *Core) awaitingText(m Message) (found *prompt) {
	for _, p := range c.prompts {
		if _, inHand := p.question(); !inHand || !p.inSight || !p.mayAnswer(m.From) {
			continue
		}
		if p.Conversation == m.ConversationID {
			return p
		}
		// A card at the top level is answered in the thread under it, or anywhere in a private chat that nobody asked from.
		underCard := slices.ContainsFunc(p.Refs, func(ref string) bool { return m.ConversationID == m.Scope+":"+ref })
		if p.Conversation == m.Scope && (underCard || p.Asker == nil) {
			found = p
		}
	}
	return found
}

// typedAnswer records the message first. After a crash before the answer is in, the form is asked again.
func (c *Core) typedAnswer(ctx context.Context, m Message) (isAnswer bool, err error) {
	text := strings.TrimSpace(m.Text)
	c.mu.Lock()
	p := c.awaitingText(m)
	c.mu.Unlock()
	switch {
	case p == nil || text == "" || len(m.Images) > 0 || m.Attached:
		return false, nil
	case len(text) > maxTypedBytes:
		return true, c.Reply(ctx, m, fmt.Sprintf("An answer can have %d bytes, and this one has %d. Please send a shorter one.", maxTypedBytes, len(text)))
	}
	if err := c.Reply(ctx, m, ""); err != nil {
		return true, err
	}
	var answers *event.Answers
	c.mu.Lock()
	question, taken := p.question()
	if taken {
		answers = p.advance(append(p.pickedLabels(question), text))
	}
	c.mu.Unlock()
	if answers != nil {
		taken = c.handIn(p, *answers, m.From) == nil
	}
	if taken {
		return true, nil
	}
	// The form ended meanwhile, so the words go to the model as a message.
	m.Key += "/late"
	return true, c.submit(ctx, m, c.steers(ctx, m))
}

func (c *Core) handIn(p *prompt, answers event.Answers, from event.Person) error {
	err := c.options.Agent.Answer(event.FormSettled{ID: p.id, Answers: answers, By: from.ID})
	if !errors.Is(err, channel.ErrNotFound) {
		c.warn("cannot hand in an answer", err)
	}
	return err
}
