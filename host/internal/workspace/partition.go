package workspace

import (
	"fmt"
	"slices"
)

// Partition is a directory whose entries are accessible one by one.
type Partition struct {
	// Directory is absolute, and need not exist.
	Directory string
	// Allows reports whether the entry with this name, and everything below it, is accessible.
	Allows func(name string) bool
}

// Restrict returns a copy of w that can neither read nor write the entries that partitions do not allow.
func (w *Workspace) Restrict(partitions ...Partition) *Workspace {
	restricted := *w
	restricted.partitions = slices.Concat(w.partitions, partitions)
	return &restricted
}

// newPartitionCheck locates the partitions once, and returns a function that rejects a path in a disallowed entry.
func (w *Workspace) newPartitionCheck() func(path string, target place) error {
	directories := make([]place, len(w.partitions))
	for i, partition := range w.partitions {
		directories[i], _ = locate(partition.Directory) // A loop of links contains no file.
	}
	return func(path string, target place) error {
		for i, directory := range directories {
			if directory.infos == nil {
				continue
			}
			depth := target.depthIn(directory, alike)
			if depth != outside && depth < len(target.names) && !w.partitions[i].Allows(target.names[depth]) {
				return fmt.Errorf("%s is protected: it does not belong to this conversation's audience", path)
			}
		}
		return nil
	}
}
