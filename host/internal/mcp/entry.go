package mcp

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mono-agent/mono-agent/host/internal/configfile/jsonc"
	"github.com/mono-agent/mono-agent/host/secret"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// entry is a server as it is written, with its shape checked and nothing expanded.
type entry struct {
	node
	transport          transport
	command, url       node
	cwd, envFile       node
	args, env, headers []node
	bundleRoot         string
}

var (
	urlKeys    = []string{"url", "serverUrl", "httpUrl"}
	commonKeys = []string{"type", "transport", "transportType", "disabled", "enabled", "envFile", "description"}
	stdioKeys  = []string{"command", "args", "env", "cwd"}
	remoteKeys = append([]string{"headers"}, urlKeys...)
)

func (l *loader) readServer(written node) Server {
	server := Server{Name: written.Name, Disabled: l.switchIs(written, "disabled", true) || l.switchIs(written, "enabled", false)}
	if server.Name == "" || len(server.Name) > 100 || textutil.EscapeLine(server.Name) != server.Name {
		l.fail(written, "a server's name is 1 to 100 visible characters", "Rename it.")
	}
	if server.Disabled {
		// A half-written server may be switched off, but its secrets are still secrets.
		e := (&loader{bundleRoot: l.bundleRoot}).readEntry(written)
		server.Display, server.Secrets = e.display(), e.resolve(l.cfg, Server{}).Secrets
		return server
	}
	e := l.readEntry(written)
	server.Display = e.display()
	known := slices.Concat(commonKeys, remoteKeys)
	if e.transport == stdio {
		known = slices.Concat(commonKeys, stdioKeys)
	}
	for _, member := range written.Children {
		if !slices.Contains(known, member.Name) && !member.IsNote() && member.Kind != jsonc.Null {
			server.Warnings = append(server.Warnings, problem(member, "this key has no effect", "Remove it, or use one of: "+strings.Join(known, ", ")+"."))
		}
	}
	return e.resolve(l.cfg, server)
}

func (l *loader) switchIs(written node, name string, want bool) bool {
	n, _ := written.Get(name)
	value, err := strconv.ParseBool(strings.TrimSpace(n.Text))
	if err != nil {
		l.expect(n, jsonc.Bool, "Write true or false.")
	}
	return err == nil && value == want
}

func (l *loader) readEntry(written node) entry {
	e := entry{
		node:    written,
		command: l.text(written, "command"),
		url:     l.text(written, urlKeys...),
		cwd:     l.text(written, "cwd"),
		envFile: l.text(written, "envFile"),
		args:    l.scalars(written, "args", jsonc.List, `Write ["first", "second"], an item for each argument.`),
		env:     l.scalars(written, "env", jsonc.Object, `Write {"NAME": "value"}.`),
		headers: l.scalars(written, "headers", jsonc.Object, `Write {"Name": "value"}.`),
	}
	e.transport, e.bundleRoot = l.transportOf(e), l.bundleRoot
	e.splitCommand()
	for _, variable := range e.env {
		if variable.Name == "" || strings.ContainsAny(variable.Name, "=\x00") {
			l.fail(node{File: variable.File, Line: variable.Line}, "this is not the name of a variable", `Write "NAME": "value".`)
		}
	}
	for _, header := range e.headers {
		if !httpguts.ValidHeaderFieldName(header.Name) {
			l.fail(node{File: header.File, Line: header.Line}, "this is not the name of a header", `Write "Name": "value", with no space or colon in the name.`)
		}
	}
	return e
}

// text returns the first of several spellings that has a value.
func (l *loader) text(written node, names ...string) node {
	for _, name := range names {
		n, _ := written.Get(name)
		if n.Text = strings.TrimSpace(n.Text); l.expect(n, jsonc.String, "Write one string in double quotes.") && n.Text != "" {
			return n
		}
	}
	return node{}
}

// scalars returns the items of a list or object. Numbers and booleans keep their spelling.
func (l *loader) scalars(written node, name string, want jsonc.Kind, fix string) (items []node) {
	n, _ := written.Get(name)
	if !l.expect(n, want, fix) {
		return nil
	}
	for _, item := range n.Children {
		switch {
		case item.Kind == jsonc.List, item.Kind == jsonc.Object:
			l.expect(item, jsonc.String, fix)
		case item.Kind != jsonc.Null && !strings.HasPrefix(item.Name, "//"):
			items = append(items, item)
		}
	}
	return items
}

func (l *loader) transportOf(e entry) transport {
	local, remote := e.command.Text != "", e.url.Text != ""
	written := l.text(e.node, "type", "transport", "transportType")
	named, known := map[string]transport{
		"": untyped, "stdio": stdio, "sse": sse, "http": streamable, "streamablehttp": streamable,
	}[strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(written.Text))]
	switch {
	case !known:
		l.fail(written, "this is not a known transport", `Use "stdio", "http" or "sse".`)
	case named == untyped && local == remote:
		l.fail(e.node, `a server needs either "command" or "url"`, `Give "command" for a program, or "url" for a remote server.`)
	case named == untyped && local:
		return stdio
	case named == stdio && !local:
		l.fail(e.node, `a stdio server needs "command"`, `Add it, or change "type" to "http".`)
	case named != stdio && !remote:
		l.fail(e.node, `a remote server needs "url"`, `Add it, or change "type" to "stdio".`)
	}
	return named
}

// splitCommand reads "npx -y server" as a command line. A path may have spaces in it, so it stays whole.
func (e *entry) splitCommand() {
	words := strings.Fields(e.command.Text)
	if len(words) < 2 || strings.ContainsAny(words[0], "/$") || strings.ContainsAny(e.command.Text, `"'\`) {
		return
	}
	var args []node
	for _, word := range words[1:] {
		arg := e.command
		arg.Text = word
		args = append(args, arg)
	}
	e.command.Text, e.args = words[0], append(args, e.args...)
}

// display shows all that decides what runs or is sent, and hides only credentials that are written out.
func (e entry) display() string {
	var words, notes []string
	add := func(to *[]string, prefix, name, value string) {
		for _, credential := range secretsIn(name, value) {
			if !strings.ContainsAny(credential, "$`;|&<> \t\n") {
				value = strings.ReplaceAll(value, credential, secret.Hidden)
			}
		}
		if to == &words && (value == "" || strings.ContainsAny(value, " \"'")) {
			value = strconv.Quote(value)
		}
		*to = append(*to, prefix+value)
	}
	if e.transport == stdio {
		for _, variable := range e.env {
			add(&words, variable.Name+"=", variable.Name, variable.Text)
		}
		add(&words, "", "", e.command.Text)
		for i, arg := range e.args {
			add(&words, "", e.flagBefore(i), arg.Text)
		}
	} else {
		add(&words, "", "", cmp.Or(e.url.Text, e.command.Text))
		for _, header := range e.headers {
			add(&notes, header.Name+": ", header.Name, header.Text)
		}
	}
	for _, path := range []node{e.cwd, e.envFile} {
		if path.Text != "" {
			add(&notes, path.Name+" ", "", path.Text)
		}
	}
	if len(notes) > 0 {
		words = append(words, "("+strings.Join(notes, "; ")+")")
	}
	return textutil.EscapeLine(strings.Join(words, " "))
}

// flagBefore returns the option whose value argument i would be.
func (e entry) flagBefore(i int) string {
	if i == 0 || strings.HasPrefix(e.args[i].Text, "-") {
		return ""
	}
	if flag := e.args[i-1].Text; strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") {
		return flag
	}
	return ""
}
