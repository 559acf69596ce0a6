package event

// App is the page of an MCP App that a tool's result comes with.
type App struct {
	Server string `json:"server"`
	// Tool is the server's own name for the tool.
	Tool string `json:"tool"`
	// URI names the ui:// resource that the page was read from.
	URI string `json:"uri"`
	// Page and Call name the files, in apps/RUN of the state folder, that keep the resource, and the call's arguments and whole result.
	Page string `json:"page,omitempty"`
	Call string `json:"call,omitempty"`
}

// AppChannel is the channel of the runs that record a tool call which an app's page asked for. No model takes part in them.
const AppChannel = "app"
