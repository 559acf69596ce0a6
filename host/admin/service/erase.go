package service

import "github.com/mono-agent/mono-agent/host/admin/service/internal/logfile"

// EraseLogLines overwrites each line of the service's log that match selects. The service may be running.
func (s *Service) EraseLogLines(match func(line string) bool) error {
	return logfile.EraseLines(s.LogPath(), match)
}
