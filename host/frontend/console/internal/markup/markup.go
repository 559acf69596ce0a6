// Package markup turns Markdown into a tree of a few harmless elements. The page builds its DOM from the tree,
// and so never parses HTML.
package markup

import (
	"bufio"
	"bytes"
	"cmp"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	goldhtml "github.com/yuin/goldmark/renderer/html"
)

const maxDepth = 24

// Node is an element, or text if it has no Tag.
type Node struct {
	Tag  string `json:"tag,omitempty"`
	Text string `json:"text,omitempty"`
	// Value is a link's address, a list's first number, a cell's alignment or a code block's language.
	Value    string `json:"value,omitempty"`
	Children []Node `json:"children,omitempty"`
}

// Blocks returns the top-level elements of a document.
func Blocks(markdown string) []Node {
	if tooLarge(markdown) {
		return []Node{{Tag: "pre", Text: markdown}}
	}
	doc := source(markdown)
	return doc.children(parse(doc), 0)
}

type source []byte

func (s source) children(parent ast.Node, depth int) []Node {
	if depth > maxDepth {
		return []Node{{Text: s.flat(parent)}}
	}
	var nodes []Node
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		node := s.node(child, depth)
		if last := len(nodes) - 1; last >= 0 && node.Tag == "" && nodes[last].Tag == "" && len(nodes[last].Text) < maxLineBytes {
			nodes[last].Text += node.Text
		} else if node.Tag != "" || node.Text != "" {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s source) node(n ast.Node, depth int) Node {
	element := func(tag, value string) Node { return Node{Tag: tag, Value: value, Children: s.children(n, depth+1)} }
	switch n := n.(type) {
	case *ast.Paragraph:
		return element("p", "")
	case *ast.TextBlock:
		return element("span", "")
	case *ast.Heading:
		return element("h"+strconv.Itoa(n.Level), "")
	case *ast.Blockquote:
		return element("blockquote", "")
	case *ast.List:
		if n.IsOrdered() {
			return element("ol", strconv.Itoa(n.Start))
		}
		return element("ul", "")
	case *ast.ListItem:
		return element("li", "")
	case *ast.ThematicBreak:
		return Node{Tag: "hr"}
	case *ast.FencedCodeBlock:
		return Node{Tag: "pre", Value: string(n.Language(s)), Text: s.literal(n)}
	case *ast.CodeBlock, *ast.HTMLBlock:
		return Node{Tag: "pre", Text: s.literal(n)}
	case *ast.CodeSpan:
		return Node{Tag: "code", Text: s.flat(n)}
	case *ast.Emphasis:
		return element([]string{"em", "strong"}[n.Level-1], "")
	case *gfm.Strikethrough:
		return element("del", "")
	case *ast.Link:
		return link(unescape(n.Destination), s.children(n, depth+1))
	case *ast.Image:
		return link(unescape(n.Destination), []Node{{Text: "Image: " + cmp.Or(s.flat(n), unescape(n.Destination))}})
	case *ast.AutoLink:
		address := string(n.URL(s))
		if n.AutoLinkType == ast.AutoLinkEmail {
			address = "mailto:" + address
		}
		return link(address, []Node{{Text: s.literal(n)}})
	case *gfm.Table:
		return element("table", "")
	case *gfm.TableHeader, *gfm.TableRow:
		return element("tr", "")
	case *gfm.TableCell:
		if n.Parent().Kind() == gfm.KindTableHeader {
			return element("th", n.Alignment.String())
		}
		return element("td", n.Alignment.String())
	}
	return Node{Text: s.literal(n)}
}

// link keeps only the label of an address that is neither a web page nor mail.
func link(address string, label []Node) Node {
	target, err := url.Parse(address)
	if err != nil || target.Scheme != "mailto" && (target.Host == "" || !slices.Contains([]string{"http", "https"}, target.Scheme)) {
		return Node{Tag: "span", Children: label}
	}
	return Node{Tag: "a", Value: target.String(), Children: label}
}

// literal is the text that a node itself holds.
func (s source) literal(n ast.Node) string {
	switch n := n.(type) {
	case *ast.Text:
		words := string(n.Value(s))
		if !n.IsRaw() {
			words = unescape(n.Value(s))
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			words += "\n"
		}
		return words
	case *ast.String:
		return string(n.Value)
	case *ast.AutoLink:
		return string(n.Label(s))
	case *ast.RawHTML:
		if raw := string(n.Segments.Value(s)); !slices.Contains([]string{"<br>", "<br/>", "<br />"}, raw) {
			return raw
		}
		return "\n"
	case *ast.HTMLBlock:
		if n.HasClosure() {
			return string(n.Lines().Value(s)) + string(n.ClosureLine.Value(s))
		}
		return string(n.Lines().Value(s))
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		return string(n.Lines().Value(s))
	case *gfm.TaskCheckBox:
		if n.IsChecked {
			return "☑ "
		}
		return "☐ "
	}
	return ""
}

func (s source) flat(root ast.Node) string {
	var all strings.Builder
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the visitor returns no error
		if entering {
			all.WriteString(s.literal(n))
		}
		return ast.WalkContinue, nil
	})
	return all.String()
}

// unescape resolves backslashes and entities, which goldmark does only on the way to HTML.
func unescape(written []byte) string {
	if !bytes.ContainsAny(written, `\&`) {
		return string(written)
	}
	var escaped bytes.Buffer
	writer := bufio.NewWriterSize(&escaped, len(written))
	goldhtml.DefaultWriter.Write(writer, written)
	_ = writer.Flush() // to memory
	return html.UnescapeString(escaped.String())
}
