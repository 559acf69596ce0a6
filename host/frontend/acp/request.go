package acp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
	"github.com/mono-agent/mono-agent/host/internal/process"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// maxAttachedBytes is the host's limit for a request's background.
const maxAttachedBytes = 256 << 10

// requestOf reads a prompt. What the editor attached goes in the background, so that it cannot pass for the user's words.
func requestOf(prompt []acp.ContentBlock) (req event.Request, err error) {
	for i, block := range prompt {
		switch {
		case block.Text != nil:
			say(&req, block.Text.Text)
		case block.ResourceLink != nil:
			say(&req, placeOf(block.ResourceLink.Uri))
		case block.Image != nil:
			var data []byte
			data, err = base64.StdEncoding.DecodeString(block.Image.Data)
			req.Images = append(req.Images, event.Image{MediaType: block.Image.MimeType, Data: data})
		case block.Resource != nil:
			err = embed(&req, block.Resource.Resource)
		default:
			err = errors.New("only text, images and resources can be sent")
		}
		if err != nil {
			return req, refusal(invalidParams, "invalid", "part %d of the prompt: %v", i+1, err)
		}
	}
	if len(req.Background) > maxAttachedBytes {
		return req, refusal(invalidParams, "invalid", "the attached text has %d bytes and the limit is %d; name the file instead, and the agent reads what it needs", len(req.Background), maxAttachedBytes)
	}
	return req, nil
}

// say keeps two parts apart, where the editor has not.
func say(req *event.Request, text string) {
	if req.Text != "" && req.Text == strings.TrimRight(req.Text, " \t\n") && text == strings.TrimLeft(text, " \t\n") {
		req.Text += " "
	}
	req.Text += text
}

// placeOf turns a file's address into the path that tools take.
func placeOf(uri string) string {
	address, err := url.Parse(uri)
	switch {
	case err != nil || address.Scheme != "file" || address.Path == "":
		return uri
	case address.Fragment != "":
		return address.Path + " (" + address.Fragment + ")"
	}
	return address.Path
}

func embed(req *event.Request, resource acp.EmbeddedResourceResource) error {
	if file := resource.TextResourceContents; file != nil {
		attach(req, file.Uri, file.Text)
		return nil
	}
	file := resource.BlobResourceContents
	if file == nil {
		return errors.New("a resource needs text or a blob")
	}
	data, err := base64.StdEncoding.DecodeString(file.Blob)
	if err != nil {
		return err
	}
	image, imageErr := picture.Sniff(data)
	if imageErr == nil {
		req.Images = append(req.Images, image)
		return nil
	}
	text, err := textutil.Decode(data)
	if err != nil {
		return fmt.Errorf("%.200s is not text, and as an image: %w; send a link to it instead", placeOf(file.Uri), imageErr)
	}
	attach(req, file.Uri, text)
	return nil
}

func attach(req *event.Request, uri, text string) {
	say(req, placeOf(uri))
	req.Background += "The editor attached " + placeOf(uri) + ":\n" + textutil.FormatCodeBlock("", text) + "\n"
}

// variablesFor returns the part of the editor's environment that the agent allows.
func variablesFor(allowed client.ToolEnvironment, environ []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range environ {
		switch name, value, _ := strings.Cut(entry, "="); {
		case name == "PATH" && allowed.AllowPathPrepend:
			variables[name] = strings.Join(slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return !filepath.IsAbs(dir) }), ":")
		case name != "PATH" && process.IsNamed(allowed.AllowedKeys, name):
			variables[name] = value
		}
	}
	return variables
}
