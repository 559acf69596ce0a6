//go:build pictures

package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	uv "github.com/charmbracelet/ultraviolet"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

const (
	freeze       = "github.com/charmbracelet/freeze@v0.2.2"
	picturesDir  = "../../../docs/pictures"
	largestImage = 150_000
)

// The route's name says that no model wrote the replies. Their tokens and prices are part of the script too.
const picturedConfig = `{
  "agent": {"name": "Scout"},
  "runtime": {"model": "scripted:example"},
  "providers": {"scripted": {"type": "openai_compat", "baseUrl": %q, "models": [{
    "name": "example", "capabilities": {"context_window": 64000}, "pricing": {"input_per_million": 3, "output_per_million": 15}
  }]}},
  "permissions": {"mode": "default", "allow": ["Bash(sh backup.sh)"]},
  "budget": {"dailyUsd": 5},
  "webhook": {"enabled": true}
}
`

const backupScript = `set -e
mkdir -p backup
for note in $(ls notes); do
  cp notes/$note backup/
done
echo "$(ls backup | wc -l) notes backed up"
`

const backupAnswer = "**Fixed.** The output of `ls` was split at spaces, so *Trip plan.md* became two names.\n" +
	"To hear about the next failure, add this at the top:\n\n" +
	"```sh\n# Runs however the script ends.\nreport() { [ $? -eq 0 ] || echo \"backup failed\" >&2; }\ntrap report EXIT\n```"

// These come by webhook, to give the proposal some history to be measured against.
const errand, question = "Back up the notes.", "How many notes are there?"

func calling(name string, arguments map[string]any) []event.ToolCall {
	return []event.ToolCall{fakemodel.Call(name, string(must(json.Marshal(arguments))))}
}

// picturedScript gives each reply after a pause, so that the timeline has something to show.
func picturedScript() fakemodel.Script {
	usage := func(input, cached, output int) event.Usage {
		return event.Usage{InputTokens: input, CacheReadTokens: cached, OutputTokens: output}
	}
	next := fakemodel.Replies(
		fakemodel.Reply{Usage: usage(3100, 0, 40), ToolCalls: calling("Read", map[string]any{"file_path": "backup.sh"})},
		fakemodel.Reply{Usage: usage(3300, 3000, 160), Text: "The loop breaks on a name with a space in it.", ToolCalls: calling("Edit", map[string]any{
			"file_path":  "backup.sh",
			"old_string": "for note in $(ls notes); do\n  cp notes/$note backup/",
			"new_string": "for note in notes/*; do\n  cp \"$note\" backup/",
		})},
		fakemodel.Reply{Usage: usage(3600, 3300, 40), ToolCalls: calling("Bash", map[string]any{"command": "sh backup.sh"})},
		fakemodel.Reply{Usage: usage(3700, 3600, 90), Text: backupAnswer},
		fakemodel.Reply{Usage: usage(4200, 0, 180), Text: "This takes the shell away, and tightens my Role.", ToolCalls: calling("ProposeAgentConfiguration", map[string]any{
			"rationale": "You want short answers, no shell commands and a lower bill.",
			"role":      "You look after the notes in this folder.\nAnswer in three sentences or fewer.",
			"patch": []map[string]any{
				{"op": "add", "path": "/permissions/deny", "value": []string{"Bash"}},
				{"op": "replace", "path": "/budget/dailyUsd", "value": 2},
			},
		})},
	)
	return func(req fakemodel.Request) fakemodel.Reply {
		if strings.Contains(req.Messages[0].Text, errand) {
			if req.Last().Role == event.Tool {
				return fakemodel.Reply{Text: req.Last().Text}
			}
			return bash("sh backup.sh")
		} else if strings.Contains(req.Messages[0].Text, question) {
			return fakemodel.Reply{Text: "Two."}
		}
		reply := next(req)
		time.Sleep(500*time.Millisecond + time.Duration(reply.Usage.OutputTokens)*8*time.Millisecond)
		return reply
	}
}

