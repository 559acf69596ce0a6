package tui

import (
	"encoding/json"
	"time"

	tea "charm.land/bubbletea/v2"

	hostreplay "github.com/mono-agent/mono-agent/host/admin/replay"
	"github.com/mono-agent/mono-agent/host/client"
	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/transcript"
	"github.com/mono-agent/mono-agent/tui/internal/browse"
	"github.com/mono-agent/mono-agent/tui/internal/feed"
	"github.com/mono-agent/mono-agent/tui/internal/pane"
	"github.com/mono-agent/mono-agent/tui/internal/timeline"
)

// The pages under the timeline.
const (
	stepPage = iota
	conversationPage
	sentPage
)

const (
	topSpeed = 16
	// At 1x a step lasts as long as it did, within these bounds.
	shortestStep, longestStep = 400 * time.Millisecond, 5 * time.Second
)

// runScreen is one run: its timeline, over the step that the cursor is on.
type runScreen struct {
	*session
	run   event.Run
	close func() tea.Cmd
	// openRelative opens the run of a subagent, or of its parent.
	openRelative func(id string) tea.Cmd
	children     children
	// steerers are the requests behind steering messages that have been looked up.
	steerers map[string]bool
	showing  bool

	timeline transcript.Timeline
	table    browse.Table
	lastSeq  int64

	page int
	// inspecting is true while the page has the keys and most of the screen.
	inspecting   bool
	detail       browse.Pager
	conversation retelling
	sent         sentRequest
	search       browse.Field
	// pageTop and conversationLeft are where the last frame had those panels.
	pageTop, conversationLeft int

	watch        watch
	connected    bool
	beat, player alarm
	speed        int
}

// sentRequest is what the model was sent for the reply with a sequence number.
type sentRequest struct {
	browse.Pager
	seq     int64
	request *model.Request
}

func newRunScreen(s *session, found recording, closed func() tea.Cmd) *runScreen {
	r := &runScreen{session: s, run: found.run, close: closed, speed: 1, steerers: map[string]bool{}, conversation: retelling{session: s}}
	for _, e := range found.events {
		r.add(e)
	}
	if !r.timeline.Status.Ended() {
		r.page, r.table.Cursor = conversationPage, r.lastStep()
	}
	r.detail.Show(timeline.Describe(r.step()))
	return r
}

func (r *runScreen) add(e event.Event) {
	if e.Seq != 0 && e.RunID == r.run.ID {
		if e.Seq <= r.lastSeq {
			return
		}
		r.lastSeq = e.Seq
		r.timeline.Add(e)
	}
	r.conversation.events = append(r.conversation.events, e)
}

func (r *runScreen) step() *transcript.Step { return r.timeline.Steps[r.table.Cursor] }

func (r *runScreen) lastStep() int { return len(r.timeline.Steps) - 1 }

func (r *runScreen) live() bool { return r.connected && !r.timeline.Status.Ended() }

func (r *runScreen) show(showing bool) tea.Cmd {
	r.showing = showing
	if showing && (!r.run.Status.Ended() || r.run.Delivery == event.DeliveryPending || r.timeline.Retryable || r.timeline.AwaitsTask()) {
		return tea.Batch(r.watch.start(r.session, client.Filter{RunID: r.run.ID, After: r.lastSeq}, r.take), r.readRelatives())
	}
	r.watch.stop()
	r.beat.stop()
	r.player.stop()
	return r.readRelatives()
}

// following reports whether the cursor moves along with a live run. It stays on a step that is being inspected.
func (r *runScreen) following() bool {
	return r.table.Cursor == r.lastStep() && (!r.inspecting || r.page == conversationPage)
}

func (r *runScreen) take(items []feed.Item) tea.Cmd {
	following, before := r.following(), r.step().Seq()
	for _, item := range items {
		if r.connected = item.Lost == nil; item.Event != nil {
			r.add(*item.Event)
		}
	}
	if r.step().Seq() != before {
		r.detail.Replace(timeline.Describe(r.step()))
	}
	if following {
		return tea.Batch(r.goTo(r.lastStep()), r.animate(), r.readRelatives())
	}
	return tea.Batch(r.animate(), r.readRelatives())
}

