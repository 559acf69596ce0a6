//go:build live

package live

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"charm.land/cvt"
	"github.com/creack/pty"
)

// terminal is `mono-agent tui` on a pseudo-terminal, wide enough that no reply wraps.
type terminal struct {
	*process
	keyboard *os.File

	mu       sync.Mutex
	emulator *cvt.Emulator
	screens  []string
}

func (a agent) openTUI(t *testing.T) *terminal {
	const columns, rows = 300, 40
	keyboard, tty, err := pty.Open()
	check(t, err)
	defer tty.Close()
	check(t, pty.Setsize(tty, &pty.Winsize{Cols: columns, Rows: rows}))
	term := &terminal{keyboard: keyboard, emulator: cvt.NewEmulator(columns, rows)}
	t.Cleanup(func() {
		keyboard.Close()
		term.emulator.InputPipe().(io.Closer).Close()
	})
	go func() { _, _ = io.Copy(keyboard, term.emulator) }()
	go func() { _, _ = io.Copy(term, keyboard) }()

	cmd := a.command(t, binary, "tui")
	cmd.Env = append(slices.Clip(cmd.Env), "TERM=xterm-256color")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	term.process = background(t, cmd)
	return term
}

func (term *terminal) Write(output []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	n, err := term.emulator.Write(output)
	term.screens = append(term.screens, term.emulator.String())
	return n, err
}

// seen returns every screen so far.
func (term *terminal) seen() []string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return slices.Clone(term.screens)
}

func (term *terminal) keys(t *testing.T, input string) {
	_, err := term.keyboard.WriteString(input)
	check(t, err)
}

func (term *terminal) see(t *testing.T, text string) {
	t.Helper()
	term.await(t, "the screen to show "+text, func() bool {
		return slices.ContainsFunc(term.seen(), func(screen string) bool { return strings.Contains(screen, text) })
	})
}
