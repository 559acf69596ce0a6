package turn

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/executor"
)

// progress is the state of a run, reduced from its events.
type progress struct {
	stepCount, finishedCallCount int
	files                        []event.File
	// recalled holds the Recalled fact, which the stored history omits.
	recalled event.Event
	// finalText is set once a reply with no tool calls is recorded.
	finalText      *string
	hasHostMessage bool
	// isReplyTruncated is set if the last reply stopped at the output limit.
	isReplyTruncated bool
	// intermediateTexts are the texts of the replies that called tools.
	intermediateTexts []string
	// hasReminder is set once emptyReplyReminder is recorded, and awaitsReminderReply until the next reply.
	hasReminder, awaitsReminderReply bool
	lastResult                       event.ToolFinished
	// openCalls are the calls of the last reply that have no result yet, and currentCall is the record of the first.
	openCalls   []event.ToolCall
	currentCall executor.CallRecord
	// externalRoute is the external agent that is handling the request. If it is set, openCalls are that agent's.
	externalRoute string
	repeats       repeatDetector
}

func (p *progress) applyEvents(events []event.Event) {
	for _, recorded := range events {
		switch fact := recorded.Fact.(type) {
		case event.UserSaid:
			p.applyMessage(fact)
		case event.ApprovalAsked:
			// An approval that a running tool requests, for a proposal or a subagent, does not authorize that tool.
			if fact.Proposal == nil && p.currentCall.Started.CallID == "" {
				p.currentCall.Approval = recorded
			}
		case event.ApprovalSettled:
			if request, ok := p.currentCall.Approval.Fact.(event.ApprovalAsked); ok && request.ID == fact.ID {
				p.currentCall.Verdict = fact
			}
		case event.Delegated:
			p.externalRoute = fact.Route
		case event.ModelFailed:
			if fact.Route == p.externalRoute && fact.Next != "" && len(p.openCalls) == 0 { // A fallback implies no side effects.
				p.externalRoute = ""
			}
		case event.ModelReplied:
			p.applyReply(fact)
		case event.Warning:
			p.isReplyTruncated = p.isReplyTruncated || isOutputLimitWarning(fact)
		case event.Recalled:
			p.recalled = recorded
		case event.ToolStarted:
			p.currentCall.Started = fact
		case event.ToolFinished:
			p.applyResult(fact)
		}
	}
}

func (p *progress) applyMessage(message event.UserSaid) {
	if message.CallID != "" { // It is part of a tool result.
		return
	}
	p.finalText = nil
	p.hasHostMessage = p.hasHostMessage || message.Host
	p.awaitsReminderReply = message.Host && message.Text == emptyReplyReminder
	p.hasReminder = p.hasReminder || p.awaitsReminderReply
	p.repeats.hasWarning = message.Text == repeatWarning
	if !message.Host {
		p.repeats.consecutiveCount = 0
	}
}

func (p *progress) applyReply(reply event.ModelReplied) {
	calls := reply.Message.ToolCalls
	p.awaitsReminderReply = false
	p.isReplyTruncated = false
	if len(calls) > 0 && reply.Message.Text != "" {
		p.intermediateTexts = append(p.intermediateTexts, reply.Message.Text)
	}
	if reply.Outside && len(calls) > 0 {
		p.openCalls = append(p.openCalls, calls...)
		return
	}
	p.stepCount++
	p.externalRoute = ""
	p.openCalls = calls
	if len(calls) == 0 {
		p.finalText = new(reply.Message.Text)
	}
}

func (p *progress) applyResult(result event.ToolFinished) {
	p.files = append(p.files, result.Files...)
	p.lastResult = result
	index := slices.IndexFunc(p.openCalls, func(call event.ToolCall) bool { return call.ID == result.CallID })
	if index < 0 {
		return
	}
	p.finishedCallCount++
	if p.externalRoute == "" {
		p.repeats.addCall(p.openCalls[index], result)
	}
	p.openCalls = slices.Concat(p.openCalls[:index], p.openCalls[index+1:])
	p.currentCall = executor.CallRecord{}
}

// buildInterruptedResults returns a result for each open call of a turn that cause has stopped.
func (p *progress) buildInterruptedResults(cause error) []event.Fact {
	var results []event.Fact
	for _, call := range p.openCalls {
		switch {
		case p.externalRoute != "":
			results = append(results, executor.NewUnknownResult(call, p.externalRoute+" was stopped before it reported the result of this call"))
		case call.ID == p.currentCall.Started.CallID:
			results = append(results, executor.NewUnknownResult(call, cause.Error()))
		default:
			results = append(results, executor.NewRefusedResult(call, cause.Error()))
		}
	}
	return results
}

// repeatDetector detects a call, or a cycle of calls, that repeats with the same result.
// A new call between repeats, such as an edit between test runs, resets consecutiveCount.
type repeatDetector struct {
	// counts is keyed by the hash of a call and its result.
	counts map[[sha256.Size]byte]int
	// lastName and lastCount describe the latest call. consecutiveCount is the number of trailing calls that were repeats.
	lastName                    string
	lastCount, consecutiveCount int
	hasWarning                  bool
}

func (d *repeatDetector) addCall(call event.ToolCall, result event.ToolFinished) {
	if d.counts == nil {
		d.counts = map[[sha256.Size]byte]int{}
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s", call.Name, call.Arguments, call.Malformed, result.Text))
	d.counts[key]++
	d.lastName = call.Name
	d.lastCount = d.counts[key]
	d.consecutiveCount++
	if d.lastCount == 1 {
		d.consecutiveCount = 0
	}
}

// hasReached reports whether the latest call has returned the same result count times, with no new call in between.
func (d *repeatDetector) hasReached(count int) bool {
	return d.lastCount >= count && d.consecutiveCount >= count-1
}
