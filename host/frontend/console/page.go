package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed assets/*.html assets/*.css assets/*.js assets/*.svg
var assets embed.FS

// framePolicy gives an MCP App an origin of its own, and no way to fetch anything.
const framePolicy = "sandbox allow-scripts allow-forms; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; " +
	"img-src data: blob:; font-src data:; media-src data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

// mediaType does not depend on the system's list, which can be wrong about scripts.
func mediaType(name string) string {
	return map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}[path.Ext(name)] + "; charset=utf-8"
}

func (s *server) page() http.Handler {
	fill := strings.NewReplacer("{{host}}", html.EscapeString(hostName()), "{{accent}}", s.settings.themed(accents), "{{scheme}}", s.settings.themed(schemes))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path
		if name == "/" {
			name = "/index.html"
		}
		content, err := assets.ReadFile("assets" + name)
		if err != nil {
			refuse(w, missing("page"))
			return
		}
		switch name {
		case "/index.html":
			content = []byte(fill.Replace(string(content)))
		case "/frame.html":
			w.Header().Set("Content-Security-Policy", framePolicy)
		}
		w.Header().Set("Content-Type", mediaType(name))
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})
}
