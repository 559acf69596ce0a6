package conversation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/config"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact/picture"
	"github.com/mono-agent/mono-agent/host/internal/schema"
)

const (
	// maxTextBytes allows for an endpoint's prompt plus a webhook body of the maximum size.
	maxTextBytes       = 2 << 20
	maxMetadataBytes   = 1 << 20
	maxBackgroundBytes = 256 << 10
	maxImages          = 8
	maxNameBytes       = 512
	maxIDBytes         = 64
)

// validateRequest checks req against the input limits, and detects the media types of its images.
func (m *Manager) validateRequest(req *event.Request) error {
	switch {
	case strings.TrimSpace(req.Text) == "" && len(req.Images) == 0 && !req.Compact:
		return errors.New("the message is empty")
	case len(req.Text) > maxTextBytes:
		return fmt.Errorf("the message has %d bytes and the limit is %d; put long text in a file that the agent can read", len(req.Text), maxTextBytes)
	case len(req.Background) > maxBackgroundBytes:
		return fmt.Errorf("the background has %d bytes and the limit is %d", len(req.Background), maxBackgroundBytes)
	case len(req.Metadata) > maxMetadataBytes || (len(req.Metadata) > 0 && !json.Valid(req.Metadata)):
		return fmt.Errorf("metadata has to be JSON of at most %d bytes", maxMetadataBytes)
	case len(req.Images) > maxImages:
		return fmt.Errorf("a message can carry %d images, and this one has %d", maxImages, len(req.Images))
	case req.ConversationID == "" || req.Channel == "":
		return errors.New("conversationId and channel are required")
	case strings.HasPrefix(req.ConversationID, event.SelfConfig+":") != (req.Channel == event.SelfConfig):
		return errors.New("only `mono-agent tui --configure` can use a conversation whose id starts with " + event.SelfConfig + ":, and it can use no other")
	case len(req.ID) > maxIDBytes || strings.ContainsFunc(req.ID, isInvalidIDRune):
		return fmt.Errorf("a run's id is at most %d letters, digits and dashes", maxIDBytes)
	case req.Effort != "" && !config.ValidEffort(req.Effort):
		return fmt.Errorf("effort has to be one of %s", strings.Join(config.Efforts, ", "))
	case req.Temperature != nil && !isValidTemperature(*req.Temperature):
		return fmt.Errorf("temperature %g is out of range [0, 2]", *req.Temperature)
	}
	err := cmp.Or(validateName("conversationId", req.ConversationID), validateName("channel", req.Channel), validateName("source", req.Source),
		validateName("the idempotency key", req.DedupeKey), validateName("model", req.Model))
	if err == nil {
		err = m.normalizeSchema(req)
	}
	if err == nil {
		err = m.settings.Load().Check(*req)
	}
	if err != nil {
		return err
	}
	req.Text = strings.ToValidUTF8(req.Text, "\uFFFD")
	req.Images = slices.Clone(req.Images)
	for i, image := range req.Images {
		if req.Images[i], err = picture.Sniff(image.Data); err != nil {
			return fmt.Errorf("image %d: %w", i+1, err)
		}
	}
	return nil
}

// normalizeSchema validates req.Schema, and replaces it with the redacted form that is stored and sent to the model.
func (m *Manager) normalizeSchema(req *event.Request) error {
	if len(req.Schema) == 0 || string(req.Schema) == "null" {
		req.Schema = nil
		return nil
	}
	compiled, err := schema.Compile(string(req.Schema))
	if err != nil {
		return fmt.Errorf("the schema: %s", m.Redactor.Text(err.Error()))
	}
	req.Schema = m.Redactor.JSON(compiled.JSON)
	return nil
}

func isInvalidIDRune(r rune) bool {
	return r >= utf8.RuneSelf || (r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r))
}

func validateName(fieldName, value string) error {
	if len(value) > maxNameBytes || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("%s has to be one line of text of at most %d bytes", fieldName, maxNameBytes)
	}
	return nil
}

// isValidTemperature is false for NaN too.
func isValidTemperature(temperature float64) bool { return temperature >= 0 && temperature <= 2 }
