package store

const runNotePrefix = "run/"

// GetRunNoteKey returns the key of a note that holds text derived from a run. Deleting or rewriting the run deletes the note.
func GetRunNoteKey(runID, name string) string { return runNotePrefix + runID + "/" + name }

func (tx *transaction) deleteRunNotes(runIDs []string) error {
	// '0' follows '/'.
	_, err := tx.Exec(`DELETE FROM notes WHERE key IN (SELECT notes.key FROM json_each(?1) AS run CROSS JOIN notes
		ON notes.key >= ?2 || run.value || '/' AND notes.key < ?2 || run.value || '0')`, encodeList(runIDs), runNotePrefix)
	return err
}
