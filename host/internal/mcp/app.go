package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/url"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/tool"
)

// MCP Apps, protocol 2026-01-26.
const (
	uiExtension = "io.modelcontextprotocol/ui"
	appType     = "text/html;profile=mcp-app"

	maxPageBytes   = 8 << 20
	maxResultBytes = 4 << 20
	maxURIBytes    = 2 << 10
	maxDomains     = 64
	pageTimeout    = 15 * time.Second
)

// ui is what a tool's _meta says about apps.
type ui struct {
	uri                string
	forModel, forPages bool
}

func uiOf(listed *sdk.Tool) ui {
	block, _ := listed.Meta["ui"].(map[string]any)
	found := ui{forModel: true, forPages: true}
	if visibility, given := block["visibility"].([]any); given {
		found.forModel, found.forPages = slices.Contains(visibility, "model"), slices.Contains(visibility, "app")
	}
	// The flat key is the older spelling.
	for _, named := range []any{listed.Meta["ui/resourceUri"], block["resourceUri"]} {
		if uri, _ := named.(string); strings.HasPrefix(uri, "ui://") && len(uri) <= maxURIBytes {
			found.uri = uri
		}
	}
	return found
}

// Page is the resource of an app.
type Page struct {
	HTML string `json:"html"`
	// Domains are the origins that it asks to reach.
	Domains []string `json:"domains"`
}

// AppKeeper saves the page of a call and its whole result, and fills in where they are.
type AppKeeper func(call tool.Call, app *event.App, page Page, result json.RawMessage) error

// WithApps returns the tool with its results carrying their app, if it has one.
func (t Tool) WithApps(keep AppKeeper) Tool {
	t.keepApp = keep
	return t
}

// HasApp reports whether the tool names a page.
func (t Tool) HasApp() bool { return t.ui.uri != "" }

// Hidden returns the tools that Tools leaves out, since they are not for the model. The slice is shared: do not change it.
func (p *Pool) Hidden() []Tool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hidden
}

// PageTool returns the tool that a server's pages may call under the server's own name for it.
func (p *Pool) PageTool(server, name string) (Tool, bool) {
	offered, _ := p.Tools()
	for _, one := range slices.Concat(offered, p.Hidden()) {
		if one.id == (toolID{server, name}) && one.ui.forPages {
			return one, true
		}
	}
	return Tool{}, false
}

// RunWhole is Run that also returns the server's CallToolResult. If that is too large, an error result stands for it.
func (t Tool) RunWhole(ctx context.Context, call tool.Call) (tool.Result, json.RawMessage, error) {
	result, answer, err := t.run(ctx, call)
	if err != nil {
		return result, nil, err
	}
	whole, err := wholeResult(answer)
	if err != nil {
		whole = ErrorResult("The tool ran, but " + err.Error())
	}
	return result, whole, nil
}

// ErrorResult is a CallToolResult that reports a failure.
func ErrorResult(text string) json.RawMessage {
	return encode(map[string]any{"isError": true, "content": []any{map[string]string{"type": "text", "text": text}}})
}

func wholeResult(answer *sdk.CallToolResult) (json.RawMessage, error) {
	if answer.Content == nil {
		answer.Content = []sdk.Content{}
	}
	whole, err := json.Marshal(answer)
	if len(whole) > maxResultBytes {
		return nil, fmt.Errorf("its result has %d bytes, and an app can be given %d", len(whole), maxResultBytes)
	}
	return json.RawMessage(MaskTokens(string(whole))), err
}

// app never fails the call, which has had its effect.
func (t Tool) app(ctx context.Context, f *flight, answer *sdk.CallToolResult) *event.App {
	if t.keepApp == nil || !t.HasApp() {
		return nil
	}
	app := &event.App{Server: t.id.server, Tool: t.id.name, URI: t.ui.uri}
	var page Page
	whole, err := wholeResult(answer)
	if err == nil {
		page, err = t.readPage(ctx, f)
	}
	if err == nil {
		err = t.keepApp(f.call, app, page, whole)
	}
	if err != nil {
		f.notes += "\n[This tool's app cannot be shown: " + t.backend.presentable(err.Error()) + "]"
		return nil
	}
	return app
}

func (t Tool) readPage(ctx context.Context, f *flight) (Page, error) {
	l, err := t.acquire(f)
	if err != nil {
		return Page{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	read, err := l.session.ReadResource(ctx, &sdk.ReadResourceParams{URI: t.ui.uri})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", pageTimeout)
	}
	if err != nil {
		return Page{}, fmt.Errorf("read %s: %w", t.ui.uri, err)
	}
	for _, content := range read.Contents {
		if content == nil || !isAppType(content.MIMEType) {
			continue
		}
		html := content.Text + string(content.Blob)
		if len(html) > maxPageBytes {
			return Page{}, fmt.Errorf("its page has %d bytes, and the limit is %d", len(html), maxPageBytes)
		}
		return Page{HTML: MaskTokens(strings.ToValidUTF8(html, "\uFFFD")), Domains: domainsOf(content.Meta)}, nil
	}
	return Page{}, fmt.Errorf("%s is not of the type %s", t.ui.uri, appType)
}

func isAppType(declared string) bool {
	bare, parameters, _ := mime.ParseMediaType(declared)
	return bare == "text/html" && parameters["profile"] == "mcp-app"
}

func domainsOf(meta sdk.Meta) []string {
	block, _ := meta["ui"].(map[string]any)
	csp, _ := block["csp"].(map[string]any)
	domains := []string{}
	for _, kind := range []string{"connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"} {
		listed, _ := csp[kind].([]any)
		for _, item := range listed {
			text, _ := item.(string)
			if origin := policyOrigin(text); origin != "" && len(domains) < maxDomains && !slices.Contains(domains, origin) {
				domains = append(domains, origin)
			}
		}
	}
	return domains
}

// policyOrigin is empty for anything that a content security policy would read as more than one origin, or one with its subdomains.
func policyOrigin(text string) string {
	address, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"https", "http", "wss", "ws"}, address.Scheme) {
		return ""
	}
	host := strings.TrimPrefix(address.Host, "*.")
	if host == "" || len(host) > 260 || strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789.-:") != "" {
		return ""
	}
	return address.Scheme + "://" + address.Host
}
