package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/mono-agent/mono-agent/host/admin/auth"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// maskedPrompt reads one line and shows a dot for each character.
type maskedPrompt struct {
	input   textinput.Model
	entered bool
	closed  bool
}

func (maskedPrompt) Init() tea.Cmd { return nil }

func (p maskedPrompt) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if p.closed {
		return p, nil
	}
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		p.input.SetWidth(max(1, msg.Width-len(p.input.Prompt)-2))
	case error: // the wait is over
		p.closed = true
		return p, tea.Quit
	case tea.KeyPressMsg:
		switch key := msg.String(); key {
		case "enter", "ctrl+j", "ctrl+c", "ctrl+d", "esc":
			p.entered, p.closed = key == "enter" || key == "ctrl+j", true
			return p, tea.Quit
		}
	}
	var cmd tea.Cmd
	p.input, cmd = p.input.Update(msg)
	return p, cmd
}

func (p maskedPrompt) View() tea.View {
	if p.closed {
		return tea.NewView("")
	}
	return tea.NewView(p.input.View())
}

func (x *authApp) readMasked(ctx context.Context, prompt string) (string, error) {
	input := textinput.New()
	input.Prompt, input.EchoMode, input.EchoCharacter = prompt, textinput.EchoPassword, '•'
	input.CharLimit = auth.MaxKeyBytes + 1 // so that a longer key is refused, and not cut short
	input.Focus()
	program := tea.NewProgram(maskedPrompt{input: input},
		tea.WithInput(x.stdin), tea.WithOutput(x.err.file), tea.WithEnvironment(x.environ), tea.WithoutSignalHandler())
	defer context.AfterFunc(ctx, func() { program.Send(ctx.Err()) })()
	final, err := program.Run()
	if err != nil {
		return "", err
	}
	if done := final.(maskedPrompt); done.entered {
		return done.input.Value(), nil
	}
	return "", context.Canceled
}

// interruptibly gives up on a read from a pipe when ctx ends. The read itself ends with the process.
func interruptibly(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (x *authApp) readPipedKey(ctx context.Context) (string, error) {
	return interruptibly(ctx, func() (string, error) {
		data, err := io.ReadAll(io.LimitReader(x.stdin, auth.MaxKeyBytes+1))
		if err != nil {
			return "", err
		}
		if len(data) > auth.MaxKeyBytes {
			return "", fmt.Errorf("the key is longer than the limit of %d KiB, so nothing was stored; give the key alone", auth.MaxKeyBytes>>10)
		}
		key, err := textutil.Decode(data)
		if err != nil {
			return "", fmt.Errorf("the input is not text, so nothing was stored: %w", err)
		}
		return key, nil
	})
}

// pipedLines returns a reader of standard input's lines, which ends with io.EOF.
func (x *authApp) pipedLines() func(context.Context) (string, error) {
	lines := bufio.NewScanner(x.stdin)
	lines.Buffer(nil, auth.MaxKeyBytes)
	return func(ctx context.Context) (string, error) {
		return interruptibly(ctx, func() (string, error) {
			if lines.Scan() {
				return lines.Text(), nil
			}
			if errors.Is(lines.Err(), bufio.ErrTooLong) {
				return "", fmt.Errorf("the address is longer than the limit of %d KiB", auth.MaxKeyBytes>>10)
			}
			return "", cmp.Or(lines.Err(), io.EOF)
		})
	}
}
