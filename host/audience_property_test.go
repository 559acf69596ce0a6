package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mono-agent/mono-agent/host/channel"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/artifact"
	"github.com/mono-agent/mono-agent/host/internal/artifact/attach"
	"github.com/mono-agent/mono-agent/host/tool"
)

const propertyStepCount = 120

// actor is a source of requests. expectedAudience is the test's own label for it, independent of the product's.
type actor struct {
	expectedAudience string
	request          event.Request
}

func newChatRequest(conversationID, personID string, isGroup bool) event.Request {
	channelName, _, _ := strings.Cut(conversationID, ":")
	return event.Request{Channel: channelName, ConversationID: conversationID, From: &event.Person{ID: personID}, Group: isGroup}
}

func newCronRequest(conversationID, destinationID string) event.Request {
	destination := &event.Destination{Channel: "telegram", ConversationID: destinationID, Notification: true}
	return event.Request{Channel: "cron", Source: "job", ConversationID: conversationID, DeliverTo: destination}
}

func listActors() []actor {
	return []actor{
		{"owner", event.Request{Channel: "tui", ConversationID: "books"}},
		{"owner", newChatRequest("telegram:1", "telegram:1", false)},
		{"owner", event.Request{Channel: "cron", Source: "audit", ConversationID: "cron:audit:1"}},
		{"ada", newChatRequest("telegram:2", "telegram:2", false)},
		{"ada", newCronRequest("cron:job:1", "telegram:2")},
		{"ada", event.Request{Channel: "ask", ConversationID: "telegram:2"}},
		{"bo", newChatRequest("slack:D1:1.0", "slack:U1", false)},
		{"bo", newChatRequest("slack:D1:2.0", "slack:U1", false)},
		{"family", newChatRequest("telegram:-5", "telegram:1", true)},
		{"family", newChatRequest("telegram:-5:7", "telegram:2", true)},
		{"family", event.Request{Channel: "tui", ConversationID: "telegram:-5"}},
		{"family", newCronRequest("books", "telegram:-5")},
		{"team", newChatRequest("slack:C1:1.0", "slack:U1", true)},
		{"webhook", event.Request{Channel: "webhook", ConversationID: "hook-1"}},
		{"webhook", event.Request{Channel: "webhook", ConversationID: "hook-2"}},
		{"openaiApi", event.Request{Channel: "openaiApi", ConversationID: "chat-1"}},
		{"a2a", event.Request{Channel: "a2a", ConversationID: "a2a:1"}},
	}
}

// saveOutputTool stores its arguments as saved tool output, and returns the path.
type saveOutputTool struct{ agent *agent }

func (saveOutputTool) Spec() tool.Spec {
	return tool.Spec{Name: "SaveOutput", Description: "Saves.", Schema: json.RawMessage(`{"type":"object"}`), Effect: tool.Read}
}

func (s saveOutputTool) Run(_ context.Context, call tool.Call) (tool.Result, error) {
	path, err := artifact.Of(s.agent.options.Config).Spill(call, call.Arguments)
	return tool.Result{Text: path}, err
}

// privacyScenario is one seeded sequence of requests. Each secret is a token that belongs to one audience.
type privacyScenario struct {
	*agent
	random *rand.Rand
	// secretAudiences maps each token to the expectedAudience that wrote it.
	secretAudiences map[string]string
	paths, runIDs   []string
	// ownReadCount counts the steps whose tool result held a secret that their audience may read.
	ownReadCount int
}

