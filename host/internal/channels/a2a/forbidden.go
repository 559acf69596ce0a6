package a2a

import (
	"context"
	"net/http"
	"sync/atomic"
)

type forbiddenWriterKey struct{}

// forbiddenWriter sends HTTP 403 with a JSON-RPC authorization error, which the library would send with 200.
type forbiddenWriter struct {
	timedWriter
	isForbidden atomic.Bool
	hasHeader   bool
}

// markForbidden makes the response to the request of ctx a 403, unless its header is already sent.
func markForbidden(ctx context.Context) {
	if writer, ok := ctx.Value(forbiddenWriterKey{}).(*forbiddenWriter); ok {
		writer.isForbidden.Store(true)
	}
}

func (w *forbiddenWriter) WriteHeader(status int) {
	if w.isForbidden.Load() {
		status = http.StatusForbidden
	}
	w.hasHeader = true
	w.timedWriter.WriteHeader(status)
}

func (w *forbiddenWriter) Write(data []byte) (int, error) {
	if !w.hasHeader {
		w.WriteHeader(http.StatusOK)
	}
	return w.timedWriter.Write(data)
}

func (w *forbiddenWriter) Flush() {
	w.hasHeader = true
	w.timedWriter.Flush()
}
