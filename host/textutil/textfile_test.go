package textutil

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"
)

func encode(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestDecodeUnicode(t *testing.T) {
	for _, want := range []string{"", "A", "\uFFFD", "Café “x” 🌱\nsecond\n", "# 身份\n你是一个助手。\n", "Привет, мир\n", "\x1b[1mbold\x1b[0m\tx\f"} {
		crlf := strings.ReplaceAll(want, "\n", "\r\n")
		for name, data := range map[string]string{
			"UTF-8": want, "BOM": bom + want, "two BOMs": bom + bom + want, "CRLF": crlf, "CR": strings.ReplaceAll(want, "\n", "\r"),
			"LE BOM": encode(binary.LittleEndian, bom+crlf),
			"BE BOM": encode(binary.BigEndian, bom+crlf),
		} {
			if got, err := Decode([]byte(data)); got != want || err != nil {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
			}
		}
	}
}

func TestReadNamesFileAndLineOfInvalidByte(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.md")
	for data, expectedLine := range map[string]string{
		"\uFFFD\r\nb\rCaf\xe9\n":                                   "line 3",
		bom + "a\nCaf\xe9":                                         "line 2",
		encode(binary.LittleEndian, "no BOM\n"):                    "line 1",
		encode(binary.LittleEndian, bom+"a\r\n") + "\x00\xd8a\x00": "line 2",
		encode(binary.BigEndian, bom+"a\nb\n") + "c":               "line 3",
	} {
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		text, err := Read(path, 100)
		if text != "" || err == nil || !strings.Contains(err.Error(), path+": "+expectedLine+": ") || !strings.Contains(err.Error(), "convert it to UTF-8") {
			t.Errorf("%q: got %q, %v; expected an error at %s", data, text, err, expectedLine)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, data := range map[string]string{
		"PNG":         "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x00",
		"zip":         "PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00",
		"zeros":       "\x00\x00\x00\x00",
		"stray NUL":   "some\x00 text.",
		"controls":    "\x01\x02\x03\x04abc",
		"UTF-32":      "\xff\xfe\x00\x00a\x00\x00\x00",
		"half a unit": "\xff\xfea\x00b",
	} {
		if got, err := Decode([]byte(data)); err == nil {
			t.Errorf("%s: read as %q", name, got)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	file, fifo := filepath.Join(dir, "file"), filepath.Join(dir, "fifo")
	if err := errors.Join(os.WriteFile(file, []byte("abc\r\n"), 0o600), syscall.Mkfifo(fifo, 0o600)); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(file, 5); got != "abc\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Read(file+"x", 5); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	for path, want := range map[string]string{file: "limit of 4 bytes", dir: "folder", fifo: "pipe"} {
		if _, err := Read(path, 4); err == nil || !strings.Contains(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", path, err, want)
		}
	}
}

func TestFrontMatter(t *testing.T) {
	for _, tc := range []struct {
		text   string
		fields []Field
		body   string
	}{
		{"", nil, ""},
		{"Only a body\n---\n", nil, "Only a body\n---"},
		{"---\n---", nil, ""},
		{
			"\n--- \n# note\nexpression: */5 * * * *\n\nto: \"slack:C1\"\nq: ''x''\nc: “y”\nhalf: \"\nnone:\n---\n\nBody\n---\nmore\n",
			[]Field{{"expression", "*/5 * * * *", 4}, {"to", "slack:C1", 6}, {"q", "'x'", 7}, {"c", "y", 8}, {"half", `"`, 9}, {"none", "", 10}},
			"Body\n---\nmore",
		},
	} {
		fields, body, err := FrontMatter(tc.text)
		if err != nil || body != tc.body || !reflect.DeepEqual(fields, tc.fields) {
			t.Errorf("%q: got %v, %q, %v", tc.text, fields, body, err)
		}
	}
}

func TestFrontMatterErrors(t *testing.T) {
	for text, want := range map[string]string{
		"---\na: 1\nThe prompt":  "line 1: the front matter is never closed",
		"---\na: 1\n- item\n---": `line 3: front matter takes one "key: value"`,
		"---\na: 1\na: 2\n---":   `line 3: "a" is already set on line 2`,
	} {
		if _, _, err := FrontMatter(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}
