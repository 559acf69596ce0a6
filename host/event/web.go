package event

// WebChannel is the channel of what the owner writes in the web console, and of the notifications that are left there.
const WebChannel = "web"

// NotificationSource is the source of a run on WebChannel that holds a notification. It calls no model:
// its request says where the message came from, and its Finished has the message's text and files.
const NotificationSource = "notification"

// AnswersOnWeb reports whether the answer is read in the web console.
func (r Request) AnswersOnWeb() bool {
	return r.Channel == WebChannel || r.DeliverTo.PostsAnswer() && r.DeliverTo.Channel == WebChannel
}
