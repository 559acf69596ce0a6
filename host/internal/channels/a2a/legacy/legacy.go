// Package legacy translates between A2A 0.3 and 1.0 on the wire, so that the rest of the host knows only 1.0.
// The library has such a layer too, but it links gRPC and protobuf into every binary.
package legacy

import (
	"encoding/json"
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil/jsonutil"
)

// Version is what the translated side speaks.
const Version = "0.3"

const versionHeader = "A2A-Version"

type object = map[string]any

// The kinds of object that differ between the versions. The first four are values of 0.3's "kind".
const (
	task           = "task"
	message        = "message"
	statusUpdate   = "status-update"
	artifactUpdate = "artifact-update"
	status         = "status"
	artifact       = "artifact"
	part           = "part"
	params         = "params"
	configuration  = "configuration"
)

// methods pairs the JSON-RPC methods of 0.3 with those of 1.0.
var methods = [...][2]string{
	{"message/send", "SendMessage"},
	{"message/stream", "SendStreamingMessage"},
	{"tasks/get", "GetTask"},
	{"tasks/cancel", "CancelTask"},
	{"tasks/resubscribe", "SubscribeToTask"},
	{"tasks/pushNotificationConfig/set", "CreateTaskPushNotificationConfig"},
	{"tasks/pushNotificationConfig/get", "GetTaskPushNotificationConfig"},
	{"tasks/pushNotificationConfig/list", "ListTaskPushNotificationConfigs"},
	{"tasks/pushNotificationConfig/delete", "DeleteTaskPushNotificationConfig"},
	{"agent/getAuthenticatedExtendedCard", "GetExtendedAgentCard"},
}

// payloads pairs the kind of a result with the key that 1.0 wraps it in.
var payloads = [...][2]string{{task, "task"}, {message, "message"}, {statusUpdate, "statusUpdate"}, {artifactUpdate, "artifactUpdate"}}

// counterpart returns the other name of a pair, or "". side is 0 for a name of 0.3, and 1 for one of 1.0.
func counterpart(pairs [][2]string, side int, name any) string {
	for _, pair := range pairs {
		if pair[side] == name {
			return pair[1-side]
		}
	}
	return ""
}

// walk edits the protocol's own objects, innermost first. It never enters metadata or data, which are the sender's.
func walk(value any, kind string, edit func(kind string, o object)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, kind, edit)
		}
	case object:
		for key, child := range value {
			if inner := kindAt(key); inner != "" && kind != part {
				walk(child, inner, edit)
			}
		}
		edit(kind, value)
	}
}

func kindAt(key string) string {
	switch key {
	case "message", "history":
		return message
	case "artifact", "artifacts":
		return artifact
	case "parts", "content":
		return part
	case status, configuration:
		return key
	}
	return ""
}

// unwrap returns the payload of a 1.0 result. GetTask and CancelTask return a bare task.
func unwrap(result object) (payload any, kind string) {
	for _, pair := range payloads {
		if payload, found := result[pair[1]]; found {
			return payload, pair[0]
		}
	}
	return result, task
}

func move(to object, key string, from object, old string) {
	if value, found := from[old]; found {
		delete(from, old)
		to[key] = value
	}
}

// raise turns "input-required" into TASK_STATE_INPUT_REQUIRED, and lower turns it back.
func raise(o object, key, prefix string) {
	if name, ok := o[key].(string); ok {
		o[key] = prefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	}
}

func lower(o object, key, prefix string) {
	if name, ok := o[key].(string); ok {
		o[key] = strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, prefix), "_", "-"))
	}
}

// decode returns nil for anything but one JSON object. That goes on untranslated, for the library to refuse.
func decode(data []byte) (o object) {
	if !json.Valid(data) || jsonutil.Decode(data, &o) != nil {
		return nil
	}
	return o
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // What was decoded encodes.
	return data
}
