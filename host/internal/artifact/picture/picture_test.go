package picture

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestSniff(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n"
	for name, c := range map[string]struct {
		data, mediaType string
		err             error
	}{
		"png":            {png, "image/png", nil},
		"jpeg":           {"\xff\xd8\xff\xe0", "image/jpeg", nil},
		"gif":            {"GIF89a\x01\x00", "image/gif", nil},
		"webp":           {"RIFF\x1a\x00\x00\x00WEBPVP8L", "image/webp", nil},
		"at the limit":   {png + strings.Repeat("x", MaxBytes-len(png)), "image/png", nil},
		"over the limit": {png + strings.Repeat("x", MaxBytes), "", ErrTooLarge},
		"wav":            {"RIFF\x1a\x00\x00\x00WAVEfmt ", "", ErrFormat},
		"bmp":            {"BM\x00\x00", "", ErrFormat},
		"svg":            {"<svg/>", "", ErrFormat},
		"empty":          {"", "", ErrFormat},
	} {
		image, err := Sniff([]byte(c.data))
		if !errors.Is(err, c.err) || image.MediaType != c.mediaType || (err == nil && !bytes.Equal(image.Data, []byte(c.data))) {
			t.Errorf("%s: got %q, %v", name, image.MediaType, err)
		}
	}
}
