package erasure

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// runRedactor removes one fact from the documents of one run.
type runRedactor struct {
	rule
	// redactsMessages replaces the run's messages in full, because no sentence could be identified as the fact's source.
	redactsMessages bool
	// dropsNative removes the provider state of every reply, which may hold the fact in encrypted reasoning.
	dropsNative bool
}

// rewrite implements store.RewriteFunc.
func (r runRedactor) rewrite(document store.Document) []byte {
	switch {
	case document.Type == store.DocumentPrefix:
		r.exposure = min(r.exposure, exposureConversation)
	case document.Type == titledType && r.exposure > exposureNone:
		r.exposure = exposureSource
	}
	messageTypes := []string{acceptedType, userSaidType, modelRepliedType, finishedType, store.DocumentRequest, store.DocumentPost}
	redactsMessage := r.redactsMessages && slices.Contains(messageTypes, document.Type)
	rewritten := document.JSON
	if redactsMessage || r.mayContainStem(string(document.JSON)) {
		rewritten = rewriteStrings(document.JSON, func(pointer jsontext.Pointer, text string) string {
			if redactsMessage && text != "" && isMessageText(pointer) {
				return placeholder
			}
			if !isFreeText(pointer, text) {
				return text
			}
			return r.redact(text)
		})
	}
	if !r.dropsNative && bytes.Equal(rewritten, document.JSON) {
		return rewritten
	}
	return finishMessage(document, rewritten)
}

// finishMessage drops the provider state of a message, whose signature no longer matches, and flags its changed tool calls.
func finishMessage(original store.Document, rewritten []byte) []byte {
	var before struct{ Message event.Message }
	update := func(message *event.Message) (changed bool) {
		changed = message.Native != nil
		message.Native = nil
		if json.Unmarshal(original.JSON, &before) != nil {
			return changed
		}
		for index, call := range before.Message.ToolCalls {
			if !bytes.Equal(call.Arguments, message.ToolCalls[index].Arguments) {
				message.ToolCalls[index].Redacted = true
				changed = true
			}
		}
		return changed
	}
	switch original.Type {
	case modelRepliedType:
		return editFact(rewritten, func(reply *event.ModelReplied) bool { return update(&reply.Message) })
	case inheritedType:
		return editFact(rewritten, func(inherited *event.Inherited) bool { return update(&inherited.Message) })
	}
	return rewritten
}

func isMessageText(pointer jsontext.Pointer) bool {
	messagePointers := []jsontext.Pointer{"/text", "/partial", "/request/text", "/message/text", "/message/reasoning"}
	return slices.Contains(messagePointers, pointer) || pointer.Parent() == "/parts"
}

// isFreeText distinguishes text that a person, model or tool wrote from the ids and enum values that structure a document.
func isFreeText(pointer jsontext.Pointer, text string) bool {
	for token := range pointer.Tokens() {
		if slices.Contains([]string{"arguments", "metadata", "answers", "parts"}, token) {
			return true
		}
	}
	switch pointer.LastToken() {
	case "text", "title", "summary", "partial", "reasoning", "background", "context", "description", "label":
		return true
	case "conversationId", "history", "source", "dedupeKey", "path", "outputPath":
		return false
	}
	return strings.ContainsAny(text, " \n")
}

// rewriteStrings replaces each string value of a JSON document with the result of rewrite, and keeps every other byte.
// It returns data unchanged if it is not valid JSON.
func rewriteStrings(data []byte, rewrite func(pointer jsontext.Pointer, text string) string) []byte {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var output []byte
	copiedBytes := 0
	for started := false; !started || decoder.StackDepth() > 0; started = true {
		if decoder.PeekKind() != '"' {
			if _, err := decoder.ReadToken(); err != nil {
				return data
			}
			continue
		}
		literal, err := decoder.ReadValue()
		if err != nil {
			return data
		}
		if kind, length := decoder.StackIndex(decoder.StackDepth()); kind == '{' && length%2 == 1 {
			continue // an object name
		}
		text, _ := jsontext.AppendUnquote(nil, literal) // invalid UTF-8 is replaced, and the decoder has checked the rest
		if rewritten := rewrite(decoder.StackPointer(), string(text)); rewritten != string(text) {
			end := int(decoder.InputOffset())
			output = append(output, data[copiedBytes:end-len(literal)]...)
			output, _ = jsontext.AppendQuote(output, rewritten) // rewritten is valid UTF-8
			copiedBytes = end
		}
	}
	if copiedBytes == 0 {
		return data
	}
	return append(output, data[copiedBytes:]...)
}
