// Package playback answers tool calls from a record, so that a run can be tried again while no tool runs.
package playback

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
)

// Call is a call with its result. With nil Arguments it stands for any call of its tool.
type Call struct {
	event.ToolCall
	Result event.ToolFinished
}

// Calls returns those of a run's events that have a result, in order.
func Calls(events []event.Event) (calls []Call) {
	asked := map[string]event.ToolCall{}
	for _, one := range events {
		switch fact := one.Fact.(type) {
		case event.ModelReplied:
			for _, call := range fact.Message.ToolCalls {
				call.Arguments = Readable(call.Arguments)
				asked[call.ID] = call
			}
		case event.ToolFinished:
			calls = append(calls, Call{asked[fact.CallID], fact})
		}
	}
	return calls
}

// Readable undoes the escapes for HTML that the ledger's JSON has, which would garble a command.
func Readable(arguments json.RawMessage) json.RawMessage {
	return json.RawMessage(strings.NewReplacer(`\\`, `\\`, `\u0026`, "&", `\u003c`, "<", `\u003e`, ">").Replace(string(arguments)))
}

// Tape plays the calls of one run. It is for one goroutine.
type Tape struct {
	calls     []Call
	workspace string
	played    map[int]bool
}

// New takes the folder that relative paths start from.
func New(calls []Call, workspace string) *Tape { return &Tape{calls, workspace, map[int]bool{}} }

// Play returns the result of the call that fits best. Calls that fit equally are played in order, and the last from then on.
// If none fits, the result tells the model so.
func (t *Tape) Play(names []string, arguments json.RawMessage) (result tool.Result, found bool) {
	best, bestFit := -1, Misfit
	for i, call := range t.calls {
		if !slices.Contains(names, call.Name) {
			continue
		}
		if fit := Compare(call.Arguments, arguments, t.workspace); fit > bestFit || (fit == bestFit && t.played[best]) {
			best, bestFit = i, fit
		}
	}
	if best < 0 {
		return t.missing(names), false
	}
	t.played[best] = true
	recorded := t.calls[best].Result
	return tool.Result{Text: recorded.Text, Images: recorded.Images, IsError: recorded.Outcome != event.ToolOK}, true
}

// missing shows another call of the tool, which lets a model go on that only worded its call differently.
func (t *Tape) missing(names []string) tool.Result {
	result := tool.Result{IsError: true, Text: "Not run: this is a rehearsal, and that exact call has no recorded result."}
	if at := slices.IndexFunc(t.calls, func(call Call) bool { return slices.Contains(names, call.Name) }); at >= 0 {
		result.Text += fmt.Sprintf("\nWith %s it gave:\n%s", t.calls[at].Arguments, t.calls[at].Result.Text)
	}
	return result
}

// Fit is how well a call's arguments fit those on record. A greater one is better.
type Fit int

// A call fits a record with no arguments, one whose arguments it has among others, or one that has the same.
const (
	Misfit Fit = iota
	anything
	among
	same
)

// Compare takes two spellings of one path as equal. A record of {} fits only a call with no arguments.
func Compare(recorded, made json.RawMessage, workspace string) Fit {
	if recorded == nil {
		return anything
	}
	want, got := read(recorded, workspace), read(made, workspace)
	for name, value := range want {
		if !reflect.DeepEqual(value, got[name]) {
			return Misfit
		}
	}
	switch len(want) {
	case len(got):
		return same
	case 0:
		return Misfit
	}
	return among
}

func read(arguments json.RawMessage, workspace string) (values map[string]any) {
	_ = json.Unmarshal(arguments, &values) // arguments are always an object
	for _, name := range []string{"file_path", "path"} {
		if path, isText := values[name].(string); isText && !filepath.IsAbs(path) {
			values[name] = filepath.Join(workspace, path)
		}
	}
	return values
}

// StaysLive reports whether a built-in tool only gives out more of the prompt, so that a record of it would hide a change to that.
func StaysLive(name string) bool { return name == "ReadSkill" || name == "ToolSearch" }
