package host_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/admin/cron"
	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/store"
)

// scheduled is an agent whose clock stands still until the test moves it, with a chat for its owner.
type scheduled struct {
	*agent
	chat *ownerChat
}

// ownerChat is a chat channel that is also shown prompts.
type ownerChat struct {
	*chatChannel
	prompts chan event.Fact
}

func (c *ownerChat) Start(_ context.Context, agent channel.Agent) {
	agent.Attend(c.Name(), func(one event.Event) { c.prompts <- one.Fact })
}

const toOwner = "notifyConversationId: chat:1"

// newScheduled begins on Monday 2026-03-02 at 08:00 UTC.
func newScheduled(t *testing.T, script fakemodel.Script, settings string, faults ...error) scheduled {
	t.Parallel()
	s := scheduled{newFolder(t, script, settings), &ownerChat{newChatChannel(faults...), make(chan event.Fact, 100)}}
	s.options.Now = func() time.Time { return time.Unix(0, s.ahead.Load()) }
	s.options.Channels = []channel.Channel{s.chat}
	s.setClock("03-02 08:00")
	return s
}

func (s scheduled) job(id, expression, prompt string, keys ...string) {
	s.write("cron/"+id+".md", fmt.Sprintf("---\nexpression: %s\n%s\n---\n%s\n", expression, strings.Join(keys, "\n"), prompt))
}

func (s scheduled) setClock(at string) {
	s.ahead.Store(must(time.Parse("2006-01-02 15:04", "2026-"+at)).UnixNano())
}

// jump moves the clock, and reloads so that the scheduler looks at it now and not at its next poll.
func (s scheduled) jump(at string) {
	s.setClock(at)
	must(s.Reload(s.ctx))
}

// tick is jump, and then a wait until nothing is in hand.
func (s scheduled) tick(times ...string) {
	for _, at := range times {
		s.jump(at)
		s.settle()
	}
}

func (s scheduled) settle() {
	eventually(s.t, func() bool {
		return !slices.ContainsFunc(must(s.Cron(s.ctx)).Jobs, func(job client.CronJob) bool {
			return job.Last != nil && job.Last.Delivery == event.DeliveryPending
		})
	})
}

func (s scheduled) ticks() []client.CronTick {
	ledger := must(store.OpenReader(filepath.Join(s.dir, ".mono-agent")))
	defer ledger.Close()
	ticks := must(cron.ListTicks(replay.Ledger{Reader: ledger}, "", 0))
	slices.Reverse(ticks)
	return ticks
}

