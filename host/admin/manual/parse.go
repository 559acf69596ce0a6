package manual

import (
	"fmt"
	"strings"
)

// parser keeps each piece as it was written, since an excerpt is shown as Markdown again.
type parser struct {
	Page
	open, header string
	// fence is the marker of the code block in progress.
	fence   string
	anchors map[string]int
}

func parse(name, text string) Page {
	p := parser{Name: name, Title: name, text: text, anchors: map[string]int{}}
	at := 0
	for line := range strings.Lines(text) {
		marks, heading, _ := strings.Cut(strings.TrimSpace(line), " ")
		if p.fence == "" && line[0] == '#' && strings.Trim(marks, "#") == "" {
			p.begin(heading, len(marks), at)
		} else if len(p.sections) > 0 {
			p.add(line)
		}
		at += len(line)
	}
	p.flush()
	return p.Page
}

func (p *parser) begin(heading string, level, at int) {
	p.flush()
	heading = strings.ReplaceAll(heading, "`", "")
	if len(p.sections) == 0 {
		p.Title = heading
	}
	anchor := slug(heading)
	if p.anchors[anchor]++; p.anchors[anchor] > 1 {
		anchor = fmt.Sprintf("%s-%d", anchor, p.anchors[anchor]-1)
	}
	p.sections = append(p.sections, section{heading: heading, anchor: anchor, level: level, start: at})
}

func (p *parser) add(line string) {
	bare := strings.TrimSpace(line)
	switch {
	case p.fence != "":
		if p.open += line; strings.HasPrefix(bare, p.fence) {
			p.flush()
		}
	case strings.HasPrefix(bare, "```"):
		p.flush()
		p.open, p.fence = line, bare[:len(bare)-len(strings.TrimLeft(bare, "`"))]
	case bare == "", strings.HasPrefix(bare, "<!--"), strings.HasPrefix(bare, "!["):
		p.flush()
		p.header = ""
	case bare[0] == '|' && strings.Count(p.header, "\n") < 2:
		p.flush()
		p.header += line
	case bare[0] == '|', startsItem(line):
		p.flush()
		p.open = line
	default:
		p.open += line
	}
}

func startsItem(line string) bool {
	afterNumber := strings.TrimLeft(line, "0123456789")
	return strings.HasPrefix(line, "- ") || afterNumber != line && strings.HasPrefix(afterNumber, ". ")
}

func (p *parser) flush() {
	if p.open != "" {
		last := &p.sections[len(p.sections)-1]
		last.passages = append(last.passages, passage{strings.TrimSpace(p.open), p.header})
	}
	p.open, p.fence = "", ""
}
