package config

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
)

func editOf(t *testing.T, content string, environ ...string) (Edit, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(path, []byte(content), 0o640); err != nil {
		t.Fatal(err)
	}
	edit, err := OpenEdit(Options{Path: path, Environ: environ})
	if err != nil {
		t.Fatal(err)
	}
	return edit, path
}

func setAndSave(edit Edit, value any, key ...string) error {
	edit, err := edit.Set(value, key...)
	if err != nil {
		return err
	}
	return edit.Save()
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("the file holds %q, %v\nwant           %q", got, err, want)
	}
}

func TestPatchKeepsEveryOtherByte(t *testing.T) {
	for _, c := range []struct{ before, patch, after string }{
		{`{ "a" :1 /* one */ }`, `{"op":"replace","path":"/a","value":2}`, `{ "a" :2 /* one */ }`},
		{"{\n\t\"a\": 1 // one\n}", `{"op":"add","path":"/b","value":{"c":[1,2]}}`, "{\n\t\"a\": 1, // one\n\t\"b\": {\n\t\t\"c\": [\n\t\t\t1,\n\t\t\t2\n\t\t]\n\t}\n}"},
		{"{\n  \"a\": 1,\n}", `{"op":"add","path":"/b","value":["x","y"]}`, "{\n  \"a\": 1,\n  \"b\": [\"x\", \"y\"],\n}"},
		{`{"a": [1, 3]}`, `{"op":"add","path":"/a/1","value":2},{"op":"add","path":"/a/-","value":4}`, `{"a": [1, 2, 3, 4]}`},
		{"{\n  \"a\": 1, // one\n  // two\n  \"b\": 2\n}", `{"op":"remove","path":"/b"}`, "{\n  \"a\": 1 // one\n  // two\n}"},
		{"{\n  \"a\": {\n    \"b\": 2\n  }\n}", `{"op":"remove","path":"/a/b"}`, "{\n  \"a\": {}\n}"},
		{`{"a": 1, "b": 2, "c": 3}`, `{"op":"remove","path":"/a"},{"op":"remove","path":"/c"}`, `{"b": 2}`},
		{`{"a": 1, "b": 2}`, `{"op":"test","path":"/a","value":1.0},{"op":"move","from":"/a","path":"/x~1y"},{"op":"copy","from":"/b","path":"/c"}`, `{"b": 2, "x/y": 1, "c": 2}`},
	} {
		if got, err := document(c.before).patch([]byte("[" + c.patch + "]")); err != nil || string(got) != c.after {
			t.Errorf("%s on %q\n gave %q, %v\n want %q", c.patch, c.before, got, err, c.after)
		}
	}
}

func TestBadPatchChangesNothing(t *testing.T) {
	const before = `{"a": [1], "b": {}}`
	for patch, want := range map[string]string{
		`{"op":"remove","path":"/a"},{"op":"remove","path":"/a"}`: "operation 2 (remove /a): there is no such key",
		`{"op":"test","path":"/a","value":[2]}`:                   "another value",
		`{"op":"add","path":"/a/2","value":1}`:                    "no such place",
		`{"op":"add","path":"/c"}`:                                "no value",
		`{"op":"add","path":"c","value":1}`:                       "starts with /",
		`{"op":"set","path":"/c","value":1}`:                      "op is one of",
		`{"op":"move","from":"/b","path":"/b/c"}`:                 "into itself",
		`1`: "a patch is a list",
	} {
		if got, err := document(before).patch([]byte("[" + patch + "]")); got != before || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %q, %v; want %q", patch, got, err, want)
		}
	}
}

// The parser's own patching is the reference for the data. The comments have to survive as well.
func TestPatchAgreesWithTheParser(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for token := range strings.FieldsSeq(`{ "a" : [ 1 , 2 ? ] , "b" : { "c" : 3 ? } , "d" : { } ? }`) {
			if token == "?" {
				token = rapid.SampledFrom([]string{"", ","}).Draw(t, "comma")
			}
			gaps := []string{"", " ", "\n  ", "\r\n\t", " /*note*/ ", " //note\n"}
			if token == ":" || strings.HasSuffix(strings.TrimSpace(text.String()+token), `"`) {
				gaps = gaps[:2]
			}
			text.WriteString(token + rapid.SampledFrom(gaps).Draw(t, "gap"))
		}
		d := document(text.String())
		for range 5 {
			op := rapid.SampledFrom([]string{"add", "remove", "replace"}).Draw(t, "op")
			path := rapid.SampledFrom([]string{"/a/0", "/a/1", "/b/c", "/b/e", "/d/f", "/g"}).Draw(t, "path")
			patch := fmt.Appendf(nil, `[{"op":%q,"path":%q,"value":{"k":[true]}}]`, op, path)
			reference, _ := d.parse()
			got, err := d.patch(patch)
			if wantErr := reference.Patch(patch); (err != nil) != (wantErr != nil) {
				t.Fatalf("%s on %q: %v, want %v", patch, d, err, wantErr)
			}
			var have, want any
			reference.Standardize()
			if err := errors.Join(jsonc.Unmarshal(got.plain(), &have), json.Unmarshal(reference.Pack(), &want)); err != nil ||
				!reflect.DeepEqual(have, want) || strings.Count(string(got), "note") != strings.Count(string(d), "note") {
				t.Fatalf("%s on %q gave %q: %v", patch, d, got, err)
			}
			d = got
		}
	})
}

