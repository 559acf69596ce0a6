package health

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

const stateNoteKey = "health"

// state is the part of a Monitor that survives a restart.
type state struct {
	// Routes is keyed by route reference.
	Routes map[string]routeFailure `json:"routes"`
	// Refusals is keyed by the channel and source of the refused run.
	Refusals map[string]refusal `json:"refusals"`
	// Episodes is keyed by problem.key.
	Episodes map[string]episode `json:"episodes"`
	// NoticeTimes maps a problem kind to the start times of its notified episodes within noticeWindow.
	NoticeTimes map[string][]time.Time `json:"noticeTimes"`
}

// episode is one uninterrupted occurrence of a problem.
type episode struct {
	Since         time.Time `json:"since"`
	NotifiedChats []string  `json:"notifiedChats"`
}

func (m *Monitor) loadState() {
	m.state = state{
		Routes: map[string]routeFailure{}, Refusals: map[string]refusal{},
		Episodes: map[string]episode{}, NoticeTimes: map[string][]time.Time{},
	}
	if _, err := m.Ledger.Note(stateNoteKey, &m.state); err != nil {
		m.Log.Warn("cannot read the health state", "error", err)
	}
}

// saveState writes the state if it is dirty.
func (m *Monitor) saveState() error {
	m.mu.Lock()
	if !m.isDirty {
		m.mu.Unlock()
		return nil
	}
	m.isDirty = false
	data, err := json.Marshal(m.state, jsontext.AllowInvalidUTF8(true))
	m.mu.Unlock()
	if err == nil {
		err = m.Ledger.SetNote(stateNoteKey, jsontext.Value(data))
	}
	if err != nil {
		m.mu.Lock()
		m.isDirty = true
		m.mu.Unlock()
	}
	return err
}

// updateEpisodes opens an episode for each new problem, and closes those whose key is not in problems.
func (m *Monitor) updateEpisodes(problems []problem) {
	m.mu.Lock()
	previous := m.state.Episodes
	m.state.Episodes = map[string]episode{}
	var opened []problem
	for _, current := range problems {
		entry, isOpen := previous[current.key]
		if !isOpen {
			entry.Since = m.Now().UTC()
			opened = append(opened, current)
		}
		m.state.Episodes[current.key] = entry
		delete(previous, current.key)
	}
	hasChanged := len(opened) > 0 || len(previous) > 0
	m.isDirty = m.isDirty || hasChanged
	m.mu.Unlock()

	if hasChanged {
		m.Publish(event.Event{ConversationID: event.HealthConversationID, At: m.Now().UTC(), Fact: event.HealthChanged{}})
	}
	for _, current := range opened {
		log := m.Log
		if current.quotedRunID != "" {
			log = log.With("run", current.quotedRunID)
		}
		log.Warn("the agent is degraded", "kind", current.Kind, "cause", current.Cause, "fix", current.Fix)
	}
	for _, key := range slices.Sorted(maps.Keys(previous)) {
		m.Log.Info("a health problem has cleared", "problem", key)
	}
}
