// Package uuidv5 derives name-based UUIDs (RFC 9562, version 5), which the standard library does not provide.
package uuidv5

import (
	"crypto/sha1"
	"uuid"
)

// Derive returns the UUID of name in namespace, as a string. Results are stored, so the algorithm must not change.
func Derive(namespace uuid.UUID, name string) string {
	digest := sha1.Sum(append(namespace[:], name...))
	id := uuid.UUID(digest[:len(namespace)])
	id[6] = id[6]&0x0f | 0x50 // version 5
	id[8] = id[8]&0x3f | 0x80 // RFC 9562 variant
	return id.String()
}
