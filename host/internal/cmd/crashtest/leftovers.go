package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/cmd/crashtest/check"
)

// checkOrphans gives what a dead host started some time to end.
func (c *campaign) checkOrphans() {
	for deadline := time.Now().Add(c.grace()); len(c.strays()) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	for pid, command := range c.strays() {
		c.found(check.Orphan, "life %d left process %d: %s", c.lives.Load(), pid, command)
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
	}
}

// strays returns every other process of the namespace or, without one, those that work in the campaign's folder.
func (c *campaign) strays() map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc") // the report says so if there is none
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == 1 || pid == os.Getpid() {
			continue
		}
		// A process that has died has no folder.
		if dir, err := os.Readlink(filepath.Join("/proc", entry.Name(), "cwd")); err == nil && (c.Isolated || strings.HasPrefix(dir, c.Root+"/")) {
			found[pid] = strings.ReplaceAll(readFile(filepath.Join("/proc", entry.Name(), "cmdline")), "\x00", " ")
		}
	}
	return found
}

// checkFiles has SQLite check both databases, loads the config, and looks for secrets in every file but .env.
func (c *campaign) checkFiles() {
	c.ask(nil, "runs", "audit")
	c.ask(nil, "memory", "audit", "--strict")
	c.ask(nil, "validate")
	read := map[string]bool{}
	must(0, filepath.WalkDir(c.Root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || path == c.agent(".env") {
			return err
		}
		content := string(must(os.ReadFile(path)))
		read[entry.Name()] = true
		for _, secret := range secrets {
			if at := strings.Index(content, secret); at >= 0 {
				c.found(check.Secret, "%s has %q", path, content[max(0, at-100):at+len(secret)])
			}
		}
		return nil
	}))
	if !read["agent.db"] || !read["host.log"] {
		c.found(check.Secret, "the ledger or the log was not there to be searched")
	}
	for chat, posts := range c.evidence.Posts {
		for _, secret := range secrets {
			if strings.Contains(strings.Join(posts, "\n"), secret) {
				c.found(check.Secret, "%s was sent %s", chat, secret)
			}
		}
	}
}
