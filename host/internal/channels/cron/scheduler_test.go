package cron

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t testing.TB, settings string) *config.Config {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, config.FileName), []byte(`{"runtime": {"model": "ollama:m"}, `+settings+`}`), 0o600))
	return must(config.Load(config.Options{Path: dir}))
}

// rationed is an agent on a real ledger that takes a number of writes and refuses the rest. Its runs end at once.
type rationed struct {
	channel.Agent
	ledger *store.Ledger
	writes atomic.Int64
	clock  atomic.Int64
}

func newRationed(t testing.TB) *rationed {
	a := &rationed{ledger: must(store.Open(t.TempDir(), store.Options{}))}
	t.Cleanup(func() { a.ledger.Close() })
	a.writes.Store(1 << 30)
	a.clock.Store(time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC).Unix())
	return a
}

func (a *rationed) Note(key string, into any) (bool, error)            { return a.ledger.Note(key, into) }
func (a *rationed) NoteKeys(prefix string) ([]string, error)           { return a.ledger.NoteKeys(prefix) }
func (a *rationed) Unfinished(context.Context, string) []event.Request { return nil }

func (a *rationed) SetNote(key string, value any) error {
	if a.writes.Add(-1) < 0 {
		return errors.New("the disk is full")
	}
	return a.ledger.SetNote(key, value)
}

func (a *rationed) Submit(_ context.Context, req event.Request) (event.Run, error) {
	return a.accept(req, event.Started{}, event.Finished{Status: event.Succeeded})
}

func (a *rationed) Settle(_ context.Context, req event.Request, end event.Finished) (event.Run, error) {
	return a.accept(req, end)
}

func (a *rationed) accept(req event.Request, facts ...event.Fact) (event.Run, error) {
	if a.writes.Add(-1) < 0 {
		return event.Run{}, channel.ErrStorage
	}
	return a.ledger.Accept(req, req.ConversationID, facts...)
}

func (a *rationed) schedule(cfg *config.Config, exitCode func() int) *Scheduler {
	s := New(Options{
		Config: func() *config.Config { return cfg }, Ledger: a.ledger.Reader, Log: slog.New(slog.DiscardHandler),
		Now: func() time.Time { return time.Unix(a.clock.Load(), 0) }, Redact: func(text string) string { return text },
		Shell: func(context.Context, string) (process.Result, error) {
			return process.Result{Exit: process.Exit{Code: exitCode()}}, nil
		},
	})
	s.Start(context.Background(), a)
	s.Schedule()
	s.checks.Wait()
	return s
}

func (a *rationed) pass(s *Scheduler, minutes int) {
	a.clock.Add(60 * int64(minutes))
	s.Poll()
	s.checks.Wait()
}

func TestEveryTickIsCountedOnceWhereverWritesStop(t *testing.T) {
	a, round := newRationed(t), 0
	rapid.Check(t, func(r *rapid.T) {
		round++
		id, when := fmt.Sprint("job", round), rapid.SampledFrom([]string{"", "check"}).Draw(r, "when")
		cfg := load(t, fmt.Sprintf(`"cron": {"jobs": [{"id": %q, "expression": "* * * * *", "prompt": "Go", "when": %q}]}`, id, when))
		var code, commands atomic.Int64
		exit := func() int { commands.Add(1); return int(code.Load()) }
		s, due := a.schedule(cfg, exit), 0
		for range 6 {
			code.Store(rapid.SampledFrom([]int64{1, 1, 0, 2}).Draw(r, "exit code"))
			a.writes.Store(rapid.Int64Range(0, 7).Draw(r, "writes"))
			minutes := rapid.IntRange(0, 3).Draw(r, "minutes")
			a.pass(s, minutes)
			if due += minutes; rapid.Bool().Draw(r, "crash") {
				must(0, s.Stop(t.Context()))
				a.writes.Store(rapid.Int64Range(0, 7).Draw(r, "writes at the start"))
				s = a.schedule(cfg, exit)
			}
		}
		a.writes.Store(1 << 30)
		a.pass(s, 0)
		must(0, s.Stop(t.Context()))
		counted, checked := 0, 0
		for _, tick := range must(History(a.ledger.Reader, id, 0)) {
			if counted += tick.Ticks; tick.Outcome != client.CronMissed && when != "" {
				checked += tick.Ticks
			}
		}
		if counted != due || int(commands.Load()) != checked {
			r.Fatalf("%d ticks were due and %d commands ran; the ledger has %d and %d", due, commands.Load(), counted, checked)
		}
		must(0, a.ledger.SetNote(notePrefix+id, nil))
	})
}

