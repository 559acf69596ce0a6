package config

// Observability is the observability block.
type Observability struct {
	Exporters []Exporter `json:"exporters" env:"OBSERVABILITY_EXPORTERS" doc:"Where traces are sent."`
}

// Exporter is one destination of traces.
type Exporter struct {
	Type                    string            `json:"type" default:"phoenix" enum:"phoenix" doc:"The kind of collector."`
	Endpoint                string            `json:"endpoint" default:"http://127.0.0.1:6006/v1/traces" is:"url" doc:"Its OTLP/HTTP address. With no path, /v1/traces is added."`
	ProjectName             string            `json:"projectName" doc:"The project in the collector. Default: the source label."`
	IncludeSensitiveData    bool              `json:"includeSensitiveData" doc:"Send prompts, replies and tool data."`
	ContentPatternRedaction bool              `json:"contentPatternRedaction" doc:"Also hide text that looks like a credential."`
	Headers                 map[string]string `json:"headers" is:"headers" doc:"HTTP headers to send. A value may name a variable, as ${NAME}."`
	TimeoutMs               int               `json:"timeoutMs" doc:"The time limit of one request. Default: 10000."`
}
