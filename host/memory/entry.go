package memory

import (
	"time"

	"github.com/mono-agent/mono-agent/host/event"
)

// Origin is the host's stamp on an entry. The zero value is an entry that nobody stamped, which everyone may recall.
type Origin struct {
	RunID   string `json:"runId,omitempty"`
	Channel string `json:"channel,omitempty"`
	// Person must be unique across channels, such as "telegram:42".
	Person string `json:"person,omitempty"`
	// Audience is who may recall the entry. Read it through GetAudience, which also handles a stamp that has none.
	Audience event.Audience `json:"audience,omitempty"`
	// Private is set on an entry that is not shared. Audience takes precedence over it.
	Private      bool   `json:"private,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	// Untrusted says that web or tool text fed the entry.
	Untrusted bool `json:"untrusted,omitempty"`
}

// Entry is one remembered line.
type Entry struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Type is note, event or task.
	Type string `json:"type"`
	// Status is open, done, migrated, scheduled, dropped or invalidated. The last two are never recalled.
	Status   string    `json:"status"`
	Created  time.Time `json:"created"`
	Salience float64   `json:"salience"`
	Due      string    `json:"due,omitempty"`
	// Supersedes is the entry that this one replaced.
	Supersedes string `json:"supersedes,omitempty"`
	Origin     Origin `json:"origin,omitzero"`
	// File is relative to the memory folder.
	File string `json:"file,omitempty"`
}

// Hit is an entry that fits a query.
type Hit struct {
	Entry
	Score float64 `json:"score"`
}

// Result is the answer to a query, best first.
type Result struct {
	Hits []Hit `json:"hits"`
	// Degraded says why only the text was searched, where vectors should have been too.
	Degraded string `json:"degraded,omitempty"`
}

// Turn is a finished exchange. Of a cron or webhook turn, only the answer is kept.
type Turn struct {
	Origin   Origin    `json:"origin"`
	Question string    `json:"question,omitempty"`
	Answer   string    `json:"answer,omitempty"`
	At       time.Time `json:"at"`
}

func (e Entry) live() bool { return e.Status != "dropped" && e.Status != "invalidated" }

// Progress hears how far a long step has come. It may be nil.
type Progress func(step string, done, total int)

func (p Progress) of(step string) func(done, total int) {
	return func(done, total int) {
		if p != nil {
			p(step, done, total)
		}
	}
}
