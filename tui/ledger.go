package tui

import hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"

// readLedger calls query with the ledger of the session's agent.
func readLedger[T any](s *session, query func(hostreplay.Ledger) (T, error)) (T, error) {
	return hostreplay.Read(s.config.Path, query)
}
