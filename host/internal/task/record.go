package task

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// scanPageSize bounds the records that Scan holds in memory.
const scanPageSize = 50

// ErrDamaged marks a stored record that cannot be decoded.
var ErrDamaged = errors.New("damaged")

// Record is the state of a task, stored as JSON. It usually embeds Header.
// A Record with an IsValid() bool method is checked by Decode.
type Record interface {
	// GetTask returns the fields that all kinds share and that front ends display.
	GetTask() event.Task
}

// Header is embedded in a Record with the tag `json:"-"`. Decode fills it from the stored row.
type Header struct{ event.Task }

// GetTask implements Record.
func (h Header) GetTask() event.Task { return h.Task }

func (h *Header) setTask(task event.Task) { h.Task = task }

// Decode returns the record of stored. With ErrDamaged, it still returns the header and the fields that it could decode.
func Decode[R any](stored store.Task) (*R, error) {
	record := new(R)
	if header, ok := any(record).(interface{ setTask(event.Task) }); ok {
		header.setTask(stored.Task)
	}
	if err := json.Unmarshal(stored.Record, record); err != nil {
		return record, fmt.Errorf("the record of %s is %w: %w", stored.ID, ErrDamaged, err)
	}
	if validator, ok := any(record).(interface{ IsValid() bool }); ok && !validator.IsValid() {
		return record, fmt.Errorf("the record of %s is %w", stored.ID, ErrDamaged)
	}
	return record, nil
}

// Load returns the record of the task id, or store.ErrNotFound if no task of kind has that id.
func Load[R any](ledger *store.Reader, kind, id string) (*R, error) {
	stored, err := ledger.Task(id)
	if err != nil {
		return nil, err
	}
	if stored.Kind != kind {
		return nil, store.ErrNotFound
	}
	return Decode[R](stored)
}

// Scan calls visit for each record that matches filter, newest first, and stops at the first error. It ignores filter.Limit.
func Scan[R any](ledger *store.Reader, filter store.TaskFilter, visit func(*R) error) error {
	filter.Limit = scanPageSize
	for {
		page, err := ledger.Tasks(filter)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, stored := range page {
			record, err := Decode[R](stored)
			if err == nil {
				err = visit(record)
			}
			if err != nil {
				return err
			}
			filter.Before = stored.ID
		}
	}
}

// Save stores record durably. If the task has ended and its kind has no Prune function, Save applies the default retention.
func (r *Runner) Save(record Record) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	task := record.GetTask()
	if err := r.Ledger.PutTask(store.Task{Task: task, Record: encoded}); err != nil {
		return err
	}
	if !task.EndedAt.IsZero() && r.getKind(task.Kind).Prune == nil {
		_, err := r.Ledger.PruneTasks(task.Kind, defaultMaxAge, defaultMaxCount)
		r.logPruneError(task.Kind, err)
	}
	return nil
}
