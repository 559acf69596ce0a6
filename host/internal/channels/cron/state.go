package cron

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"uuid"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
)

const (
	notePrefix = Name + "/job/"
	timeFormat = "Mon 2006-01-02 15:04 MST"
	// checkFailed is the failure kind of a when command that neither ran nor skipped its tick.
	checkFailed event.FailureKind = "when_failed"
)

// state is a job's note in the ledger. The write that moves Through past a tick also puts the tick in Checking,
// Quiet or Owed, so no crash can lose it or count it twice.
type state struct {
	// Override, if set, is the opposite of the config's enabled key.
	Override *bool `json:"override,omitempty"`
	// Armed is the expression and zone that Through was counted under. It is empty while the job is off.
	Armed   string    `json:"armed,omitempty"`
	Through time.Time `json:"through,omitzero"`
	// Epoch identifies the last clock setback after which the job ran again at times that it had already passed.
	Epoch int64 `json:"epoch,omitempty"`

	// Checking is the request whose when command has started.
	Checking *event.Request `json:"checking,omitempty"`
	// Quiet is the latest row of ticks with nothing to do. It becomes one record when it ends.
	Quiet span `json:"quiet,omitzero"`
	// Owed is what the ledger may not have yet. Dedupe keys make it safe to hand over again.
	Owed []record `json:"owed,omitempty"`
}

// record is a request to submit, or to settle if it has an End.
type record struct {
	Request event.Request   `json:"request"`
	End     *event.Finished `json:"end,omitempty"`
}

// span is some ticks in a row. It is the metadata of their record.
type span struct {
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Ticks  int       `json:"ticks"`
	Manual bool      `json:"manual,omitempty"`
	Epoch  int64     `json:"epoch,omitempty"`
}

func (s span) dedupeKey() string {
	key := s.First.UTC().Format(time.RFC3339)
	if s.Epoch != 0 {
		key += fmt.Sprintf("-%d", s.Epoch)
	}
	return key
}

func (s span) with(tick time.Time) span {
	if s.Ticks == 0 {
		s.First = tick
	}
	s.Last, s.Ticks = tick, s.Ticks+1
	return s
}

func (s span) String() string {
	if s.Ticks == 1 {
		return "the tick of " + s.First.Format(timeFormat)
	}
	return fmt.Sprintf("%d ticks from %s to %s", s.Ticks, s.First.Format(timeFormat), s.Last.Format(timeFormat))
}

func spanOf(req event.Request) (ticks span) {
	_ = json.Unmarshal(req.Metadata, &ticks) // a request that came another way has none
	return ticks
}

// requestFor names some ticks of a job. It has no text yet.
func requestFor(id string, ticks span) event.Request {
	metadata, _ := json.Marshal(ticks) // plain values
	return event.Request{
		ID: uuid.New().String(), Channel: Name, Source: id, ConversationID: ownConversation(id),
		DedupeKey: ticks.dedupeKey(), Metadata: metadata,
	}
}

// unanswered is the record of a request that no model will see.
func unanswered(req event.Request, text string, end event.Finished) record {
	req.ConversationID, req.Text, req.Background, req.Model, req.Effort = ownConversation(req.Source), text, "", "", ""
	return record{req, &end}
}

func failed(req event.Request, status event.Status, kind event.FailureKind, cause string) record {
	return unanswered(req, req.Text, event.Finished{Status: status, FailureKind: kind, Error: cause})
}

func dropped(id string, ticks span, verb string, kind event.FailureKind, cause string) record {
	return unanswered(requestFor(id, ticks), verb+" "+ticks.String(), event.Finished{Status: event.Cancelled, FailureKind: kind, Error: cause})
}

func missed(id string, ticks span) record {
	return dropped(id, ticks, "Missed", client.CronMissed, "the agent was stopped or the machine was asleep; only the latest tick is caught up")
}

func overlapped(id string, tick span) record {
	return dropped(id, tick, "Skipped", client.CronSkippedOverlap, "the job was still running")
}

func nothingToDo(req event.Request) record {
	return unanswered(req, "Nothing to do at "+spanOf(req).String(), event.Finished{Status: event.Succeeded})
}

// owe keeps the records in order, so a quiet row ends before any other.
func (s *state) owe(id string, records ...record) {
	if s.Quiet.Ticks > 0 {
		s.Owed, s.Quiet = append(s.Owed, nothingToDo(requestFor(id, s.Quiet))), span{}
	}
	s.Owed = append(s.Owed, records...)
}

func (s state) enabled(job config.CronJob) bool {
	if s.Override != nil {
		return *s.Override
	}
	return job.Enabled
}

// override forgets where the job was when it changes, so that nothing from while it was off counts as missed.
func (s *state) override(job config.CronJob, enabled bool) {
	if s.enabled(job) != enabled {
		s.Armed = ""
	}
	if s.Override = &enabled; enabled == job.Enabled {
		s.Override = nil
	}
}

func armedAs(job config.CronJob) string {
	return strings.Join(append(strings.Fields(job.Expression), job.Timezone), " ")
}
