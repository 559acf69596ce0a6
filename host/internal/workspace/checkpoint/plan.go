package checkpoint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/task/goal"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxRuns = 2000
	// maxPreviewBytes bounds all the diffs together.
	maxPreviewBytes = 4 << 20
)

// plan is a preview with what it takes to carry it out.
type plan struct {
	client.RewindPreview
	// startSeq is the event with which the first undone run started.
	startSeq  int64
	lastRunID string
	undone    []string
	restore   []record
	// calls is how many of NotUndone are calls, and not tasks.
	calls int
}

func (r *Rewinder) plan(runID string) (*plan, error) {
	runs, err := r.runsFrom(runID)
	if err != nil {
		return nil, err
	}
	first := runs[0]
	p := &plan{lastRunID: runs[len(runs)-1].ID}
	p.ConversationID, p.Files, p.NotUndone = first.BaseConversationID, []client.RewindFile{}, []client.RewindCall{}
	if runs, err = r.stillInForce(runs); err != nil {
		return nil, err
	}
	if len(runs) == 0 || runs[0].ID != first.ID {
		return nil, fmt.Errorf("%w: an earlier rewind has already undone that turn; choose one that is still in the conversation", channel.ErrInvalid)
	}
	files, changes := r.Files(), map[string]record{}
	for _, run := range runs {
		if run.SteeredInto == "" {
			p.Turns = append(p.Turns, run)
		} else if !slices.Contains(p.undone, run.SteeredInto) {
			continue
		}
		p.undone = append(p.undone, run.ID)
		records, err := readRecords(folderOf(files.Saved, run.ID))
		if err != nil {
			return nil, err
		}
		for _, change := range records {
			if earlier, again := changes[change.Path]; again {
				change = earlier.then(change)
			}
			changes[change.Path] = change
		}
		if err := r.readRun(p, run.ID, len(records) > 0); err != nil {
			return nil, err
		}
	}
	r.compare(p, files, changes)
	return p, r.readTasks(p)
}

// readTasks puts the undone turns' jobs and monitors first among what stays. A goal would redo what is undone, so it stops the rewind.
func (r *Rewinder) readTasks(p *plan) error {
	p.calls = len(p.NotUndone)
	active, err := r.Ledger.Tasks(store.TaskFilter{Active: true})
	for _, task := range active {
		switch {
		case task.Kind == goal.Kind && task.ConversationID == p.ConversationID:
			return fmt.Errorf("%w with the goal %q; stop it with /goal stop or in the Tasks view, and then rewind", channel.ErrBusy, task.Title)
		case slices.Contains(p.undone, task.RunID) && (task.Kind == event.JobKind || task.Kind == event.MonitorKind) && task.State != "interrupted":
			summary := fmt.Sprintf("%s is still running: %s", task.ID, task.Title)
			p.NotUndone = slices.Insert(p.NotUndone, 0, client.RewindCall{RunID: task.RunID, Tool: task.Kind, Summary: summary})
		}
	}
	return err
}

// runsFrom starts at the turn that a run belongs to: a message that steered a turn is part of it.
func (r *Rewinder) runsFrom(runID string) ([]event.Run, error) {
	first, err := r.Ledger.Run(runID)
	if err == nil && first.SteeredInto != "" {
		first, err = r.Ledger.Run(first.SteeredInto)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("%w: no run has that id", channel.ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	runs, err := r.Ledger.RunsFrom(first.ID, maxRuns+1)
	switch {
	case err != nil:
		return nil, err
	case first.Channel == event.Subagent:
		return nil, fmt.Errorf("%w: that run is a subagent's; rewind the turn that started it", channel.ErrInvalid)
	case first.Channel == event.SelfConfig:
		return nil, fmt.Errorf("%w: that run is part of SELF-CONFIG, whose changes a rewind does not take back", channel.ErrInvalid)
	case len(runs) > maxRuns:
		return nil, fmt.Errorf("%w: a rewind goes back at most %d runs; choose a later turn", channel.ErrInvalid, maxRuns)
	case slices.ContainsFunc(runs, func(run event.Run) bool { return !run.Status.Ended() }):
		return nil, errActive
	case len(runs) == 0 || first.StartedAt.IsZero():
		return nil, fmt.Errorf("%w: that run is no turn, since it never reached the model; choose another", channel.ErrInvalid)
	}
	return runs, nil
}

var errActive = fmt.Errorf("%w with a run that has not ended; wait for it or cancel it, and then rewind", channel.ErrBusy)

// stillInForce leaves out earlier rewinds, and what they undid.
func (r *Rewinder) stillInForce(runs []event.Run) ([]event.Run, error) {
	gone := map[string]bool{}
	for _, run := range runs {
		if run.Channel != event.RewindChannel {
			continue
		}
		result, err := r.result(run)
		if err != nil {
			return nil, err
		}
		gone[run.ID] = len(result.Runs) > 0 // any sender can give its channel that name
		for _, id := range result.Runs {
			gone[id] = true
		}
	}
	return slices.DeleteFunc(runs, func(run event.Run) bool { return gone[run.ID] }), nil
}

// compare fills in the files, and the token that stands for all that was seen.
func (r *Rewinder) compare(p *plan, files Files, changes map[string]record) {
	token, shown := sha256.New(), 0
	fmt.Fprintf(token, "%q %q\n", p.undone, p.lastRunID)
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		change := changes[path]
		now, original, refused := files.check(change)
		file := client.RewindFile{Path: files.Workspace.Shorten(path), Delete: change.Before == absent}
		switch {
		case refused != nil:
			file.Refused = refused.Error()
		case now.state == change.Before:
			continue
		case shown > maxPreviewBytes:
			file.Diff = "[There are too many changes to show this one.]\n"
		default:
			file.Diff = diff(file.Path, change, now, original, r.Redact)
		}
		if refused == nil {
			p.restore = append(p.restore, change)
			fmt.Fprintln(token, now.state)
		}
		fmt.Fprintf(token, "%q %q %q\n", path, file.Refused, strings.TrimSpace(file.Diff))
		p.Files, shown = append(p.Files, file), shown+len(file.Diff)
	}
	p.Token = fmt.Sprintf("%.16x", token.Sum(nil))
}
