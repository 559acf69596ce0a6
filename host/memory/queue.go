package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/memory/internal/extract"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	intakeDir     = ".capture-intake"
	itemsDir      = intakeDir + "/turns"
	receiptsDir   = intakeDir + "/settled"
	containersDir = intakeDir + "/containers"

	maxAttempts          = 16
	firstWait, limitWait = time.Minute, 6 * time.Hour

	// kept is the receipt of a turn that reached memory.
	kept = "kept"
)

// item is a queued turn. Each answer of the model is stored in it before it is acted on.
type item struct {
	ID       string    `json:"id"`
	Turn     Turn      `json:"turn"`
	Attempts int       `json:"attempts,omitempty"`
	Next     time.Time `json:"next,omitzero"`
	Error    string    `json:"error,omitempty"`
	// Facts is nil until they have been extracted.
	Facts []extract.Fact `json:"facts"`
	Plan  *change        `json:"plan,omitempty"`

	unreadable bool
}

func itemFile(id string) string    { return itemsDir + "/" + path.Base(id) + ".json" }
func receiptFile(id string) string { return receiptsDir + "/" + path.Base(id) }

func (it item) dead() bool { return it.Attempts >= maxAttempts || it.unreadable }

// retryDelay is the backoff after the item's last failed attempt.
func (it item) retryDelay() time.Duration {
	return retry.Policy{InitialDelay: firstWait, MaxDelay: limitWait}.ComputeDelay(min(it.Attempts-1, maxAttempts))
}

// isDelayed is false for a Next that is further ahead than retryDelay, since the clock has then been set back.
func (it item) isDelayed(now time.Time) bool {
	return it.Next.After(now) && it.Next.Sub(now) <= it.retryDelay()
}

func (d *draft) queue(it item) {
	d.putText(itemFile(it.ID), strings.TrimSpace(string(asJSON(it))))
	if d.m.exists(receiptFile(it.ID)) {
		d.put(receiptFile(it.ID), nil)
	}
}

// settle leaves a receipt in the place of a turn, which keeps it from being queued again.
func (d *draft) settle(id, outcome string) {
	d.putText(receiptFile(id), outcome)
	if d.m.exists(itemFile(id)) {
		d.put(itemFile(id), nil)
	}
}

func (m *Memory) item(id string) (it item, found bool) {
	err := readJSON(m.path(itemFile(id)), &it)
	if err != nil || it.ID != id {
		it = item{ID: id, Error: "its file is damaged", unreadable: true}
	}
	return it, !errors.Is(err, fs.ErrNotExist)
}

// items returns the queue, oldest first.
func (m *Memory) items() ([]item, error) {
	names, err := m.names(itemsDir, ".json")
	var items []item
	for _, name := range names {
		if it, found := m.item(strings.TrimSuffix(path.Base(name), ".json")); found {
			items = append(items, it)
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return a.Turn.At.Compare(b.Turn.At) })
	return items, err
}

func (m *Memory) saveItem(it item) error { return m.writeFile(m.path(itemFile(it.ID)), asJSON(it)) }

// withItem runs work under the lock, unless the turn has been forgotten or resolved meanwhile.
func (m *Memory) withItem(ctx context.Context, id string, work func(item) error) error {
	return m.locked(ctx, func() error {
		if it, found := m.item(id); found && !it.unreadable {
			return work(it)
		}
		return nil
	})
}

// Queued describes a turn that waits to be captured. It holds none of the turn's text.
type Queued struct {
	ID    string `json:"id"`
	RunID string `json:"runId"`
	// State is due, delayed or dead.
	State    string    `json:"state"`
	Attempts int       `json:"attempts"`
	Since    time.Time `json:"since"`
	Next     time.Time `json:"nextAttemptAt,omitzero"`
	// Decided says that the model's decisions are stored, and have only to be written.
	Decided bool   `json:"decided"`
	Error   string `json:"error,omitempty"`
}

