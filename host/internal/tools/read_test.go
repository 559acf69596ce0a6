package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
	"github.com/mono-agent/mono-agent/host/internal/workspace/nofollow"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// savedAs holds the ways in which editors save a text.
var savedAs = map[string]func(string) string{
	"plain":    func(text string) string { return text },
	"crlf":     crlf,
	"bom":      func(text string) string { return "\ufeff" + text },
	"utf-16le": func(text string) string { return wide(crlf(text), 0, 8) },
	"utf-16be": func(text string) string { return wide(text, 8, 0) },
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func wide(text string, firstShift, secondShift int) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = append(data, byte(unit>>firstShift), byte(unit>>secondShift))
	}
	return string(data)
}

func TestFilesReadAndSearchTheSameHoweverSaved(t *testing.T) {
	for name, save := range savedAs {
		b := newBench(t, map[string]string{name: save("héllo\n\n天気 🙂\n"), "empty": save("")})
		b.expect("Read", object{"file_path": name}, "1\théllo\n2\t\n3\t天気 🙂")
		b.expect("Read", object{"file_path": "empty"}, "[The file is empty.]")
		b.expect("Grep", object{"pattern": "^héllo$"}, name)
		b.expect("Grep", object{"pattern": `o\n\n天`, "multiline": true, "output_mode": "count"}, name+":3")
	}
}

func TestReadPages(t *testing.T) {
	b := newBench(t, map[string]string{"a": "a\nb\nc", "many": strings.Repeat("x\n", 600), "wide": strings.Repeat(strings.Repeat("é", 997)+"\n", 30)})
	b.expect("Read", object{"file_path": "a", "start_line": 2, "limit": 1}, "2\tb\n[More follows: continue with start_line=3.]")
	b.expect("Read", object{"file_path": "a", "offset": 1, "limit": 2}, "2\tb\n3\tc")
	b.refuses("Read", object{"file_path": "a", "start_line": 4}, "ends at line 3")
	for next, arguments := range map[int]object{
		241: {"file_path": "many"}, 501: {"file_path": "many", "limit": 9999},
		16: {"file_path": "wide"}, 2: {"file_path": "wide", "max_output_chars": 1},
	} {
		if got := b.text("Read", arguments); !strings.HasSuffix(got, fmt.Sprintf("start_line=%d.]", next)) || strings.Count(got, "\n") != next-1 {
			t.Errorf("%v: ends %q", arguments, textutil.TailRunes(got, 60))
		}
	}
}

func TestReadStreamsAHugeLine(t *testing.T) {
	b := newBench(t, map[string]string{"a": strings.Repeat("x", 32<<20) + "\nend", "exact": strings.Repeat("x", sniffBytes)})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.expect("Read", object{"file_path": "a"}, "1\t"+strings.Repeat("x", 2000)+"… [cut]\n2\tend")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("allocated %d MiB", allocated>>20)
	}
	b.expect("Read", object{"file_path": "exact"}, "1\t"+strings.Repeat("x", 2000)+"… [cut]")
	b.expect("Grep", object{"pattern": "y"}, "No matches.\n[Not fully searched: line 1 of a is over the limit of 10 MiB; use a command instead]")
	b.refuses("Edit", object{"file_path": "a", "old_string": "end", "new_string": ""}, "10 MiB")
}

func TestReadingStopsInMidFileOnCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	visited := 0
	err := eachLine(ctx, bufio.NewReader(strings.NewReader("a\nb\n")), 10, func(line) bool { visited++; cancel(); return true })
	if !errors.Is(err, context.Canceled) || visited != 1 {
		t.Errorf("got %v after %d lines", err, visited)
	}
}

func TestReadShowsImagesByContent(t *testing.T) {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	b := newBench(t, map[string]string{"a.jpg": data.String(), "big.png": data.String() + strings.Repeat("x", picture.MaxBytes)})
	result, err := b.run(t.Context(), "Read", object{"file_path": "a.jpg"})
	if err != nil || len(result.Images) != 1 || result.Images[0].MediaType != "image/png" || !bytes.Equal(result.Images[0].Data, data.Bytes()) {
		t.Errorf("got %+v, %v", result, err)
	}
	b.refuses("Read", object{"file_path": "big.png"}, "5 MiB")
}

func TestWhatIsNotATextFileIsRefused(t *testing.T) {
	b := newBench(t, map[string]string{"binary": "a\x00b", "folder/a": ""})
	b.must(syscall.Mkfifo(b.path("fifo"), 0o644))
	for name, cause := range map[string]string{"binary": "is a binary file", "folder": "is a folder", "fifo": "is a pipe", "missing": "does not exist"} {
		b.refuses("Read", object{"file_path": name}, name+" "+cause)
		b.refuses("Edit", object{"file_path": name, "old_string": "a", "new_string": "b"}, name+" "+cause)
	}
	b.refuses("Write", object{"file_path": "fifo", "content": ""}, "is a pipe")
	b.refuses("Grep", object{"path": "fifo", "pattern": "a"}, "is a pipe")
	if _, err := nofollow.Open(os.DevNull); err == nil {
		t.Error("opened a device")
	}
}

func TestCutsInFilesLeaveNoHalfSecret(t *testing.T) {
	b := newBench(t, map[string]string{
		"read": strings.Repeat("x", readLineChars-8) + testSecret,
		"grep": "y" + strings.Repeat("x", grepLineChars-9) + testSecret,
		"diff": "z" + strings.Repeat("x", diffLineChars-10) + testSecret,
	})
	for _, got := range []string{
		b.text("Read", object{"file_path": "read"}),
		b.text("Grep", object{"pattern": "y", "output_mode": "content"}),
		b.text("Edit", object{"file_path": "diff", "old_string": "z", "new_string": "w"}),
	} {
		if strings.Contains(got, "sk-") || !strings.Contains(got, "[hidden]") {
			t.Errorf("ends %q", textutil.TailRunes(got, 60))
		}
	}
}
