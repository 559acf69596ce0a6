package memory

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mono-agent/mono-agent/host/memory/internal/lines"
)

// Selection says what Erase removes.
type Selection struct {
	// Match selects entries, in memory's files and in backups. It gets a queued turn as that turn's summary entry.
	Match func(Entry) bool
	// RunIDs and DocumentIDs select Supermemory documents by id, since ListEntries omits those that the service is still processing.
	RunIDs, DocumentIDs []string
	// RetainedBackup is the path of a backup that Erase does not delete.
	RetainedBackup string
}

// IsSummary reports whether the entry is the text of a turn, and not a single fact.
func (e Entry) IsSummary() bool {
	return e.ID == summaryID(e.Origin.RunID) || strings.HasPrefix(e.Text, "Assistant: ") ||
		strings.HasPrefix(e.Text, "User: ") && strings.Contains(e.Text, " — Assistant: ")
}

// ListEntries returns the entries of every audience and status, including those in audit/.
func (m *Memory) ListEntries(ctx context.Context) (entries []Entry, err error) {
	if m.remote != nil {
		entries, _, err = m.recentRemote(ctx, math.MaxInt)
		return entries, err
	}
	err = m.locked(ctx, func() (err error) {
		entries, err = m.readAllEntries()
		return err
	})
	return entries, err
}

func (m *Memory) readAllEntries() (entries []Entry, err error) {
	names, err := m.allEntryFiles()
	for _, name := range names {
		fileEntries, _ := m.readEntries(name)
		for _, entry := range fileEntries {
			entries = append(entries, entry.Entry)
		}
	}
	return entries, err
}

// NewPlan returns the Plan with which Apply removes exactly entries.
func (m *Memory) NewPlan(entries []Entry, reason string) Plan {
	plan := Plan{Schema: planSchema, Created: m.now(), Reason: reason, Digest: digestOf(entries)}
	for _, entry := range entries {
		plan.IDs = append(plan.IDs, entry.ID)
	}
	return plan
}

// GetPlanEntries returns the entries that Apply would remove, which are none if plan has been applied.
func (m *Memory) GetPlanEntries(ctx context.Context, plan Plan) (entries []Entry, err error) {
	if m.remote != nil {
		_, entries, err = m.documents(ctx, plan.IDs)
		if errors.Is(err, ErrNotFound) {
			return nil, nil
		}
		return entries, err
	}
	entries, err = m.ListEntries(ctx)
	return slices.DeleteFunc(entries, func(entry Entry) bool { return !slices.Contains(plan.IDs, entry.ID) }), err
}

// Erase removes the selected entries with their index rows, vectors and graph records, drops the selected queued turns,
// and deletes each backup that holds either. It makes no backup, and is idempotent.
func (m *Memory) Erase(ctx context.Context, selection Selection) error {
	err := m.locked(ctx, func() error {
		entries, err := m.readAllEntries()
		if err != nil {
			return err
		}
		items, err := m.items()
		if err != nil {
			return err
		}
		removal := change{Settle: map[string]string{}, ForgetExactly: true}
		for _, entry := range entries {
			if selection.Match(entry) {
				removal.Forget = append(removal.Forget, entry.ID)
			}
		}
		for _, queued := range items {
			if selection.Match(queued.toSummary()) {
				removal.Settle[queued.ID] = "forgotten"
			}
		}
		if len(removal.Forget)+len(removal.Settle) > 0 {
			err = m.commit(ctx, removal)
		} else {
			err = m.finishInterrupted(ctx)
		}
		return errors.Join(err, m.deleteBackups(selection))
	})
	if err != nil || m.remote == nil {
		return err
	}
	return m.eraseRemote(ctx, selection)
}

func (it item) toSummary() Entry {
	texts := []string{it.Turn.Question, it.Turn.Answer}
	for _, fact := range it.Facts {
		texts = append(texts, fact.Text)
	}
	return Entry{ID: summaryID(it.Turn.Origin.RunID), Text: strings.Join(texts, "\n"), Created: it.Turn.At, Origin: it.Turn.Origin}
}

func (m *Memory) deleteBackups(selection Selection) error {
	files, err := os.ReadDir(m.backups)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		var content backup
		path := filepath.Join(m.backups, file.Name())
		if path != selection.RetainedBackup && readJSON(path, &content) == nil && slices.ContainsFunc(content.listEntries(), selection.Match) {
			err = errors.Join(err, removeFile(path))
		}
	}
	return err
}

func (b backup) listEntries() (entries []Entry) {
	for _, removed := range b.Cuts {
		parsed, _ := parseEntries(removed.File, &lines.File{Lines: removed.Lines})
		for _, entry := range parsed {
			entries = append(entries, entry.Entry)
		}
	}
	for _, queued := range b.Queue {
		entries = append(entries, queued.toSummary())
	}
	for _, document := range b.Documents {
		entries = append(entries, fromDocument(document))
	}
	return entries
}

func (m *Memory) eraseRemote(ctx context.Context, selection Selection) error {
	// The worker holds this lock during an upload, which would otherwise create a document after its deletion.
	worker := flock.New(m.path(workDir+"/worker.lock"), flock.SetPermissions(0o600))
	if _, err := worker.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer worker.Close()
	ids := slices.Clone(selection.DocumentIDs)
	entries, err := m.ListEntries(ctx)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if selection.Match(entry) && !slices.Contains(ids, entry.ID) {
			ids = append(ids, entry.ID)
		}
	}
	for _, runID := range selection.RunIDs {
		// upload sets this custom id, which the service accepts in place of a document id.
		ids = append(ids, digest(runID))
	}
	return m.deleteDocuments(ctx, ids)
}
