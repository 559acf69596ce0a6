package main

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
	"github.com/mono-agent/mono-agent/host/internal/retry"
)

// settle gives the host one life without faults to finish its work, and then judges it at rest.
func (c *campaign) settle() []check.Finding {
	c.setDiskFull(false, 0)
	c.setCalm(true)
	defer c.setCalm(false)
	for c.goesOn() {
		// A failed capture would wait a minute or more.
		c.ask(nil, "memory", "retry")
		l := c.begin()
		looked := time.Now()
		if c.awaitReady(l) {
			looked = c.awaitRest(l)
		}
		c.end(l, syscall.SIGTERM)
		// With a new minute, cron has more to do.
		if c.gather(); looked.Truncate(time.Minute).Equal(c.evidence.Now.Truncate(time.Minute)) {
			c.checkFiles()
			return append(c.findings, check.Judge(c.evidence)...)
		}
	}
	if c.ctx.Err() != nil {
		return []check.Finding{{Rule: "interrupted", Detail: "the campaign was stopped"}}
	}
	return c.findings
}

// awaitRest waits until the checker has no complaint, or has had no fewer for a long time. It returns when it last began to look.
func (c *campaign) awaitRest(l *life) (looked time.Time) {
	fewest, improved := math.MaxInt, time.Now()
	for retry.Sleep(l.ctx, 250*time.Millisecond) && time.Since(improved) < c.grace() {
		looked = time.Now()
		open := int(c.calling.Load()) + c.telegram.Unconfirmed()
		c.gather()
		if open += len(check.Judge(c.evidence)); open == 0 {
			break
		}
		if open < fewest {
			fewest, improved = open, time.Now()
		}
	}
	return looked
}

// ask runs a command of the product, whose failure is a finding.
func (c *campaign) ask(answer any, args ...string) {
	command := c.command(c.ctx, append(args, "--json")...)
	command.Stderr = c.log
	out, err := command.Output()
	if err == nil && answer != nil {
		err = json.Unmarshal(out, answer)
	}
	if err != nil {
		c.found(check.Integrity, "mono-agent %s: %v: %.2000s", strings.Join(args, " "), err, out)
	}
}

// gather reads the fakes, the files and `runs list`.
func (c *campaign) gather() {
	var list struct{ Runs []check.Run }
	c.ask(&list, "runs", "list", "--limit", "0")
	e := check.Evidence{
		Runs: list.Runs, Posts: c.posts(), Effects: maps.Clone(c.written), Schedules: c.schedules, Now: time.Now().UTC(),
		Facts: c.memoryFiles("daily"), Summaries: c.memoryFiles("audit"), Unsaved: c.unsaved,
		Config: readFile(c.agent(configFile)), Identity: readFile(c.agent(identityFile)),
	}
	c.locked(func() {
		for _, req := range c.requests {
			e.Requests = append(e.Requests, *req)
		}
		e.Results, e.Allowed, e.Proven, e.InForce = maps.Clone(c.results), maps.Clone(c.allowed), maps.Clone(c.proven), maps.Clone(c.inForce)
	})
	marks := strings.Fields(readFile(c.work("marks")))
	for _, file := range must(os.ReadDir(c.work("written"))) {
		marks = append(marks, file.Name())
	}
	for _, message := range c.telegram.Messages(sendChat) {
		marks = append(marks, message.Text)
	}
	for _, mark := range marks {
		if strings.HasPrefix(mark, "did-") {
			e.Effects[idIn(mark)]++
		}
	}
	for i, s := range e.Schedules {
		e.Schedules[i].Checks = strings.Count(readFile(c.work("checks")), s.Job)
	}
	c.findUnsaved(e)
	c.evidence = e
}

func (c *campaign) posts() map[string][]string {
	posts, chats := map[string][]string{}, append(slices.Collect(maps.Keys(c.telegramChats)), notifyChat, continuationChat)
	for i := range c.schedules {
		chats = append(chats, int64(cronChats+i))
	}
	for _, chat := range chats {
		for _, message := range c.telegram.Messages(chat) {
			posts[c.telegramChat(chat)] = append(posts[c.telegramChat(chat)], message.Text)
		}
	}
	for _, channel := range slackChannels {
		for _, message := range c.slack.Posts(channel) {
			chat := "slack:" + channel + ":" + message.Thread
			posts[chat] = append(posts[chat], message.Shown)
		}
	}
	return posts
}

func (c *campaign) memoryFiles(folder string) string {
	var all strings.Builder
	for _, path := range must(filepath.Glob(filepath.Join(c.state(), "memory", folder, "*.md"))) {
		all.WriteString(readFile(path))
	}
	return all.String()
}

// findUnsaved looks for the warning of each run that ended around a full disk, and that memory does not have.
func (c *campaign) findUnsaved(e check.Evidence) {
	for _, run := range e.Runs {
		onFullDisk := slices.ContainsFunc(c.full, func(s span) bool {
			return run.CompletedAt.After(s.from.Add(-time.Second)) && run.CompletedAt.Before(s.to.Add(time.Second))
		})
		if _, known := c.unsaved[run.ID]; !known && onFullDisk && check.WorthRemembering(run) && !strings.Contains(e.Summaries, run.ID) {
			var shown json.RawMessage
			c.ask(&shown, "runs", "show", run.ID)
			c.unsaved[run.ID] = strings.Contains(string(shown), "not saved to memory")
		}
	}
}
