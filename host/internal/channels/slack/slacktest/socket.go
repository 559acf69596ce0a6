package slacktest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSockets   = 10
	pingInterval = 10 * time.Second
)

type socket struct {
	conn   *websocket.Conn
	silent bool
}

func (k *socket) write(frame object) {
	if !k.silent {
		_ = k.conn.SetWriteDeadline(time.Now().Add(10 * time.Second))
		_ = k.conn.WriteJSON(frame) // A socket that is gone loses the frame.
	}
}

type envelope struct {
	kind    string
	payload object
	acked   bool
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	var valid bool
	s.locked(func() {
		valid = s.tickets[r.PathValue("ticket")]
		delete(s.tickets, r.PathValue("ticket"))
	})
	if !valid {
		http.Error(w, "each address works once", http.StatusUnauthorized)
		return
	}
	conn, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	k := &socket{conn: conn}
	if !s.admit(k) {
		return
	}
	defer s.locked(func() { s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == k }) })
	control := func(kind int, data string) {
		s.locked(func() {
			if !k.silent {
				_ = conn.WriteControl(kind, []byte(data), time.Now().Add(10*time.Second))
			}
		})
	}
	conn.SetPingHandler(func(data string) error {
		control(websocket.PongMessage, data)
		return nil
	})
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		for {
			select {
			case <-time.After(pingInterval):
				control(websocket.PingMessage, "Ping from applink")
			case <-ended:
				return
			}
		}
	}()
	s.readAcks(k)
}

func (s *Server) admit(k *socket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sockets) >= maxSockets || s.closed {
		k.write(object{"type": "disconnect", "reason": "too_many_websockets"})
		return false
	}
	s.sockets = append(s.sockets, k)
	s.mostSockets = max(s.mostSockets, len(s.sockets))
	k.write(object{"type": "hello", "num_connections": len(s.sockets), "connection_info": object{"app_id": "A0APP"}})
	return true
}

func (s *Server) readAcks(k *socket) {
	for {
		var ack struct {
			ID      string `json:"envelope_id"`
			Payload struct{ Text string }
		}
		if k.conn.ReadJSON(&ack) != nil {
			return
		}
		s.locked(func() {
			sent := s.envelopes[ack.ID]
			switch {
			case k.silent:
			case sent == nil:
				s.refusals = append(s.refusals, "socket: acknowledged the unknown envelope "+ack.ID)
			default:
				sent.acked = true
				if sent.kind == "slash_commands" && ack.Payload.Text != "" {
					user, _ := sent.payload["user_id"].(string)
					s.notices = append(s.notices, Message{User: user, Shown: unescape(ack.Payload.Text)})
				}
			}
		})
	}
}

func (s *Server) raise(event object) {
	s.send("events_api", object{"type": "event_callback", "team_id": "T0TEAM", "event_id": s.newID("Ev"), "event": event})
}

func (s *Server) send(kind string, payload object) {
	s.attempt(&envelope{kind: kind, payload: payload}, 0)
}

// attempt is spent even when no socket is open. Only events are tried again.
func (s *Server) attempt(sent *envelope, retry int) {
	id := s.newID("envelope-")
	s.envelopes[id] = sent
	frame := object{"envelope_id": id, "type": sent.kind, "payload": sent.payload, "accepts_response_payload": sent.kind == "slash_commands"}
	if retry > 0 {
		frame["retry_attempt"], frame["retry_reason"] = retry, "timeout"
	}
	if len(s.sockets) > 0 {
		s.sockets[s.serial%len(s.sockets)].write(frame)
	}
	if sent.kind == "events_api" && retry < len(s.retries) {
		time.AfterFunc(s.retries[retry], func() {
			s.locked(func() {
				if !sent.acked && !s.closed {
					s.attempt(sent, retry+1)
				}
			})
		})
	}
}

// SetRetries gives the waits before each redelivery of an event that is not acknowledged. Slack's are 3 s, 1 min and 5 min.
func (s *Server) SetRetries(waits ...time.Duration) { s.locked(func() { s.retries = waits }) }

// Unacknowledged counts the events and interactions that no acknowledgement has come for.
func (s *Server) Unacknowledged() int { return s.CountUnacknowledged("") }

// CountUnacknowledged is Unacknowledged for the envelopes whose payload contains text.
func (s *Server) CountUnacknowledged(text string) int {
	waiting := map[*envelope]bool{}
	s.locked(func() {
		for _, sent := range s.envelopes {
			if !sent.acked && strings.Contains(fmt.Sprint(sent.payload), text) {
				waiting[sent] = true
			}
		}
	})
	return len(waiting)
}

// Sockets counts the open sockets, now and at most.
func (s *Server) Sockets() (open, most int) {
	s.locked(func() { open, most = len(s.sockets), s.mostSockets })
	return open, most
}

func (s *Server) eachSocket(do func(*socket)) {
	s.locked(func() {
		for _, k := range s.sockets {
			do(k)
		}
	})
}

// DropSockets cuts the open sockets with no goodbye.
func (s *Server) DropSockets() { s.eachSocket(func(k *socket) { _ = k.conn.Close() }) }

// Silence keeps the open sockets open, and from now on passes nothing over them either way.
func (s *Server) Silence() { s.eachSocket(func(k *socket) { k.silent = true }) }

// Disconnect sends a disconnect frame, whose reasons include warning, refresh_requested and link_disabled.
func (s *Server) Disconnect(reason string) { s.Frame(object{"type": "disconnect", "reason": reason}) }

// Frame sends any frame over the open sockets.
func (s *Server) Frame(frame map[string]any) { s.eachSocket(func(k *socket) { k.write(frame) }) }
