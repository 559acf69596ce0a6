package markup

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func describe(nodes []Node) string {
	var out strings.Builder
	for _, n := range nodes {
		if n.Tag == "" {
			out.WriteString(n.Text)
			continue
		}
		fmt.Fprintf(&out, "%s{%s%s}", strings.TrimSuffix(n.Tag+"="+n.Value, "="), n.Text, describe(n.Children))
	}
	return out.String()
}

var documents = map[string]string{
	"# A *b* **c** ~~d~~":                        "h1{A em{b} strong{c} del{d}}",
	"one\ntwo<br>three":                          "p{one\ntwo\nthree}",
	`1 \* 2 &lt; 3 &amp;amp; é` + " `a\\* &lt;`": `p{1 * 2 < 3 &amp; é code{a\* &lt;}}`,
	"3. a\n4. [x] b":                             "ol=3{li{span{a}}li{span{☑ b}}}",
	"| a |\n|--:|\n| b |":                        "table{tr{th=right{a}}tr{td=right{b}}}",
	"```go\nunclosed <b>":                        "pre=go{unclosed <b>\n}",
	"<script>\nx\n</script>\n":                   "pre{<script>\nx\n</script>\n}",
	"a <img src=x> b":                            "p{a <img src=x> b}",
	"![cat](https://a.example/c.png)":            "p{a=https://a.example/c.png{Image: cat}}",
	"www.a.example me@a.example":                 "p{a=http://www.a.example{www.a.example} a=mailto:me@a.example{me@a.example}}",
	"[a](JaVaScRiPt:x) [b](&#106;avascript:x)":   "p{span{a} span{b}}",
	"[a](/api) [b](//a.example) [c](https:x)":    "p{span{a} span{b} span{c}}",
	"<javascript:x>":                             "p{span{javascript:x}}",
	"":                                           "",
}

func TestBlocks(t *testing.T) {
	for markdown, want := range documents {
		if got := describe(Blocks(markdown)); got != want {
			t.Errorf("%q\n got %q\nwant %q", markdown, got, want)
		}
	}
}

func TestTextPastTheLimitsIsKeptWhole(t *testing.T) {
	for _, large := range []string{strings.Repeat("*a", maxLineBytes), strings.Repeat("*a*\n", maxBytes)} {
		if got := Blocks(large); len(got) != 1 || got[0].Text != large {
			t.Errorf("%d bytes became %d blocks", len(large), len(got))
		}
	}
	if many := describe(Blocks(strings.Repeat("*a*\n", maxMarks))); strings.Count(many, "em{a}") != maxMarks/2 || strings.Count(many, "*a*") != maxMarks/2 {
		t.Errorf("%d of the words have emphasis", strings.Count(many, "em{a}"))
	}
	if deep := describe(Blocks(strings.Repeat(">", maxQuotes) + " core")); !strings.Contains(deep, "core") || strings.Count(deep, "{") > maxDepth+1 {
		t.Errorf("deep quotes became %s", deep)
	}
}

func FuzzOnlyHarmlessElementsComeOut(f *testing.F) {
	for markdown := range documents {
		f.Add(markdown)
	}
	tags := regexp.MustCompile(`^(|p|span|h[1-6]|blockquote|ol|ul|li|hr|pre|code|em|strong|del|a|table|tr|th|td)$`)
	addresses := regexp.MustCompile(`^(https?://|mailto:)`)
	f.Fuzz(func(t *testing.T, markdown string) {
		for left := Blocks(markdown); len(left) > 0; left = append(left[1:], left[0].Children...) {
			if n := left[0]; !tags.MatchString(n.Tag) || n.Tag == "a" && !addresses.MatchString(n.Value) {
				t.Fatalf("%q gave %+v", markdown, n)
			}
		}
	})
}

func BenchmarkWorstCases(b *testing.B) {
	for _, unit := range []string{"plain words ", "[a](", "> ", "- ", "*a_", "[", "`a``", "x<!--", "|-", "a@", "- a ", "1. "} {
		line := strings.Repeat(unit, (maxLineBytes-1)/len(unit)) + "\n"
		document := strings.Repeat(line, maxBytes/len(line))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				Blocks(document)
			}
		})
	}
}
