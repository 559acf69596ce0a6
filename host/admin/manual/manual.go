// Package manual searches and reads the manual that is built into the binary. Nothing is read or indexed until it is asked for.
package manual

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"unicode"

	"github.com/mono-agent/mono-agent/docs"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Page is one file of the manual.
type Page struct {
	Name  string `json:"name"`
	Title string `json:"title"`

	text     string
	sections []section
}

// section runs from its heading to the next one of any level.
type section struct {
	heading, anchor string
	level           int
	start           int
	passages        []passage
}

// passage is a paragraph, an item of a list, a block of code or a row of a table.
type passage struct {
	text string
	// header is the head of a row's table.
	header string
}

var pages = sync.OnceValue(func() (all []Page) {
	files, _ := fs.ReadDir(docs.Pages, ".") // embedded files cannot fail to read
	for _, file := range files {
		text, _ := fs.ReadFile(docs.Pages, file.Name())
		all = append(all, parse(strings.TrimSuffix(file.Name(), ".md"), string(text)))
	}
	return all
})

// Pages lists the manual, by name.
func Pages() []Page { return append([]Page(nil), pages()...) }

// Read returns the Markdown of a page, or of one section with those under it: "cron", "cron.md" or "cron#expressions".
func Read(ref string) (string, error) {
	name, anchor, _ := strings.Cut(strings.ToLower(strings.TrimSpace(ref)), "#")
	name = strings.TrimSuffix(path.Base(name), ".md")
	var names []string
	for _, page := range pages() {
		if page.Name == name {
			return page.read(anchor)
		}
		names = append(names, page.Name)
	}
	return "", fmt.Errorf("the manual has no page %q; its pages are %s", textutil.Head(name, 80), strings.Join(names, ", "))
}

func (p Page) read(anchor string) (string, error) {
	if anchor == "" {
		return p.text, nil
	}
	var anchors []string
	for i, wanted := range p.sections {
		if anchors = append(anchors, wanted.anchor); wanted.anchor != slug(anchor) {
			continue
		}
		for _, next := range p.sections[i+1:] {
			if next.level <= wanted.level {
				return p.text[wanted.start:next.start], nil
			}
		}
		return p.text[wanted.start:], nil
	}
	return "", fmt.Errorf("%s has no section %q; its sections are %s", p.Name, textutil.Head(anchor, 80), strings.Join(anchors, ", "))
}

func (p Page) opening() string {
	if len(p.sections) == 0 || len(p.sections[0].passages) == 0 {
		return ""
	}
	return p.sections[0].passages[0].text
}

// slug is the anchor that the pages' own links use.
func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