// expectHistory takes a line for each record, oldest first.
func (s scheduled) expectHistory(want ...string) {
	s.t.Helper()
	var got []string
	for _, tick := range s.ticks() {
		got = append(got, strings.Replace(fmt.Sprintf("%s %s×%d %s", tick.At.Format("01-02 15:04"), tick.Outcome, tick.Ticks, tick.Delivery), "×1 ", " ", 1))
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("history:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (s scheduled) posted() string { return receive(s.t, s.chat.arrived).Text }

func TestCronTicksOnceOnTheDaysThatTheClocksChange(t *testing.T) {
	s := newScheduled(t, echo, "")
	s.job("a", "30 2 * * *", "Go", "timezone: America/New_York")
	s.setClock("03-08 06:00")
	s.start()
	s.tick("03-08 06:59", "03-08 07:00", "03-08 07:30")
	s.job("a", "30 1 * * *", "Go", "timezone: America/New_York")
	s.tick("11-01 05:00", "11-01 05:30", "11-01 06:30", "11-01 07:00")
	s.expectHistory("03-08 03:00 succeeded quiet", "11-01 01:30 succeeded quiet")
}

// Nothing prompts the scheduler here: it has to notice the wall clock by itself.
func TestCronTellsTheModelTheDateInTheJobsZone(t *testing.T) {
	s := newScheduled(t, echo, "")
	s.job("day", "0 22 * * *", "What is on today?", "timezone: Pacific/Pago_Pago")
	s.start()
	expectJobDate := func(parts ...string) {
		t.Helper()
		text := s.lastRequest().Last().Text
		expectText(t, text, parts...)
		if strings.Contains(text, "2026-03-02") {
			t.Errorf("the model was told UTC's date: %s", text)
		}
	}
	s.wait(must(s.RunCron(s.ctx, client.CronRun{Job: "day"})).ID)
	expectJobDate("Sunday 2026-03-01 21:00 SST (-11:00)", "started by the owner at Sun 2026-03-01 21:00")
	s.tick("03-02 09:00")
	expectJobDate("Sunday 2026-03-01 22:00 SST (-11:00)", "due Sun 2026-03-01 22:00")
}

func TestCronCatchesUpOnceAfterSleep(t *testing.T) {
	s := newScheduled(t, echo, "")
	s.job("a", "0 9 * * *", "Go")
	s.start()
	s.setClock("03-04 11:00")
	eventually(t, func() bool { return len(s.model.Requests()) > 0 })
	s.settle()
	s.expectHistory("03-03 09:00 missed×2 quiet", "03-04 09:00 succeeded quiet")
	expectText(t, s.lastRequest().Last().Text, `job "a", due Wed 2026-03-04 09:00 UTC`)
}

func TestCronCatchesUpOnceAfterDowntime(t *testing.T) {
	s := newScheduled(t, fakemodel.Replies(fakemodel.Reply{Hang: true}, fakemodel.Reply{Text: "done"}), "")
	s.job("a", "0 9 * * *", "Go")
	s.start()
	s.jump("03-02 09:00")
	eventually(t, func() bool { return len(s.model.Requests()) == 1 })
	s.stop()
	s.setClock("03-05 10:00")
	s.start()
	s.settle()
	s.tick("03-05 10:01")
	s.restart()
	s.expectHistory("03-02 09:00 interrupted failed", "03-04 09:00 missed×2 quiet", "03-05 09:00 succeeded quiet")
}

func TestCronFirstStartMissesNothing(t *testing.T) {
	s := newScheduled(t, echo, "")
	for i := range 10 {
		s.job(fmt.Sprint("daily-", i), fmt.Sprint(i, " 7 * * *"), "Go")
	}
	s.start()
	s.tick("03-02 08:01")
	s.expectHistory()
	board := must(s.Cron(s.ctx))
	if next := board.Jobs[3]; !board.Scheduling || next.Timezone != "UTC" || next.NextRun.Format(time.RFC3339) != "2026-03-03T07:03:00Z" {
		t.Errorf("board = %+v", board)
	}
}

func TestCronMissesNothingFromBeforeAChange(t *testing.T) {
	enable := func(s scheduled, on bool) { must(s.EnableCron(s.ctx, client.CronSwitch{Job: "a", Enabled: on})) }
	hourly := func(s scheduled) { s.job("a", "0 * * * *", "Go") }
	for name, change := range map[string]struct{ away, back func(scheduled) }{
		"expression": {func(s scheduled) { s.job("a", "0 0 1 1 *", "Go") }, hourly},
		"config":     {func(s scheduled) { s.job("a", "0 * * * *", "Go", "enabled: false") }, hourly},
		"file":       {func(s scheduled) { must(0, os.Remove(filepath.Join(s.dir, "cron/a.md"))) }, hourly},
		"override":   {func(s scheduled) { enable(s, false) }, func(s scheduled) { enable(s, true) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScheduled(t, echo, "")
			hourly(s)
			s.start()
			change.away(s)
			s.tick("03-02 08:01")
			s.stop()
			s.setClock("03-02 12:30")
			if name != "override" {
				change.back(s)
			}
			s.start()
			change.back(s)
			s.tick("03-02 13:00")
			s.expectHistory("03-02 13:00 succeeded quiet")
		})
	}
}

func TestCronRepeatsNoTickWhenTheClockGoesBack(t *testing.T) {
	s := newScheduled(t, echo, "")
	s.job("a", "0 * * * *", "Go")
	s.setClock("12-01 08:30")
	s.start()
	s.tick("03-02 08:30", "03-02 09:00", "03-02 08:59", "03-02 09:00", "03-02 10:00")
	s.expectHistory("03-02 09:00 succeeded quiet", "03-02 10:00 succeeded quiet")
}

func TestCronSkipsOverlapsAndAReloadDropsNoRun(t *testing.T) {
	answer := make(chan struct{})
	s := newScheduled(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "done", Until: answer} }, "")
	s.job("slow", "* * * * *", "Go", "when: until test -e go; do sleep 0.02; done")
	s.start()
	s.jump("03-02 08:01")
	s.job("added", "4 8 * * *", "New")
	s.jump("03-02 08:02")
	s.write("go", "")
	eventually(t, func() bool { return len(s.model.Requests()) == 1 })
	s.jump("03-02 08:03")
	if _, err := s.RunCron(s.ctx, client.CronRun{Job: "slow"}); !errors.Is(err, channel.ErrBusy) {
		t.Errorf("running it by hand: %v", err)
	}
	must(s.EnableCron(s.ctx, client.CronSwitch{Job: "slow"}))
	close(answer)
	s.tick("03-02 08:04")
	s.expectHistory("03-02 08:01 succeeded quiet", "03-02 08:02 skipped_overlap quiet", "03-02 08:03 skipped_overlap quiet", "03-02 08:04 succeeded quiet")
}

func TestCronWhenSkipsTheModelAndKeepsTheRunsListShort(t *testing.T) {
	s := newScheduled(t, echo, `"runtime": {"workspace": "work"}`)
	s.write(".env", "MY_API_KEY=sk-live-0123456789\n")
	s.job("poll", "*/5 * * * *", "Sort it", `when: test -s inbox && cat inbox && echo "key=$MY_API_KEY."`, "conversationId: mail")
	s.start()
	s.tick("03-02 08:05", "03-02 08:10")
	s.restart()
	s.tick("03-02 08:15")
	s.expectHistory("03-02 08:15 nothing_to_do×3 quiet")
	s.write("work/inbox", "two letters, sk-live-0123456789\n")
	s.tick("03-02 08:20")
	s.expectHistory("03-02 08:15 nothing_to_do×3 quiet", "03-02 08:20 succeeded quiet")
	if runs := must(s.ledger().Runs(store.RunFilter{})); len(runs) != 2 || len(s.model.Requests()) != 1 || len(s.lastRequest().Messages) != 1 {
		t.Errorf("%d runs, and the model saw %s", len(runs), transcript(s.lastRequest()))
	}
	expectText(t, s.lastRequest().Last().Text, "two letters, [redacted]\nkey=.", "Sort it")
}

func TestCronWhenThatFailsIsReportedOncePerCooldown(t *testing.T) {
	s := newScheduled(t, echo, "")
	s.job("poll", "0 * * * *", "Go", "when: echo no route; exit 7", toOwner, "notifyFailureCooldownHours: 2")
	s.start()
	s.tick("03-02 09:00", "03-02 10:00")
	expectText(t, s.posted(), "cron poll", "exit code 7", "no route")
	s.job("poll", "0 * * * *", "Go", "when: sleep 600", toOwner, "notifyFailureCooldownHours: 2", "maxRunMs: 50")
	s.tick("03-02 11:00")
	expectText(t, s.posted(), "took over 50ms")
	s.expectHistory("03-02 09:00 failed failed", "03-02 10:00 failed failed", "03-02 11:00 failed failed")
}

func TestCronDeliveredQuietAndFailedAreDistinct(t *testing.T) {
	s := newScheduled(t, fakemodel.Replies(fakemodel.Reply{Text: "Renew it?"}, fakemodel.Reply{Text: "All well.\nNothing_To_Report"}, fakemodel.Reply{Text: "lost"}, fakemodel.Reply{Text: "Renewed."}),
		"", nil, &channel.SendError{Message: "chat not found", Permanent: true})
	s.job("a", "0 * * * *", "Go", "notify: true", toOwner)
	s.start()
	s.tick("03-02 09:00", "03-02 10:00", "03-02 11:00")
	s.expectHistory("03-02 09:00 succeeded delivered", "03-02 10:00 succeeded quiet", "03-02 11:00 succeeded failed")
	if posted, failed := s.posted(), must(s.Info(s.ctx)).Deliveries.Failed; posted != "Renew it?" || failed != 1 || len(s.lastRequest().Messages) != 1 {
		t.Errorf("posted %q, %d failed, and the last tick saw %s", posted, failed, transcript(s.lastRequest()))
	}
	s.ask("chat:1", "yes")
	expectText(t, string(s.lastRequest().Body), "Renew it?")
}

func TestCronTellsTheOwnerOfARunThatFailsEvenWithoutNotify(t *testing.T) {
	s := newScheduled(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Hang: true} }, "")
	s.job("a", "0 9 * * *", "Go", toOwner, "maxRunMs: 50")
	s.job("b", "0 10 * * *", "Go", toOwner, "conversationId: "+strings.Repeat("x", 600))
	s.start()
	s.tick("03-02 09:00")
	expectText(t, s.posted(), "cron a", "time limit")
	s.expectHistory("03-02 09:00 interrupted failed")
	s.tick("03-02 10:00")
	expectText(t, s.posted(), "cron b", "conversationId")
}

