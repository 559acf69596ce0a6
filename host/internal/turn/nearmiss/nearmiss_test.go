package nearmiss_test

import (
	"encoding/json/jsontext"
	"testing"

	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/internal/turn/nearmiss"
)

func TestResolveToolName(t *testing.T) {
	tools := []nearmiss.Tool{
		{Name: "Read"}, {Name: "Glob"}, {Name: "Bash"}, {Name: "WebFetch"}, {Name: "set_user"}, {Name: "block"}, {Name: "deploy_v1"},
		{Name: "list-issues", Aliases: []string{"mcp__git", "mcp__git__list-issues"}},
		{Name: "mcp__git__search", Aliases: []string{"mcp__git", "mcp__git__search"}},
		{Name: "mcp__wiki__search", Aliases: []string{"mcp__wiki__search"}},
		{Name: "mcp__wiki__open_page", Aliases: []string{"mcp__wiki__open_page"}},
	}
	for name, expected := range map[string]string{
		"Read": "Read", "read": "Read", "READ": "Read", "read_file": "Read", "functions.Read:0": "Read", "Raed": "Read", "read_tool": "Read",
		"default_api:Glob": "Glob", "Glob<|channel|>commentary": "Glob", "Globb": "Glob", "shell": "Bash", "web_fetch": "WebFetch",
		"list_issues": "list-issues", "list_issue": "list-issues", "mcp_git_list_issues": "list-issues", "git.list_issues": "list-issues",
		"openPage": "mcp__wiki__open_page", "wiki.search": "mcp__wiki__search",
		"search": "", "mcp__git": "", "get_user": "", "lock": "", "deploy_v12": "", "write_file": "", "": "", "<x>": "",
	} {
		actual := ""
		if index := nearmiss.ResolveToolName(name, tools); index >= 0 {
			actual = tools[index].Name
		}
		if actual != expected {
			t.Errorf("%q resolved to %q, expected %q", name, actual, expected)
		}
	}
}

const argumentSchema = `{"type": "object", "required": ["file_path"],
	"$defs": {"line": {"type": "object", "properties": {"count": {"type": "integer"}}}, "cycle": {"$ref": "#/$defs/cycle"}},
	"properties": {
		"file_path": {"type": "string"}, "id": {"type": "integer"}, "ratio": {"type": "number"}, "force": {"type": "boolean"},
		"timeout_ms": {"type": "integer"}, "city": {"type": "string"}, "unit": {"type": "string", "enum": ["celsius", "kelvin"]},
		"tags": {"type": "array", "items": {"type": "string"}}, "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
		"limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "either": {"type": ["string", "integer"]}, "free": {},
		"cycle": {"$ref": "#/$defs/cycle"},
		"env": {"type": "object", "properties": {"PATH": {"type": "string"}}, "additionalProperties": {"type": "string"}}}}`

func TestResolveArguments(t *testing.T) {
	for arguments, expected := range map[string]string{
		`{"filePath":"a","Force":true}`:                 `{"file_path":"a","force":true}`,
		`{"path":"<a>","city_name":"Oslo","tag":"x"}`:   `{"file_path":"<a>","city":"Oslo","tags":["x"]}`,
		`{"arguments":{"file":"a"}}`:                    `{"file_path":"a"}`,
		`{"input":"{\"file\":\"a\"}"}`:                  `{"file_path":"a"}`,
		`{"id":"1234567890123456789","ratio":" 0.50"}`:  `{"id":1234567890123456789,"ratio":0.50}`,
		`{"force":"False","limit":"5.0","city":7}`:      `{"force":false,"limit":5,"city":"7"}`,
		`{"tags":"[\"a\", 2]","unit":"Celsius"}`:        `{"tags":["a","2"],"unit":"celsius"}`,
		`{"lines":"[{\"Count\":\"2\"}]"}`:               `{"lines":[{"count":2}]}`,
		`{"lines":{"count":"2"}}`:                       `{"lines":[{"count":2}]}`,
		`{"id":null,"ratio":"","limit":null,"city":""}`: `{"limit":null,"city":""}`,
	} {
		if actual := string(nearmiss.ResolveArguments([]byte(arguments), []byte(argumentSchema))); actual != expected {
			t.Errorf("%s resolved to %s, expected %s", arguments, actual, expected)
		}
	}
}

func TestResolveListsEnumsAndRequiredSynonyms(t *testing.T) {
	const searchSchema = `{"required": ["pattern"], "properties": {"pattern": {"type": "string"}, "glob": {"type": "string"},
		"level": {"enum": [1, 2]}, "names": {"type": "array", "items": {"type": "string"}}, "ids": {"type": "array", "items": {"type": "integer"}}}}`
	for arguments, expected := range map[string]string{
		`{"query":"a"}`:                                     `{"pattern":"a"}`,
		`{"query":"a","pattern":"b"}`:                       `{"query":"a","pattern":"b"}`,
		`{"level":"2","names":"['a b', 'c']","ids":"1, 2"}`: `{"level":2,"names":["a b","c"],"ids":[1,2]}`,
		`{"names":"1, 2","ids":"1,500"}`:                    `{"names":"1, 2","ids":"1,500"}`,
	} {
		if actual := string(nearmiss.ResolveArguments([]byte(arguments), []byte(searchSchema))); actual != expected {
			t.Errorf("%s resolved to %s, expected %s", arguments, actual, expected)
		}
	}
}

func TestAmbiguousArgumentsAreUnchanged(t *testing.T) {
	for _, arguments := range []string{
		`{"file_path":"a","File_Path":"b"}`, `{"path":"a","file":"b"}`, `{"file_path":"a","file_path":"b"}`, `{"timeout": 5}`,
		`{"id":"1.5","force":"maybe","ratio":"1,5"}`, `{"id":"007"}`, `{"tags":"a, b"}`, `{"either":"5","free":"5","cycle":"5"}`,
		`{"city":"[1]","unit":"rankine"}`, `{"env":{"path":"a"}}`, `{"file_path":null}`, `{"lines":"[{\"count\":1,\"count\":2}]"}`,
	} {
		if actual := string(nearmiss.ResolveArguments([]byte(arguments), []byte(argumentSchema))); actual != arguments {
			t.Errorf("%s was changed to %s", arguments, actual)
		}
	}
}

// Policy is applied to the resolved call, so resolving it again must not change it.
func TestResolvedArgumentsAreAValidFixedPoint(t *testing.T) {
	names := rapid.SampledFrom([]string{"file_path", "path", "ID", "id", "tag", "tags", "lines", "force", "limit", "unit", "other"})
	values := rapid.SampledFrom([]string{`1`, `"1"`, `"a"`, `""`, `null`, `true`, `"TRUE"`, `[1,"a"]`, `"[1]"`, `{"count":"1"}`, `"{"`, `"KELVIN"`})
	rapid.Check(t, func(t *rapid.T) {
		arguments := `{"city":"x"`
		for _, name := range rapid.SliceOfDistinct(names, rapid.ID).Draw(t, "names") {
			arguments += `,"` + name + `":` + values.Draw(t, "value")
		}
		first := nearmiss.ResolveArguments([]byte(arguments+"}"), []byte(argumentSchema))
		second := nearmiss.ResolveArguments(first, []byte(argumentSchema))
		if !jsontext.Value(first).IsValid() || string(first) != string(second) {
			t.Fatalf("%s} resolved to %s and then to %s", arguments, first, second)
		}
	})
}
