package continuation

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"
	"uuid"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/mcp"
	"github.com/mono-agent/mono-agent/host/internal/uuidv5"
)

const (
	maxDeadline     = 30 * 24 * time.Hour
	maxKeyBytes     = 256
	maxPayloadBytes = 256 << 10
)

// refusal is an answer of the protocol that channel.CodeOf has no name for.
type refusal struct {
	status        int
	code, message string
}

func (r *refusal) Error() string { return r.message }

var errTooLarge = &refusal{http.StatusRequestEntityTooLarge, "too_large", "a payload can have 256 KiB; send a summary, and say where the rest is"}

func invalid(format string, args ...any) error {
	return &refusal{http.StatusBadRequest, "invalid", fmt.Sprintf(format, args...)}
}

func conflict(message string) error { return &refusal{http.StatusConflict, "conflict", message} }

func checkKey(name, value string) error {
	if strings.TrimSpace(value) == "" || len(value) > maxKeyBytes || strings.ContainsFunc(value, unicode.IsControl) {
		return invalid("%s has to be one line of text of at most %d bytes", name, maxKeyBytes)
	}
	return nil
}

type claimRequest struct{ TaskKey, TaskHash, Deadline, Route string }

type claimAnswer struct {
	ContinuationID string    `json:"continuationId"`
	ResultURL      string    `json:"resultUrl"`
	StatusURL      string    `json:"statusUrl"`
	Token          string    `json:"token"`
	ExpiresAt      time.Time `json:"expiresAt"`
	Fingerprint    string    `json:"fingerprint"`
}

// detachedDraft fixes the destination now, so that a later change of the route moves no promise.
func (s *Service) detachedDraft(service, name string) (record, error) {
	cfg := s.GetConfig()
	route, known := cfg.Continuations.NamedRoutes[name]
	if !known {
		return record{}, invalid("route has to be one of the names in continuations.namedRoutes")
	}
	origin := event.Request{Channel: Kind, ConversationID: route.ConversationID, DeliverTo: &event.Destination{Failures: &event.FailureNotices{Only: true}}}
	if route.Mode == modeNotify {
		origin.DeliverTo = cfg.NotifyDestination(route.ConversationID)
	}
	return record{Origin: origin,
		Service: service, Route: name, Mode: route.Mode, Fingerprint: fingerprint("service", service), ConversationID: route.ConversationID}, nil
}

func (s *Service) claim(draft record, asked claimRequest) (answer claimAnswer, err error) {
	if err := checkKey("taskKey", asked.TaskKey); err != nil {
		return answer, err
	}
	hash, isHash := parseHash(asked.TaskHash)
	if !isHash {
		return answer, invalid("taskHash has to be a SHA-256 in 64 hex digits")
	}
	deadline, err := time.Parse(time.RFC3339, asked.Deadline)
	if err != nil {
		return answer, invalid("deadline has to be an ISO time with its zone, such as 2030-01-31T12:00:00Z")
	}
	// The id follows from the claim, which is how a repeat finds the first.
	draft.ID = uuidv5.Derive(uuid.Nil(), fingerprint(draft.Fingerprint, asked.TaskKey))
	draft.TaskKey, draft.TaskHash, draft.Deadline = mcp.MaskTokens(s.Redactor.Text(asked.TaskKey)), hash, deadline.UTC()
	err = s.withLock(func() error {
		r, err := load(s.Ledger.Reader, draft.ID)
		if errors.Is(err, channel.ErrNotFound) {
			r, err = &draft, s.admit(&draft)
		}
		if err != nil {
			return err
		}
		if r.TaskHash != draft.TaskHash || !r.Deadline.Equal(draft.Deadline) || r.Route != draft.Route {
			return conflict("this taskKey was claimed with another taskHash, deadline or route; repeat the first claim, or use a new taskKey")
		}
		base := s.GetListenerStatus().URL + "/v1/continuations/" + r.ID
		answer = claimAnswer{r.ID, base + "/result", base + "/status", s.resultToken(r), r.Deadline, r.Fingerprint}
		return nil
	})
	return answer, err
}

func (s *Service) admit(r *record) error {
	now, limits := s.Now(), s.GetConfig().Continuations.Limits
	if !r.Deadline.After(now) || r.Deadline.Sub(now) > maxDeadline {
		return invalid("deadline has to be in the future, and within 30 days")
	}
	siblings, owner := 0, r.owner()
	for _, other := range s.open {
		if other.owner == owner {
			siblings++
		}
	}
	full := func(count int, key string) error {
		return fmt.Errorf("%w: %d continuations are open; wait for some to end, or raise continuations.limits.%s", channel.ErrQueueFull, count, key)
	}
	switch {
	case len(s.open) >= limits.MaxActiveRecords:
		return full(len(s.open), "maxActiveRecords")
	case siblings >= limits.MaxActivePerOrigin:
		return full(siblings, "maxActivePerOrigin")
	}
	if r.Mode == modeSilent {
		r.ConversationID = Kind + ":" + r.ID
		r.Origin.ConversationID = r.ConversationID
	}
	r.CreatedAt, r.State = now.UTC(), claimed
	return s.saveRecord(r)
}

type resultRequest struct {
	IdempotencyKey, PayloadHash string
	Payload                     json.RawMessage
}

func (s *Service) receive(id string, result resultRequest) (r *record, err error) {
	if err := checkKey("idempotencyKey", result.IdempotencyKey); err != nil {
		return nil, err
	}
	if result.Payload == nil {
		return nil, invalid("payload is missing; it can be any JSON value")
	} else if len(result.Payload) > maxPayloadBytes {
		return nil, errTooLarge
	}
	sent := readPayload(result.Payload)
	if hash, _ := parseHash(result.PayloadHash); !sent.hasHash(hash) {
		return nil, invalid("payloadHash has to be the SHA-256, in hex, of the payload's JSON: as sent, without spaces, or without spaces and with sorted keys")
	}
	key, content := digest(result.IdempotencyKey), digest(sent.sorted)
	err = s.withLock(func() error {
		if r, err = load(s.Ledger.Reader, id); err != nil {
			return err
		}
		switch now := s.Now(); {
		case r.IdempotencyKey == key && r.Digest == content:
			return nil
		case r.Digest != "":
			return conflict("this continuation has a result with another idempotencyKey or payload, and that one stands")
		case r.State == cancelled:
			return &refusal{http.StatusGone, cancelled, "the owner has cancelled this continuation"}
		case r.State == expired || !now.Before(r.Deadline):
			s.passSignal.Notify()
			return &refusal{http.StatusGone, expired, "the deadline has passed"}
		default:
			r.IdempotencyKey, r.Digest, r.ReceivedAt, r.State = key, content, now.UTC(), resultReceived
			r.Payload = mcp.MaskTokens(string(s.Redactor.JSON([]byte(sent.compact))))
			return s.saveRecord(r)
		}
	})
	return r, err
}
