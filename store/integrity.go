package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// jsonColumns lists, by table, the columns that hold JSON. SQLite has no checksums, so a zeroed last overflow page
// passes its own check and is detectable only as invalid JSON.
var jsonColumns = map[string][]string{
	"events": {"data"}, "inbox": {"request"}, "notes": {"value"}, "outbox": {"parts", "extras"},
	"prefixes": {"body"}, "tasks": {"task", "record"},
}

// buildValidRowCondition returns the SQL condition that every JSON column of table is valid or empty.
func buildValidRowCondition(table string) string {
	conditions := []string{"1"}
	for _, column := range jsonColumns[table] {
		conditions = append(conditions, fmt.Sprintf("(octet_length(%[1]s) = 0 OR json_valid(%[1]s))", column))
	}
	return strings.Join(conditions, " AND ")
}

// CheckIntegrity reads the whole ledger. For corruption its error matches ErrDamaged.
func (r *Reader) CheckIntegrity(ctx context.Context) error {
	var verdict string
	if err := r.db.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return r.damage.record(errors.New(strings.TrimPrefix(verdict, "*** in database main ***\n")))
	}
	for table := range jsonColumns {
		var invalidCount int
		query := `SELECT count(*) FROM ` + table + ` WHERE NOT (` + buildValidRowCondition(table) + `)`
		if err := r.db.QueryRowContext(ctx, query).Scan(&invalidCount); err != nil {
			return err
		}
		if invalidCount > 0 {
			return r.damage.record(fmt.Errorf("%w in %d rows of table %s", errInvalidJSON, invalidCount, table))
		}
	}
	return nil
}
