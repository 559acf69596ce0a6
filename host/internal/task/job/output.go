package job

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// saveInterval bounds what a killed host loses of a command's output.
	saveInterval = 2 * time.Second
	// edgeBytes is captured on top of the limit, and given up where the tail starts, with any half of a secret in it.
	edgeBytes = 16 << 10
	// gapBytes is room for the line that marks a gap.
	gapBytes = 64
)

// output keeps both ends of what a command prints.
type output struct {
	path     string
	limit    int
	redactor secret.Redactor

	mu       sync.Mutex
	captured process.Capture
	printed  int64
}

func newOutput(path string, limit int, redactor secret.Redactor) *output {
	return &output{path: path, limit: limit, redactor: redactor, captured: process.Capture{Limit: limit + 2*edgeBytes}}
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.printed += int64(len(data))
	return o.captured.Write(data)
}

func (o *output) size() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.printed
}

// textSoFar is text for a command that may be halfway through printing a secret.
func (o *output) textSoFar() string { return o.render(true) }

// text is redacted, and at most limit bytes long.
func (o *output) text() string { return o.render(false) }

func (o *output) render(unfinished bool) string {
	o.mu.Lock()
	kept, printed := o.captured.Output(), o.printed
	head, tail := string(kept.Head), string(kept.Tail)
	o.mu.Unlock()
	if kept.Dropped == 0 {
		if head = presentable(o.redactor, head, unfinished); len(head) <= o.limit {
			return head
		}
		tail = head
	} else {
		head, tail = presentable(o.redactor, head, true), presentable(o.redactor, tail, unfinished)
		tail = textutil.Tail(tail, len(tail)-edgeBytes)
	}
	each := (o.limit - gapBytes) / 2
	if each <= 0 {
		return textutil.Head(head, o.limit)
	}
	return textutil.Head(head, each) + fmt.Sprintf("\n[… the middle of %d bytes is not kept …]\n", printed) + textutil.Tail(tail, each)
}

// presentable makes output fit to store and send. If it is cut short, an ending that could start a secret is left off.
func presentable(redactor secret.Redactor, raw string, cutShort bool) string {
	text := strings.ToValidUTF8(strings.ReplaceAll(raw, "\x00", ""), "\uFFFD")
	if cutShort {
		return (&secret.Stream{Redactor: redactor}).Next(text)
	}
	return redactor.Text(text)
}

// save follows no link, since a command may be able to write in the folder.
func (o *output) save(text string) error { return nofollow.Replace(o.path, []byte(text)) }

func (o *output) keepSaved(ctx context.Context) {
	for saved := int64(0); retry.Sleep(ctx, saveInterval); {
		// The last save is the one whose failure is reported.
		if printed := o.size(); printed > saved && o.save(o.textSoFar()) == nil {
			saved = printed
		}
	}
}

// savedOutput is empty for output that was never saved, or that retention has deleted.
func savedOutput(path string) string {
	file, err := nofollow.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, process.MaxOutput)) // What could be read is worth showing.
	return string(data)
}

// preview keeps a little of the start and more of the end, where a command says how it went.
func preview(text string, chars int) string {
	if text = strings.TrimSpace(text); utf8.RuneCountInString(text) <= chars {
		return text
	}
	return textutil.HeadRunes(text, chars/4) + "\n[… more in the file …]\n" + textutil.TailRunes(text, chars-chars/4)
}
