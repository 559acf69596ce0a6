package plugin_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mono-agent/mono-agent/host/internal/channels/chat/chattest"
)

// relayVariable makes the test binary a plugin: a real child, whose streams lead to the test.
const relayVariable = "PLUGIN_TEST_RELAY"

func TestMain(m *testing.M) {
	address := os.Getenv(relayVariable)
	if address == "" {
		os.Exit(m.Run())
	}
	conn := must(net.Dial("tcp", address))
	must(0, json.NewEncoder(conn).Encode(life{PID: os.Getpid(), Environ: os.Environ()}))
	fmt.Fprintln(os.Stderr, "signing in with", os.Getenv("CHAT_PASS"))
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, conn)
	os.Exit(3)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

type object = map[string]any

// life is one process of the plugin.
type life struct {
	PID     int
	Environ []string
}

// post is a send or a card.
type post struct {
	Chat, Ref, Text, Code, ReplyTo      string
	Buttons                             [][]chattest.Button
	Plain, Notification, PossibleRepeat bool
	File                                *struct {
		Name string
		Data []byte
	}
}

type line struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
	}
}

// service is the plugin's side of the protocol. Like a chat service, it keeps each request until it is answered.
type service struct {
	address   string
	abilities object

	mu         sync.Mutex
	conn       net.Conn
	lives      []life
	hello      string
	lastID     int
	unanswered []object
	responses  []line
	posts      []post
	// faults are the errors for the next posts. A nil one is a post that arrives, and a process that dies.
	faults []object
}

func newService(t *testing.T, abilities object) *service {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	s := &service{address: listener.Addr().String(), abilities: abilities}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return s
}

// entry is the config's entry. more is further members, each after a comma.
func (s *service) entry(id, more string) string {
	return fmt.Sprintf(`{"id": %q, "command": %q, "env": {%q: %q}, "allowedSenders": ["ada", "ben"]%s}`, id, must(os.Executable()), relayVariable, s.address, more)
}

func (s *service) serve(conn net.Conn) {
	defer conn.Close()
	decoder, born := json.NewDecoder(bufio.NewReader(conn)), life{}
	if decoder.Decode(&born) != nil {
		return
	}
	s.locked(func() { s.lives = append(s.lives, born) })
	for {
		var got line
		if decoder.Decode(&got) != nil {
			return
		}
		s.locked(func() { s.hear(conn, got) })
	}
}

func (s *service) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func write(conn net.Conn, message object) {
	if message["jsonrpc"] = "2.0"; conn != nil {
		_ = json.NewEncoder(conn).Encode(message) // what a dead process missed goes to the next
	}
}

func (s *service) hear(conn net.Conn, got line) {
	var p post
	_ = json.Unmarshal(got.Params, &p) // a response has none
	shown := slices.IndexFunc(s.posts, func(one post) bool { return one.Ref == p.Ref && one.Chat == p.Chat })
	switch got.Method {
	case "":
		s.responses = append(s.responses, got)
		s.unanswered = slices.DeleteFunc(s.unanswered, func(request object) bool { return fmt.Sprint(request["id"]) == string(got.ID) })
	case "initialize":
		s.conn, s.hello = conn, string(got.Params)
		write(conn, object{"id": got.ID, "result": s.abilities})
		for _, request := range s.unanswered {
			write(conn, request)
		}
	case "send", "postCard":
		s.post(conn, got.ID, p)
	case "editCard":
		s.posts[shown] = p
		write(conn, object{"id": got.ID, "result": nil})
	case "deleteCard":
		s.posts[shown].Chat = "deleted"
		write(conn, object{"id": got.ID, "result": object{}})
	}
}

func (s *service) post(conn net.Conn, id json.RawMessage, p post) {
	p.Ref = strconv.Itoa(len(s.posts))
	if len(s.faults) == 0 {
		s.posts = append(s.posts, p)
		write(conn, object{"id": id, "result": object{"ref": p.Ref}})
		return
	}
	fault := s.faults[0]
	if s.faults = s.faults[1:]; fault != nil {
		write(conn, object{"id": id, "error": fault})
		return
	}
	s.posts = append(s.posts, p)
	conn.Close()
}

func (s *service) fail(fault object) { s.locked(func() { s.faults = append(s.faults, fault) }) }

// request returns its id.
func (s *service) request(method string, params any) (id string) {
	s.locked(func() {
		s.lastID++
		request := object{"id": s.lastID, "method": method, "params": params}
		id, s.unanswered = strconv.Itoa(s.lastID), append(s.unanswered, request)
		write(s.conn, request)
	})
	return id
}

func (s *service) raw(text string) {
	var conn net.Conn
	s.locked(func() { conn = s.conn })
	must(io.WriteString(conn, text+"\n"))
}

func (s *service) postsIn(chat string) (posts []post) {
	s.locked(func() {
		posts = slices.DeleteFunc(slices.Clone(s.posts), func(one post) bool { return one.Chat != chat })
	})
	return posts
}

func (s *service) processes() (lives []life) {
	s.locked(func() { lives = slices.Clone(s.lives) })
	return lives
}

// response waits for the first that has an id and a text in its result or error.
func (s *service) response(t *testing.T, id, text string) (found line) {
	t.Helper()
	eventually(t, fmt.Sprintf("response %s with %q", id, text), func() bool {
		s.locked(func() {
			for _, one := range s.responses {
				if found.ID == nil && string(one.ID) == id && strings.Contains(fmt.Sprintf("%s %v", one.Result, one.Error), text) {
					found = one
				}
			}
		})
		return found.ID != nil
	})
	return found
}

func (s *service) see(t *testing.T, chat, text string) post {
	t.Helper()
	has := func(one post) bool { return strings.Contains(one.Text, text) }
	eventually(t, fmt.Sprintf("%q in %s", text, chat), func() bool { return slices.ContainsFunc(s.postsIn(chat), has) })
	posts := s.postsIn(chat)
	return posts[slices.IndexFunc(posts, has)]
}
