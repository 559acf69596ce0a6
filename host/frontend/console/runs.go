package console

import (
	"errors"
	"slices"
	"strconv"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/event"
)

// run is the one that the route names. Every route under a run goes through it, and so refuses SELF-CONFIG's.
func (c call) run() (event.Run, replay.Ledger, error) {
	ledger, err := c.ledger()
	if err != nil {
		return event.Run{}, ledger, err
	}
	run, err := ledger.Run(c.PathValue("run"))
	switch {
	case errors.Is(err, replay.ErrNotFound):
		err = missing("run")
	case isSelfConfig(run.BaseConversationID):
		err = errTerminalOnly
	}
	return run, ledger, err
}

// event is the one that the route names.
func (c call) event() (event.Event, error) {
	run, ledger, err := c.run()
	if err != nil {
		return event.Event{}, err
	}
	seq, _ := strconv.ParseInt(c.PathValue("seq"), 10, 64) // no event is number 0
	found, err := ledger.Events(replay.EventFilter{RunID: run.ID, After: seq - 1, Limit: 1})
	if err != nil {
		return event.Event{}, err
	}
	if len(found) == 0 || found[0].Seq != seq {
		return event.Event{}, missing("event")
	}
	return found[0], nil
}

func summary(run event.Run) event.Run {
	run.Text, run.Files = "", withoutPaths(run.Files)
	return run
}

func listRuns(c call) (any, error) {
	search, err := c.search()
	if err != nil {
		return nil, err
	}
	ledger, err := c.ledger()
	if err != nil {
		return nil, err
	}
	found, err := ledger.Browse(c.Context(), replay.RunSearch{Text: search,
		ExceptChannels: []string{event.SelfConfig}, Status: event.Status(c.query("status")), Limit: c.count("limit", pageSize, maxListed)})
	runs := []event.Run{}
	for _, run := range slices.DeleteFunc(found, func(run event.Run) bool { return isSelfConfig(run.BaseConversationID) }) {
		runs = append(runs, summary(run))
	}
	return runs, err
}

func showRun(c call) (any, error) {
	run, ledger, err := c.run()
	if err != nil {
		return nil, err
	}
	stored, err := ledger.Events(replay.EventFilter{RunID: run.ID})
	return map[string]any{"run": summary(run), "steps": buildStepViews(stored)}, err
}

func cancelRun(c call) (any, error) {
	run, _, err := c.run()
	if err == nil {
		_, err = c.agent.Cancel(c.Context(), run.ID)
	}
	return done, err
}
