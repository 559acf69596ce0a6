package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"
	"uuid"

	"github.com/google/renameio/v2"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// attend is the owner at the terminal for one life, who takes a moment over each approval.
func (c *campaign) attend(l *life) {
	prompts, err := c.operator.Attend(l.ctx, "")
	if err != nil {
		return
	}
	defer prompts.Close()
	for {
		next, err := prompts.Next()
		if err != nil {
			return
		}
		if asked, is := next.Fact.(event.ApprovalAsked); is {
			l.helpers.Go(func() { c.decide(l, asked) })
		}
	}
}

func (c *campaign) decide(l *life, asked event.ApprovalAsked) {
	id, choice := idIn(string(asked.Call.Arguments)), event.AllowOnce
	c.locked(func() {
		if first, seen := c.askedIn[asked.ID]; seen && first != l {
			c.counts["an approval asked again"]++
		}
		c.askedIn[asked.ID] = l
	})
	if c.spring(atApproval) || !retry.Sleep(l.ctx, time.Duration(c.roll("owner", 30))*time.Millisecond) {
		return
	}
	if deedOf(id) == rejected {
		choice = event.Reject
	}
	c.locked(func() { c.allowed[id] = choice == event.AllowOnce })
	// On a full disk the answer is refused, and the owner presses again.
	for l.ctx.Err() == nil && c.operator.Decide(l.ctx, event.ApprovalSettled{ID: asked.ID, Choice: choice}) != nil {
		retry.Sleep(l.ctx, 100*time.Millisecond)
	}
}

// The ways in which the owner changes the config. The other two are the deeds sound and broken.
const byHand, byRollback = "hand", "rollback"

// changeConfig makes one change, once a proposal from an earlier life has been settled.
func (c *campaign) changeConfig(l *life, how string) {
	if c.proposal != "" {
		if run, err := c.operator.Wait(l.ctx, c.proposal); !run.Status.Ended() && !errors.Is(err, channel.ErrNotFound) {
			return
		}
		c.proposal = ""
	}
	switch how {
	case byHand:
		edited := regexp.MustCompile(`"previewChars": \d+`).ReplaceAllString(readFile(c.agent(configFile)), fmt.Sprint(`"previewChars": `, 1000+c.roll("edit", 1000)))
		if renameio.WriteFile(c.agent(configFile), []byte(edited), 0o600, renameio.WithTempDir(c.agent())) != nil {
			return // the disk is full
		}
		if _, err := c.operator.Reload(l.ctx); err == nil {
			c.count("config: edited and reloaded")
		}
	case byRollback:
		// The command is killed together with the host.
		command := c.command(l.ctx, "config", "rollback")
		command.Stdout, command.Stderr = c.log, c.log
		if command.Run() == nil {
			c.count("config: rolled back")
		}
	default:
		c.proposal = uuid.New().String()
		req := &request{ID: fmt.Sprint(c.count("proposals")+8e6, how), Via: "SELF-CONFIG"}
		if _, err := c.operator.Submit(l.ctx, event.Request{ID: c.proposal, Channel: event.SelfConfig, ConversationID: "self-config:" + req.ID, Text: "ask-" + req.ID}); err == nil {
			c.locked(func() { c.requests = append(c.requests, req) })
		}
	}
}

// setCalm ends or resumes the faults, and with them the long jobs.
func (c *campaign) setCalm(calm bool) {
	if c.calm.Store(calm); calm {
		write(c.work("calm"), "")
	} else {
		must(0, os.Remove(c.work("calm")))
	}
}
