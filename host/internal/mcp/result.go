package mcp

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
	"github.com/mono-agent/mono-agent/host/tool"
)

const maxImages = 10

// convertResult keeps what a model can read, and names what it cannot.
func convertResult(answer *sdk.CallToolResult) tool.Result {
	result := tool.Result{IsError: answer.IsError}
	var parts []string
	for _, content := range answer.Content {
		part := ""
		switch c := content.(type) {
		case *sdk.TextContent:
			part = c.Text
		case *sdk.ImageContent:
			part = addImage(&result, c.Data)
		case *sdk.AudioContent:
			part = fmt.Sprintf("[Audio left out: %s, %d bytes]", c.MIMEType, len(c.Data))
		case *sdk.ResourceLink:
			part = strings.TrimSpace(fmt.Sprintf("[Resource link: %s <%s>] %s", cmp.Or(c.Title, c.Name), c.URI, c.Description))
		case *sdk.EmbeddedResource:
			part = addResource(&result, c.Resource)
		}
		if part != "" {
			parts = append(parts, part)
		}
	}
	if structured := renderStructuredContent(answer); structured != "" {
		parts = append(parts, structured)
	}
	if result.Text = strings.Join(parts, "\n"); result.Text == "" && len(result.Images) == 0 {
		result.Text = "(no output)"
	}
	return result
}

// addImage returns a note if the image cannot be shown.
func addImage(result *tool.Result, data []byte) string {
	image, err := picture.Sniff(data)
	switch {
	case err != nil:
		return fmt.Sprintf("[Image left out: %v]", err)
	case len(result.Images) == maxImages:
		return fmt.Sprintf("[Image left out: a result holds at most %d]", maxImages)
	}
	result.Images = append(result.Images, image)
	return ""
}

func addResource(result *tool.Result, resource *sdk.ResourceContents) string {
	if resource == nil {
		return ""
	}
	body := resource.Text
	switch _, err := picture.Sniff(resource.Blob); {
	case len(resource.Blob) == 0:
	case err == nil:
		body = addImage(result, resource.Blob)
	case utf8.Valid(resource.Blob) && !strings.ContainsRune(string(resource.Blob), 0):
		body = string(resource.Blob)
	default:
		body = fmt.Sprintf("[Binary content left out: %s, %d bytes]", cmp.Or(resource.MIMEType, "unknown type"), len(resource.Blob))
	}
	return strings.TrimSuffix(fmt.Sprintf("[Resource %s]\n%s", resource.URI, body), "\n")
}
