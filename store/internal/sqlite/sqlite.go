// Package sqlite opens the SQLite connections of the ledger and the memory index with the settings that they share.
package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"net/url"

	"github.com/mattn/go-sqlite3"
)

// On macOS fsync leaves data in the drive's cache, and only F_FULLFSYNC survives a power failure; other systems ignore
// both fullfsync pragmas. secure_delete overwrites deleted content with zeros.
const connectionPragmas = `PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON; PRAGMA secure_delete = ON`

var sqliteDriver = &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error {
	_, err := conn.Exec(connectionPragmas, nil)
	return err
}}

// Open returns a connection pool for the absolute path. options is a go-sqlite3 query string.
// If mapError is not nil, it replaces the error of every connect, query, statement and row.
func Open(path, options string, mapError func(error) error) *sql.DB {
	uri := url.URL{Scheme: "file", Path: path, RawQuery: options}
	return sql.OpenDB(connector{uri.String(), mapError})
}

type errorMapper func(error) error

// apply passes nil and io.EOF through, because database/sql compares them by identity.
func (mapError errorMapper) apply(err error) error {
	if mapError == nil || err == nil || err == io.EOF { //nolint:errorlint // the driver returns io.EOF unwrapped
		return err
	}
	return mapError(err)
}

type connector struct {
	dsn      string
	mapError errorMapper
}

func (connector) Driver() driver.Driver { return sqliteDriver }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	conn, err := sqliteDriver.Open(c.dsn)
	if err != nil {
		return nil, c.mapError.apply(err)
	}
	return connection{conn.(*sqlite3.SQLiteConn), c.mapError}, nil
}

type connection struct {
	*sqlite3.SQLiteConn
	mapError errorMapper
}

func (c connection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.SQLiteConn.ExecContext(ctx, query, args)
	return result, c.mapError.apply(err)
}

func (c connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	result, err := c.SQLiteConn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, c.mapError.apply(err)
	}
	return rows{result, c.mapError}, nil
}

type rows struct {
	driver.Rows
	mapError errorMapper
}

func (r rows) Next(dest []driver.Value) error { return r.mapError.apply(r.Rows.Next(dest)) }
