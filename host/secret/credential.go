package secret

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Hidden stands for a secret in a setting that is shown.
const Hidden = "(hidden)"

// IsName reports whether a variable, header, option or key is named like something secret.
func IsName(name string) bool {
	parts := Words(name)
	if len(parts) == 0 {
		return false
	}
	switch parts[len(parts)-1] {
	case "env", "file", "path", "dir", "id", "url", "name", "user", "host", "domain", "enabled", "mode", "type", "limit":
		// AUTH_MODE and KEY_FILE are about a secret, and are not one.
		return false
	}
	return slices.ContainsFunc(parts, func(part string) bool {
		switch part {
		case "key", "apikey", "pass", "passwd", "passphrase", "pat", "auth", "authorization", "bearer", "cookie", "credential", "credentials", "dsn":
			return true
		}
		return strings.HasSuffix(part, "token") || strings.HasSuffix(part, "secret") || strings.HasSuffix(part, "password")
	})
}

// Words splits a name at punctuation and at the humps of camelCase, into lower case.
func Words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// SplitURL hides the user, password and credential parameters of an address, and returns the secrets both as
// written and decoded. Other text comes back as it is.
func SplitURL(address string) (shown string, secrets []string) {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return address, nil
	}
	add := func(secret string) {
		if secret != "" {
			secrets = append(secrets, secret)
		}
		if decoded, err := url.PathUnescape(secret); err == nil && decoded != secret {
			secrets = append(secrets, decoded)
		}
	}
	rest, query, hasQuery := strings.Cut(rest, "?")
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		add(cmp.Or(password, user))
		rest = Hidden + rest[at:]
	}
	if hasQuery {
		params := strings.Split(query, "&")
		for i, param := range params {
			if name, value, _ := strings.Cut(param, "="); IsName(name) {
				add(value)
				params[i] = name + "=" + Hidden
			}
		}
		rest += "?" + strings.Join(params, "&")
	}
	return scheme + "://" + rest, secrets
}
