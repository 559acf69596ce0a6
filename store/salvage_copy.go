package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
)

var errSchemaUnreadable = errors.New("the schema is unreadable")

// copyTables fills each table of tx with the readable rows of the same table in source.
// It returns the names of the tables that had unreadable rows.
func copyTables(ctx context.Context, source *sql.DB, tx *transaction) (damagedTables []string, err error) {
	// sqlite_sequence sorts last, so that its original values replace those that the inserts set.
	copiers, err := collect(tx, `SELECT name, wr FROM pragma_table_list
		WHERE schema = 'main' AND type = 'table' AND name != 'sqlite_schema' ORDER BY name = 'sqlite_sequence', name`, nil,
		func(rows *sql.Rows) (*tableCopier, error) {
			copier := &tableCopier{source: source, target: tx}
			return copier, rows.Scan(&copier.table, &copier.withoutRowID)
		})
	if err != nil {
		return nil, err
	}
	for _, copier := range copiers {
		if err := copier.copyTable(ctx); err != nil {
			return nil, fmt.Errorf("copy table %s: %w", copier.table, err)
		}
		if copier.damaged {
			damagedTables = append(damagedTables, copier.table)
		}
	}
	return damagedTables, nil
}

// tableCopier copies the readable rows of one table.
type tableCopier struct {
	source       *sql.DB
	target       *transaction
	table        string
	withoutRowID bool
	columns      []string
	damaged      bool
	lastRowID    int64
}

func (c *tableCopier) copyTable(ctx context.Context) (err error) {
	sourceColumns, err := collect(c.source, `SELECT name FROM pragma_table_info(?)`, []any{c.table}, scanValue[string])
	if err != nil || len(sourceColumns) == 0 {
		return errors.Join(errSchemaUnreadable, err)
	}
	for _, name := range sourceColumns {
		c.columns = append(c.columns, `"`+name+`"`)
	}
	switch {
	case c.table == "sqlite_sequence":
		return c.copySequences()
	case c.withoutRowID:
		return c.copyFromBothEnds(ctx)
	}
	return c.copyByRowID(ctx)
}

// copySequences keeps AUTOINCREMENT from reusing the keys of lost or deleted rows.
func (c *tableCopier) copySequences() error {
	_, err := collect(c.source, `SELECT name, seq FROM sqlite_sequence`, nil, func(rows *sql.Rows) (name string, err error) {
		var lastKey int64
		if err := rows.Scan(&name, &lastKey); err != nil {
			return name, err
		}
		_, err = c.target.Exec(`DELETE FROM sqlite_sequence WHERE name = ?; INSERT INTO sqlite_sequence VALUES (?, ?)`, name, name, lastKey)
		return name, err
	})
	if errors.Is(err, ErrDamaged) {
		return nil
	}
	return err
}

// copyFromBothEnds loses the rows between the first and the last damaged page, since a text key cannot be enumerated.
func (c *tableCopier) copyFromBothEnds(ctx context.Context) error {
	if complete, err := c.copyRows(ctx, ``); complete || err != nil {
		return err
	}
	keyColumns, err := collect(c.target, `SELECT '"' || name || '" DESC' FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk`,
		[]any{c.table}, scanValue[string])
	if err == nil {
		_, err = c.copyRows(ctx, `ORDER BY `+strings.Join(keyColumns, ", "))
	}
	return err
}

// copyByRowID scans forward, and after corruption seeks to later rowids until one is readable. The step is 1 for the
// first 1,000 rowids and then 0.1% of the distance, so it reaches the end of the key space; a backward scan copies the
// rows that a longer step passed.
func (c *tableCopier) copyByRowID(ctx context.Context) error {
	for firstRowID := int64(0); firstRowID < math.MaxInt64/2; {
		previousRowID := c.lastRowID
		complete, err := c.copyRows(ctx, `WHERE rowid >= ? ORDER BY rowid`, firstRowID)
		if err == nil && (complete || c.lastRowID > previousRowID) && firstRowID > previousRowID+1 {
			_, err = c.copyRows(ctx, `WHERE rowid > ? AND rowid < ? ORDER BY rowid DESC`, previousRowID, firstRowID)
		}
		if complete || err != nil {
			return err
		}
		firstRowID = max(firstRowID, c.lastRowID)
		firstRowID += 1 + (firstRowID-c.lastRowID)/1000
	}
	return nil
}

// copyRows copies the rows that clause selects, and reports whether the scan ended without corruption.
func (c *tableCopier) copyRows(ctx context.Context, clause string, args ...any) (complete bool, err error) {
	rowIDColumn := "rowid"
	if c.withoutRowID {
		rowIDColumn = "0"
	}
	columnList := strings.Join(c.columns, ", ")
	query := fmt.Sprintf(`SELECT %s, %s, %s FROM "%s" NOT INDEXED %s`, rowIDColumn, buildValidRowCondition(c.table), columnList, c.table, clause)
	insert := fmt.Sprintf(`INSERT OR IGNORE INTO "%s" (%s) VALUES (?%s)`, c.table, columnList, strings.Repeat(", ?", len(c.columns)-1))
	copyRow := func(rows *sql.Rows) (int64, error) { return c.copyRow(rows, insert) }
	for rowID, err := range stream(ctx, c.source, query, args, copyRow) {
		if errors.Is(err, ErrDamaged) {
			c.damaged = true
			return false, nil
		}
		if err != nil {
			return false, err
		}
		c.lastRowID = max(c.lastRowID, rowID)
	}
	return true, nil
}

// copyRow skips a row with invalid JSON or with a value that violates the table's constraints.
func (c *tableCopier) copyRow(rows *sql.Rows, insert string) (rowID int64, err error) {
	var valid sql.NullBool
	values := make([]any, len(c.columns))
	destinations := []any{&rowID, &valid}
	for i := range values {
		destinations = append(destinations, &values[i])
	}
	if err := rows.Scan(destinations...); err != nil {
		return 0, err
	}
	if valid.Bool {
		if _, err := c.target.Exec(insert, values...); !isConstraintViolation(err) {
			return rowID, err
		}
	}
	c.damaged = true
	return rowID, nil
}
