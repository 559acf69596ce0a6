package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack"
	"github.com/mono-agent/mono-agent/host/internal/channels/slack/slacktest"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
)

const (
	maxCronJobs = 30
	// maxExtraRounds is how many more rounds of kills a campaign adds while something has not been exercised.
	maxExtraRounds = 4
)

type (
	request  = check.Request
	schedule = check.Schedule
)

// campaign is the world around the host, which outlasts each of its lives.
type campaign struct {
	plan
	ctx                           context.Context
	log                           *os.File
	operator                      *client.Client
	telegram                      *telegramtest.Server
	slack                         *slacktest.Server
	webhookPort, continuationPort int

	lives, calling atomic.Int64
	calm           atomic.Bool
	trap           atomic.Pointer[trap]

	// These belong to the loop of lives.
	kills, sent       int
	startUp           time.Duration
	errands           deck[errand]
	changes, troubles deck[string]
	telegramChats     map[int64]bool
	threads           map[string]string
	schedules         []schedule
	written           map[string]int
	unsaved           map[string]bool
	full              []span
	proposal          string
	evidence          check.Evidence

	mu                       sync.Mutex
	requests                 []*request
	results                  map[string]check.Result
	allowed, proven, inForce map[string]bool
	askedIn                  map[string]*life
	counts                   map[string]int
	findings                 []check.Finding
}

// forever stands in for the test that a fake belongs to. The fakes end with the process.
type forever struct{ testing.TB }

func (forever) Cleanup(func())                    {}
func (forever) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (forever) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func newCampaign(ctx context.Context, p plan) *campaign {
	for _, dir := range []string{p.agent(), p.work("written"), p.path("home", nil)} {
		must(0, os.MkdirAll(dir, 0o700))
	}
	if p.Isolated {
		must(0, isolate(p.agent()))
	}
	c := &campaign{
		plan: p, ctx: ctx, log: must(os.OpenFile(p.logFile(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)), operator: client.New(p.state()),
		telegram: telegramtest.New(forever{}), slack: slacktest.New(forever{}, slack.Manifest("courier", config.Slack{})),
		errands:       deck[errand]{cards: errands(), dice: p.dice("errands")},
		changes:       deck[string]{cards: []string{sound, sound, broken, byHand, byRollback}, dice: p.dice("changes")},
		troubles:      deck[string]{cards: []string{"Telegram", "Slack", "post", "post", "", "", "", "", "", "", "", ""}, dice: p.dice("troubles")},
		telegramChats: map[int64]bool{}, threads: map[string]string{}, written: map[string]int{}, unsaved: map[string]bool{},
		results: map[string]check.Result{}, allowed: map[string]bool{}, proven: map[string]bool{firstEdition: true}, inForce: map[string]bool{},
		askedIn: map[string]*life{}, counts: map[string]int{},
	}
	for c.webhookPort == c.continuationPort {
		c.webhookPort, c.continuationPort = sparePort(), sparePort()
	}
	for _, chat := range []int64{sendChat, notifyChat, continuationChat} {
		c.telegram.Join(telegramtest.Private(chat))
	}
	c.telegram.Inject(c.telegramFault)
	// Slack's retries, sped up so that some messages come that way and others only through the catch-up.
	c.slack.SetRetries(20*time.Millisecond, 50*time.Millisecond, 100*time.Millisecond)
	for _, id := range slackChannels {
		c.slack.AddUser("U"+id, "person")
		c.slack.AddChannel(id, id, "U"+id)
	}
	c.writeFolder(fakemodel.Chat(forever{}, c.answer, fakemodel.Key(modelKey), fakemodel.NoRecording).URL, httptest.NewServer(http.HandlerFunc(c.embed)).URL)
	return c
}

func (c *campaign) run() verdict {
	began, fates := time.Now(), deck[fate]{cards: c.fates(), dice: c.dice("fates")}
	if s, is := sabotageNamed(c.Sabotage); is {
		fates.cards, c.errands.cards = s.fates, sabotageErrands
	}
	fmt.Printf("Seed %d, %d kills.\n", c.Seed, c.Kills)
	c.firstLife()
	var v verdict
	for goal, extra := c.Kills, 0; ; goal, extra = c.kills+len(fates.cards), extra+1 {
		for c.kills < goal && c.goesOn() {
			if len(c.schedules) < maxCronJobs && c.kills >= len(c.schedules)*max(c.Kills/maxCronJobs, 12) && !c.diskIsFull() {
				c.addCronJob()
			}
			if c.live(fates.deal()); c.kills%100 == 0 {
				fmt.Printf("%5d kills, %d requests, %v\n", c.kills, c.sent, time.Since(began).Round(time.Second))
			}
		}
		v.Findings = c.settle()
		if c.Sabotage == "" {
			v.Gaps = gapsIn(c.coverage())
		}
		if len(v.Findings) > 0 || len(v.Gaps) == 0 || extra == maxExtraRounds {
			break
		}
		fmt.Printf("One more round, for: %q\n", v.Gaps)
	}
	c.report(v, time.Since(began))
	return v
}

// goesOn is false once a life has shown a breach, so that the folder is kept as it was then.
func (c *campaign) goesOn() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.findings) == 0 && c.ctx.Err() == nil
}

// firstLife lets the channels connect once, since Slack owes nothing from before a channel was first allowed.
func (c *campaign) firstLife() {
	l := c.begin()
	if c.awaitReady(l) {
		c.startUp = time.Since(l.began)
		var info client.Info
		if !l.await(patience, func() bool {
			info, _ = c.operator.Info(l.ctx)
			return info.Channels["slack"].State == channel.Running && info.Channels["telegram"].State == channel.Running
		}) {
			c.found(check.Start, "the chats did not connect: %+v", info.Channels)
		}
	}
	c.end(l, syscall.SIGTERM)
}

func (c *campaign) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *campaign) found(rule, format string, args ...any) {
	c.locked(func() {
		c.findings = append(c.findings, check.Finding{Rule: rule, Detail: fmt.Sprintf(format, args...)})
	})
}

// count returns how often it has happened now.
func (c *campaign) count(what string) (times int) {
	c.locked(func() {
		c.counts[what]++
		times = c.counts[what]
	})
	return times
}

// roll gives each number below n once in n rolls, in the seed's order.
func (c *campaign) roll(subject string, n int) int {
	at := c.count("rolls of "+subject) - 1
	return c.dice(subject, at/n).Perm(n)[at%n]
}

// deck deals every card once before it is shuffled again.
type deck[T any] struct {
	cards, left []T
	dice        *rand.Rand
}

func (d *deck[T]) deal() (card T) {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.cards)
		d.dice.Shuffle(len(d.left), func(i, k int) { d.left[i], d.left[k] = d.left[k], d.left[i] })
	}
	card, d.left = d.left[0], d.left[1:]
	return card
}
