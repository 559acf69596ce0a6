package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
	"github.com/mono-agent/mono-agent/host/internal/retry"
	"github.com/mono-agent/mono-agent/host/textutil"
	"github.com/mono-agent/mono-agent/host/tool"
)

const (
	fetchTimeout   = time.Minute
	convertTimeout = 20 * time.Second
	// errorChars is how much of an error page is shown.
	errorChars = 1_000
)

type fetchArguments struct {
	URL            string         `json:"url"`
	Format         string         `json:"format,omitempty" enum:"markdown,text,raw"`
	Render         string         `json:"render,omitempty" enum:"never,auto,always"`
	Headers        requestHeaders `json:"headers,omitzero"`
	MaxOutputChars int            `json:"max_output_chars,omitempty" arg:"hidden,unsigned"`
}

type fetcher struct {
	Options
	guard guard
}

// document is what a fetch has to show.
type document struct {
	url         *url.URL
	title, body string
	// note is ours, so it goes outside the untrusted mark.
	note string
	// shell and services decide whether a browser opens the page, and what it may reach.
	shell    bool
	services []*url.URL
}

func (f fetcher) run(ctx context.Context, args fetchArguments) (tool.Result, error) {
	result, err := f.fetch(ctx, tool.CallOf(ctx), args)
	if err != nil {
		// A server has a say in some errors, through a redirect or a certificate.
		return tool.Result{}, cmp.Or(ctx.Err(), errors.New(textutil.TruncateLine(f.presentable(err.Error()), errorChars)))
	}
	return result, nil
}

func (f fetcher) fetch(ctx context.Context, call tool.Call, args fetchArguments) (tool.Result, error) {
	if f.Config.Fetch.Render != "auto" {
		if args.Render == "always" {
			return tool.Result{}, errors.New(`browser rendering is off; leave render out, or ask the owner to set tools.web.fetch.render to "auto"`)
		}
		args.Render = "never"
	}
	got, err := f.download(ctx, args)
	if err != nil {
		return tool.Result{}, err
	}
	if got.status >= http.StatusMultipleChoices {
		return f.failure(ctx, got), nil
	}
	if image, err := picture.Sniff(got.body); !errors.Is(err, picture.ErrFormat) {
		text := untrusted(f.heading(document{url: got.url}) + "\nThe image is attached.")
		return tool.Result{Text: text, Images: []event.Image{image}}, err
	}
	doc, err := f.read(ctx, got, args)
	if err != nil {
		return tool.Result{}, err
	}
	if strings.TrimSpace(doc.body) == "" && doc.note == "" {
		doc.note = "The page has no text."
	}
	heading := f.heading(doc)
	if got.status == http.StatusPartialContent {
		heading += "\nRange: " + textutil.TruncateLine(got.header.Get("Content-Range"), titleBytes)
	}
	text := f.fit(call, heading, doc.body, min(max(cmp.Or(args.MaxOutputChars, pageChars), minChars), maxChars))
	if doc.note != "" {
		text += "\n[" + doc.note + "]"
	}
	return tool.Result{Text: text}, nil
}

func (f fetcher) download(ctx context.Context, args fetchArguments) (response, error) {
	target, err := parseURL(args.URL)
	if err != nil {
		return response{}, err
	}
	header, err := args.Headers.header()
	if err != nil {
		return response{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	got, err := f.guard.download(ctx, target, header)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the page did not arrive within %.0f seconds; try later, or another source", fetchTimeout.Seconds())
	}
	return got, err
}

func (f fetcher) heading(d document) string {
	heading := "URL: " + textutil.TruncateLine(f.presentable(d.url.String()), maxURLBytes)
	if title := textutil.TruncateLine(f.presentable(d.title), titleBytes); title != "" {
		heading += "\nTitle: " + title
	}
	return heading
}

// failure shows the start of an error page, which often says what was wrong.
func (f fetcher) failure(ctx context.Context, got response) tool.Result {
	text := "The server answered " + statusOf(got.status) + "."
	if wait := retry.ParseRetryAfter(got.header); wait > 0 {
		text += fmt.Sprintf(" It asks for a wait of %s.", wait.Round(time.Second))
	}
	body, _ := got.text() // The status is the news, so a body that cannot be read is left out.
	if got.isHTML() {
		p, _ := convert(ctx, body, got.url, "text")
		body = p.body
	}
	shown := f.heading(document{url: got.url}) + "\n\n" + textutil.TruncateLine(f.presentable(body), errorChars)
	return tool.Result{Text: text + "\n" + untrusted(shown), IsError: true}
}

func (f fetcher) read(ctx context.Context, got response, args fetchArguments) (document, error) {
	source, err := got.text()
	if err != nil || !got.isHTML() || args.Format == "raw" && args.Render != "always" {
		return document{url: got.url, body: source}, err
	}
	static, err := convert(ctx, source, got.url, args.Format)
	if err != nil {
		return document{}, err
	}
	if args.Render != "always" && (args.Render == "never" || !static.shell) {
		return static, nil
	}
	seen, err := f.render(ctx, got.url, static.services)
	if err != nil {
		if args.Render == "always" || ctx.Err() != nil {
			return document{}, err
		}
		static.note = "The page may need scripts, but " + textutil.TruncateLine(f.presentable(err.Error()), errorChars)
		return static, nil
	}
	rendered, err := convert(ctx, seen.html, seen.url, args.Format)
	rendered.note = "Rendered in a browser."
	return rendered, err
}

// convert works apart from the call, so that a slow page that passed the limits cannot hold up a run.
func convert(ctx context.Context, source string, address *url.URL, format string) (document, error) {
	var doc document
	done := make(chan error, 1)
	go func() {
		err := errTangled // It stands if a library panics.
		defer func() {
			_ = recover()
			done <- err
		}()
		doc, err = documentOf(source, address, format)
	}()
	select {
	case err := <-done:
		return doc, err
	case <-time.After(convertTimeout):
		return document{}, errTangled
	case <-ctx.Done():
		return document{}, ctx.Err()
	}
}

func documentOf(source string, address *url.URL, format string) (document, error) {
	p, err := parsePage(source, address)
	if err != nil {
		return document{}, err
	}
	doc := document{url: address, title: p.title, shell: p.isShell(), services: p.services}
	if doc.shell {
		doc.note = "The page has little text and may need scripts, which were not run."
	}
	switch format {
	case "raw":
		doc.body = source
	case "text":
		doc.body = p.text()
	default:
		doc.body, err = p.markdown()
	}
	return doc, err
}
