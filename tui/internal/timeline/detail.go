package timeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
)

// Describe returns all that the ledger knows of a step.
func Describe(s *transcript.Step) browse.Document {
	var d browse.Document
	if s.Call != nil {
		describeTool(s, &d)
		return d
	}
	if describeWork(s, &d) {
		return d
	}
	switch fact := s.Events[0].Fact.(type) {
	case event.Accepted:
		describeRequest(s, &d, fact.Request)
	case event.UserSaid:
		d.Field("Request", fact.SteeredBy)
		describeMessage(&d, fact)
	case event.ModelReplied:
		describeReply(&d, fact)
	case event.ModelFailed:
		d.Field("Model", transcript.Route(fact.Route))
		d.Add("Failure", fact.Kind, browse.Caution)
		d.Field("Next", cmp.Or(transcript.Route(fact.Next), "no route was left"))
		if fact.WaitMs > 0 {
			d.Field("After", transcript.Duration(time.Duration(fact.WaitMs)*time.Millisecond))
		}
		d.Section("Error", fact.Error, browse.Plain)
	case event.ModelConsulted:
		d.Field("Model", transcript.Route(fact.Route))
		d.Field("Purpose", fact.Purpose)
		describeUsage(&d, fact.Usage)
	case event.Compacted:
		d.Field("Tokens", fmt.Sprintf("%d became %d", fact.TokensBefore, fact.TokensAfter))
		d.Section("Summary", fact.Summary, browse.Plain)
	case event.Warning:
		d.Field("Code", fact.Code)
		d.Section("Warning", fact.Text, browse.Plain)
	case event.Resumed:
		d.Field("Resumed", transcript.Count(fact.Count, "time")+" so far")
	case event.Finished:
		describeEnd(&d, fact)
	case event.DeliveryEnded:
		d.Field("Delivery", string(fact.Delivery))
		d.Section("Error", fact.Error, browse.Plain)
	case event.DeliveryRetried:
		d.Field("Delivery", "the owner put the message back in the outbox")
	case event.Notified:
		d.Field("Posted to", fact.ConversationID)
		d.Field("History", "it joined "+fact.History+", so a reply there has it in context")
		d.Section("Message", fact.Text, browse.Plain)
	default:
		data, _ := json.Marshal(fact) // it was read from JSON
		d.Section(fact.Type(), indented(data), browse.Code)
	}
	return d
}

// Joined sets the parts that are not empty side by side.
func Joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func describeRequest(s *transcript.Step, d *browse.Document, req event.Request) {
	said, heard := transcript.FindFact[event.UserSaid](s)
	if !heard {
		said.Text = req.Text
	}
	describeMessage(d, said)
	d.Head("Request", browse.Heading)
	d.Field("Run", s.Events[0].RunID)
	d.Field("From", Joined(req.Channel, req.Source))
	if from := req.From; from != nil {
		d.Field("Sender", Joined(from.Name, from.ID))
	}
	if cause := req.Cause; cause != nil {
		d.Field("Written by", "the host, for the "+cause.Kind+" "+cause.TaskID)
	}
	if parent := req.Parent; parent != nil {
		d.Field("Parent", parent.RunID)
	}
	d.Field("Conversation", req.ConversationID)
	d.Field("Asked for", Joined(req.Model, req.Effort, req.Mode))
	if to := req.DeliverTo; to.PostsAnswer() {
		d.Field("Deliver to", Joined(to.Channel, to.ConversationID))
	} else if to != nil {
		d.Field("Failures to", to.ConversationID)
	}
	d.Add("Metadata", indented(req.Metadata), browse.Code)
}

func describeMessage(d *browse.Document, said event.UserSaid) {
	d.Section("Message", said.Text, browse.Plain)
	describeImages(d, said.Images)
	d.Section("Added by the host", said.Context, browse.Muted)
}

func describeImages(d *browse.Document, images []event.Image) {
	for _, image := range images {
		d.Add("", fmt.Sprintf("[%s, %d bytes]", image.MediaType, len(image.Data)), browse.Muted)
	}
}

func describeFiles(d *browse.Document, files []event.File) {
	if len(files) > 0 {
		d.Head("Files", browse.Heading)
	}
	for _, file := range files {
		d.Add("", transcript.File(file), browse.Plain)
		d.Add("", file.Path, browse.Muted)
	}
}

func describeReply(d *browse.Document, replied event.ModelReplied) {
	d.Field("Model", Joined(transcript.Route(replied.Route), replied.Effort))
	describeUsage(d, replied.Usage)
	d.Section("Reasoning", replied.Message.Reasoning, browse.Muted)
	d.Section("Reply", replied.Message.Text, browse.Plain)
	for _, call := range replied.Message.ToolCalls {
		d.Head("Calls "+call.Name, browse.Heading)
		describeArguments(d, call)
	}
}

