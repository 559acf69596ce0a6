package eval

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/evalrun/playback"
	"github.com/mono-agent/mono-agent/host/internal/tools/title"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
	"github.com/mono-agent/mono-agent/store"
)

const maxNameBytes = 24

// Saved is a case that was made from a run.
type Saved struct {
	Name string
	// Caveats are sentences about what the case lacks.
	Caveats []string
}

// Save writes a run as a case in an agent's folder. The case expects the tools that the run used, and an answer like its own.
// If the run was saved before, that file is kept and the error matches fs.ErrExist.
func Save(dir string, ledger *store.Reader, runID string) (Saved, error) {
	one, caveats, err := fromRun(ledger, runID)
	if err != nil {
		return Saved{}, err
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "// Saved from run %s. Change \"expect\" to say what matters.\n", runID)
	for _, caveat := range caveats {
		text.WriteString("// " + caveat + "\n")
	}
	encoded, err := jsonutil.MarshalLine(one, jsonutil.WithIndent("  "))
	if err != nil {
		return Saved{}, err
	}
	text.Write(encoded)
	if text.Len() > maxFileBytes {
		return Saved{}, fmt.Errorf("with its history the run is over the limit of %d MiB for a case; save one from a shorter conversation", maxFileBytes>>20)
	}
	if _, problems := parse("", text.String()); len(problems) > 0 {
		return Saved{}, fmt.Errorf("the run does not fit a case: %s: %s", problems[0].Key, problems[0].Message)
	}
	return Saved{one.Name, caveats}, create(dir, filepath.Join(Folder, one.Name+".json"), text.Bytes())
}

// create follows no link out of the folder, since the agent's own tools may be able to write there.
func create(dir, file string, content []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Mkdir(Folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	out, err := root.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, root.Remove(file))
	}
	return nil
}

func fromRun(ledger *store.Reader, runID string) (one Case, caveats []string, _ error) {
	run, err := ledger.Run(runID)
	if err != nil {
		return one, nil, err
	}
	req, err := ledger.Request(runID)
	if err != nil {
		return one, nil, err
	}
	events, err := ledger.Events(store.EventFilter{RunID: runID})
	if err != nil {
		return one, nil, err
	}
	opening := slices.IndexFunc(events, func(e event.Event) bool { _, said := e.Fact.(event.UserSaid); return said })
	switch {
	case !run.Status.Ended():
		return one, nil, errors.New("the run has not ended yet")
	case req.Parent != nil:
		return one, nil, errors.New("this is a subagent's run; save its parent")
	case opening < 0 || req.Channel == event.SelfConfig:
		return one, nil, errors.New("only a run in which the agent answered an ordinary message can be a case")
	}
	one = Case{Name: nameFor(req.Text, runID), Message: req.Text, Images: events[opening].Fact.(event.UserSaid).Images, Context: Context{
		Time: Time{run.ReceivedAt.Truncate(time.Second)}, Channel: req.Channel, Source: req.Source, From: req.From, Group: req.Group,
		Background: req.Background, Mode: req.Mode, Tools: req.Tools, Cause: req.Cause, DeliverTo: req.DeliverTo, Schema: req.Schema,
	}}
	one.addAsides(events[opening+1:])
	one.addCalls(playback.Calls(events))
	if one.Expect.Like = strings.TrimSpace(run.Text); run.Status != event.Succeeded {
		one.Expect, caveats = Expect{}, []string{"The run gave no answer, so the case expects only that there is one."}
	}
	lost, err := one.addHistory(ledger, run, events[opening].Seq)
	if lost && !req.Fresh {
		caveats = append(caveats, "The conversation has been cleared since, so the case has no history.")
	}
	return one, caveats, err
}

// addAsides keeps what else the model was told: by memory, by a hook before it began, and by a person who steered the run.
func (c *Case) addAsides(events []event.Event) {
	replied := false
	for _, one := range events {
		switch fact := one.Fact.(type) {
		case event.ModelReplied:
			replied = true
		case event.Recalled:
			for _, entry := range fact.Entries {
				c.Context.Memory = append(c.Context.Memory, Memory{entry.Text, Time{entry.Created}, entry.Untrusted})
			}
		case event.UserSaid:
			if fact.SteeredBy != "" {
				c.Message, c.Images = c.Message+"\n\n"+fact.Text, append(c.Images, fact.Images...)
			} else if !replied {
				c.Context.Background = strings.TrimSpace(c.Context.Background + "\n" + fact.Text)
			}
		}
	}
}

func (c *Case) addCalls(calls []playback.Call) {
	for _, call := range calls {
		if call.Malformed != "" || playback.StaysLive(call.Name) {
			continue
		}
		result := call.Result
		switch {
		case call.Name == title.ToolName: // any title will do, and so will none
			call.Arguments = nil
		case result.Outcome == event.ToolOK && !slices.Contains(c.Expect.Tools, call.Name):
			c.Expect.Tools = append(c.Expect.Tools, call.Name)
		}
		c.Results = append(c.Results, Call{call.Name, call.Arguments, result.Text, result.Outcome != event.ToolOK, result.Images})
	}
}

func (c *Case) addHistory(ledger *store.Reader, run event.Run, openingSeq int64) (lost bool, _ error) {
	if kept, err := replay.Messages(ledger, run.ID, openingSeq); err != nil {
		return false, err
	} else if len(kept) == 0 {
		earlier, err := ledger.Runs(store.RunFilter{ConversationID: run.BaseConversationID, Before: run.ID, Limit: 1})
		return len(earlier) > 0, err
	}
	messages, err := replay.Messages(ledger, run.ID, openingSeq-1)
	for i, message := range messages {
		switch {
		case message.Role == event.User:
			c.History = append(c.History, Turn{User: message.Text, Images: message.Images})
		case message.Role == event.Assistant && (strings.TrimSpace(message.Text) != "" || len(message.ToolCalls) > 0):
			turn := Turn{Assistant: message.Text}
			for j, call := range message.ToolCalls {
				result := messages[i+1+j] // a history has each call's result right after the reply
				turn.Calls = append(turn.Calls, Call{call.Name, playback.Readable(call.Arguments), result.Text, result.IsError, result.Images})
			}
			c.History = append(c.History, turn)
		}
	}
	return false, err
}

// nameFor is the message's first words and the start of the run's id.
func nameFor(message, runID string) string {
	name := ""
	for word := range strings.FieldsFuncSeq(strings.ToLower(message), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) }) {
		if name != "" && len(name)+len(word) > maxNameBytes {
			break
		}
		name += textutil.Head(word, maxNameBytes) + "-"
	}
	return name + textutil.Head(runID, 8)
}
