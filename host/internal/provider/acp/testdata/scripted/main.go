// Command scripted is an ACP agent for tests. It speaks the wire by hand, so that it can get it wrong,
// and it does what the last line of its prompt says. It appends all that it is sent to the file named in its argument.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Cwd        string
		McpServers []any
		SessionID  string
		Prompt     []struct{ Type, Text string }
	}
	Result struct {
		Outcome struct{ Outcome, OptionID string }
	}
}

type agent struct {
	in  *bufio.Reader
	log *os.File
	// answer is the outcome of the last request for permission.
	answer string
}

func main() {
	log, err := os.OpenFile(os.Args[1], os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		panic(err)
	}
	a := &agent{in: bufio.NewReader(os.Stdin), log: log}
	fmt.Fprintf(log, "pid %d\n", os.Getpid())
	for {
		switch m := a.next(); {
		case m.Method == "initialize":
			respond(m, `"result":{"protocolVersion":1}`)
		case m.Method == "session/new" && os.Getenv("SIGNED_OUT") != "":
			respond(m, `"error":{"code":-32000,"message":"Authentication required"}`)
		case m.Method == "session/new" && strings.HasPrefix(m.Params.Cwd, "/") && m.Params.McpServers != nil:
			respond(m, `"result":{"sessionId":"s","modes":{"currentModeId":"free","availableModes":[{"id":"free","name":"Free"},{"id":"ask","name":"Ask"}]}}`)
		case m.Method == "session/set_mode" && m.Params.SessionID == "s":
			respond(m, `"result":{}`)
		case m.Method == "session/prompt" && m.Params.SessionID == "s":
			text := m.Params.Prompt[0].Text
			respond(m, a.perform(text[strings.LastIndexByte(text, '\n')+1:]))
		case m.Method != "" && m.ID != nil:
			respond(m, `"error":{"code":-32602,"message":"Invalid params"}`)
		}
	}
}

func (a *agent) next() (m message) {
	line, err := a.in.ReadBytes('\n')
	if err != nil {
		os.Exit(0)
	}
	if _, err := a.log.Write(line); err != nil || json.Unmarshal(line, &m) != nil {
		panic(string(line))
	}
	return m
}

func respond(to message, member string) {
	fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", to.ID, member)
}

func update(kind, members string) {
	fmt.Printf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":%q,%s}}}`+"\n", kind, members)
}

func say(text string) {
	quoted, _ := json.Marshal(text)
	update("agent_message_chunk", `"content":{"type":"text","text":`+string(quoted)+`}`)
}

// perform takes steps that are parted by " | ", and returns the member of the response.
func (a *agent) perform(script string) string {
	for step := range strings.SplitSeq(script, " | ") {
		switch verb, rest, _ := strings.Cut(step, " "); verb {
		case "say":
			say(rest)
		case "update":
			kind, members, _ := strings.Cut(rest, " ")
			update(kind, members)
		case "ask":
			a.ask(rest)
		case "tell":
			say(a.answer)
		case "env":
			say(strings.Join(os.Environ(), " "))
		case "flood":
			for range 5000 {
				say("x")
			}
		case "huge":
			say(strings.Repeat("x", 9<<20))
		case "raw":
			fmt.Println(rest)
		case "respond":
			return rest
		case "die":
			fmt.Fprintln(os.Stderr, rest, os.Getenv("AGENT_API_KEY"))
			os.Exit(3)
		case "spawn":
			child := exec.Command("sleep", "600")
			if child.Start() == nil {
				fmt.Fprintf(a.log, "pid %d\n", child.Process.Pid)
			}
		case "hang":
			time.Sleep(time.Hour)
		case "await":
			for a.next().Method != "session/cancel" {
				continue
			}
			return `"result":{"stopReason":"cancelled"}`
		default:
			say("a plain answer")
		}
	}
	return `"result":{"stopReason":"end_turn"}`
}

func (a *agent) ask(members string) {
	fmt.Printf(`{"jsonrpc":"2.0","id":"p","method":"session/request_permission","params":{"sessionId":"s","toolCall":{%s},"options":[`+
		`{"optionId":"always","name":"Always","kind":"allow_always"},{"optionId":"yes","name":"Yes","kind":"allow_once"},`+
		`{"optionId":"never","name":"Never","kind":"reject_always"},{"optionId":"no","name":"No","kind":"reject_once"}]}}`+"\n", members)
	for {
		if m := a.next(); string(m.ID) == `"p"` {
			a.answer = m.Result.Outcome.Outcome + " " + m.Result.Outcome.OptionID
			return
		}
	}
}
