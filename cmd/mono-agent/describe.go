package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
)

func callText(call event.ToolCall) string {
	if call.Malformed != "" {
		return call.Name + " " + call.Malformed
	}
	return call.Name + " " + string(call.Arguments)
}

func took(ms int64) string { return transcript.Duration(time.Duration(ms) * time.Millisecond) }

// describe puts a fact into words. The result is untrusted text.
func describe(fact event.Fact) string {
	switch fact := fact.(type) {
	case event.Resumed:
		return fmt.Sprintf("continued after a restart (%d)", fact.Count)
	case event.UserSaid:
		return fact.Text + strings.Repeat(" [image]", len(fact.Images))
	case event.ModelReplied:
		lines := []string{fmt.Sprintf("%s, %s, %s", transcript.Route(fact.Route), took(fact.DurationMs), usageText(fact.Usage))}
		if fact.Message.Text != "" {
			lines = append(lines, fact.Message.Text)
		}
		for _, call := range fact.Message.ToolCalls {
			lines = append(lines, "→ "+callText(call))
		}
		return strings.Join(lines, "\n")
	case event.Delegated:
		return "handed to " + fact.Route + ", which runs its own tools"
	case event.ModelFailed:
		return describeFailure(fact)
	case event.ModelConsulted:
		return fmt.Sprintf("%s for %s, %s", transcript.Route(fact.Route), fact.Purpose, usageText(fact.Usage))
	case event.ToolStarted:
		return fact.Name + " (" + fact.Effect + "): " + fact.Decision
	case event.ApprovalAsked:
		return callText(fact.Call) + "\n" + fact.Why
	case event.ApprovalSettled:
		return strings.Join(slices.Concat([]string{string(fact.Choice), fact.By, fact.Reason}, fact.Grants), " ")
	case event.FormAsked:
		lines := []string{fact.Form.Message}
		for _, question := range fact.Form.Questions {
			lines = append(lines, question.Question)
		}
		return strings.Join(lines, "\n")
	case event.FormSettled:
		return fact.Reason + strings.Join(slices.Concat(fact.Answers.Answers...), "\n")
	case event.ProposalEnded:
		return fact.Detail
	case event.Inherited:
		return string(fact.Message.Role) + ": " + fact.Message.Text
	case event.ToolFinished:
		return fmt.Sprintf("%s %s, %s\n%s", fact.Name, fact.Outcome, took(fact.DurationMs), fact.Text)
	case event.Rewound:
		return fmt.Sprintf("%d turns were undone, and %d files restored", len(fact.Runs), len(fact.Restored))
	case event.SubagentStarted:
		return fact.Agent + " in run " + fact.RunID
	case event.Compacted:
		if fact.TokensBefore == 0 {
			return "the history is replaced by what follows"
		}
		return fmt.Sprintf("older history was summarized, from about %d tokens to %d", fact.TokensBefore, fact.TokensAfter)
	case event.Warning:
		return fact.Text
	case event.Finished:
		if fact.SteeredInto != "" {
			return "taken into run " + fact.SteeredInto
		}
		lines := []string{string(fact.Status), fact.Error}
		for _, file := range fact.Files {
			lines = append(lines, fmt.Sprintf("file %s, %d bytes, at %s", file.Name, file.Size, file.Path))
		}
		return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	case event.TaskChanged:
		return fmt.Sprintf("%s %s is %s: %s\n%s", fact.Task.Kind, fact.Task.ID, fact.Task.State, fact.Task.Title, fact.Task.Summary)
	case event.DeliveryRetried:
		return "the message went back into the outbox"
	case event.Notified:
		return "added to the history of " + fact.ConversationID
	case event.Recalled:
		lines := []string{fact.Degraded}
		for _, entry := range fact.Entries {
			lines = append(lines, fmt.Sprintf("%s %s (%.2f) %s", entry.ID, entry.Created.Format(time.DateOnly), entry.Score, entry.Text))
		}
		return strings.Join(lines, "\n")
	case event.DeliveryEnded:
		return string(fact.Delivery) + "\n" + fact.Error
	}
	return ""
}

func describeFailure(failed event.ModelFailed) string {
	text := strings.TrimSuffix(failed.Error, ".") + "."
	switch failed.Next {
	case "":
		return text
	case failed.Route:
		return text + " Trying again in " + took(failed.WaitMs) + "."
	}
	return text + " Falling back to " + failed.Next + "."
}
