package transcript

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/textutil"
)

// Channel is the name under which the TUI submits.
const Channel = "tui"

// Scripted reports whether a route plays a script in place of a model.
func Scripted(route string) bool { return strings.HasPrefix(route, "demo:") }

// Route is a route's name as it is shown, so that nobody takes the demo for a model.
func Route(route string) string {
	if Scripted(route) {
		return route + " (scripted demo, not an AI)"
	}
	return route
}

// Count is n with a noun that takes a plain s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Tokens is a count in three or four characters, such as 950, 1.2k or 128k.
func Tokens(n int) string {
	value, unit := float64(n)/1e3, "k"
	switch {
	case n < 1000:
		return strconv.Itoa(n)
	case n >= 999_500:
		value, unit = value/1e3, "M"
	}
	if value >= 10 {
		return fmt.Sprintf("%.0f%s", value, unit)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + unit
}

// Dollars keeps amounts under a cent from reading as nothing.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Duration is as precise as a person cares about at each scale.
func Duration(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// File is a file's name and size.
func File(file event.File) string {
	size := Count(int(file.Size), "byte")
	if file.Size >= 1<<20 {
		size = fmt.Sprintf("%.1f MiB", float64(file.Size)/(1<<20))
	} else if file.Size >= 1<<10 {
		size = fmt.Sprintf("%.1f KiB", float64(file.Size)/(1<<10))
	}
	return file.Name + " (" + size + ")"
}

// Typed is a request as a person writes it in the chat.
func Typed(req event.Request) string {
	if req.Compact {
		return strings.TrimSpace("/compact " + req.Text)
	}
	return req.Text
}

// truncateLine returns text without controls, on one line of at most width cells.
func truncateLine(text string, width int) string {
	return ansi.Truncate(strings.NewReplacer("\n", " ", "\t", " ").Replace(textutil.StripControls(text)), width, "…")
}

func preview(text string) string { return truncateLine(text, 120) }

func caption(req event.Request, said event.UserSaid) string {
	var parts []string
	if req.Source == GoalKind {
		parts = append(parts, "set as a goal")
	}
	if said.SteeredBy != "" {
		parts = append(parts, "steered the run")
	}
	if len(said.Images) > 0 {
		parts = append(parts, Count(len(said.Images), "image")+" attached")
	}
	if from := req.From; from != nil {
		parts = append(parts, "from "+truncateLine(cmp.Or(from.Name, from.ID), 60))
	}
	if req.Channel != "" && req.Channel != Channel && req.Channel != event.SelfConfig {
		parts = append(parts, "via "+req.Channel)
	}
	return strings.Join(parts, " · ")
}

func compactedNote(fact event.Compacted) Entry {
	return Entry{Kind: Note, Text: fmt.Sprintf("Earlier messages were summarised to make room: %s tokens became %s.",
		Tokens(fact.TokensBefore), Tokens(fact.TokensAfter))}
}

var attemptWords = map[model.ErrorKind]string{
	model.Unavailable:  "is unavailable",
	model.RateLimited:  "is rate limited",
	model.Silent:       "stopped responding",
	model.QuotaSpent:   "has no credit left",
	model.Unauthorized: "did not accept the credentials",
	model.NotFound:     "was not found",
	model.Overflow:     "cannot fit the conversation",
	model.Rejected:     "refused the request",
}

func attemptWarning(failed event.ModelFailed) Entry {
	text := Route(failed.Route) + " " + cmp.Or(attemptWords[model.ErrorKind(failed.Kind)], "failed") + "."
	switch {
	case failed.Next == "":
	case failed.Next != failed.Route:
		text += " Switching to " + Route(failed.Next) + "."
	case failed.WaitMs > 0:
		text += " Trying again in " + Duration(time.Duration(failed.WaitMs)*time.Millisecond) + "."
	default:
		text += " Trying again."
	}
	return Entry{Kind: Warning, Text: text, Detail: failed.Error}
}

var failureWords = map[event.FailureKind]string{
	event.ContextLimit:        "The conversation no longer fits the model.",
	event.UsageLimit:          "The provider's usage limit was reached.",
	event.ProviderUnavailable: "The model did not answer.",
	event.ProvidersExhausted:  "No model answered.",
	event.ProviderAuth:        "The provider did not accept the credentials.",
	event.ProviderRefused:     "The provider refused the request.",
	event.BudgetExceeded:      "The budget is used up.",
	event.StepLimit:           "The run reached its limit of steps.",
	event.RepeatedCalls:       "The run was stopped because it kept repeating itself.",
	event.StorageFailure:      "The run could not be saved.",
	event.ProcessDeath:        "The agent stopped before this run could finish.",
	event.Timeout:             "The run took too long and was stopped.",
}

func endNotice(end event.Finished) Entry {
	notice := Entry{Kind: Failure, Text: cmp.Or(failureWords[end.FailureKind], "The run failed."), Detail: end.Error}
	if first, rest, _ := strings.Cut(end.Error, "\n"); strings.EqualFold(first, notice.Text) {
		notice.Detail = rest
	}
	if end.Status == event.Cancelled {
		notice.Kind, notice.Text = Note, "Cancelled."
		if end.FailureKind == event.CancelledByUser {
			notice.Detail = ""
		}
	}
	if end.Withdrawn {
		notice.Text += " The message is left out of later turns."
	}
	return notice
}