// TestPictures rewrites the README's pictures. Run it with `make pictures`.
func TestPictures(t *testing.T) {
	f := folder{t, filepath.Join(t.TempDir(), "scout"), t.TempDir()}
	must(0, os.MkdirAll(filepath.Join(f.dir, "notes"), 0o700))
	f.write("mono-agent.config.json", fmt.Sprintf(picturedConfig, fakemodel.Chat(t, picturedScript()).URL))
	f.write("IDENTITY.md", "## Role\n\nYou look after the notes in this folder.\nExplain each step in detail.\n")
	f.write("backup.sh", backupScript)
	f.write("notes/Ideas.md", "")
	f.write("notes/Trip plan.md", "")
	host := f.start()
	screens := map[string]string{}
	open := func(args ...string) *recorder {
		command := f.command(args...)
		command.Env = append(command.Env, "COLORTERM=truecolor")
		return openTerminal(t, command, 100, 28)
	}

	s := open("tui")
	s.see("is ready")
	s.send("Last night's backup failed. Find out why, and fix it.")
	s.awaitCard("Allow Edit?")
	screens["approval.png"] = s.photograph()
	s.agree("Allow Edit?", "Allow once")
	s.see("trap report EXIT", "╰ scripted:example", "? help")
	screens["chat.png"] = s.photograph()

	s.keys(keyF3)
	s.see("1 of 1")
	s.keys(keyEnter)
	s.see("step 1 of")
	s.keys(strings.Repeat(keyDown, 4))
	s.see("step 5 of", "Approver")
	screens["replay.png"] = s.photograph()
	s.keys(keyCtrlD)
	s.leave(0)

	for _, text := range []string{errand, question, errand, question, question} {
		host.post(fmt.Sprintf(`{"text": %q}`, text))
	}
	s = open("tui", "--configure")
	s.see("What should Scout do differently?")
	s.send("Be briefer, stay out of the shell, and spend less.")
	s.awaitCard("Apply this change")
	s.see("would have blocked")
	screens["self-config.png"] = s.photograph()

	for name, painted := range screens {
		develop(t, name, painted)
	}
}

func (s *screen) photograph() string {
	s.t.Helper()
	var last string
	s.until("the screen to rest", func(string) bool {
		time.Sleep(200 * time.Millisecond)
		previous := last
		last = s.painted()
		return last == previous
	})
	if text := s.text(); strings.Contains(text, s.t.Name()) || strings.Contains(text, os.TempDir()) {
		s.t.Fatalf("the picture would show a temporary path:\n%s", text)
	}
	return last
}

func develop(t *testing.T, name, painted string) {
	// Freeze draws a PNG at four times the size given. This line height lets the font's box lines meet.
	drawn := filepath.Join(t.TempDir(), name)
	command := exec.Command("go", "run", freeze, "--language", "ansi", "--output", drawn, "--background", "#171717",
		"--font.family", "DejaVu Sans Mono", "--font.size", "6.25", "--line-height", "1.16", "--padding", "6,6,1,6", "--border.radius", "0")
	command.Stdin = strings.NewReader(painted)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("freeze: %v\n%s", err, output)
	}
	small := paletted(must(png.Decode(bytes.NewReader(must(os.ReadFile(drawn))))))
	if len(small) > largestImage {
		t.Fatalf("%s has %d bytes", name, len(small))
	}
	must(0, os.MkdirAll(picturesDir, 0o755))
	must(0, os.WriteFile(filepath.Join(picturesDir, name), small, 0o644))
}

// painted is the screen with each colour spelled out, since freeze knows no default colour, bold or reverse video.
func (s *screen) painted() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := make([]string, s.emulator.Height())
	for y := range rows {
		var current string
		for x := range s.emulator.Width() {
			cell := s.emulator.CellAt(x, y)
			if style := spelledOut(cell.Style); style != current {
				rows[y], current = rows[y]+style, style
			}
			rows[y] += cell.Content
		}
	}
	return strings.Join(rows, "\n")
}

func spelledOut(style uv.Style) string {
	var plain color.Color = color.Gray{0xd0}
	if style.Attrs&uv.AttrBold != 0 {
		plain = color.White
	}
	ink, paper := cmp.Or(style.Fg, plain), style.Bg
	if style.Attrs&uv.AttrReverse != 0 {
		ink, paper = cmp.Or[color.Color](paper, color.Black), ink
	}
	rgb := func(c color.Color) string {
		r, g, b, _ := c.RGBA()
		return fmt.Sprintf("2;%d;%d;%d", r>>8, g>>8, b>>8)
	}
	codes := "\x1b[0m"
	if paper != nil {
		codes += "\x1b[48;" + rgb(paper) + "m"
	}
	if style.Attrs&uv.AttrItalic != 0 {
		return codes + "\x1b[3;38;" + rgb(ink) + "m"
	}
	return codes + "\x1b[38;" + rgb(ink) + "m"
}

// paletted encodes a picture in its 256 commonest colours to keep it small.
func paletted(picture image.Image) []byte {
	bounds, uses := picture.Bounds(), map[color.Color]int{}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			uses[picture.At(x, y)]++
		}
	}
	colours := slices.SortedFunc(maps.Keys(uses), func(a, b color.Color) int { return uses[b] - uses[a] })
	small := image.NewPaletted(bounds, colours[:min(len(colours), 256)])
	draw.Draw(small, bounds, picture, bounds.Min, draw.Src)
	var encoded bytes.Buffer
	must(0, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&encoded, small))
	return encoded.Bytes()
}
