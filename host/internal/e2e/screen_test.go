package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/creack/pty"
)

// Keys, as a terminal sends them.
const (
	keyEnter = "\r"
	keyRight = "\x1b[C"
	keyCtrlC = "\x03"
)

// screen is the binary on a pseudo-terminal, as a person sees it.
type screen struct {
	t       *testing.T
	tty     *os.File
	command *exec.Cmd
	// ended is closed once the process has been waited for.
	ended chan struct{}

	mu       sync.Mutex
	emulator *cvt.Emulator
}

// onScreen runs mono-agent in the folder. A process that is still there when the test ends is killed.
func (f folder) onScreen(width, height int, args ...string) *screen {
	s := &screen{t: f.t, command: f.command(args...), ended: make(chan struct{}), emulator: cvt.NewEmulator(width, height)}
	s.tty = must(pty.StartWithSize(s.command, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}))
	go func() { _, _ = io.Copy(s.tty, s.emulator) }() // the terminal's answers to queries
	go func() { _, _ = io.Copy(s, s.tty) }()
	go func() {
		defer close(s.ended)
		_ = s.command.Wait() // exit checks the code
	}()
	f.t.Cleanup(func() {
		<-s.ended
		s.tty.Close()
		s.emulator.InputPipe().(io.Closer).Close()
	})
	return s
}

func (s *screen) Write(output []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.Write(output)
}

func (s *screen) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.String()
}

func (s *screen) until(what string, holds func(text string) bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !holds(s.text()); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s:\n%s", what, s.text())
		}
	}
}

// see waits for each text in turn.
func (s *screen) see(texts ...string) {
	s.t.Helper()
	for _, want := range texts {
		s.until(want, func(text string) bool { return strings.Contains(text, want) })
	}
}

// miss waits until a text is not on the screen.
func (s *screen) miss(gone string) {
	s.t.Helper()
	s.until("the end of "+gone, func(text string) bool { return !strings.Contains(text, gone) })
}

// keys writes raw bytes, as a terminal does.
func (s *screen) keys(input string) { must(s.tty.WriteString(input)) }

// write puts a line in the chat's editor. It waits to see it, since an Enter right behind text counts as pasted.
func (s *screen) write(line string) {
	s.t.Helper()
	s.keys(line)
	s.see("❯ " + line)
}

// send writes a line in the chat, and sends it.
func (s *screen) send(line string) {
	s.t.Helper()
	s.write(line)
	s.keys(keyEnter)
	s.miss("❯ " + line)
}

const cardLocked = "unlocks when"

// awaitCard waits until the card with this title takes keys. A frame is drawn from the top, so its last edge comes last.
func (s *screen) awaitCard(title string) {
	s.t.Helper()
	s.until("the card "+title+" to unlock", func(text string) bool {
		_, card, shown := strings.Cut(text, title)
		_, controls, _ := strings.Cut(card, "[ ")
		return shown && strings.Contains(controls, "╯") && strings.Contains(controls, "confirm") &&
			!strings.Contains(card, cardLocked) && !strings.Contains(card, "too quick")
	})
}

// agree chooses the card's second button. The card counts time from when it read the last key, and the screen shows that it has.
func (s *screen) agree(title, button string) {
	s.t.Helper()
	s.awaitCard(title)
	s.keys(keyRight)
	s.see("[ " + button + " ]")
	time.Sleep(200 * time.Millisecond) // the least that a card accepts between a choice and Enter is 150 ms
	s.keys(keyEnter)
	s.miss("[ " + button + " ]")
}

// exit waits for the process to end with the given code.
func (s *screen) exit(code int) {
	s.t.Helper()
	select {
	case <-s.ended:
	case <-time.After(patience):
		s.t.Fatalf("the process did not end:\n%s", s.text())
	}
	if got := s.command.ProcessState.ExitCode(); got != code {
		s.t.Fatalf("exit code %d, want %d:\n%s", got, code, s.text())
	}
}