// animate lets the bars of a live run grow. Otherwise no timer is set.
func (r *runScreen) animate() tea.Cmd {
	if r.beat.on || !r.live() {
		return nil
	}
	return r.beat.set(r.session, pane.Beat, r.animate)
}

func (r *runScreen) goTo(step int) tea.Cmd {
	if step = max(min(step, r.lastStep()), 0); step == r.table.Cursor {
		return nil
	}
	r.table.Cursor = step
	r.detail.Show(timeline.Describe(r.step()))
	return r.readSent()
}

func (r *runScreen) readSent() tea.Cmd {
	if r.page != sentPage {
		return nil
	}
	index, found := r.timeline.Reply(r.table.Cursor)
	if !found {
		r.sent.Show(browse.Document{{Text: "No model has replied in this run, so no request is on record.", Tone: browse.Muted}})
		return nil
	}
	replied := r.timeline.Steps[index].Events[0]
	if r.sent.seq == replied.Seq {
		return nil
	}
	r.sent.seq, r.sent.request = replied.Seq, nil
	return task(r.session, func() (model.Request, error) {
		return hostreplay.Read(r.config.Path, func(ledger hostreplay.Ledger) (model.Request, error) { return hostreplay.Sent(ledger.Reader, replied) })
	}, func(request model.Request, err error) tea.Cmd {
		switch {
		case r.sent.seq != replied.Seq:
		case err != nil:
			r.sent.Show(browse.Document{{Text: "✗ " + sentence(err.Error()), Tone: browse.Bad}})
		default:
			r.sent.request = &request
			r.sent.Show(timeline.Sent(index, replied.Fact.(event.ModelReplied).Route, request))
		}
		return nil
	})
}

func (r *runScreen) togglePlay() tea.Cmd {
	switch {
	case r.player.on:
		r.player.stop()
		return nil
	case r.table.Cursor == r.lastStep():
		return tea.Batch(r.goTo(0), r.playOn())
	}
	return r.playOn()
}

func (r *runScreen) playOn() tea.Cmd {
	if r.table.Cursor == r.lastStep() {
		return nil
	}
	return r.player.set(r.session, r.pause(), func() tea.Cmd { return tea.Batch(r.goTo(r.table.Cursor+1), r.playOn()) })
}

// pause is how long playing stays on the step.
func (r *runScreen) pause() time.Duration {
	took := r.timeline.Steps[r.table.Cursor+1].End.Sub(r.step().End)
	return min(max(took, shortestStep), longestStep) / time.Duration(r.speed)
}

func (r *runScreen) setSpeed(speed int) tea.Cmd {
	if r.speed = max(min(speed, topSpeed), 1); r.player.on {
		return r.playOn()
	}
	return nil
}

func (r *runScreen) copyPage() tea.Cmd {
	switch {
	case r.page == stepPage:
		return r.copyText("the step", r.detail.Document().String())
	case r.page == conversationPage:
		return r.copyText("the conversation", r.retold().transcript.Markdown(r.run.BaseConversationID, r.agentName()))
	case r.sent.request == nil:
		return nil
	}
	req := r.sent.request
	text, _ := json.MarshalIndent(map[string]any{"system": req.System, "messages": req.Messages, "tools": req.Tools, "effort": req.Effort}, "", "  ") // it was read from JSON
	return r.copyText("the request as JSON", string(text))
}

// retold is the conversation up to the step. On the last one it has what is streaming, too.
func (r *runScreen) retold() *retelling {
	if r.table.Cursor == r.lastStep() {
		return r.conversation.whole()
	}
	var seq int64
	for _, step := range r.timeline.Steps[:r.table.Cursor+1] { // a call ends after the subagents and tasks that it began
		seq = max(seq, step.Seq())
	}
	return r.conversation.through(seq)
}