func TestALedgerThatCannotBeWrittenDegradesTheChannelUntilItCan(t *testing.T) {
	a := newRationed(t)
	s := a.schedule(load(t, `"cron": {"enabled": true, "expression": "* * * * *", "prompt": "Go"}`), nil)
	defer s.Stop(t.Context()) //nolint:errcheck // it has no error to give
	a.writes.Store(0)
	a.pass(s, 1)
	during := s.Status()
	a.writes.Store(100)
	if a.pass(s, 0); during.State != channel.Degraded || !strings.Contains(during.Detail, "disk is full") || s.Status().State != channel.Running {
		t.Errorf("status was %+v, and is %+v", during, s.Status())
	}
}

func TestAQuietRowBecomesARunEachDay(t *testing.T) {
	a := newRationed(t)
	s := a.schedule(load(t, `"cron": {"enabled": true, "expression": "0 */6 * * *", "prompt": "Go", "when": "check"}`), func() int { return 1 })
	defer s.Stop(t.Context()) //nolint:errcheck // it has no error to give
	for range 9 {
		a.pass(s, 6*60)
	}
	if runs := must(a.ledger.Runs(store.RunFilter{})); len(runs) != 2 || !strings.HasPrefix(runs[0].Preview, "Nothing to do at 4 ticks from Tue 2026-03-03 12:00") {
		t.Errorf("runs = %+v", runs)
	}
}

func TestNoTimerRunsWithoutAnEnabledJob(t *testing.T) {
	if s := newRationed(t).schedule(load(t, `"cron": {"expression": "* * * * *", "prompt": "Go"}`), nil); s.timer != nil {
		t.Error("a timer was set")
	}
}

func TestDestinationsThatCannotBeReachedAreWarnings(t *testing.T) {
	const telegram = `"telegram": {"enabled": true, "allowedChatIds": ["42"]}`
	for _, tc := range []struct{ chats, to, want string }{
		{telegram, "", ""},
		{telegram, "telegram:42:7", ""},
		{telegram, "telegram:43", "add 43 to telegram.allowedChatIds"},
		{telegram, "slack:C1", "slack is off"},
		{telegram, "mail:me", "no Telegram or Slack chat"},
		{telegram, "web:", "write web:new"},
		{`"slack": {"enabled": true, "allowAllChannels": true}`, "slack:C1:1.2", ""},
		{telegram + `, "slack": {"enabled": true, "allowedChannelIds": ["C1"]}`, "", "set notifyConversationId"},
	} {
		status := Expected(load(t, tc.chats+`, "cron": {"enabled": true, "expression": "0 9 * * *", "prompt": "Go", "notify": true, "notifyConversationId": "`+tc.to+`"}`))
		if status.State != channel.Running || !strings.Contains(status.Detail, tc.want) || (status.Detail == "") != (tc.want == "") {
			t.Errorf("%s: %+v, want %q", tc.to, status, tc.want)
		}
	}
}

func TestAJobWithoutNotifySendsOnlyItsFailuresToTheOneAllowedChat(t *testing.T) {
	cfg := load(t, `"telegram": {"enabled": true, "allowedChatIds": ["42"]}, "cron": {"expression": "0 9 * * *", "prompt": "Go"}`)
	if to := destination(cfg, cfg.CronJobs()[0]); to.ConversationID != "telegram:42" || to.PostsAnswer() || to.Failures.CooldownMs != (6*time.Hour).Milliseconds() {
		t.Errorf("destination = %+v", to)
	}
}

func BenchmarkIdlePollOf64Jobs(b *testing.B) {
	var jobs []string
	for i := range 64 {
		jobs = append(jobs, fmt.Sprintf(`{"id": "job%d", "expression": "H 9 * * *", "prompt": "Go"}`, i))
	}
	s := newRationed(b).schedule(load(b, `"cron": {"jobs": [`+strings.Join(jobs, ",")+`]}`), nil)
	defer s.Stop(b.Context()) //nolint:errcheck // it has no error to give
	for b.Loop() {
		s.Poll()
	}
}
