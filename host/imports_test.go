package host_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mono-agent/mono-agent/"

type layer struct{ name, pattern string }

// layers lists the packages of the module from the lowest layer to the highest. A package belongs to the first layer
// that matches, and imports only from that layer and lower ones.
var layers = []layer{
	{"contracts", `^(host/(event|model|tool|channel|client|config|secret|textutil|transcript|internal/(configfile|httpserver/socket|jsonrpc|jsonutil|retry|schema|uuidv5))|store|docs)(/|$)`},
	{"core", `^host/internal/(conversation|turn|prompt|executor|approval|eventbus)(/|$)|^host/internal/task$`},
	{"adapters", `^(host/(internal|admin|memory|eval|team|hosttest)|skills)(/|$)`},
	{"host and front ends", `^host$|^(host/frontend|tui|wizard)(/|$)`},
	{"commands", `^cmd/`},
}

// coreDependencies are the only adapters that the core imports. It receives all others as constructor arguments.
const coreDependencies = `^host/internal/(policy|hooks|provider|provider/external|artifact/picture)$`

// importRules restrict imports further. Each gives the importers, what they may not import, and the reason.
var importRules = []struct{ from, to, reason string }{
	{`^(cmd|tui|wizard|host/frontend)`, `^store`, "a front end reads through host/client or host/admin"},
	{`^host/frontend`, `^host/internal/(conversation|turn|executor|generation|operator|task|toolset)`, "a front end reaches the agent through host/client"},
	{`^(tui|wizard|host/)`, `^host$`, "only cmd starts a host"},
	{`^host/`, `^host/internal/operator$`, "only the host serves the operator API"},
	{`^(host|store|skills)`, `^(tui|wizard|charm\.land/(bubble|cvt|glamour|huh|lipgloss)|github\.com/spf13/cobra)`, "the host depends on no front end"},
	{`^(host|tui|wizard)`, `^host/frontend/(acp|console)$`, "only cmd starts a front end"},
	{`^host/event$`, `^(host|store|skills)|^[^/]*\.`, "events depend only on the standard library"},
	{`^host/(model|tool|channel)$`, `^(store|host/(internal|config|client))`, "a contract depends on no implementation"},
	{`^host/(client|config|transcript)`, `^store`, "only the host and host/admin open the ledger"},
	{`^store$`, `^host/(internal|config|client|channel|model|tool)`, "the ledger depends only on events"},
	{`^host/internal/(turn|prompt|executor|approval|eventbus)`, `^host/internal/conversation$`, "the scheduler calls the turn loop, never the reverse"},
	{`^host/internal/(prompt|executor|approval|eventbus)`, `^host/internal/turn$`, "the turn loop calls its parts, never the reverse"},
	{`^host/internal/(provider|channels|tools|mcp|sandbox)(/|$)`, `^host/internal/(conversation|turn|generation)$`, "an adapter depends only on its contract"},
	{`^host/internal/`, `^host/admin/(back|catalog|cron|doctor|maintenance|registry|scaffold|service|trust)`, "the running agent uses only auth, confighistory, erasure, manual and replay"},
	{`^(cmd|tui|wizard|store|skills|host$|host/(admin|frontend|memory))`, `^host/(hosttest|internal/cmd)`, "the product links no test support"},
	{`^host/(secret|textutil)`, `^(store|host/(internal|config|client))`, "text helpers depend on no other layer"},
	{`^(cmd|tui|wizard|host|skills)`, `^(database/sql|github\.com/mattn/go-sqlite3)`, "all SQL is in store"},
}

func TestImportsFollowLayers(t *testing.T) {
	root, importCount := os.DirFS(".."), 0
	must(0, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		for _, spec := range must(parser.ParseFile(token.NewFileSet(), name, must(fs.ReadFile(root, name)), parser.ImportsOnly)).Imports {
			importCount++
			if reason := findViolation(path.Dir(name), strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module)); reason != "" {
				t.Errorf("%s imports %s, but %s", name, spec.Path.Value, reason)
			}
		}
		return nil
	}))
	if importCount == 0 {
		t.Error("no import was checked")
	}
}

func TestImportViolationsAreDetected(t *testing.T) {
	for importer, imported := range map[string]string{
		"tui":                   "store",
		"cmd/mono-agent":        "store",
		"host/frontend/console": "store",
		"wizard":                "host",
		"host/internal/turn":    "host/internal/mcp",
		"host/config":           "host/internal/policy",
		"host/admin/doctor":     "cmd/mono-agent",
		"host/unassigned":       "fmt",
	} {
		if findViolation(importer, imported) == "" {
			t.Errorf("%s may import %s, expected a violation", importer, imported)
		}
	}
}

var compiledPatterns = map[string]*regexp.Regexp{}

func matchPattern(pattern, importPath string) bool {
	if compiledPatterns[pattern] == nil {
		compiledPatterns[pattern] = regexp.MustCompile(pattern)
	}
	return compiledPatterns[pattern].MatchString(importPath)
}

// findLayerIndex returns -1 for a package of another module, or of no layer.
func findLayerIndex(importPath string) int {
	return slices.IndexFunc(layers, func(candidate layer) bool { return matchPattern(candidate.pattern, importPath) })
}

// findViolation returns the reason why importer may not import imported, or "".
func findViolation(importer, imported string) string {
	from, to := findLayerIndex(importer), findLayerIndex(imported)
	if from < 0 {
		return importer + " belongs to no layer"
	}
	if to > from && (layers[from].name != "core" || !matchPattern(coreDependencies, imported)) {
		return "the layer of " + layers[from].name + " is below that of " + layers[to].name
	}
	for _, rule := range importRules {
		if matchPattern(rule.from, importer) && matchPattern(rule.to, imported) {
			return rule.reason
		}
	}
	return ""
}
