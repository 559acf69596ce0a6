package health

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/store"
)

// A disk counts as full below minFreeBytes, or below 1% of its size if that is less.
const minFreeBytes = 32 << 20

// RecordWriteError records that a commit failed because of the disk or the file. It does not block.
func (m *Monitor) RecordWriteError(err error) {
	m.mu.Lock()
	isNew := m.writeError == nil
	if !errors.Is(err, store.ErrDamaged) {
		m.writeError = err
	}
	m.mu.Unlock()
	if isNew {
		m.RequestCheck()
	}
}

// probeLedger clears writeError if a write succeeds.
func (m *Monitor) probeLedger() {
	if m.getWriteError() == nil || m.Ledger.SetNote(stateNoteKey+"/probe", m.Now()) != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.writeError = nil
}

func (m *Monitor) getWriteError() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.writeError
}

func (m *Monitor) checkDisk(cfg *config.Config) []problem {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(cfg.StateDir(), &stat); err == nil {
		blockSize := uint64(stat.Bsize)
		if freeBytes := stat.Bavail * blockSize; freeBytes < min(minFreeBytes, stat.Blocks*blockSize/100) {
			return []problem{{key: client.ProblemDisk,
				Kind: client.ProblemDisk, Summary: "disk full",
				Cause: fmt.Sprintf("the disk that holds %s is full, with %d KiB free", cfg.StateDir(), freeBytes>>10),
				Fix:   "Free some space. The agent continues without a restart."}}
		}
	}
	if err := m.getWriteError(); err != nil {
		return []problem{newStorageProblem(client.ProblemDisk, "disk not writable", err)}
	}
	return nil
}

func (m *Monitor) checkDatabase() []problem {
	if err := m.Ledger.Damage(); err != nil {
		return []problem{newStorageProblem(client.ProblemDatabase, "database damaged", err)}
	}
	return nil
}

// newStorageProblem splits a store error, which has the form "cause; fix".
func newStorageProblem(kind, summary string, err error) problem {
	cause, fix, _ := strings.CutLast(err.Error(), "; ")
	fix = cmp.Or(fix, "run `mono-agent validate`")
	return problem{key: kind, Kind: kind, Summary: summary, Cause: cause, Fix: strings.ToUpper(fix[:1]) + fix[1:] + "."}
}
