package telegram

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
	"github.com/mono-agent/mono-agent/host/textutil"
)

func TestMarkdownBecomesTelegramHTML(t *testing.T) {
	for markdown, want := range map[string]string{
		"**b** *i* ~~s~~ `a<b`":                                        "<b>b</b> <i>i</i> <s>s</s> <code>a&lt;b</code>",
		"# Title\r\nline\r\nnext":                                      "<b>Title</b>\n\nline\nnext",
		"snake_case_name, 2 * 3 \\* 4 &amp; \\&lt;":                    "snake_case_name, 2 * 3 * 4 &amp; &amp;lt;",
		"<b>raw</b> & <script>":                                        "&lt;b&gt;raw&lt;/b&gt; &amp; &lt;script&gt;",
		"<!--\nhidden\n-->":                                            "&lt;!--\nhidden\n--&gt;",
		"**see `x` now**":                                              "<b>see </b><code>x</code><b> now</b>",
		"[`x`](https://e.test/?a=1&b=\"2\")":                           `<a href="https://e.test/?a=1&amp;b=&quot;2&quot;">x</a>`,
		"[notes](./notes.md) ![](https://e.test)":                      "notes (./notes.md) https://e.test",
		"```go\nif a < b {}\n```\n```go\nx\n```":                       "<pre><code class=\"language-go\">if a &lt; b {}</code></pre>\n\n<pre><code class=\"language-go\">x</code></pre>",
		"> a\n> > b\n\nc":                                              "<blockquote>a\n\nb</blockquote>\n\nc",
		"3. a\n   - [x] b\n4. c":                                       "3. a\n    • ☑ b\n4. c",
		"```\n```":                                                     "```\n```",
		"| Item | € |\n|-|-:|\n| 茶 | 12.50 |":                          "<pre>Item      €\n───────────\n茶    12.50</pre>",
		"| Shop | Site |\n|-|-|\n| A | [a](https://a.test) |\n| B | |": "<b>Shop: A</b>\nSite: <a href=\"https://a.test\">a</a>\n\n<b>Shop: B</b>",
	} {
		if got := render(markdown).body; got != want {
			t.Errorf("%q\n got %q\nwant %q", markdown, got, want)
		}
	}
}

// shown is what a reader sees of a part, with the notice of a repeat before it.
func shown(t rapid.TB, part string) string {
	message := render(part)
	text, err := telegramtest.Parse(message.body, message.mode)
	switch notice := chat.RepeatNotice + "\n\n"; {
	case err != nil:
		t.Fatalf("%q became %q: %v", part, message.body, err)
	case textutil.CountUTF16(text) != message.units:
		t.Fatalf("%q was counted as %d units and has %d", part, message.units, textutil.CountUTF16(text))
	case textutil.CountUTF16(notice+text) > maxText || len(notice+message.body) > maxRaw:
		t.Fatalf("a part has %d units and %d bytes", textutil.CountUTF16(text), len(message.body))
	}
	return text
}

func TestAnyMarkdownGivesPartsThatTelegramTakes(t *testing.T) {
	pieces := []string{
		"**", "*", "_", "~~", "`", "```", "```go\n", "\n", "\n\n", "\r\n", "> ", "- ", "1. ", "# ", "    ", "[", "](https://e.test/a&b)", "![", "](x)",
		"<b>", "</a>", "<", "&", "&#0;", "\\", "|", "\n|a|b|\n|-|-|\n", "---", "[ ] ", "😀", "\xff", "\x00", " ", "word", strings.Repeat("long 😀 ", 300),
	}
	rapid.Check(t, func(t *rapid.T) {
		markdown := "start\n\n" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, "pieces"), "")
		for _, part := range split(markdown) {
			if strings.TrimSpace(shown(t, part)) == "" {
				t.Fatalf("%q shows nothing", part)
			}
		}
	})
}

func TestTheLimitCountsRenderedUnits(t *testing.T) {
	for name, c := range map[string]struct {
		markdown, mark, eachPart string
		parts                    int
	}{
		"emoji are two units":      {strings.Repeat("😀", 3000), "😀", "😀", 2},
		"a code block is reopened": {"```go\n" + strings.Repeat("x := a < b\n", 500) + "```", "x := a < b", `<pre><code class="language-go">x`, 2},
		"escapes are free":         {strings.Repeat("a<", 1900), "a<", "&lt;", 1},
		"addresses count as bytes": {strings.Repeat("[x](https://e.test/"+strings.Repeat("a", 1000)+") ", 50), "x", "<a ", 2},
		"no link is dropped":       {strings.Repeat("[x](https://e.test) ", 150), "x", "<a ", 2},
	} {
		parts, text := split(c.markdown), ""
		for _, part := range parts {
			if text += shown(t, part); !strings.Contains(render(part).body, c.eachPart) {
				t.Errorf("%s: a part lacks %q", name, c.eachPart)
			}
		}
		if len(parts) != c.parts || strings.Count(text, c.mark) != strings.Count(c.markdown, c.mark) {
			t.Errorf("%s: %d parts with %d of %q", name, len(parts), strings.Count(text, c.mark), c.mark)
		}
	}
}

func BenchmarkSplit(b *testing.B) {
	var answer strings.Builder
	for i := 0; answer.Len() < 64<<10; i++ {
		fmt.Fprintf(&answer, "## Step %d\n\n%s with `code` and **weight**.\n\n", i, strings.Repeat("some words ", 30))
	}
	for b.Loop() {
		split(answer.String())
	}
}
