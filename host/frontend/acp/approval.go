package acp

import (
	"context"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// approve takes anything but the choice of an option that it offered for a rejection.
func (d dialogs) approve(ctx context.Context, workspace string, asked question) {
	options := optionsFor(*asked.approval)
	response, err := d.bridge.editor.RequestPermission(ctx, acp.RequestPermissionRequest{SessionId: d.session, ToolCall: cardFor(asked, workspace), Options: options})
	verdict := event.ApprovalSettled{ID: asked.id, Choice: event.Reject, By: event.ACPChannel}
	if chosen := response.Outcome.Selected; err != nil {
		verdict.Reason = "the editor could not ask for approval"
	} else if chosen != nil && slices.ContainsFunc(options, func(option acp.PermissionOption) bool { return option.OptionId == chosen.OptionId }) {
		verdict.Choice = event.Choice(chosen.OptionId)
	}
	if err := deliver(ctx, func() error { return d.bridge.host.Decide(ctx, verdict) }); err != nil && ctx.Err() == nil {
		d.giveUp(protocolError(err))
	}
}

func optionsFor(asked event.ApprovalAsked) []acp.PermissionOption {
	option := func(choice event.Choice, kind acp.PermissionOptionKind, name string) acp.PermissionOption {
		return acp.PermissionOption{OptionId: acp.PermissionOptionId(choice), Kind: kind, Name: name}
	}
	options := []acp.PermissionOption{option(event.AllowOnce, acp.PermissionOptionKindAllowOnce, "Allow once")}
	if asked.Plan != nil {
		options[0].Name = "Accept the plan"
	}
	if len(asked.Grants) > 0 {
		// The narrower one comes first, for a client that picks by kind.
		options = append(options,
			option(event.AllowConversation, acp.PermissionOptionKindAllowAlways, "Allow in this session"),
			option(event.AllowAlways, acp.PermissionOptionKindAllowAlways, "Always allow"))
	}
	return append(options, option(event.Reject, acp.PermissionOptionKindRejectOnce, "Reject"))
}

// cardFor shows the call that would run. That of a subagent goes on the card of the call which started it.
func cardFor(asked question, workspace string) acp.ToolCallUpdate {
	approval := asked.approval
	wanted := call{ToolCall: approval.Call, isOutside: asked.call.isOutside}
	why := "Why you are asked: " + approval.Why
	if len(approval.Grants) > 0 {
		why += "\nA lasting approval covers: " + strings.Join(approval.Grants, ", ")
	}
	content := append(wanted.diff(workspace), textContent(textutil.FormatCodeBlock("", wanted.spelledOut())))
	if approval.Plan != nil {
		content = []acp.ToolCallContent{textContent(textutil.EscapeInvisible(approval.Plan.Document))}
	}
	card := acp.ToolCallUpdate{
		ToolCallId: asked.call.shownID, Title: acp.PatchSet(wanted.title()), Kind: acp.PatchSet(wanted.kind()), RawInput: acp.PatchSet(wanted.Arguments),
		Content: acp.PatchSet(append(content, textContent(textutil.FormatCodeBlock("", textutil.EscapeInvisible(why))))),
	}
	if approval.Subagent != "" {
		card.Title = acp.PatchSet("Subagent " + textutil.EscapeInvisible(approval.Subagent) + ": " + wanted.title())
	}
	return card
}
