package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestJobsComeFromTheBlockTheListAndFiles(t *testing.T) {
	cfg := with(`"cron": {"expression": "0 9 * * *", "prompt": "Block", "timezone": "Asia/Tokyo", "jobs": [{"id": "a", "expression": "H * * * *", "prompt": "Listed"}]}`).
		and("cron/poll.md", "---\n# note\nexpression: */5 * * * *\nwhen: test -s a:b.txt\nmodel: 'pi:ollama:m:1'\nnotify: true\nnotifyConversationId: telegram:1\nmaxRunMs: 0\ntags: x\n---\n\nLook.\n").
		and("cron/README.md", "Notes").and("cron/._poll.md", "\x00\x05").load(t)
	equal(t, cfg.CronJobs(), []CronJob{
		{ID: "a", Enabled: true, Expression: "H * * * *", Prompt: "Listed", MaxRunMs: 1200000, Timezone: "UTC", NotifyFailureCooldownHours: 6},
		{ID: "poll", Enabled: true, Expression: "*/5 * * * *", Prompt: "Look.",
			Timezone: "UTC", When: "test -s a:b.txt", Model: "ollama:m:1", Notify: true, NotifyConversationID: "telegram:1", NotifyFailureCooldownHours: 6},
		{ID: "default", Expression: "0 9 * * *", Prompt: "Block", MaxRunMs: 1200000, Timezone: "Asia/Tokyo", NotifyFailureCooldownHours: 6},
	})
	expect(t, cfg.Warnings, "poll.md:5: …old spelling", "poll.md:9: …tags: unknown key")
}

func TestAJobFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "---\nexpression: 0 9 * * 1-5\ntimezone: Europe/Lisbon\n---\nOlá.\nBye.\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	want := with(`"cron": {}`).and("cron/a.md", clean).load(t).CronJobs()
	equal(t, want[0].Prompt, "Olá.\nBye.")
	for _, text := range []string{windows, "\uFEFF" + clean, wide} {
		equal(t, with(`"cron": {}`).and("cron/a.md", text).load(t).CronJobs(), want)
	}
}

func TestBadJobFiles(t *testing.T) {
	const daily = "---\nexpression: 0 9 * * *\n"
	for text, want := range map[string]string{
		"Just a prompt":                         "a.md:1: …needs front matter",
		"---\nnotify: true\n---\nP":             "a.md:1: …expression: this key is required",
		daily + "---\n":                         "a.md:1: …has no prompt",
		daily + "P":                             "a.md:1: …never closed",
		"---\n\nexpression: 0 0 30 2 *\n---\nP": "a.md:3: …never comes",
		daily + "timezone: Lisbon\n---\nP":      "a.md:3: …not a known time zone",
		daily + "model: nope:m\n---\nP":         `a.md:3: …no provider "nope"`,
		daily + "id: x\n---\nP":                 "a.md:3: …cron.jobs[0] has the same id",
	} {
		t.Run(want, func(t *testing.T) {
			expect(t, with(`"cron": {"jobs": [{"id": "x", "expression": "0 9 * * *", "prompt": "P"}]}`).and("cron/a.md", text).problems(t), want)
		})
	}
	crowd := with(`"cron": {}`)
	for i := range 65 {
		crowd.and(fmt.Sprintf("cron/%02d.md", i), daily+"---\nP")
	}
	expect(t, crowd.problems(t), "64.md:1: …at most 64")
}

func TestTheLastGoodConfigLoadsPastABrokenJobFile(t *testing.T) {
	cfg := with(`"cron": {}`).and(".mono-agent/keep", "").and("cron/good.md", "---\nexpression: 0 9 * * *\n---\nP").load(t)
	if err := cfg.SaveLastGood(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(cfg.Dir, "cron", "bad.md"), []byte("---\nexpression: daily\n---\nP"), 0o600); err != nil {
		t.Fatal(err)
	}
	kept, err := Load(Options{Path: cfg.Dir, LastGood: true})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, kept.CronJobs(), cfg.CronJobs())
	expect(t, kept.Warnings, "bad.md:2: …this job does not run")
}
