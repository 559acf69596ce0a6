package traces

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The official exporter and its generated types would register themselves at every start of every agent, so the few
// messages needed are written here. The field numbers are those of opentelemetry-proto, whose types read them in the tests.

type (
	traceID [16]byte
	spanID  [8]byte
)

// attributes have values of type string, bool, int, int64 or float64. An empty string is left out.
type attributes map[string]any

type statusCode uint64

const (
	statusUnset statusCode = iota
	statusOK
	statusError
)

const spanKindInternal = 1

type span struct {
	trace      traceID
	id, parent spanID
	name       string
	start, end time.Time
	attributes attributes
	events     []spanEvent
	status     statusCode
	problem    string
}

type spanEvent struct {
	name       string
	at         time.Time
	attributes attributes
}

type message []byte

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// text mends the string, because a collector refuses a whole request over one bad byte.
func (m message) text(field protowire.Number, value string) message {
	return protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), strings.ToValidUTF8(value, "\uFFFD"))
}

func (m message) varint(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) fixed64(field protowire.Number, value uint64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), value)
}

func (m message) time(field protowire.Number, at time.Time) message {
	return m.fixed64(field, uint64(at.UnixNano()))
}

func (m message) attributes(field protowire.Number, all attributes) message {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if all[key] != "" {
			m = m.bytes(field, message{}.text(1, key).bytes(2, anyValue(all[key])))
		}
	}
	return m
}

func anyValue(value any) (m message) {
	switch value := value.(type) {
	case bool:
		return m.varint(2, protowire.EncodeBool(value))
	case int:
		return m.varint(3, uint64(value))
	case int64:
		return m.varint(3, uint64(value))
	case float64:
		return m.fixed64(4, math.Float64bits(value))
	}
	return m.text(1, fmt.Sprint(value))
}

// encode returns the span as one field of a ScopeSpans, so that spans are joined by appending them.
func (s span) encode() message {
	m := message{}.bytes(1, s.trace[:]).bytes(2, s.id[:])
	if s.parent != (spanID{}) {
		m = m.bytes(4, s.parent[:])
	}
	m = m.text(5, s.name).varint(6, spanKindInternal).time(7, s.start).time(8, s.end).attributes(9, s.attributes)
	for _, one := range s.events {
		m = m.bytes(11, message{}.time(1, one.at).text(2, one.name).attributes(3, one.attributes))
	}
	return message{}.bytes(2, m.bytes(15, message{}.text(2, s.problem).varint(3, uint64(s.status))))
}

// exportRequest returns an ExportTraceServiceRequest.
func exportRequest(resource attributes, spans message) message {
	scopeSpans := append(message{}.bytes(1, message{}.text(1, "mono-agent")), spans...)
	return message{}.bytes(1, message{}.bytes(1, message{}.attributes(1, resource)).bytes(2, scopeSpans))
}

// readResponse returns the partial_success of an ExportTraceServiceResponse.
func readResponse(body message) (rejected uint64, why string, ok bool) {
	partial, ok := body.field(1)
	count, countOK := partial.field(1)
	reason, _ := partial.field(2)
	rejected, _ = protowire.ConsumeVarint(count)
	return rejected, string(reason), ok && countOK
}

// field returns the value of a field, or nothing if it is absent. It fails on bytes that are not a message.
func (m message) field(wanted protowire.Number) (value message, ok bool) {
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			return nil, false
		}
		if number == wanted {
			if value = m[protowire.SizeTag(number):size]; kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
		}
		m = m[size:]
	}
	return value, true
}