// Inspect lists the queue. An id, the start of one or a run's id picks one turn.
func (m *Memory) Inspect(id string) ([]Queued, error) {
	items, err := m.pick(id)
	queued := []Queued{}
	for _, it := range items {
		q := Queued{it.ID, it.Turn.Origin.RunID, "due", it.Attempts, it.Turn.At, it.Next, it.Plan != nil, it.Error}
		if it.dead() {
			q.State, q.Next = "dead", time.Time{}
		} else if it.isDelayed(m.now()) {
			q.State = "delayed"
		}
		queued = append(queued, q)
	}
	return queued, err
}

func (m *Memory) pick(id string) ([]item, error) {
	items, err := m.items()
	if id == "" || err != nil {
		return items, err
	}
	items = slices.DeleteFunc(items, func(it item) bool { return !strings.HasPrefix(it.ID, id) && it.Turn.Origin.RunID != id })
	switch len(items) {
	case 0:
		return nil, fmt.Errorf("the queued turn %q was %w; `mono-agent memory inspect` lists them", textutil.Truncate(id, 80), ErrNotFound)
	case 1:
		return items, nil
	}
	return nil, fmt.Errorf("%d queued turns start with %q; give more of the id", len(items), id)
}

// Retry makes a dead or delayed turn due, with all its attempts. With no id it takes every such turn.
func (m *Memory) Retry(ctx context.Context, id string) (retried []string, err error) {
	retried = []string{}
	err = m.locked(ctx, func() error {
		items, err := m.pick(id)
		var c change
		for _, it := range items {
			if it.unreadable && id != "" {
				return fmt.Errorf("%s is damaged; give it up with `mono-agent memory resolve`", m.path(itemFile(it.ID)))
			}
			if it.Attempts > 0 {
				it.Attempts, it.Next = 0, time.Time{}
				c.Queue, retried = append(c.Queue, it), append(retried, it.ID)
			}
		}
		if err != nil || len(retried) == 0 {
			return err
		}
		return m.commit(ctx, c)
	})
	return retried, err
}

// Resolve gives a queued turn up for good, and returns its whole id.
func (m *Memory) Resolve(ctx context.Context, id, reason string) (resolved string, err error) {
	if err := checkReason(reason); err != nil {
		return "", err
	}
	err = m.locked(ctx, func() error {
		items, err := m.pick(cmp.Or(id, " "))
		if err != nil {
			return err
		}
		if resolved = items[0].ID; items[0].Plan != nil {
			return errors.New("the model has already decided on this turn; write its decisions with `mono-agent memory adopt-replay`")
		}
		return m.commit(ctx, change{Settle: map[string]string{resolved: "resolved " + reason}})
	})
	return resolved, err
}

// checkReason takes only a label, since a reason outlives the text that it is about.
func checkReason(reason string) error {
	if reason == "" || len(reason) > 64 || strings.Trim(strings.ToLower(reason), "abcdefghijklmnopqrstuvwxyz0123456789_-. ") != "" {
		return errors.New("the reason must be a label of up to 64 letters, digits, spaces, dashes or underscores, such as noise_cleanup")
	}
	return nil
}

// AdoptReplay finishes an interrupted write, and writes the stored decisions of every queued turn, dead or not.
// It calls no model, and returns the ids of the turns.
func (m *Memory) AdoptReplay(ctx context.Context, progress Progress) (adopted []string, err error) {
	if err := m.localOnly("adopt-replay"); err != nil {
		return nil, err
	}
	adopted = []string{}
	err = m.locked(ctx, func() error {
		items, err := m.items()
		if err = errors.Join(err, m.finishInterrupted(ctx)); err != nil {
			return err
		}
		for _, it := range items {
			if it.Plan == nil {
				continue
			}
			if err := m.commit(ctx, *it.Plan); err != nil {
				return err
			}
			adopted = append(adopted, it.ID)
		}
		return m.onIndex(ctx, progress, ready)
	})
	return adopted, err
}