func TestSaveKeepsTheEncoding(t *testing.T) {
	const before = "{\n  // café\n  \"runtime\": {\"model\": \"ollama:m\"}\n}\n"
	const after = "{\n  // café\n  \"runtime\": {\"model\": \"ollama:m\"},\n  \"agent\": {\n    \"name\": \"Zoë 木\"\n  }\n}\n"
	for name, c := range map[string]struct {
		encoding.Encoding
		newline, tree string
	}{
		"BOM and CRLF": {unicode.UTF8BOM, "\r\n", "木"},
		"CR":           {unicode.UTF8, "\r", "木"},
		"UTF-16":       {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "\r\n", "木"},
		"UTF-16BE":     {unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "\n", "木"},
	} {
		t.Run(name, func(t *testing.T) {
			encode := func(text string) string {
				encoded, _ := c.NewEncoder().String(strings.NewReplacer("\n", c.newline, "木", c.tree).Replace(text))
				return encoded
			}
			edit, path := editOf(t, encode(before))
			if err := setAndSave(edit, "Zoë 木", "agent", "name"); err != nil {
				t.Fatal(err)
			}
			wantContent(t, path, encode(after))
		})
	}
}

const editedConfig = `{"runtime": {"model": "ollama:m"}, "webhook": {"apiKey": "tiny"}}`

func TestSaveRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		value, key, want string
	}{
		"a mask":               {"(hidden)", "webhook.apiKey", "would write a secret"},
		"a resolved secret":    {"key sk-from-the-shell", "webhook.prompt", "would write a secret"},
		"a new secret":         {"abc", "telegram.botToken", "would write a secret"},
		"a config that is bad": {"hard", "runtime.effort", "runtime.effort"},
	} {
		edit, path := editOf(t, editedConfig, "OPENAI_API_KEY=sk-from-the-shell")
		if err := setAndSave(edit, c.value, strings.Split(c.key, ".")...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
		wantContent(t, path, editedConfig)
	}
	edit, path := editOf(t, editedConfig)
	if err := os.WriteFile(path, []byte(editedConfig+" // mine"), 0o640); err != nil {
		t.Fatal(err)
	}
	if err := setAndSave(edit, "low", "runtime", "effort"); !errors.Is(err, ErrChanged) {
		t.Errorf("a changed file: %v", err)
	}
	wantContent(t, path, editedConfig+" // mine")
}

func TestSaveThroughALinkAndDiff(t *testing.T) {
	_, target := editOf(t, editedConfig)
	link := filepath.Join(t.TempDir(), FileName)
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	edit, err := OpenEdit(Options{Path: link})
	if err == nil {
		edit, err = edit.Set("ollama:n", "runtime", "model")
	}
	if err = errors.Join(err, edit.Save()); err != nil {
		t.Fatal(err)
	}
	wantContent(t, target, strings.Replace(editedConfig, ":m", ":n", 1))
	if info, err := os.Stat(link); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the mode is %v, %v", info.Mode(), err)
	}
	if diff := edit.Diff(); !strings.Contains(diff, `+{"runtime": {"model": "ollama:n"}`) || strings.Contains(diff, "tiny") {
		t.Errorf("the diff is\n%s", diff)
	}
}

func TestOverwriteKeepsTheInode(t *testing.T) {
	_, path := editOf(t, editedConfig)
	if err := errors.Join(os.Link(path, path+".mounted"), overwrite(path, []byte(editedConfig), []byte("{}"))); err != nil {
		t.Fatal(err)
	}
	wantContent(t, path+".mounted", "{}")
	if _, err := os.Stat(path + ".backup"); err == nil {
		t.Error("the backup was left")
	}
}
