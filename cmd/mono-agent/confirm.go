package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"
)

// readConfirmation prints question on the terminal, and reports whether the answer is "yes".
func (a *app) readConfirmation(ctx context.Context, question string) bool {
	fmt.Fprintf(a.out, "\n%s Type yes to go on: ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // EOF counts as no
		answer <- line
	}()
	select {
	case line := <-answer:
		if strings.EqualFold(strings.TrimSpace(line), "yes") {
			return true
		}
	case <-ctx.Done():
	}
	a.out.line("Nothing has changed.")
	return false
}

// confirmDeletion returns nil if the user confirms question. Without a terminal, or with --json, it requires --yes.
func (a *app) confirmDeletion(ctx context.Context, question string) error {
	switch {
	case a.json || !a.onTerminal():
		return misuse("nothing has changed; this cannot be undone, so add --yes to confirm")
	case !a.readConfirmation(ctx, question):
		return errShown
	}
	return nil
}
