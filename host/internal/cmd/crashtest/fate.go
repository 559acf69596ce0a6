package main

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// fate says when a life is ended.
type fate string

// Most kills come after a random time. A trap kills at a moment that is too short for chance to hit often.
const (
	starting  fate = "during start-up"
	resuming  fate = "during recovery"
	anyTime   fate = "at a random moment"
	afterRest fate = "at a random moment, after a longer life"
	fullDisk  fate = "on or after a full disk"

	atModel          fate = "waiting for the model"
	inTool           fate = "in Bash, after its effect"
	inSendTool       fate = "in a send tool"
	afterTool        fate = "after a tool's result"
	atApproval       fate = "waiting for an approval"
	inJob            fate = "with a job running"
	beforeConfirming fate = "confirming a Telegram update"
	inTelegramPost   fate = "in a Telegram post"
	inSlackPost      fate = "in a Slack post"
	inCapture        fate = "in memory's extraction"
	inEmbedding      fate = "in an embedding call"
	inContinuation   fate = "in a continuation's turn"
	onTrial          fate = "with a config on trial"
)

// trapped is a fate that a fake brings about, and the request that leads the host there.
type trapped struct {
	fate fate
	bait errand
}

var traps = []trapped{
	{atModel, errand{viaSync, plain}}, {inTool, errand{viaTelegram, slowBash}}, {inSendTool, errand{viaAsync, sending}},
	{afterTool, errand{viaAsync, writing}}, {atApproval, errand{viaTelegram, allowed}}, {inJob, errand{viaTelegram, longJob}},
	{beforeConfirming, errand{viaTelegram, bash}}, {inTelegramPost, errand{viaTelegram, long}}, {inSlackPost, errand{viaSlack, plain}},
	{inCapture, errand{viaAsync, bash}}, {inEmbedding, errand{viaAsync, bash}}, {inContinuation, errand{viaContinuation, plain}}, {fate: onTrial},
}

// fates is one round of kills.
func (p plan) fates() []fate {
	deck := slices.Concat(slices.Repeat([]fate{starting}, 5), slices.Repeat([]fate{resuming}, 3), slices.Repeat([]fate{anyTime}, 9), slices.Repeat([]fate{afterRest}, 8))
	if p.Isolated {
		deck = append(deck, fullDisk, fullDisk)
	}
	for _, trap := range traps {
		deck = append(deck, trap.fate)
	}
	return deck
}

type trap struct {
	fate fate
	life *life
}

// spring kills the host if a trap is set here, and returns once it is dead.
func (c *campaign) spring(here fate) bool {
	set := c.trap.Load()
	if set == nil || set.fate != here || !c.trap.CompareAndSwap(set, nil) {
		return false
	}
	_ = set.life.host.Process.Kill() // end reports a host that was dead already
	<-set.life.ctx.Done()
	return true
}

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Float64() * float64(limit))
}

// live is one life under traffic. Its times stretch with the start-up time, so a slow machine still gets work done.
func (c *campaign) live(end fate) {
	dice := c.dice("life", c.lives.Load())
	if dice.IntN(2) == 0 {
		c.send(c.errands.deal(), false) // it finds the host down
	}
	restore := c.disturbChats(dice, end)
	l := c.begin()
	unit := min(max(2*c.startUp, 100*time.Millisecond), 250*time.Millisecond)
	switch {
	case end == starting:
		retry.Sleep(l.ctx, upTo(dice, c.startUp))
	case !c.awaitReady(l):
	case end == resuming:
		retry.Sleep(l.ctx, upTo(dice, unit/4))
	case end == anyTime:
		c.busy(l, dice, upTo(dice, 2*unit), 5)
	case end == afterRest:
		c.busy(l, dice, 2*unit, 6)
		restore()
		c.busy(l, dice, 2*unit+upTo(dice, 2*unit), 2)
	case end == fullDisk:
		c.sufferFullDisk(l, dice, unit)
	default:
		c.busy(l, dice, unit, 2)
		if !c.setTrap(l, end) {
			end = anyTime
		}
	}
	if c.end(l, syscall.SIGKILL) {
		c.kills++
		c.count("killed " + string(end))
	}
	if restore(); l.onFull {
		c.setDiskFull(false, 0)
	}
}

