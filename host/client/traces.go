package client

// TraceExport is one collector that gets the agent's traces.
type TraceExport struct {
	Endpoint string `json:"endpoint"`
	Project  string `json:"project"`
	// Content says that prompts, replies and tool data are sent.
	Content bool `json:"content"`
	// Waiting counts the runs that were unsent after the last try that failed, and Error says why it did.
	Waiting int    `json:"waiting"`
	Error   string `json:"error,omitempty"`
}
