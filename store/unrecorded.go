package store

import (
	"os"
	"path/filepath"
)

// An empty file takes no block, so it can be made on a disk that is too full for the ledger.
func (l *Ledger) unrecordedMark(runID string) string { return filepath.Join(l.dir, "failed-"+runID) }

// MarkFailed notes that a run was reported as failed while the ledger could not say so, so that no later host resumes it.
func (l *Ledger) MarkFailed(runID string) error {
	return os.WriteFile(l.unrecordedMark(runID), nil, 0o600)
}

// MarkedFailed reports whether MarkFailed was called for a run.
func (l *Ledger) MarkedFailed(runID string) bool {
	_, err := os.Stat(l.unrecordedMark(runID))
	return err == nil
}

func (l *Ledger) notifiedMarkPath(runID string) string {
	return filepath.Join(l.dir, "notified-"+runID)
}

// MarkNotified notes that the sender of a run has its failure notice, so that no later host posts another.
func (l *Ledger) MarkNotified(runID string) error {
	return os.WriteFile(l.notifiedMarkPath(runID), nil, 0o600)
}

// MarkedNotified reports whether MarkNotified was called for a run.
func (l *Ledger) MarkedNotified(runID string) bool {
	_, err := os.Stat(l.notifiedMarkPath(runID))
	return err == nil
}

func (l *Ledger) inDoubtMarkPath(runID string) string {
	return filepath.Join(l.dir, "in-doubt-"+runID)
}

// MarkNoticeInDoubt is called before a run's failure notice is sent without the outbox, so that any resend is marked as a possible repeat.
func (l *Ledger) MarkNoticeInDoubt(runID string) error {
	return os.WriteFile(l.inDoubtMarkPath(runID), nil, 0o600)
}

// IsNoticeInDoubt reports whether MarkNoticeInDoubt was called for a run.
func (l *Ledger) IsNoticeInDoubt(runID string) bool {
	_, err := os.Stat(l.inDoubtMarkPath(runID))
	return err == nil
}

// Unmark removes the notes once the run's end is recorded.
func (l *Ledger) Unmark(runID string) {
	_ = os.Remove(l.unrecordedMark(runID)) // one that is left names a run that has ended, and does nothing
	_ = os.Remove(l.notifiedMarkPath(runID))
	_ = os.Remove(l.inDoubtMarkPath(runID))
}