// busy sends some requests over a time, and may change the config.
func (c *campaign) busy(l *life, dice *rand.Rand, length time.Duration, requests int) {
	if requests > 2 && dice.IntN(2) == 0 {
		how, delay := c.changes.deal(), upTo(dice, length)
		l.helpers.Go(func() {
			if retry.Sleep(l.ctx, delay) {
				c.changeConfig(l, how)
			}
		})
	}
	for range requests {
		c.send(c.errands.deal(), false)
		retry.Sleep(l.ctx, upTo(dice, 2*length/time.Duration(requests)))
	}
}

// setTrap reports whether the host walked into it.
func (c *campaign) setTrap(l *life, where fate) bool {
	const posting = "chat.postMessage"
	if where == inSlackPost {
		c.slack.Fail(posting, slacktest.Fault{DropAfter: true})
	}
	c.trap.Store(&trap{where, l})
	bait := ""
	if where == onTrial {
		l.helpers.Go(func() { c.changeConfig(l, broken) })
	} else {
		bait = c.send(traps[slices.IndexFunc(traps, func(t trapped) bool { return t.fate == where })].bait, true)
	}
	l.await(3*time.Second, func() bool {
		switch where {
		case inTool, inJob:
			return strings.Contains(readFile(c.work("marks")), "did-"+bait+"\n") && c.spring(where)
		case inSlackPost:
			return c.slack.FaultsLeft(posting) == 0 && c.spring(where)
		}
		return false
	})
	return c.trap.Swap(nil) == nil
}

// disturbChats may take a chat service down, until restore is called.
func (c *campaign) disturbChats(dice *rand.Rand, end fate) (restore func()) {
	up := func() {}
	if end == anyTime || end == afterRest {
		switch c.troubles.deal() {
		case "Telegram":
			up = c.telegram.Outage()
			c.count("a Telegram outage")
		case "Slack":
			c.slack.Down()
			up = c.slack.Up
			c.count("a Slack outage")
		case "post":
			c.slack.Fail("chat.postMessage", []slacktest.Fault{{DropBefore: true}, {DropAfter: true}, {Status: 503}}[dice.IntN(3)])
			c.count("a Slack post cut or refused")
		}
	}
	return func() {
		up()
		up = func() {}
	}
}

// ballast is the text of the requests that only take up space.
const ballast = "ballast"

// sufferFullDisk fills the disk under running work. Half of the time the next start finds it still full.
func (c *campaign) sufferFullDisk(l *life, dice *rand.Rand, unit time.Duration) {
	c.busy(l, dice, unit/2, 4)
	c.send(errand{viaTelegram, slowBash}, true)
	c.send(errand{viaAsync, slowBash}, true)
	retry.Sleep(l.ctx, unit/2)
	c.setDiskFull(true, dice.IntN(4))
	// The write-ahead log has room of its own, which large requests use up.
	for size := 512 << 10; size > 1<<10 && l.ctx.Err() == nil; {
		body := asJSON(map[string]string{"text": ballast, "mode": "async", "metadata": strings.Repeat("x", size)})
		if got := call(l.ctx, http.MethodPost, c.webhookURL("/hook/ask"), webhookKey, body); got.code != http.StatusAccepted {
			c.note(nil, got)
			size /= 16
		}
	}
	c.busy(l, dice, 2*unit, 2)
	if dice.IntN(2) == 0 {
		c.setDiskFull(false, 0)
		c.busy(l, dice, upTo(dice, 4*unit), 2)
	}
}

// span is a time during which the disk was full. It has no end while that lasts.
type span struct{ from, to time.Time }

func (c *campaign) diskIsFull() bool { return len(c.full) > 0 && c.full[len(c.full)-1].to.IsZero() }

func (c *campaign) setDiskFull(full bool, sparePages int) {
	if full && !c.diskIsFull() {
		c.full = append(c.full, span{from: time.Now()})
		must(0, fillDisk(c.agent(), sparePages))
	} else if !full && c.diskIsFull() {
		must(0, freeDisk(c.agent()))
		c.full[len(c.full)-1].to = time.Now()
	}
}
