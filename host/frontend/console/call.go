package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
)

const maxJSONBytes = 1 << 20

// call is one request by the page. A handler returns what to send as JSON, or nil if it has answered by itself.
type call struct {
	*http.Request
	w http.ResponseWriter
	// agent and ledger are set on the routes under an agent.
	agent  agent
	ledger func() (replay.Ledger, error)
}

// done answers a call that has nothing to tell.
var done = struct{}{}

type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func invalid(format string, args ...any) refusal {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func missing(what string) refusal {
	return refusal{http.StatusNotFound, "there is no such " + what + "; it may have been deleted"}
}

func refuse(w http.ResponseWriter, why refusal) {
	httpserver.WriteJSON(w, why.status, map[string]string{"error": why.message})
}

func (s *server) answer(handle func(call) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(call{Request: r, w: w})
		if err == nil {
			if result != nil {
				httpserver.WriteJSON(w, http.StatusOK, result)
			}
			return
		}
		why := refusalOf(err)
		if why.status == http.StatusInternalServerError && r.Context().Err() == nil {
			s.log.Error("a request failed", "route", r.Pattern, "error", err)
		}
		refuse(w, why)
	})
}

// refusalOf gives 503, which the page tries again, to an agent that is away.
func refusalOf(err error) refusal {
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %d MiB; send less at once", tooLarge.Limit>>20)}
	}
	if errors.Is(err, client.ErrNotRunning) || errors.Is(err, client.ErrDisconnected) {
		return refusal{http.StatusServiceUnavailable, "the agent is not running; run `mono-agent start` in its folder"}
	}
	_, status := channel.CodeOf(err)
	return refusal{status, err.Error()}
}

func (c call) decode(into any) error {
	err := json.NewDecoder(http.MaxBytesReader(c.w, c.Body, maxJSONBytes)).Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge {
		return invalid("the request is not the JSON that the console expects: %v", err)
	}
	return err
}

func (c call) query(name string) string { return c.URL.Query().Get(name) }

// count reads how many of something the page wants.
func (c call) count(name string, usual, most int) int {
	if wanted, err := strconv.Atoi(c.query(name)); err == nil && wanted > 0 {
		return min(wanted, most)
	}
	return usual
}
