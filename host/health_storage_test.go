package host_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

func TestStalledOutboxDegradesUntilThePostIsDelivered(t *testing.T) {
	t.Parallel()
	a, chat := newOwnedAgent(t, echo, "")
	// The first retry is due after RetryAfter. The clock then passes the stall age, and later the due time.
	chat.faults = make(chan error, 1)
	chat.faults <- &channel.SendError{Message: "flood control", RetryAfter: time.Hour}
	a.start()
	a.wait(a.submit(toChat("hello")))
	ledger := a.ledger()
	eventually(t, func() bool { return must(ledger.NextPosts())[0].Attempts == 1 })
	a.expectHealthy()

	a.ahead.Store(int64(5 * time.Minute))
	eventually(t, func() bool {
		problems := must(a.Info(a.ctx)).Problems
		return len(problems) == 1 && strings.Contains(problems[0].Cause, "flood control")
	})
	expectText(t, receiveNotice(t, chat), "chat:1", "outbox")
	a.restart()
	a.expectProblem(client.ProblemOutbox, "chat:1")

	a.ahead.Store(int64(2 * time.Hour))
	a.restart()
	eventually(t, func() bool { return must(a.Info(a.ctx)).Health == "ok" })
	a.expectNoticeCount(1)
}

func TestDamagedDatabaseDegradesAcrossARestart(t *testing.T) {
	t.Parallel()
	const pageSize = 4096
	marker := strings.Repeat("overflow ", 500)
	a, chat := newOwnedAgent(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "ok"} }, "")
	a.start()
	a.ask("damaged", strings.Repeat(marker, 8))
	a.stop()
	path := filepath.Join(a.dir, ".mono-agent", store.FileName)
	content := must(os.ReadFile(path))
	for offset := 0; offset < len(content); offset += pageSize {
		if page := content[offset : offset+pageSize]; bytes.Contains(page, []byte(marker[:pageSize-100])) {
			clear(page)
		}
	}
	must(0, os.WriteFile(path, content, 0o600))

	a.start()
	if run, err := a.Submit(a.ctx, request("damaged", "again")); err == nil {
		a.wait(run.ID)
	}
	a.expectProblem(client.ProblemDatabase, "is damaged", "runs salvage")
	expectText(t, receiveNotice(t, chat), "runs salvage")
	a.restart()
	a.expectProblem(client.ProblemDatabase, "runs salvage")
	a.expectNoticeCount(1)
}
