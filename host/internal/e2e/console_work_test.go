package e2e

import (
	"fmt"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"github.com/mono-agent/mono-agent/host/hosttest/fakemodel"
)

func TestConsoleRunsCronAndJobsAndSwitchesAgents(t *testing.T) {
	t.Parallel()
	model := fakemodel.Chat(t, func(req fakemodel.Request) fakemodel.Reply {
		if len(req.Messages) == 1 && lastLine(req.Last()) != "build" {
			return fakemodel.Reply{Text: "Two **meetings** today."}
		}
		return byMessage(map[string]fakemodel.Reply{"build": oneCall("Bash", `{"command": "echo compiling; sleep 600", "background": true}`)})(req)
	})
	f := newFolder(t).withModel(model, `"agent": {"name": "Ada"}, "processJobs": {"enabled": true},
		"cron": {"jobs": [{"id": "brief", "expression": "0 7 29 2 *", "prompt": "Write the morning brief.", "notify": true, "notifyConversationId": "web:new"}]},`)
	other := newFolder(t)
	other.home = f.home
	other.withModel(model, `"agent": {"name": "Bo"},`).run(0, "ask", "A question for Bo")
	f.start()
	b := openTab(t, f.console("--theme", "ocean,dark").link)
	b.find("button", "New chat")
	b.until(`getComputedStyle(document.querySelector(".primary")).backgroundColor === "rgb(125, 185, 255)"`)

	b.click(".screens a", "Cron")
	b.click("button", "Run now")
	b.find(".item", "succeeded")
	b.click("button", "Turn off")
	b.find("button", "Turn on")
	b.look("cron")
	b.click(".conversations a", "web")
	b.find(".prose strong", "meetings")
	b.say("build")
	b.find(".summary", "fake:m")
	b.look("notification")
	expectText(t, fmt.Sprint(model.Requests()[2].Messages), "Two **meetings** today.")

	b.click(".screens a", "Jobs")
	b.find(".item", "running")
	b.look("jobs")
	b.click(".item", "running")
	b.find(".output.whole", "compiling")
	b.look("job")
	b.click("button", "Cancel the job")
	b.find(".board .badge", "cancelled")

	b.click(".screens a", "Runs")
	b.find(".item", "cron")
	b.look("runs")
	must(0, b.find("main [type=search]", "").Input("no such words"))
	b.find(".empty", "No run matches")

	b.click(".agents a", "stopped")
	b.find(".banner", "The agent is stopped")
	b.click(".conversations a", "A question for Bo")
	b.find(".prose", "Two meetings today.")
}

func TestConsoleKeepsAClickThatNewsArrivesIn(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), `"cron": {"jobs": [{"id": "brief", "expression": "0 7 29 2 *", "prompt": "Write the brief."}]},`)
	f.start()
	b := openTab(t, f.console().link)
	b.find("button", "New chat")
	b.click(".screens a", "Cron")
	b.eval(`() => {
		const json = Response.prototype.json;
		Response.prototype.json = async function () {
			const answer = await json.call(this);
			window.heardOfTick ||= JSON.stringify(answer).includes('"manual":true');
			return answer;
		};
	}`)

	b.hover("button", "Turn off")
	must(0, b.Mouse.Down(proto.InputMouseButtonLeft, 1))
	f.run(0, "cron", "run", "brief")
	b.until("window.heardOfTick")
	must(0, b.Mouse.Up(proto.InputMouseButtonLeft, 1))
	b.find("button", "Turn on")
	b.find(".item", "by hand")
}

func TestConsoleOpensALongConversationAtItsEnd(t *testing.T) {
	t.Parallel()
	f := newFolder(t).withModel(fakemodel.Chat(t, echo), "")
	host := f.start()
	for i := range 35 {
		host.post(fmt.Sprintf(`{"text": "turn %d.", "conversationId": "long"}`, i))
	}
	b := openTab(t, f.console().link)
	b.click(".conversations a", "turn 0.")
	b.find(".prose", "echo turn 34.")
	const inView = `((box) => box.top > 0 && box.bottom < innerHeight)([...document.querySelectorAll(".bubble")].find((e) => e.innerText === "turn %d.").getBoundingClientRect())`
	b.until(`document.querySelectorAll(".bubble").length === 30 && ` + fmt.Sprintf(inView, 34))
	b.click("button", "Show earlier messages")
	b.until(`document.querySelectorAll(".bubble").length === 35 && ` + fmt.Sprintf(inView, 5))
	b.gone(".earlier button")
}
