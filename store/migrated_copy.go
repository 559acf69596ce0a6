package store

import (
	"crypto/rand"
	"fmt"

	"github.com/mono-agent/mono-agent/store/internal/sqlite"
)

// openMigratedCopy returns an in-memory copy of r's ledger, migrated from format version to the current format.
// Only a host migrates the file, because a service that still runs the older release would refuse it afterwards.
func (r *Reader) openMigratedCopy(version int) (*Reader, error) {
	// Connections to the same name in the memdb VFS share one database, which lasts until the last one closes.
	name := "/" + rand.Text()
	migrated := &Reader{db: sqlite.Open(name, "vfs=memdb", r.damage.mapError), damage: r.damage}
	err := migrated.db.Ping()
	if err == nil {
		_, err = r.db.Exec("VACUUM INTO ?", "file:"+name+"?vfs=memdb")
	}
	if err == nil {
		err = migrate(migrated.db, version)
	}
	if err != nil {
		migrated.Close()
		return nil, fmt.Errorf("read %s in format %d: %w; start the agent to upgrade the file", r.damage.path, version, err)
	}
	return migrated, nil
}
