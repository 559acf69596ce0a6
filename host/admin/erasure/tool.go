package erasure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/memory"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	maxCandidateCount = 8
	maxCandidateBytes = 300
)

type forgetArguments struct {
	Text string   `json:"text,omitempty" jsonschema:"The fact, as memory has it."`
	IDs  []string `json:"ids,omitempty" jsonschema:"Entry ids, in place of text."`
}

// NewForgetTool returns the Forget tool, which searches agentMemory and may remove only what the caller's audience owns.
func (e *Eraser) NewForgetTool(agentMemory *memory.Memory) tool.Tool {
	const description = "Permanently erase a fact from memory and from conversation history. Only when the user asks."
	return tool.New("Forget", description, tool.Edit, func(ctx context.Context, args forgetArguments) (tool.Result, error) {
		call := tool.CallOf(ctx)
		requester := Requester{Audience: call.Request.Audience, RunID: call.RunID}
		if len(args.IDs) == 0 {
			id, err := findEntryID(ctx, agentMemory, args.Text, requester)
			if err != nil {
				return tool.Result{}, err
			}
			args.IDs = []string{id}
		}
		result, err := e.Forget(ctx, client.ForgetRequest{IDs: args.IDs}, requester)
		if err != nil {
			return tool.Result{}, err
		}
		text := fmt.Sprintf("Erased. Entries: %d. %s marks the removed text. Confirm without repeating it.", len(result.IDs), placeholder)
		if len(result.RemainingCopies) > 0 {
			text += " Tell the user that a copy may remain until the owner deletes .mono-agent/damaged."
		}
		return tool.Result{Text: text}, nil
	})
}

// findEntryID returns the id of the one entry of requester that has every content word of text.
// If there is not exactly one, the error lists the candidates.
func findEntryID(ctx context.Context, agentMemory *memory.Memory, text string, requester Requester) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("give text or ids")
	}
	result, err := agentMemory.Search(ctx, text, maxCandidateCount, requester.Audience)
	if err != nil {
		return "", err
	}
	candidates := slices.DeleteFunc(result.Hits, func(hit memory.Hit) bool { return !requester.owns(hit.Origin.GetAudience()) })
	if len(candidates) == 0 {
		return "", errors.New("nothing was forgotten: no entry that this conversation owns matches text; only the owner can forget a shared entry")
	}
	stems := getStems(text)
	var matchingIDs, lines []string
	for _, hit := range candidates {
		if strings.EqualFold(strings.Trim(hit.Text, ". "), strings.Trim(text, ". ")) {
			return hit.ID, nil
		}
		if !hit.IsSummary() && len(stems) > 0 && countShared(stems, getStems(hit.Text)) == len(stems) {
			matchingIDs = append(matchingIDs, hit.ID)
		}
		lines = append(lines, "- "+hit.ID+": "+textutil.Head(hit.Text, maxCandidateBytes))
	}
	if len(matchingIDs) == 1 {
		return matchingIDs[0], nil
	}
	return "", fmt.Errorf("nothing was forgotten: text does not identify one entry; call again with the ids that the user means:\n%s", strings.Join(lines, "\n"))
}
