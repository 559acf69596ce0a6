package eval

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, Folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAMistakeHasItsFileAndLine(t *testing.T) {
	for member, want := range map[string]string{
		`"expect": {"contain": "x"}`:                         "a.json:2: expect.contain: there is no such key. Use one of: contains,",
		`"expect": {"contains": 42}`:                         "a.json:2: expect.contains: this has to be text, not a number",
		`"expect": {"contains": ["x", " "]}`:                 "a.json:2: expect.contains[1]: this is empty",
		`"expect": {"tools": []}`:                            "a.json:2: expect.tools: this list is empty",
		`"expect": {"matches": "("}`:                         "a.json:2: expect.matches: error parsing regexp",
		`"expect": {"maxCostUsd": "$1"}`:                     "a.json:2: expect.maxCostUsd: this has to be a number",
		`"expect": {"maxTokens": -1}`:                        "a.json:2: expect.maxTokens: this has to be a whole number",
		`"expect": {"calls": [{}]}`:                          `a.json:2: expect.calls[0]: "tool" is missing`,
		`"expect": {}, "expect": {}`:                         "a.json:2: expect: this key is written twice",
		`"expect": {}, "results": {"tool": "Read"}`:          "a.json:2: results: this has to be a list",
		`"expect": {}, "history": [{}]`:                      `a.json:2: history[0]: "user" is missing`,
		`"expect": {}, "context": {"time": "today"}`:         "a.json:2: context.time: this is not a date",
		`"expect": {}, "context": {"mode": "careful"}`:       "a.json:2: context.mode:",
		`"expect": {}, "images": [{"data": "not base 64!"}]`: "a.json:2: images[0].data: this is not base64",
		`"expect": {"contains": 'x'}`:                        "a.json:2: invalid JSON",
		`"results": []`:                                      `a.json:1: "expect" is missing`,
		strings.Repeat(" ", maxFileBytes):                    "8 MiB",
	} {
		_, _, err := Load(folder(t, map[string]string{"a.json": "{\"message\": \"hi\",\n" + member + "}"}))
		if _, invalid := errors.AsType[*InvalidError](err); !invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want %s", member, err, want)
		}
	}
}

func TestWhatARunWouldRefuseIsFoundOnLoading(t *testing.T) {
	for members, want := range map[string]string{
		`"images": []`:   `"message" is missing`,
		`"images": [{}]`: "images[0]: not a PNG",
		`"message": "hi", "history": [{"images": [{"data": "iVBORw0KGgo="}]}]`: `history[0].images[0]: "mediaType" has to be "image/png"`,
		`"message": "hi", "context": {"schema": {"type": "objct"}}`:            `context.schema: "objct" is not a type`,
	} {
		if _, problems := parse("a.json", `{"expect": {}, `+members+"}"); len(problems) != 1 || !strings.Contains(problems[0].String(), want) {
			t.Errorf("%s gave %v, want %s", members, problems, want)
		}
	}
}

func TestACaseReadsTheSameHoweverItWasSaved(t *testing.T) {
	const text = "// a comment\n{\"_note\": \"x\", \"message\": \"café\",\n\"expect\": {\"contains\": \"é\",},}"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), wide} {
		cases, _, err := Load(folder(t, map[string]string{"a.json": saved}))
		if want := []Case{{Name: "a", Message: "café", Expect: Expect{Contains: Texts{"é"}}}}; err != nil || !reflect.DeepEqual(cases, want) {
			t.Errorf("%q gave %+v, %v", saved, cases, err)
		}
	}
}

func TestPatternsSelectCases(t *testing.T) {
	dir := folder(t, map[string]string{"a.json": example, "ab.JSON": example, "sub/c.jsonc": example, "d.yaml": "", "README.md": "", ".old/e.json": ""})
	for pattern, want := range map[string]string{
		"a": "a", "a*": "a ab", "sub/": "sub/c", "sub/c": "sub/c", "evals/a.json": "a", "*": "a ab sub/c", "a a.json sub": "a sub/c", filepath.Join(dir, "evals/sub"): "sub/c",
	} {
		cases, strays, err := Load(dir, strings.Fields(pattern)...)
		var names []string
		for _, one := range cases {
			names = append(names, one.Name)
		}
		if got := strings.Join(names, " "); err != nil || got != want || strings.Join(strays, " ") != "evals/d.yaml" {
			t.Errorf("%s selects %q, with the strays %q and %v", pattern, got, strays, err)
		}
	}
	if _, _, err := Load(dir, "a", "b"); !errors.Is(err, ErrNoMatch) {
		t.Errorf("a pattern that selects nothing gave %v", err)
	}
}

func TestSavingFollowsNoLinkOutOfTheFolder(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	if err := os.Symlink(elsewhere, filepath.Join(dir, Folder)); err != nil {
		t.Fatal(err)
	}
	err := create(dir, filepath.Join(Folder, "a.json"), nil)
	if made, _ := os.ReadDir(elsewhere); err == nil || len(made) > 0 {
		t.Errorf("it made %v, with the error %v", made, err)
	}
}

func TestATimeIsReadAsPeopleWriteIt(t *testing.T) {
	for _, text := range []string{"2026-03-02T09:00:00Z", "2026-03-02 10:00:00+01:00", "2026-03-02T10:00:00+0100"} {
		one, problems := parse("", `{"message": "hi", "expect": {}, "context": {"time": "`+text+`"}}`)
		if len(problems) > 0 || one.Context.Time.UTC().Hour() != 9 {
			t.Errorf("%s gave %v, %v", text, one.Context.Time, problems)
		}
	}
}
