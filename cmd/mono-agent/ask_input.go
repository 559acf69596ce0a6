package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxStdinBytes = 1 << 20
	maxImageBytes = 5 << 20
	// stdinWait keeps a script that leaves its input open from hanging when it has given the text as arguments.
	stdinWait = 2 * time.Second
)

// readMessage joins the arguments and what is piped in. An argument "-" waits for input however long it takes.
func (a *app) readMessage(ctx context.Context, args []string) (string, error) {
	dash := slices.Contains(args, "-")
	text := strings.Join(slices.DeleteFunc(args, func(arg string) bool { return arg == "-" }), " ")
	if term.IsTerminal(a.stdin.Fd()) && !dash {
		return text, nil
	}
	var giveUp <-chan time.Time
	if text != "" && !dash {
		giveUp = time.After(stdinWait)
	}
	began, done := make(chan struct{}), make(chan error, 1)
	var piped string
	go func() {
		input := bufio.NewReader(a.stdin)
		_, _ = input.Peek(1) // the read below reports any error
		close(began)
		var err error
		piped, err = readPiped(input)
		done <- err
	}()
	for {
		select {
		case <-began:
			began, giveUp = nil, nil
		case <-giveUp:
			a.err.warning(fmt.Sprintf("nothing came on standard input within %v, so it was left out; add the argument - to wait for it", stdinWait))
			return text, nil
		case err := <-done:
			return strings.Trim(text+"\n\n"+piped, "\n"), err
		case <-ctx.Done():
			return "", errShown
		}
	}
}

func readPiped(input io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(input, maxStdinBytes+1))
	if err != nil {
		return "", fmt.Errorf("read standard input: %w", err)
	}
	if len(data) > maxStdinBytes {
		return "", fmt.Errorf("standard input is over the limit of %d MiB; save it in the workspace and ask the agent to read the file", maxStdinBytes>>20)
	}
	text, err := textutil.Decode(data)
	if err != nil {
		return "", fmt.Errorf("standard input: %w", err)
	}
	return text, nil
}

func readImages(paths []string) ([]event.Image, error) {
	var images []event.Image
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() || info.Size() > maxImageBytes {
			return nil, fmt.Errorf("%s is not an image file of at most %d MiB", path, maxImageBytes>>20)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		images = append(images, event.Image{Data: data})
	}
	return images, nil
}
