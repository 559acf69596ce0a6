// Package picture recognises the images that models can be shown.
package picture

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mono-agent/mono-agent/host/event"
)

// MaxBytes is the size of the largest image accepted.
const MaxBytes = 5 << 20

// The two reasons for which Sniff refuses data.
var (
	ErrFormat   = errors.New("not a PNG, JPEG, GIF or WebP image")
	ErrTooLarge = fmt.Errorf("the image is over the limit of %d MiB; scale it down or compress it", MaxBytes>>20)
)

// Sniff names an image's type from its first bytes. File names and declared types are often wrong,
// and providers refuse an image whose type does not match its content.
func Sniff(data []byte) (event.Image, error) {
	mediaType := http.DetectContentType(data)
	switch mediaType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
	default:
		return event.Image{}, ErrFormat
	}
	if len(data) > MaxBytes {
		return event.Image{}, ErrTooLarge
	}
	return event.Image{MediaType: mediaType, Data: data}, nil
}
