package event

// ACPChannel is the channel of an editor's requests. Their conversations' ids start with it and a colon.
const ACPChannel = "acp"
