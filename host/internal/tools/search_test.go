package tools

import (
	"strings"
	"testing"
)

func project(t *testing.T) *bench {
	return newBench(t, map[string]string{
		"main.go":             "package main\n\nfunc Needle() {\n}\n",
		"src/a.go":            "needle\nneedle\n",
		"src/deep/b.ts":       "1\nneedle\n3\n4\n5\n6\nneedle\nneedle\n9\n",
		"src/logo.bin":        "needle\x00",
		"node_modules/x/c.go": "needle\n",
		".git/config":         "needle\n",
	})
}

func TestGlob(t *testing.T) {
	b := project(t)
	for _, c := range []struct {
		arguments object
		want      string
	}{
		{object{"pattern": "*"}, "main.go\nsrc/"},
		{object{"pattern": "**/*.{go,ts}"}, "main.go\nsrc/a.go\nsrc/deep/b.ts"},
		{object{"pattern": "./*/*.bin"}, "src/logo.bin"},
		{object{"pattern": "**/"}, "src/\nsrc/deep/"},
		{object{"pattern": "deep/", "path": "src"}, "src/deep/b.ts"},
		{object{"pattern": b.path("*.go"), "path": "src"}, "main.go"},
		{object{"pattern": "node_modules/**/*.go"}, "node_modules/x/c.go"},
		{object{"pattern": ".git"}, ".git/"},
		{object{"pattern": "src/*", "limit": 1, "offset": 1}, "src/deep/\n[More follows: continue with offset=2, or narrow the search.]"},
		{object{"pattern": "src/*", "max_matches": 1, "offset": 2}, "src/logo.bin"},
		{object{"pattern": "src/*", "offset": 9}, "[The results end at 3; use a smaller offset.]"},
		{object{"pattern": "*.ts"}, "No matches. Put **/ before a name to search subfolders too."},
		{object{"pattern": "docs/*"}, "No matches: the folder docs does not exist."},
	} {
		b.expect("Glob", c.arguments, c.want)
	}
	b.refuses("Glob", object{"pattern": "[a"}, "not a valid glob")
	b.refuses("Glob", object{"pattern": strings.Repeat("{,}", 40) + "x"}, "1000 combinations")
	b.refuses("Grep", object{"pattern": "x", "glob": strings.Repeat("{,}", 40) + "x"}, "1000 combinations")
	b.refuses("Glob", object{"pattern": "*", "path": "main.go"}, "not a folder")
}

func TestGrep(t *testing.T) {
	b := project(t)
	for _, c := range []struct {
		arguments object
		want      string
	}{
		{object{}, "src/a.go\nsrc/deep/b.ts"},
		{object{"case_insensitive": true, "glob": "*.go"}, "main.go\nsrc/a.go"},
		{object{"glob": "!*.go"}, "src/deep/b.ts"},
		{object{"glob": "src/*"}, "src/a.go"},
		{object{"type": "ts"}, "src/deep/b.ts"},
		{object{"path": "node_modules"}, "node_modules/x/c.go"},
		{object{"output_mode": "count"}, "src/a.go:2\nsrc/deep/b.ts:3"},
		{object{"output_mode": "content", "path": "src/a.go"}, "src/a.go:1:needle\nsrc/a.go:2:needle"},
		{object{"output_mode": "content", "offset": 1, "head_limit": 2}, "src/a.go:2:needle\nsrc/deep/b.ts:2:needle\n[More follows: continue with offset=3, or narrow the search.]"},
		{object{"context": 1}, "src/a.go:1:needle\nsrc/a.go:2:needle\n--\n" +
			strings.ReplaceAll("@-1-1\n@:2:needle\n@-3-3\n--\n@-6-6\n@:7:needle\n@:8:needle\n@-9-9", "@", "src/deep/b.ts")},
		{object{"pattern": `^func.*\}\n`, "multiline": true, "output_mode": "content"}, "main.go:3:func Needle() {\nmain.go:4:}"},
		{object{"pattern": `main\n`, "multiline": true, "output_mode": "content"}, "main.go:1:package main"},
		{object{"pattern": `func.*\}`}, "No matches."},
	} {
		if c.arguments["pattern"] == nil {
			c.arguments["pattern"] = "needle"
		}
		b.expect("Grep", c.arguments, c.want)
	}
	b.refuses("Grep", object{"pattern": "f("}, "Escape literal")
	b.refuses("Grep", object{"pattern": ""}, "pattern must hold")
	b.refuses("Grep", object{"pattern": "a", "type": "cobol"}, "type must be one of c, cpp")
	b.refuses("Grep", object{"pattern": "a", "path": "docs"}, "docs does not exist")
}

func TestGrepShowsTheMatchInALongLine(t *testing.T) {
	b := newBench(t, map[string]string{"a": strings.Repeat("é", 99_999) + "needle" + strings.Repeat("x", 999)})
	b.expect("Grep", object{"pattern": "needle", "output_mode": "content"},
		"a:1:…"+strings.Repeat("é", 100)+"needle"+strings.Repeat("x", 394)+"… [cut]")
}
