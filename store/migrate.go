package store

import (
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
)

// A released migration is never edited: a change to the schema is a new file.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

func migrations() []string {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // the pattern is valid
	return names
}

func schemaVersion() int { return len(migrations()) }

func readVersion(db *sql.DB, path string) (int, error) {
	var version int
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return 0, explain(err, path)
	}
	if version > schemaVersion() || version < 0 {
		return 0, fmt.Errorf("%s has format %d and this release reads up to %d; upgrade mono-agent (the file was not changed)",
			path, version, schemaVersion())
	}
	return version, nil
}

func migrate(db querier, from int) error { return applyMigrations(db, from, schemaVersion()) }

// applyMigrations upgrades db from format version from to version to.
func applyMigrations(db querier, from, to int) error {
	for i, name := range migrations()[from:to] {
		script, err := migrationFiles.ReadFile(name)
		if err != nil {
			return err
		}
		if _, err := db.Exec(fmt.Sprintf("%s; PRAGMA user_version = %d", script, from+i+1)); err != nil {
			return fmt.Errorf("apply %s: %w", name, err)
		}
	}
	return nil
}
