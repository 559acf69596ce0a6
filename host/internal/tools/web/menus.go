package web

import (
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// minMenuBytes is the size, in link text and URLs, from which a group of links counts as a menu.
	minMenuBytes = 1_000
	// minProseBytes is the amount of text outside links that counts as content.
	minProseBytes = 80
)

// textSize measures a subtree in bytes, without white space.
type textSize struct {
	prose, linkText, urls int
	// hasContent is set if a node, or consecutive siblings, have minProseBytes of prose and are not mostly links.
	hasContent bool
}

func (s textSize) plus(other textSize) textSize {
	return textSize{s.prose + other.prose, s.linkText + other.linkText, s.urls + other.urls, s.hasContent || other.hasContent}
}

func (s textSize) isMostlyLinks() bool { return s.linkText > s.prose || s.urls > 0 && s.prose == 0 }

// textSizes maps each node of a tree to the size of its subtree.
type textSizes map[*html.Node]textSize

// measureNode records and returns the size of node. A footer has no prose, so that an index stays ahead of it.
func (sizes textSizes) measureNode(node *html.Node) textSize {
	var size textSize
	if node.Type == html.TextNode {
		for word := range strings.FieldsSeq(node.Data) {
			size.prose += len(word)
		}
	}
	consecutiveProse := 0
	for child := range node.ChildNodes() {
		childSize := sizes.measureNode(child)
		size = size.plus(childSize)
		consecutiveProse += childSize.prose
		if childSize.isMostlyLinks() {
			consecutiveProse = 0
		}
		size.hasContent = size.hasContent || consecutiveProse >= minProseBytes
	}
	href := dom.GetAttributeOr(node, "href", "")
	switch {
	case node.DataAtom == atom.Head:
		size = textSize{}
	case href != "", node.DataAtom == atom.Nav, node.DataAtom == atom.Select, node.DataAtom == atom.Footer:
		size = textSize{linkText: size.linkText + size.prose, urls: size.urls + len(href)}
	default:
		size.hasContent = size.hasContent || size.prose >= minProseBytes && size.prose > size.linkText
	}
	sizes[node] = size
	return size
}

// menuFinder collects menus in document order.
type menuFinder struct {
	sizes textSizes
	// leading are the nodes of menus that content follows. pending are those followed by only proseBytes so far.
	leading, pending []*html.Node
	proseBytes       int
}

// moveMenusLast moves each menu that precedes content to the end of root, so that truncation cuts menus first.
func moveMenusLast(root *html.Node) {
	finder := menuFinder{sizes: textSizes{}}
	finder.sizes.measureNode(root)
	finder.scanChildren(root)
	for _, node := range finder.leading {
		node.Parent.RemoveChild(node)
	}
	if len(finder.leading) == 0 {
		return
	}
	container := &html.Node{Type: html.ElementNode, DataAtom: atom.Div, Data: "div"}
	container.AppendChild(&html.Node{Type: html.ElementNode, DataAtom: atom.Hr, Data: "hr"})
	for _, node := range finder.leading {
		container.AppendChild(node)
	}
	if body := dom.FindFirstNode(root, func(node *html.Node) bool { return node.DataAtom == atom.Body }); body != nil {
		root = body
	}
	root.AppendChild(container)
}

// scanChildren splits the children of parent into groups of siblings without content, and descends into the others.
func (f *menuFinder) scanChildren(parent *html.Node) {
	if parent.Type == html.TextNode {
		f.addProse(f.sizes[parent].prose)
	}
	var siblings []*html.Node
	consecutiveProse := 0
	for child := range parent.ChildNodes() {
		size := f.sizes[child]
		consecutiveProse += size.prose
		if size.isMostlyLinks() {
			consecutiveProse = 0
		}
		if !size.hasContent && consecutiveProse < minProseBytes && isMovable(child) {
			siblings = append(siblings, child)
			continue
		}
		f.scanSiblings(siblings)
		siblings = nil
		if child.DataAtom != atom.Head {
			f.scanChildren(child)
		}
	}
	f.scanSiblings(siblings)
}

// scanSiblings takes siblings, up to the last one that is mostly links, as a candidate menu. Its headings stay with it.
func (f *menuFinder) scanSiblings(siblings []*html.Node) {
	var total, menu textSize
	menuLength := 0
	for i, node := range siblings {
		total = total.plus(f.sizes[node])
		if f.sizes[node].isMostlyLinks() {
			menu, menuLength = total, i+1
		}
	}
	if !menu.isMostlyLinks() || menu.linkText+menu.urls < minMenuBytes {
		f.addProse(total.prose)
		return
	}
	f.pending = append(f.pending, siblings[:menuLength]...)
	f.proseBytes = 0
	f.addProse(total.prose - menu.prose)
}

func (f *menuFinder) addProse(byteCount int) {
	f.proseBytes += byteCount
	if f.proseBytes >= minProseBytes {
		f.leading = append(f.leading, f.pending...)
		f.pending = nil
	}
}

// isMovable is false for the elements that are valid only in their own parent.
func isMovable(node *html.Node) bool {
	switch node.DataAtom {
	case atom.Html, atom.Head, atom.Body, atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr, atom.Td, atom.Th, atom.Li, atom.Dt, atom.Dd:
		return false
	}
	return true
}
