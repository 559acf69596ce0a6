package confighistory

import (
	"path/filepath"
	"regexp"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Diff is what a version changed, as a unified diff with secrets hidden.
func (h *History) Diff(number int) (string, error) {
	if err := h.Notice(ByHand); err != nil {
		return "", err
	}
	after, err := h.load(number)
	if err != nil {
		return "", err
	}
	before, _ := h.load(number - 1) // the oldest version is shown whole
	name, identity := filepath.Base(h.place.Path), filepath.Base(after.IdentityPath)
	return udiff.Unified(name, name, h.shown(before.Config), h.shown(after.Config)) +
		udiff.Unified(identity, identity, plain(before.Identity), plain(after.Identity)), nil
}

func plain(data []byte) string {
	text, err := textutil.Decode(data)
	if err != nil {
		return "[" + err.Error() + "]\n"
	}
	return text
}

// shown also hides by name alone, because a version may be too broken for the loader to find its secrets.
func (h *History) shown(data []byte) string {
	if data == nil {
		return ""
	}
	member := regexp.MustCompile(`"([^"\n]+)"(\s*:\s*)"[^"\n]*"?`)
	return member.ReplaceAllStringFunc(config.HideSecrets(h.options, []byte(plain(data))), func(text string) string {
		if parts := member.FindStringSubmatch(text); secret.IsName(parts[1]) {
			return `"` + parts[1] + `"` + parts[2] + `"` + secret.Hidden + `"`
		}
		return text
	})
}
