package telegram

import (
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/internal/channels/telegram/telegramtest"
	"github.com/mono-agent/mono-agent/host/textutil"
)

func FuzzRender(f *testing.F) {
	f.Add("# **a _b_** [`c`](https://e.test/?a&b=\"c\") ![d](x) <b>&#0;\\<\n\n> - [ ] e\n>   ```go\n>   f\n>   ```\n", uint8(0))
	f.Add("|a|**b**|\n|-|-:|\n|😀|[語](tg://user?id=1)|\n\n1. ~~x~~\n\n---\n<!--\n-->\n", uint8(math.MaxUint8))
	f.Fuzz(func(t *testing.T, markdown string, size uint8) {
		if size == math.MaxUint8 { // rarely, because a text that has to be split is slow
			markdown = strings.Repeat(markdown, 1+2*maxText/(len(markdown)+1))
		}
		for _, part := range split(markdown) {
			message := render(part)
			seen, err := telegramtest.Parse(message.body, message.mode)
			if err != nil || !utf8.ValidString(message.body) || strings.TrimSpace(seen) == "" {
				t.Fatalf("Telegram would refuse %q: %v", message.body, err)
			}
			if textutil.CountUTF16(seen) != message.units || textutil.CountUTF16(seen) > maxText || len(message.body) > maxRaw || message.entities > maxEntities {
				t.Fatalf("%q has %d units, and was counted as %d", message.body, textutil.CountUTF16(seen), message.units)
			}
			if body := strings.ToLower(message.body); strings.Count(body, "<a ") != strings.Count(body, `<a href="http`) {
				t.Fatalf("%q links to something that is not on the web", message.body)
			}
		}
	})
}
