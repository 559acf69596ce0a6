package slack

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/internal/channels/chat"
	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	// maxMarkdown is Slack's limit on the markdown blocks of a message, and maxPlain its limit on a message without blocks.
	maxMarkdown = 12000
	maxPlain    = 40000
	// maxPreview bounds the text beside blocks, after escaping. Notifications and screen readers have only that,
	// so a part of an answer fits in it whole. Slack takes 4,000.
	maxPreview = 3800
	// maxStructures keeps a part under 50 blocks: Slack makes one of each heading, rule, table or image, and one of the text after it.
	maxStructures = 24

	repeatPrefix = chat.RepeatNotice + "\n\n"
)

var (
	pingPattern      = lazyPattern(`<(@[UWB][A-Z0-9]+|(?i:!(here|channel|everyone|group|subteam\^\w+)))([|>])`)
	broadcastPattern = lazyPattern(`(^|[\s*_(])@(here|channel|everyone)($|[\s,!?:*)]|\.(\s|$))`)
	structurePattern = lazyPattern(`(?m)^ {0,3}(#{1,6} |[-*_|: ]{3,}$)|!\[`)
)

func escape(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

func unescape(text string) string {
	return strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text)
}

// defuse breaks mentions with a zero-width space. Unlike an escape, that looks the same inside code and outside it.
func defuse(markdown string) string {
	markdown = pingPattern().ReplaceAllString(markdown, "<\u200b${1}${3}")
	// Twice, because two neighbours share the space between them.
	for range 2 {
		markdown = broadcastPattern().ReplaceAllString(markdown, "${1}@\u200b${2}${3}")
	}
	return markdown
}

// fits leaves room for the notice of a possible repeat.
func fits(part string) bool {
	if len(part) > 4*maxPreview {
		return false
	}
	part = repeatPrefix + part
	return textutil.CountUTF16(escape(part)) <= maxPreview && len(structurePattern().FindAllStringIndex(part, maxStructures+1)) <= maxStructures
}

func preview(text string) string {
	for limit := maxPreview; ; limit /= 2 {
		if escaped := escape(textutil.TruncateUTF16(text, limit)); textutil.CountUTF16(escaped) <= maxPreview {
			return escaped
		}
	}
}
