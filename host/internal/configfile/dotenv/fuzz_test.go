package dotenv

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("A=1\nexport B = 'two\nlines' # note\nC: x#y\nD=\"open\nnonsense", "p$ss #word")
	f.Add("A=“x”\nA=`y`\n\uFEFFB=\"a\\nb\\\"\"", ` "x" \n`)
	f.Add("A='open", "'")
	f.Fuzz(func(t *testing.T, text, value string) {
		lines := strings.Split(text, "\n")
		variables, warnings := Parse(text)
		for name, v := range variables {
			if strings.Trim(name, nameCharacters) != "" || !strings.Contains(lines[v.Line-1], name) {
				t.Fatalf("%q is not set on line %d", name, v.Line)
			}
		}
		for _, w := range warnings {
			if !strings.Contains(lines[w.Line-1], w.Name) {
				t.Fatalf("%+v names the wrong line", w)
			}
		}
		// No mistake above a line changes what it sets, unless its quote could close one that was left open.
		if strings.ContainsAny(value, "'\"`") || strings.HasPrefix(strings.TrimLeft(value+"x", " \t"), "#") || strings.HasPrefix(strings.TrimLeft(value, " \t")+"\n", "\n") {
			return
		}
		if variables, _ = Parse(text + "\nLAST='" + value + "'\n"); variables["LAST"] != (Variable{value, len(lines) + 1}) {
			t.Fatalf("the last line reads %+v", variables["LAST"])
		}
	})
}
