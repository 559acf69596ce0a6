//go:build live

package live

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mono-agent/mono-agent/host/eval"
)

func TestLlamaSchemaAndEval(t *testing.T) {
	s := startLlama(t, toolWeights, 2048, "--chat-template-file", "testdata/tools.jinja")

	// Offered Read, this model looks for a file to answer from, and then answers in prose.
	t.Run("schema", func(t *testing.T) {
		a := configured(t, s, "smol", object{"max_tokens": maxReplyTokens})
		a.env = append(a.env, "MONO_AGENT_ALLOWED_TOOLS=[]")
		a.write(t, "city.json", `{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"], "additionalProperties": false}`)
		equal(t, "the output", a.run(t, 0, "ask", "--schema", "city.json", aboutFrance), `{"city":"Paris"}`+"\n")
	})

	// The file and the case hold different words, so the answer shows which one the model was given.
	t.Run("eval", func(t *testing.T) {
		a := configured(t, s, "smol", object{"max_tokens": maxReplyTokens})
		a.write(t, "note.txt", "The word of the day is porridge.\n")
		check(t, os.Mkdir(filepath.Join(a.dir, "evals"), 0o700))
		a.write(t, "evals/word.json", `{"message": "Use the Read tool with file_path \"note.txt\". What is the word of the day?",
			"results": [{"tool": "Read", "text": "The word of the day is marmalade."}],
			"expect": {"tools": "Read", "contains": "marmalade", "notContains": "porridge"}}`)
		result := decode[struct{ Cases []eval.Result }](t, a.run(t, 0, "eval", "--json")).Cases[0]
		t.Logf("it said %q", result.Answer)
		equal(t, "the call's outcome", result.Calls[0].Outcome, eval.Recorded)
	})
}