func describeUsage(d *browse.Document, usage event.Usage) {
	d.Field("Tokens", fmt.Sprintf("%d in · %d out", usage.InputTokens, usage.OutputTokens))
	if usage.CacheReadTokens+usage.CacheWriteTokens > 0 {
		d.Field("Cache", fmt.Sprintf("%d read · %d written", usage.CacheReadTokens, usage.CacheWriteTokens))
	}
	if usage.CostUSD > 0 {
		d.Field("Cost", fmt.Sprintf("$%.4f", usage.CostUSD))
	}
}

func describeEnd(d *browse.Document, end event.Finished) {
	_, tone := Status(end.Status)
	d.Add("Status", Joined(string(end.Status), string(end.FailureKind)), tone)
	d.Field("Delivery", string(end.Delivery))
	d.Field("Steered into", end.SteeredInto)
	if end.Withdrawn {
		d.Field("History", "the message is left out of later turns")
	}
	d.Section("Error", end.Error, browse.Plain)
	d.Section("Cut short", end.Partial, browse.Plain)
	d.Section("Answer", end.Text, browse.Plain)
	describeFiles(d, end.Files)
}

var choiceWords = map[event.Choice]string{
	event.Reject: "rejected", event.AllowOnce: "allowed once", event.AllowConversation: "allowed for the conversation",
	event.AllowAlways: "allowed always", event.Expired: "nobody answered in time", event.Abandoned: "the run ended first",
}

func describeTool(s *transcript.Step, d *browse.Document) {
	_, tone, outcome := getOutcome(s)
	started, _ := transcript.FindFact[event.ToolStarted](s)
	asked, _ := transcript.FindFact[event.ApprovalAsked](s)
	result, _ := transcript.FindFact[event.ToolFinished](s)
	d.Add("Tool", Joined(s.Call.Name, outcome), tone)
	if result.Outcome == event.ToolRefused {
		d.Field("Decision", strings.TrimPrefix(result.Text, "Not run: "))
	}
	d.Field("Decision", started.Decision)
	if asked.Call.Name != s.Call.Name {
		d.Field("Last asked", strings.TrimSpace(asked.Call.Name+" "+transcript.SummarizeCall(asked.Call)))
	}
	if revised, found := transcript.FindFact[event.PlanRevised](s); found {
		d.Field("Plan", fmt.Sprintf("%s · revision %d · sha256 %.12s", revised.Plan.ID, revised.Plan.Revision, revised.Plan.SHA256))
	}
	if accepted, found := transcript.FindFact[event.PlanAccepted](s); found {
		d.Field("Done by run", accepted.RunID)
	}
	d.Field("Why asked", asked.Why)
	if verdict, settled := transcript.FindFact[event.ApprovalSettled](s); settled {
		d.Field("Approval", Joined(cmp.Or(choiceWords[verdict.Choice], string(verdict.Choice)), "after "+transcript.Duration(s.Work.Sub(s.Start))))
		d.Field("Approver", verdict.By)
		d.Field("Reason", verdict.Reason)
		d.Add("Granted", strings.Join(verdict.Grants, "\n"), browse.Code)
	}
	if answers, settled := transcript.FindFact[event.FormSettled](s); settled {
		d.Field("Answered by", cmp.Or(answers.By, "nobody"))
	}
	if asked.Proposal != nil {
		ended, _ := transcript.FindFact[event.ProposalEnded](s)
		d.Add("To undo", transcript.Undo(ended), browse.Code)
		d.Section("Effects", strings.Join(asked.Proposal.Effects, "\n"), browse.Plain)
	}
	d.Head("Arguments", browse.Heading)
	describeArguments(d, *s.Call)
	d.Section("Result", result.Text, browse.Plain)
	describeImages(d, result.Images)
	describeFiles(d, result.Files)
}

// describeArguments shows a string as it is, and any other value as JSON.
func describeArguments(d *browse.Document, call event.ToolCall) {
	var values map[string]json.RawMessage
	if json.Unmarshal(call.Arguments, &values) != nil || len(values) == 0 {
		d.Add("", cmp.Or(call.Malformed, "none"), browse.Muted)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		var text string
		if json.Unmarshal(values[name], &text) != nil || strings.TrimSpace(text) == "" {
			text = indented(values[name])
		}
		d.Add(name, text, browse.Code)
	}
}

func indented(data json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, data, "", "  ") != nil {
		return string(data)
	}
	return text.String()
}
