package artifact

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mono-agent/mono-agent/host/textutil"
)

const (
	maxNameBytes      = 160
	maxExtensionBytes = 16
	unknownType       = "application/octet-stream"
)

// SafeName turns what someone calls a file into one visible name that reads as what it is: NFC, with no folder,
// control or bidi character, and of bounded length. It is empty if nothing is left.
func SafeName(name string) string {
	name = strings.ToValidUTF8(name[strings.LastIndexAny(name, `/\`)+1:], "")
	name = norm.NFC.String(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return -1
		}
		return r
	}, name))
	name = strings.TrimFunc(name, func(r rune) bool { return r == '.' || unicode.IsSpace(r) })
	extension := path.Ext(name)
	if len(extension) > maxExtensionBytes {
		extension = ""
	}
	if len(name) > maxNameBytes {
		name = strings.TrimRightFunc(textutil.Head(name, maxNameBytes-len(extension)), func(r rune) bool { return r == '.' || unicode.IsSpace(r) }) + extension
	}
	return name
}

// MediaType returns the declared type without its parameters, or else what the name or the first bytes suggest.
func MediaType(declared, name string, start []byte) string {
	return cmp.Or(bareType(declared), bareType(mime.TypeByExtension(path.Ext(name))), bareType(http.DetectContentType(start)), unknownType)
}

func bareType(text string) string {
	bare, _, err := mime.ParseMediaType(text)
	if err != nil || bare == unknownType || len(bare) > 127 || !strings.Contains(bare, "/") {
		return ""
	}
	return bare
}
