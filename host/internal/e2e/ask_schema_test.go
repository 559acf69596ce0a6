package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func withSchemaFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "schema.json")
	must(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAskWithASchemaPrintsOnlyJSONThatFits(t *testing.T) {
	prose, fitting := fakemodel.Reply{Text: "The shop is Tea Room."}, fakemodel.Reply{Text: "```json\n{\"shop\": \"Tea\u202e\u009b2J\"}\n```"}
	model := fakemodel.Chat(t, fakemodel.Replies(prose, fitting, fitting, prose, fitting, prose))
	f := newFolder(t).withModel(model, "")
	schema := withSchemaFile(t, "\uFEFF{\r\n  // from a receipt\r\n  \"required\": [\"shop\"],\r\n  \"type\": \"object\",\r\n}")

	const want = `{"shop":"Tea\u202e\u009b2J"}`
	if out, _ := f.run(0, "ask", "--schema", schema, "x"); out != want+"\n" {
		t.Errorf("printed %q", out)
	}
	out, _ := f.run(0, "ask", "--schema", schema, "--json", "x")
	expectText(t, out, `"output":`+want)

	term := f.onTerminal("ask", "--schema", schema, "x")
	term.await(t, want)
	must(0, term.command.Wait())
	term.mu.Lock()
	if shown := term.printed.String(); strings.Contains(shown, "Tea Room") || strings.Contains(shown, "```") {
		t.Errorf("the terminal shows %q", shown)
	}
	term.mu.Unlock()

	out, errs := f.run(1, "ask", "--schema", schema, "x")
	if expectText(t, errs, "did not fit the schema after 2 corrections"); out != "" {
		t.Errorf("a failure printed %q", out)
	}

	calls := len(model.Requests())
	_, errs = f.run(1, "ask", "--schema", withSchemaFile(t, "{\n\"type\": \"text\"}"), "x")
	expectText(t, errs, `schema.json: line 2: "text" is not a type`)
	f.run(2, "ask", "--schema", "", "x")
	if f.run(2, "ask", "--schema", schema, "--goal", "x"); len(model.Requests()) != calls {
		t.Error("a refused command reached the model")
	}
}
