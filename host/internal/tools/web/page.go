package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"codeberg.org/readeck/go-readability/v2/render"
	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// shellBytes is the text below which a page with scripts is taken for an empty shell.
	shellBytes = 200
	// maxArticleWork keeps readability, which makes many passes, away from the largest pages.
	maxArticleWork = 1_000_000
	maxLinkBytes   = 2 << 10
)

// page is parsed HTML with absolute links, and without what a reader would not see.
type page struct {
	root  *html.Node
	url   *url.URL
	title string
	// hasScripts and services are for a browser: services are the URLs that the page loads code from or connects to.
	hasScripts bool
	services   []*url.URL
}

func parsePage(source string, address *url.URL) (*page, error) {
	root, err := parseHTML(source)
	if err != nil {
		return nil, err
	}
	p := &page{root: root, url: address}
	if tag := dom.FindFirstNode(root, func(n *html.Node) bool { return n.DataAtom == atom.Base }); tag != nil {
		p.url = cmp.Or(p.link(tag, "href"), address)
	}
	linkBytes := 0
	for _, node := range slices.Collect(root.Descendants()) {
		p.note(node)
		if isUnread(node) || node.Type == html.CommentNode {
			node.Parent.RemoveChild(node)
		} else if linkBytes += p.makeAbsolute(node); linkBytes > maxBodyBytes {
			return nil, errTangled
		}
	}
	joinText(root)
	return p, nil
}

// joinText makes one node of text that removals have left side by side. The converter does so in quadratic time.
func joinText(parent *html.Node) {
	for node := range parent.ChildNodes() {
		if node.Type != html.TextNode {
			joinText(node)
			continue
		}
		parts := []string{node.Data}
		for next := node.NextSibling; next != nil && next.Type == html.TextNode; next = node.NextSibling {
			parts = append(parts, next.Data)
			parent.RemoveChild(next)
		}
		node.Data = strings.Join(parts, "")
	}
}

func (p *page) note(node *html.Node) {
	var service *url.URL
	switch node.DataAtom {
	case atom.Title:
		if p.title == "" && node.Namespace == "" {
			p.title = dom.CollectText(node)
		}
	case atom.Script:
		p.hasScripts = p.hasScripts || !strings.Contains(dom.GetAttributeOr(node, "type", ""), "json")
		service = p.link(node, "src")
	case atom.Link:
		if slices.Contains([]string{"preconnect", "dns-prefetch", "preload", "modulepreload"}, dom.GetAttributeOr(node, "rel", "")) {
			service = p.link(node, "href")
		}
	}
	if service != nil {
		p.services = append(p.services, service)
	}
}

// link returns nil unless an attribute holds a link worth showing, which inline data and scripts are not.
func (p *page) link(node *html.Node, attribute string) *url.URL {
	text := strings.TrimSpace(dom.GetAttributeOr(node, attribute, ""))
	if text == "" || len(text) > maxLinkBytes {
		return nil
	}
	target, err := p.url.Parse(text)
	if err != nil || slices.Contains([]string{"data", "javascript", "blob"}, target.Scheme) {
		return nil
	}
	return target
}

// makeAbsolute returns the length of the link that it leaves.
func (p *page) makeAbsolute(node *html.Node) int {
	attribute := "href"
	if node.DataAtom == atom.Img {
		attribute = "src"
	} else if node.DataAtom != atom.A {
		return 0
	}
	target := p.link(node, attribute)
	node.Attr = slices.DeleteFunc(node.Attr, func(a html.Attribute) bool { return a.Key == attribute || a.Key == "title" })
	if target == nil {
		return 0
	}
	text := target.String()
	node.Attr = append(node.Attr, html.Attribute{Key: attribute, Val: text})
	return len(text)
}

func (p *page) isShell() bool { return p.hasScripts && ownText(p.root) < shellBytes }

// ownText measures the text under a node, less the furniture that a site puts on every page.
func ownText(node *html.Node) int {
	switch node.DataAtom {
	case atom.Head, atom.Nav, atom.Header, atom.Footer, atom.Aside:
		return 0
	}
	size := 0
	if node.Type == html.TextNode {
		for word := range strings.FieldsSeq(node.Data) {
			size += len(word)
		}
	}
	for child := range node.ChildNodes() {
		size += ownText(child)
	}
	return size
}

// content returns the article. If there is none, it returns the whole page with its menus last.
func (p *page) content() *html.Node {
	if article := p.extractArticle(); article != nil {
		return article
	}
	moveMenusLast(p.root)
	return p.root
}

// extractArticle returns nil if the article has no more than half of the page's text, as on an index or in a forum,
// or if it is mostly links, which readability returns when it finds nothing better.
func (p *page) extractArticle() *html.Node {
	if workOf(p.root, 0) > maxArticleWork {
		return nil
	}
	parser := readability.NewParser()
	parser.KeepClasses = true // They name the language of a code block.
	article, err := parser.ParseDocument(p.root, p.url)
	if err != nil || article.Node == nil || 2*ownText(article.Node) <= ownText(p.root) {
		return nil
	}
	if (textSizes{}).measureNode(article.Node).isMostlyLinks() {
		return nil
	}
	return article.Node
}

func (p *page) text() string { return render.InnerText(p.content()) }

func (p *page) markdown() (string, error) {
	markdown, err := converter.NewConverter(
		// A model reads this, and backslashes would spoil the names that it copies.
		converter.WithEscapeMode(converter.EscapeModeDisabled),
		converter.WithPlugins(
			base.NewBasePlugin(),
			commonmark.NewCommonmarkPlugin(
				commonmark.WithListEndComment(false),
				commonmark.WithLinkEmptyHrefBehavior(commonmark.LinkBehaviorSkip),
				commonmark.WithLinkEmptyContentBehavior(commonmark.LinkBehaviorSkip),
			),
			strikethrough.NewStrikethroughPlugin(),
			table.NewTablePlugin(
				table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
				table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
				table.WithHeaderPromotion(true),
			),
		),
	).ConvertNode(p.content())
	if err != nil {
		return "", fmt.Errorf(`the page could not be converted (%w); fetch it with format "text"`, err)
	}
	return string(markdown), nil
}
