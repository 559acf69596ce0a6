package wizard

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/admin/scaffold"
)

func (w *wizard) slackSteps() []step {
	return []step{
		{ask: w.offerManifest},
		w.tokenStep("Slack bot", "Slack bot token", scaffold.SlackBotToken, "In your Slack app, choose Install App. The token starts with xoxb-."),
		w.tokenStep("Slack app", "Slack app token", scaffold.SlackAppToken, "Under Basic Information, generate an App-Level Token with the scope connections:write. It starts with xapp-."),
		w.idStep("Slack rooms", "Which Slack channels may talk to it?", "Ids such as C0123456789, or D0123456789 for a direct message, with commas between them. If you do not know one, write to the running bot: mono-agent status then shows it.", `^[A-Z][A-Z0-9]+$`, &w.c.SlackChannels),
	}
}

func (w *wizard) offerManifest() error {
	if !w.c.HasToken(scaffold.SlackBotToken) {
		return w.showManifest()
	}
	for {
		answer, err := w.ask(question{title: "Is the Slack app set up?", options: fixed(option{"yes", "Yes", ""}, option{"show", "Show its manifest", "to create it again, or update it"})})
		if err != nil || answer == "yes" {
			return err
		}
		if done, err := w.aside(w.showManifest); done || err != nil {
			return err
		}
	}
}

// showManifest prints into the scrollback, where nothing frames, clips or redraws it. The trail would push it off the screen.
func (w *wizard) showManifest() error {
	manifest, err := w.c.SlackManifest()
	if err != nil {
		return err
	}
	width, _ := sizeOf(w.terminal.Out)
	w.ui.say("\n" + pack(manifest, width-1) + "\n")
	trail := w.trail
	w.trail = nil
	defer func() { w.trail = trail }()
	_, err = w.ask(question{
		title: "Create the app: paste the JSON above into Slack", help: "At https://api.slack.com/apps choose Create New App, then From a manifest.",
		options: fixed(option{label: "Continue"}),
	})
	return err
}

// pack joins the lines of indented JSON so that it fits a screen. It breaks none, since a string cannot be.
func pack(indented string, width int) string {
	lines := []string{""}
	for line := range strings.Lines(indented) {
		line, last := strings.TrimSpace(line), len(lines)-1
		if lines[last] != "" && ansi.StringWidth(lines[last]+line) > width {
			lines = append(lines, line)
		} else {
			lines[last] += line
		}
	}
	return strings.Join(lines, "\n")
}
