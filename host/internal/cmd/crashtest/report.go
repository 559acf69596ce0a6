package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
)

const maxShownPerRule = 8

// row is something that a campaign exercises. One that is needed fails the campaign if it never happened.
type row struct {
	group, name string
	count       int
	needed      bool
}

// tally adds what the evidence shows to what was counted on the way.
func (c *campaign) tally() map[string]int {
	c.mu.Lock()
	counts, e := maps.Clone(c.counts), c.evidence
	c.mu.Unlock()
	add := func(name string, happened bool) {
		if happened {
			counts[name]++
		}
	}
	for _, req := range e.Requests {
		add(req.Via, req.Owed || req.Via == "SELF-CONFIG")
	}
	// Only an effect whose result was recognised counts, or new wording would blunt the checker unnoticed.
	for id := range e.Effects {
		add(map[string]string{bash: "Bash", slowBash: "Bash", writing: "Write", sending: "TelegramSendMessage", allowed: "Bash, approved", shortJob: "a job", longJob: "a job"}[deedOf(id)], e.Results[id] == check.Done)
	}
	for id, result := range e.Results {
		add("a tool's outcome unknown, and not run again", result == check.Unknown)
		add("Bash, rejected", result == check.Refused && deedOf(id) == rejected)
	}
	for chat, posts := range e.Posts {
		for _, post := range posts {
			add("a Telegram post marked as a possible repeat", check.IsRepeat(post) && strings.HasPrefix(chat, "telegram"))
			add("a Slack post marked as a possible repeat", check.IsRepeat(post) && strings.HasPrefix(chat, "slack"))
			add("a failure told in a chat", check.IsFailureNotice(post) && !check.IsRepeat(post))
		}
	}
	for _, run := range e.Runs {
		if run.Preview == ballast {
			continue
		}
		add("runs", true)
		add("answered", run.Status == "succeeded" && run.Delivery == "delivered")
		add("answered by the run that it steered", run.SteeredInto != "")
		add("quiet, as the model chose", run.Status == "succeeded" && run.Delivery == "quiet" && run.SteeredInto == "")
		add("cron: a tick run", run.Channel == "cron" && run.Status != "cancelled")
		add("cron: ticks missed or skipped", run.Channel == "cron" && run.Status == "cancelled")
		add("failed with the provider", run.Failed() && run.FailureKind != "process_death" && run.FailureKind != "storage_failure")
		add("failed on the full disk", run.FailureKind == "storage_failure")
		byDesign := strings.Contains(run.Preview, stubborn)
		add("given up, with a model that never ends", run.FailureKind == "process_death" && byDesign)
		add("given up, others", run.FailureKind == "process_death" && !byDesign)
		add("a run resumed and finished", run.Resumes > 0 && run.Status == "succeeded")
		add("a run resumed more than once", run.Resumes > 1)
		add("a job told as interrupted", strings.Contains(run.Preview, "): interrupted"))
		add("full disk: a turn not saved to memory, with a warning", e.Unsaved[run.ID])
	}
	for edition := range e.InForce {
		add("config: proposed and in force", edition != firstEdition)
	}
	counts["memory: a fact captured"], counts["the disk filled"] = strings.Count(e.Facts, "<!--mem"), len(c.full)
	return counts
}

func (c *campaign) coverage() (rows []row) {
	counts := c.tally()
	add := func(group string, needed bool, names ...string) {
		for _, name := range names {
			rows = append(rows, row{group, name, counts[name], needed})
		}
	}
	for _, end := range slices.Compact(c.fates()) {
		add("Kills", true, "killed "+string(end))
	}
	add("Traffic", true, viaTelegram, viaSlack, viaSync, viaAsync, viaKeyless, viaNotify, "an idempotency key sent again", viaContinuation, "cron: a tick run", "SELF-CONFIG")
	add("Effects", true, "Bash", "Bash, approved", "Bash, rejected", "Write", "TelegramSendMessage", "a job", "memory: a fact captured",
		"config: proposed and in force", "config: edited and reloaded", "config: rolled back")
	add("Faults", true, "provider: 5xx", "provider: 429", "provider: cut stream", "provider: hang",
		"a Telegram outage", "a Telegram post cut or refused", "a Slack outage", "a Slack post cut or refused")
	add("Faults", c.Isolated, "the disk filled", "full disk: a request refused")
	add("Faults", false, "full disk: a start refused, with the cause", "full disk: a turn not saved to memory, with a warning")
	add("Recovery", true, "a run resumed and finished", "a run resumed more than once", "a tool's outcome unknown, and not run again", "an approval asked again",
		"a job told as interrupted", "a Telegram post marked as a possible repeat", "a Slack post marked as a possible repeat", "a failure told in a chat")
	add("Runs", true, "answered", "answered by the run that it steered", "quiet, as the model chose", "cron: ticks missed or skipped", "failed with the provider")
	add("Runs", c.Isolated, "failed on the full disk")
	add("Runs", true, "given up, with a model that never ends")
	add("Runs", false, "given up, others")
	return rows
}

// gapsIn also names a campaign in which so much was given up that little else was put to the test.
func gapsIn(rows []row) (gaps []string) {
	counts := map[string]int{}
	for _, r := range rows {
		if counts[r.name] = r.count; r.needed && r.count == 0 {
			gaps = append(gaps, r.name)
		}
	}
	if counts["given up, others"] > counts["answered"]/4 {
		gaps = append(gaps, "lives long enough for most runs to finish")
	}
	return gaps
}

func (c *campaign) report(v verdict, took time.Duration) {
	if c.Sabotage == "" {
		group := ""
		for _, r := range c.coverage() {
			if r.group != group {
				group = r.group
				fmt.Printf("\n%s\n", group)
			}
			fmt.Printf("  %7d  %s\n", r.count, strings.TrimPrefix(r.name, "killed "))
		}
		fmt.Println()
	}
	if !c.Isolated {
		fmt.Println("NOT EXERCISED: a full disk. It needs Linux with unshare and user namespaces.")
	}
	if _, err := os.Stat("/proc/self"); err != nil {
		fmt.Println("NOT CHECKED: orphan processes. It needs /proc.")
	}
	shown := map[string]int{}
	for _, finding := range v.Findings {
		if shown[finding.Rule]++; shown[finding.Rule] <= maxShownPerRule {
			fmt.Printf("BREACH, %s: %s\n", finding.Rule, finding.Detail)
		}
	}
	if len(v.Findings) == 0 {
		for _, gap := range v.Gaps {
			fmt.Println("NEVER HAPPENED:", gap)
		}
	}
	counts := c.tally()
	fmt.Printf("Seed %d: %d kills in %v, %d runs, %d given up, %d breaches.\n", c.Seed, c.kills, took.Round(time.Second),
		counts["runs"], counts["given up, others"]+counts["given up, with a model that never ends"], len(v.Findings))
}