func TestCronAsksForApprovalInTheOwnersChatAndReportsATimeout(t *testing.T) {
	s := newScheduled(t, obey, `"permissions": {"mode": "default", "approvalTimeoutMs": 50}`)
	s.job("a", "0 9 * * *", `Bash {"command":"touch made"}`, "notify: true", toOwner)
	s.start()
	s.tick("03-02 09:00")
	asked, settled := receive(t, s.chat.prompts).(event.ApprovalAsked), receive(t, s.chat.prompts).(event.ApprovalSettled)
	if asked.Call.Name != "Bash" || settled.Choice != event.Expired {
		t.Errorf("asked %+v, settled %+v", asked, settled)
	}
	expectText(t, s.posted(), "Not run")
}

func TestCronNotifyWithNowhereToPostIsAWarningAndAFailedDelivery(t *testing.T) {
	s := newScheduled(t, echo, "")
	s.job("a", "0 9 * * *", "Go", "notify: true")
	s.start()
	expectText(t, must(s.Info(s.ctx)).Channels["cron"].Detail, "job a:", "set notifyConversationId")
	s.tick("03-02 09:00")
	s.expectHistory("03-02 09:00 succeeded failed")
}

func TestCronOverrideLastsUntilTheConfigAgrees(t *testing.T) {
	s := newScheduled(t, echo, `"cron": {"expression": "0 * * * *", "prompt": "Go"}`)
	s.start()
	expectState := func(state channel.State, overridden bool) {
		t.Helper()
		if got, job := must(s.Info(s.ctx)).Channels["cron"].State, must(s.Cron(s.ctx)).Jobs[0]; got != state || job.Overridden != overridden {
			t.Errorf("the channel is %s, and the job %+v", got, job)
		}
	}
	expectState(channel.Disabled, false)
	must(s.EnableCron(s.ctx, client.CronSwitch{Job: "default", Enabled: true}))
	s.restart()
	expectState(channel.Running, true)
	s.configure(`"cron": {"enabled": true}`)
	s.tick("03-02 09:00")
	s.configure(`"cron": {"enabled": false}`)
	s.tick("03-02 10:00")
	expectState(channel.Disabled, false)
	s.expectHistory("03-02 09:00 succeeded quiet")
}

