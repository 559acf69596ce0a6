// Package docs holds the manual, so that the binary can search and show it.
package docs

import "embed"

// Pages has one Markdown file for each page.
//
//go:embed *.md
var Pages embed.FS
