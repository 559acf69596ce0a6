package chat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

const (
	// maxCallCards is the most cards that one call may fill. A longer one can be allowed only in the TUI.
	maxCallCards = 10
	maxWhyUnits  = 300
	maxJobUnits  = 50
	// callUnits leaves room beside a page of the call for the heading and the reason.
	callUnits = pageUnits - maxWhyUnits - 200

	ownerOnly = "Nobody here sent this request, so it waits for the owner in the TUI (mono-agent tui)."
)

// callText writes a call out in full, an argument to a line, in the order that the model gave them.
// A line of a value that follows a line break starts with a bar, so that it cannot pass for another argument.
func callText(call event.ToolCall) string {
	members, err := jsonutil.ParseObject(call.Arguments)
	if err != nil {
		return visible(call.Name + " " + string(call.Arguments))
	}
	lines := []string{call.Name}
	for _, member := range members {
		value := string(member.Value)
		if member.Value.Kind() == '"' {
			_ = json.Unmarshal(member.Value, &value) // ParseObject has validated it
		}
		lines = append(lines, strings.ReplaceAll(member.Name+": "+value, "\n", "\n│ "))
	}
	return visible(strings.Join(lines, "\n"))
}

// callPages returns nil for a call that is too long to show.
func (p *prompt) callPages(asked event.ApprovalAsked) []string {
	text := callText(asked.Call)
	if slices.ContainsFunc(p.choices(asked), isLasting) {
		text += "\n\nAllowing more than once covers:\n" + strings.ReplaceAll(visible(strings.Join(asked.Grants, "\n")), "\n", "\n│ ")
	}
	if textutil.CountUTF16(text) <= maxCallCards*callUnits {
		if all := Pages(text, callUnits); len(all) <= maxCallCards {
			return all
		}
	}
	return nil
}

func isLasting(choice event.Choice) bool { return choice.Allows() && choice != event.AllowOnce }

// choices is what may be answered in this chat about a call that has been shown.
func (p *prompt) choices(asked event.ApprovalAsked) []event.Choice {
	if p.ownerOnly() {
		return nil
	}
	choices := []event.Choice{event.AllowOnce, event.Reject}
	if len(asked.Grants) > 0 && p.Asked.ConversationID == p.Conversation {
		choices = append(choices, event.AllowConversation)
	}
	if len(asked.Grants) > 0 && !p.Group {
		choices = append(choices, event.AllowAlways)
	}
	return choices
}

// offered is the choices that have a button.
func (p *prompt) offered(asked event.ApprovalAsked) []event.Choice {
	if !p.ownerOnly() && p.call == nil {
		return []event.Choice{event.Reject}
	}
	return p.choices(asked)
}

func wordsFor(choice event.Choice) (button, outcome string) {
	switch choice {
	case event.AllowOnce:
		return "Allow once", "Allowed once"
	case event.AllowConversation:
		return "Allow in this chat", "Allowed for this conversation"
	case event.AllowAlways:
		return "Always allow", "Always allowed"
	case event.Reject:
		return "Reject", "Rejected"
	case event.Expired:
		return "", "Not run: nobody answered in time"
	}
	return "", "Not run: the request was cancelled"
}

// approvalCards has the buttons on its last card, which is posted only after the others.
func (p *prompt) approvalCards(asked event.ApprovalAsked) []Card {
	cards := make([]Card, max(len(p.call), 1))
	for i := range cards {
		cards[i] = Card{Text: "Approval needed for " + label(asked.Call.Name), Silent: i < len(cards)-1}
		if p.call != nil {
			cards[i].Code = p.call[i]
		}
		if len(cards) > 1 {
			cards[i].Text += fmt.Sprintf(" (part %d of %d)", i+1, len(cards))
		}
	}
	last := &cards[len(cards)-1]
	if !p.ownerOnly() {
		if p.Job != "" {
			last.Text += "\nAsked by: " + oneLine(p.Job, maxJobUnits)
		}
		last.Text += "\nWhy: " + oneLine(asked.Why, maxWhyUnits)
	}
	switch {
	case p.outcome != "":
		last.Text = p.outcome + "\n" + strings.Replace(last.Text, "Approval needed for", "Tool:", 1)
		return cards
	case p.ownerOnly():
		last.Text += "\n" + ownerOnly
	case p.call == nil:
		last.Text += "\nThe call is too long to show here. The owner can read and allow it in the TUI (mono-agent tui)."
	default:
		last.Text += p.addressee()
	}
	var buttons []Button
	for _, choice := range p.offered(asked) {
		text, _ := wordsFor(choice)
		buttons = append(buttons, Button{text, asked.ID + ":" + string(choice)})
	}
	last.Buttons = slices.Collect(slices.Chunk(buttons, 2))
	return cards
}
