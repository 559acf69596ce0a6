package continuation

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/internal/httpserver"
	"github.com/mono-agent/mono-agent/host/internal/schema/jsoninput"
)

const (
	claimPath = "/v1/continuations/claim"
	// maxBodyBytes leaves room for the other fields beside a full payload.
	maxBodyBytes = maxPayloadBytes + 4<<10
	bodyTimeout  = 30 * time.Second
)

func (s *Service) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+claimPath, respond(s, http.StatusOK, s.serveClaim))
	mux.Handle("POST /v1/continuations/detached/claim", respond(s, http.StatusOK, s.serveDetachedClaim))
	mux.Handle("PUT /v1/continuations/{id}/result", respond(s, http.StatusAccepted, s.serveResult))
	mux.Handle("POST /v1/continuations/{id}/result", respond(s, http.StatusAccepted, s.serveResult))
	mux.Handle("GET /v1/continuations/{id}/status", respond(s, http.StatusOK, s.serveStatus))
	mux.Handle("GET /v1/operator/continuations", respond(s, http.StatusOK, s.serveList))
	return http.MaxBytesHandler(mux, maxBodyBytes)
}

func respond[T any](s *Service, status int, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // a TCP connection takes one
		w.Header().Set("Cache-Control", "no-store")
		answer, err := handle(r)
		if err == nil {
			httpserver.WriteJSON(w, status, answer)
			return
		}
		refused, known := errors.AsType[*refusal](err)
		if !known {
			refused = &refusal{message: s.Redactor.Text(err.Error())}
			refused.code, refused.status = channel.CodeOf(err)
		}
		refused.write(w)
	}
}

func (r *refusal) write(w http.ResponseWriter) {
	if r.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	httpserver.WriteJSON(w, r.status, map[string]client.Error{"error": {Code: r.code, Message: r.message}})
}

// refuseStranger drops the listener's advice, which names keys that this block does not have.
func refuseStranger(w http.ResponseWriter, status int, message string) {
	cause, _, _ := strings.Cut(message, ";")
	(&refusal{status, "forbidden", cause + "; call the loopback address directly, and not from a web page"}).write(w)
}

func unauthorized(wanted string) error {
	return &refusal{http.StatusUnauthorized, "unauthorized", "send the header Authorization: Bearer with " + wanted}
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func readBody[T any](r *http.Request) (body T, err error) {
	data, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, errTooLarge
	}
	if err == nil {
		err = jsoninput.Decode(bytes.TrimPrefix(data, []byte("\uFEFF")), &body)
	}
	if fieldError, ok := errors.AsType[*jsoninput.FieldError](err); ok {
		return body, invalid("%v", fieldError)
	}
	if err != nil || !utf8.Valid(data) {
		return body, invalid("the body has to be one JSON object, in UTF-8")
	}
	return body, nil
}

func (s *Service) serveClaim(r *http.Request) (claimAnswer, error) {
	draft, granted := s.grants.find(bearer(r))
	if !granted {
		return claimAnswer{}, unauthorized("the claim token, which holds only until the tool call returns")
	}
	asked, err := readBody[claimRequest](r)
	if err != nil {
		return claimAnswer{}, err
	}
	if asked.Route != "" {
		return claimAnswer{}, invalid("only a detached service can name a route; this reply goes to the conversation of the call")
	}
	return s.claim(draft, asked)
}

func (s *Service) serveDetachedClaim(r *http.Request) (claimAnswer, error) {
	service := r.Header.Get("X-Mono-Agent-Service-Name")
	if !sameToken(bearer(r), serviceToken(s.GetConfig(), service)) {
		return claimAnswer{}, unauthorized("the token of the service that X-Mono-Agent-Service-Name names")
	}
	asked, err := readBody[claimRequest](r)
	if err != nil {
		return claimAnswer{}, err
	}
	draft, err := s.detachedDraft(service, asked.Route)
	if err != nil {
		return claimAnswer{}, err
	}
	return s.claim(draft, asked)
}

// authorize answers an unknown id as it does a wrong token.
func (s *Service) authorize(request *http.Request) (r *record, err error) {
	err = s.withLock(func() error {
		r, err = load(s.Ledger.Reader, request.PathValue("id"))
		if errors.Is(err, channel.ErrNotFound) || err == nil && !sameToken(bearer(request), s.resultToken(r)) {
			return unauthorized("the token that the claim returned")
		}
		return err
	})
	return r, err
}

func (s *Service) serveResult(request *http.Request) (none client.Continuation, _ error) {
	r, err := s.authorize(request)
	if err != nil {
		return none, err
	}
	result, err := readBody[resultRequest](request)
	if err != nil {
		return none, err
	}
	if r, err = s.receive(r.ID, result); err != nil {
		return none, err
	}
	return r.forClaimant(), nil
}

func (s *Service) serveStatus(request *http.Request) (client.Continuation, error) {
	r, err := s.authorize(request)
	if err != nil {
		return client.Continuation{}, err
	}
	return r.forClaimant(), nil
}

// forClaimant leaves out where the reply goes, which an error can name too.
func (r *record) forClaimant() client.Continuation {
	shown := r.Continuation
	shown.ConversationID, shown.OriginRunID, shown.ReplyRunID, shown.Error = "", "", "", ""
	return shown
}

func (s *Service) serveList(r *http.Request) (none client.ContinuationPage, _ error) {
	token, err := s.OperatorToken()
	if err != nil {
		return none, err
	}
	if !sameToken(bearer(r), token) {
		return none, unauthorized("the token that `mono-agent continuations token` prints")
	}
	limit := s.GetConfig().Continuations.Limits.OperatorPageSize
	if text := r.URL.Query().Get("limit"); text != "" {
		asked, err := strconv.Atoi(text)
		if err != nil || asked < 1 {
			return none, invalid("limit has to be a whole number above 0")
		}
		limit = min(limit, asked)
	}
	return List(s.Ledger.Reader, limit, r.URL.Query().Get("cursor"))
}
