package web

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

var prose = strings.Repeat("<p>Tides follow the moon, and the harbour master keeps a table of them, as every sailor knows.</p>", 12)

var articlePage = `<!doctype html><title>Tide  tables</title><base href="/docs/"><style>p{color:red}</style>
<nav><a href="/">Site menu</a></nav>
<article><h2>Reading them</h2>` + prose + `
<p>See <a href="more?a=1#top">the <em>long_name</em></a> <img alt="chart" src="../c.png"><img alt="dot" src="data:image/png;base64,AAAA">
<a href="javascript:go()">and go</a>.</p>
<pre><code class="language-go">if a &lt; b {
	return
}</code></pre>
<table><thead><tr><th>Port</th><th>Time</th></tr></thead><tr><td>Faro</td><td>06:10</td></tr></table>
<script>track()</script></article><footer>Small print</footer>`

func TestFormats(t *testing.T) {
	w := site(t, reply("text/html", articlePage))
	want(t, w.get(home), opening+"URL: "+home+"\nTitle: Tide tables\n\n", "## Reading them",
		"[the *long_name*](http://example.com/docs/more?a=1#top)", " ![chart](http://example.com/c.png)", "and go",
		"```go\nif a < b {\n\treturn\n}\n```", "| Port | Time |", "| Faro | 06:10 |", closing,
		"!Site menu", "!Small print", "!track()", "!color", "!base64", "!javascript", "!scripts")
	want(t, w.fetch(args{"url": home, "format": "text"}), "Reading them\n\nTides", "See the long_name", "Faro\t06:10", "!##", "!Site menu")
	want(t, w.fetch(args{"url": home, "format": "raw"}), articlePage)
}

func TestWholePageWhenTheArticleIsASmallPart(t *testing.T) {
	var index strings.Builder
	for i := range 100 {
		fmt.Fprintf(&index, `<li><a href="item/%d">The story with number %d</a>`, i, i)
	}
	w := site(t, reply("text/html", "<article>"+prose+`</article><div class="sidebar"><ul>`+index.String()+"</ul></div>"))
	want(t, w.get(home), "Tides follow", "- [The story with number 99](http://example.com/item/99)")
}

func TestShortArticlePrecedesALongMenu(t *testing.T) {
	const link = `<a href="/topics/health/conditions/%d/overview.html">A topic of this site</a>`
	list := "<ul>" + numbered("<li>"+link, 400) + "</ul>"
	article := "<h1>Harbour</h1>" + prose + "<p>The last line.</p>"
	for name, source := range map[string]string{
		"div":            `<div class="menu">` + list + `</div><div>` + article + "</div>",
		"no wrappers":    list + article,
		"bare links":     numbered(link+" | ", 400) + article,
		"sections":       "<div>" + strings.Repeat("<h3>More</h3><ul>"+numbered("<li>"+link, 4)+"</ul>", 100) + "</div><main>" + article + "</main>",
		"cookie notice":  "<p>" + strings.Repeat("We use cookies. ", 10) + "</p><div>" + list + "</div><div>" + article + "</div>",
		"layout table":   "<table><tr><td>" + list + "<td>" + article + "</table>",
		"table of links": "<table>" + numbered("<tr><td>"+link, 400) + "</table>" + article,
		"select":         "<div><select>" + numbered("<option>Country number %d", 1500) + "</select></div>" + article,
		"two sentences":  "<nav>" + list + "</nav><div>" + list + "</div><p>Tides follow the moon, and the harbour master keeps a table of them for every sailor.<p>The last line.",
		"short lines":    "<div>" + list + strings.Repeat("<p>Tides follow.", 10) + "<p>The last line." + list + "</div>",
		"two menus":      list + "<p>" + strings.Repeat("Subscribe to us. ", 10) + "</p>" + list + article + list,
	} {
		t.Run(name, func(t *testing.T) {
			w := site(t, reply("text/html", source))
			for _, format := range []string{"markdown", "text"} {
				want(t, w.fetch(args{"url": home, "format": format, "max_output_chars": 3000}), "Tides follow", "The last line.")
			}
		})
	}
}

func TestIndexPageKeepsItsOrder(t *testing.T) {
	links := "<ul>" + numbered(`<li><a href="item/%d">A story</a>`, 40) + "</ul>"
	w := site(t, reply("text/html", "<h2>News</h2>"+links+"<h2>Sport</h2>"+links+"<footer>"+strings.Repeat("Small print. ", 20)+"</footer>"))
	want(t, w.get(home), "## News\n\n- [A story]", "item/39)\n\n## Sport\n\n- [A story]", "item/39)\n\nSmall print.")
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestTangledPagesAreRefused(t *testing.T) {
	repeat := strings.Repeat
	for name, source := range map[string]string{
		"past the parser's depth": repeat("<div>", 100_000),
		"past our depth":          repeat("<div>", maxDepth+1),
		"too many tags":           repeat("<br>", maxTags+1),
		"reopened formatting":     "<p>" + numbered("<b id=%d>", 150) + repeat("<p>x", 50_000),
		"lines indented deeply":   repeat("<blockquote>", 150) + "<pre>" + repeat("x\n", 100_000),
		"ragged table":            "<table><tr>" + repeat("<td>x", 5000) + repeat("<tr><td>x", 5000),
		"long base, many links":   `<base href="/` + repeat("a", 2000) + `/">` + repeat("<a href=x>x</a>", 12_000),
	} {
		t.Run(name, func(t *testing.T) {
			w := site(t, reply("text/html", source))
			want(t, w.get(home), "ERROR", `format "raw"`)
			want(t, w.fetch(args{"url": home, "format": "raw"}), source[:100], "!ERROR")
		})
	}
}

func TestSloppyPagesAreRead(t *testing.T) {
	for name, source := range map[string]string{
		"unclosed fonts and anchors": numbered("<p><font size=2><a name=n%d>text", 3000) + "<p>the end",
		"enormous spans":             "<table><tr><td colspan=999999999 rowspan=999999999>a<tr><td>the end</table>",
		"text split by comments":     strings.Repeat("<!---->a", 50_000) + "the end",
		"no body":                    "<title>the end</title><frameset></frameset>",
	} {
		t.Run(name, func(t *testing.T) {
			want(t, site(t, reply("text/html", source)).fetch(args{"url": home, "max_output_chars": maxChars}), "the end", "!ERROR")
		})
	}
}

func BenchmarkMarkdown(b *testing.B) {
	for name, source := range map[string]string{
		"article of 100 KB": strings.Replace(articlePage, prose, strings.Repeat(prose, 85), 1),
		"deep nesting":      strings.Repeat("<div>", maxBodyBytes/5),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if p, err := parsePage(source, &url.URL{Scheme: "https", Host: "example.com"}); err == nil {
					_, _ = p.markdown()
				}
			}
		})
	}
}