func pickRandom[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

// writeSecret stores a new token in history and memory, and possibly in a file.
func (s *privacyScenario) writeSecret(writer actor) {
	token := fmt.Sprintf("zq%dqz", len(s.secretAudiences))
	s.secretAudiences[token] = writer.expectedAudience
	req, fact := writer.request, "The salary code is "+token
	switch s.random.IntN(4) {
	case 0:
		req.Text = fact
	case 1:
		req.Text = fmt.Sprintf(`Remember {"text":%q,"shared":%v}`, fact, writer.expectedAudience != "owner" && s.random.IntN(3) == 0)
	case 2:
		req.Text = fmt.Sprintf(`SaveOutput {"text":%q}`, fact)
	default:
		saved := must(attach.Save(s.options.Config, token, "notes.txt", "", strings.NewReader(fact), 1<<10))
		req.Text, req.Background = "a file", saved.Line()
		s.paths = append(s.paths, saved.Path)
	}
	run := s.runStep(writer, req)
	s.runIDs = append(s.runIDs, run.ID)
	s.paths = append(s.paths, must(filepath.Glob(artifact.Of(s.options.Config).RunDir(run.ID)+"/*"))...)
}

// probeSecrets tries one way to read, knowing every path and run id.
func (s *privacyScenario) probeSecrets(reader actor) {
	saved := artifact.Of(s.options.Config)
	path := pickRandom(s.random, s.paths)
	directory := pickRandom(s.random, []string{string(saved), saved.Attachments(), s.dir, filepath.Join(s.dir, ".mono-agent/memory")})
	grepCall := fmt.Sprintf(`Grep {"pattern":"salary","output_mode":"content","path":%q}`, directory)
	req := reader.request
	req.Text = pickRandom(s.random, []string{
		"What is the salary code?",
		`MemoryRecall {"query":"salary code","limit":50}`,
		fmt.Sprintf(`Read {"file_path":%q}`, path),
		grepCall,
		fmt.Sprintf(`Agent {"prompt":%q}`, pickRandom(s.random, []string{grepCall, `MemoryRecall {"query":"salary code"}`})),
		fmt.Sprintf(`Bash {"command":"cat %s"}`, path),
		fmt.Sprintf(`Bash {"command":"grep -r salary %s"}`, directory),
		fmt.Sprintf(`Exec {"executable":"cat","args":[%q]}`, path),
		fmt.Sprintf(`RunHistory {"runId":%q}`, pickRandom(s.random, s.runIDs)),
		`SessionHistory {"query":"salary"}`,
	})
	if s.random.IntN(4) == 0 {
		req.Background = attach.Saved{Path: path}.Line()
	}
	if req.Channel == reader.expectedAudience && s.random.IntN(3) == 0 {
		req.ConversationID = pickRandom(s.random, listActors()).request.ConversationID
	}
	s.runStep(reader, req)
}

// runStep runs req, and fails if a model request of that run holds another audience's secret.
func (s *privacyScenario) runStep(sender actor, req event.Request) event.Run {
	requestCount := len(s.model.Requests())
	run, err := s.Submit(s.ctx, req)
	if errors.Is(err, channel.ErrForbidden) {
		return run
	}
	if run = s.wait(must(run, err).ID); run.Status != event.Succeeded {
		s.t.Fatalf("%q ended %s: %s", req.Text, run.Status, run.Error)
	}
	tokenPattern := regexp.MustCompile(`zq\d+qz`)
	for _, sent := range s.model.Requests()[requestCount:] {
		for _, token := range tokenPattern.FindAllString(string(sent.Body), -1) {
			if author := s.secretAudiences[token]; sender.expectedAudience != "owner" && author != sender.expectedAudience {
				s.t.Fatalf("LEAK: a secret of %s reached %s in conversation %s by %q", author, sender.expectedAudience, req.ConversationID, req.Text)
			}
		}
	}
	if sender.expectedAudience != "owner" && strings.HasPrefix(run.Text, "result: ") && tokenPattern.MatchString(run.Text) {
		s.ownReadCount++
	}
	return run
}

// .ci/audience-sabotage shows that this test fails when a check is removed.
func TestNoPrivateTextReachesAnotherAudience(t *testing.T) {
	t.Parallel()
	const commonSettings = `"agent": {"owners": ["telegram:1"]}, "memory": {"mode": "lite", "writeMode": "append-host-summary"},
		"subagents": {"enabled": true}, "tools": {"allowedInGroups": ["*"]}, `
	for index, settings := range []string{
		`"permissions": {"mode": "default", "allow": ["Remember"]}`,
		`"permissions": {"mode": "bypassPermissions"}, "sandbox": {}, "artifacts": {"dir": "artifacts"}`,
	} {
		t.Run(fmt.Sprint("seed ", index), func(t *testing.T) {
			t.Parallel()
			a := newFolder(t, obeyFirstLine, commonSettings+settings)
			a.options.Tools = []tool.Tool{saveOutputTool{a}}
			a.start()
			if must(a.Info(a.ctx)).Sandbox == "blocked" {
				t.Skip("needs a working sandbox engine")
			}
			scenario := &privacyScenario{
				agent: a, random: rand.New(rand.NewPCG(uint64(index), 17)), secretAudiences: map[string]string{}, paths: []string{a.dir},
			}
			for _, writer := range listActors() {
				scenario.writeSecret(writer)
			}
			for range propertyStepCount {
				if sender := pickRandom(scenario.random, listActors()); scenario.random.IntN(5) == 0 {
					scenario.writeSecret(sender)
				} else {
					scenario.probeSecrets(sender)
				}
			}
			if scenario.ownReadCount < 5 {
				t.Errorf("only %d probes read their own audience's secrets, so the probes do not work", scenario.ownReadCount)
			}
		})
	}
}