func TestCronActionsOverHTTPNeedOperatorActions(t *testing.T) {
	s := newScheduled(t, echo, `"tui": {"port": 0, "apiKey": "a-long-enough-key"}`)
	s.job("a", "0 9 * * *", "Go")
	s.start()
	statuses := func() (codes []int) {
		for _, route := range []string{"GET ", "POST /a/disable", "POST /a/run", "POST /nope/enable"} {
			method, path, _ := strings.Cut(route, " ")
			req := must(http.NewRequestWithContext(s.ctx, method, must(s.Info(s.ctx)).Channels["tui"].URL+"/v1/cron"+path, nil))
			req.Header.Set("Authorization", "Bearer a-long-enough-key")
			response, err := http.DefaultClient.Do(req)
			must(0, err)
			response.Body.Close()
			codes = append(codes, response.StatusCode)
		}
		return codes
	}
	closed := statuses()
	s.configure(`"cron": {"operatorActions": {"enabled": true}}`)
	must(s.Reload(s.ctx))
	if got := fmt.Sprint(closed, statuses()); got != "[200 403 403 403] [200 200 202 404]" {
		t.Errorf("statuses = %s", got)
	}
	s.tick("03-02 09:00")
	s.expectHistory("03-02 08:00 succeeded quiet")
}
