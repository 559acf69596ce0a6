package legacy

import "slices"

// upgrade rewrites one object of 0.3's JSON-RPC binding.
func upgrade(kind string, o object) {
	delete(o, "kind")
	switch kind {
	case message:
		raise(o, "role", "ROLE_")
	case status:
		raise(o, "state", "TASK_STATE_")
		delete(o, "timestamp") // 0.3 allows one with no zone, which 1.0 refuses
	case part:
		upgradeFile(o, "bytes", "uri")
	case configuration:
		o["returnImmediately"] = o["blocking"] == false
		move(o, "taskPushNotificationConfig", o, "pushNotificationConfig")
	}
}

func upgradeFile(o object, bytesKey, urlKey string) {
	file, _ := o["file"].(object)
	move(o, "raw", file, bytesKey)
	move(o, "url", file, urlKey)
	move(o, "filename", file, "name")
	move(o, "mediaType", file, "mimeType")
}

// downgrade undoes upgrade. The host sends no part but text.
func downgrade(kind string, o object) {
	switch kind {
	case task, artifactUpdate:
		o["kind"] = kind
	case message:
		o["kind"] = kind
		lower(o, "role", "ROLE_")
	case statusUpdate:
		o["kind"], o["final"] = kind, !isIn(o, "submitted", "working")
	case status:
		lower(o, "state", "TASK_STATE_")
	case part:
		o["kind"] = "text"
	case configuration:
		o["blocking"] = o["returnImmediately"] != true
		delete(o, "returnImmediately")
	}
}

// upgradeREST rewrites one object of 0.3's REST binding, which is already close to 1.0.
func upgradeREST(kind string, o object) {
	switch kind {
	case message:
		move(o, "parts", o, "content")
	case part:
		upgradeFile(o, "fileWithBytes", "fileWithUri")
		if wrapped, ok := o["data"].(object); ok {
			move(o, "data", wrapped, "data")
		}
	case configuration:
		o["returnImmediately"] = o["blocking"] != true // this binding leaves out what is false
		move(o, "taskPushNotificationConfig", o, "pushNotification")
	}
}

func downgradeREST(kind string, o object) {
	switch kind {
	case message:
		move(o, "content", o, "parts")
	case statusUpdate:
		o["final"] = !isIn(o, "TASK_STATE_SUBMITTED", "TASK_STATE_WORKING")
	case status:
		if o["state"] == "TASK_STATE_CANCELED" {
			o["state"] = "TASK_STATE_CANCELLED"
		}
	}
}

func isIn(update object, states ...string) bool {
	now, _ := update[status].(object)
	state, _ := now["state"].(string)
	return slices.Contains(states, state)
}
