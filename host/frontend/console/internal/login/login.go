// Package login turns one-time codes into browser sessions.
//
// Each secret is an empty file named by its digest, with its age in the file's time. So a command can issue a code
// with no word to the server, sessions outlast a restart, and reading the folder gives nothing away.
package login

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	// CodeLife is how long a code works for, once.
	CodeLife = 15 * time.Minute
	// sessionLife counts from the last use.
	sessionLife = 30 * 24 * time.Hour
	renewAfter  = time.Hour
)

// ErrBadCode refuses a code that is unknown, used or old.
var ErrBadCode = errors.New("this login link has been used, or has expired; `mono-agent web status` prints a new one")

// Book is the folder of codes and sessions.
type Book string

func (b Book) codes() secrets    { return secrets{filepath.Join(string(b), "codes"), CodeLife} }
func (b Book) sessions() secrets { return secrets{filepath.Join(string(b), "sessions"), sessionLife} }

// NewCode returns a code for Redeem.
func (b Book) NewCode() (string, error) { return b.codes().issue() }

// Redeem spends a code, and returns the token of a new session.
func (b Book) Redeem(code string) (string, error) {
	// Of two that race, one removes the file.
	if _, live := b.codes().age(code); !live || os.Remove(b.codes().path(code)) != nil {
		return "", ErrBadCode
	}
	return b.sessions().issue()
}

// Valid reports whether a token is that of a session, and keeps the session alive.
func (b Book) Valid(token string) bool {
	age, live := b.sessions().age(token)
	if live && age > renewAfter {
		_ = os.Chtimes(b.sessions().path(token), time.Time{}, time.Now()) // unrenewed, it only ends sooner
	}
	return live
}

// End signs a session out.
func (b Book) End(token string) error { return os.Remove(b.sessions().path(token)) }

type secrets struct {
	dir  string
	life time.Duration
}

func (s secrets) path(secret string) string {
	return filepath.Join(s.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(secret))))
}

func (s secrets) age(secret string) (age time.Duration, live bool) {
	info, err := os.Stat(s.path(secret))
	if err != nil {
		return 0, false
	}
	age = time.Since(info.ModTime()).Abs() // a clock that is set back must not extend the lifetime without bound
	return age, age < s.life
}

func (s secrets) issue() (string, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(s.dir) // what is not swept now is refused all the same
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()).Abs() >= s.life {
			_ = os.Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
	secret := rand.Text()
	return secret, os.WriteFile(s.path(secret), nil, 0o600)
}
