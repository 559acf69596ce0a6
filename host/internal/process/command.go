// Package process runs children that outlive neither their call nor the host.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// Command describes a child.
type Command struct {
	// Argv[0] is a name on the PATH of Env, or a path from Dir.
	Argv []string
	// Dir is absolute.
	Dir string
	// Env is the whole environment: nothing is inherited.
	Env []string
	// Input is the standard input of Run and Begin. Start ignores it.
	Input []byte
	// KeepDaemons spares the descendants that have left the command's session, even when the command is stopped.
	KeepDaemons bool
	// Wrap is optional.
	Wrap Wrapper
	// After is for a Wrapper to set. It runs once, when the whole group has ended or has failed to start,
	// and may return a note for whoever asked for the command.
	After func() (note string)
}

func (c Command) finish() string {
	if c.After == nil {
		return ""
	}
	return c.After()
}

// Wrapper rewrites a command just before it starts, as a sandbox does. On an error nothing starts.
type Wrapper func(Command) (Command, error)

// prepare wraps the command and finds its program, so that a failure to start names its cause.
func (c Command) prepare() (Command, error) {
	if len(c.Argv) == 0 || c.Argv[0] == "" {
		return c, errors.New("no program was named")
	}
	if slices.ContainsFunc(c.Argv, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return c, errors.New("the command holds a NUL character; remove it")
	}
	if info, err := os.Stat(c.Dir); err != nil || !info.IsDir() {
		return c, fmt.Errorf("the working folder %s does not exist or is not a folder", c.Dir)
	}
	if c.Wrap != nil {
		var err error
		if c, err = c.Wrap(c); err != nil {
			return c, err
		}
	}
	program, err := LookPath(c.Argv[0], c.Dir, c.Env)
	c.Argv = slices.Concat([]string{program}, c.Argv[1:])
	return c, err
}

// Shell returns the Argv that runs a script in bash with no startup files, or in sh where env finds no bash.
func Shell(script string, env []string) []string {
	if _, err := LookPath("bash", "", env); err != nil {
		return []string{"/bin/sh", "-c", "--", script, "sh"}
	}
	return []string{"bash", "--noprofile", "--norc", "-c", "--", script, "bash"}
}

// LookPath finds a program as a child with this folder and environment would. It ignores relative PATH
// entries, so that a file in the workspace cannot stand in for a system program.
func LookPath(name, dir string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		if !filepath.IsAbs(name) {
			name = dir + "/" + name
		}
		return exec.LookPath(name)
	}
	search := defaultPath
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for _, folder := range filepath.SplitList(search) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("%q was not found on the PATH (%s); install it or give its full path", name, search)
}
