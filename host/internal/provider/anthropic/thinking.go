package anthropic

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/provider/transport"
)

// Generations of Claude, as ten times the version.
const (
	firstThinking  = 37
	firstAdaptive  = 46
	firstXHigh     = 47
	firstAlwaysOn  = 50
	minBudget      = 1024
	answerReserved = 1024
)

// generation reads 45 from claude-haiku-4-5-20251001. A Claude with no number is new. Other vendors' models
// on this wire mostly follow the older form of thinking.
func generation(name string) int {
	if !strings.Contains(name, "claude") {
		return firstThinking
	}
	var digits []int
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune("-.@", r) }) {
		if n, err := strconv.Atoi(part); err == nil && n < 10 {
			digits = append(digits, n)
		}
	}
	if len(digits) == 0 {
		return firstAlwaysOn
	}
	digits = append(digits, 0)
	return digits[0]*10 + digits[1]
}

// defaultMaxTokens is a limit that every model of the generation takes. The API has no default.
func defaultMaxTokens(generation int) int {
	switch {
	case generation < firstThinking:
		return 4096
	case generation < firstAdaptive:
		return 32000
	}
	return 64000
}

// setThinking also sets max_tokens, which thinking counts against.
func setThinking(params *sdk.MessageNewParams, a *transport.Attempt) {
	g := generation(a.Endpoint.Model)
	params.MaxTokens = int64(cmp.Or(a.Request.MaxTokens, defaultMaxTokens(g)))
	switch {
	case g >= firstAdaptive:
		setAdaptive(params, a, g)
	case g >= firstThinking:
		setBudget(params, a)
	}
}

func setAdaptive(params *sdk.MessageNewParams, a *transport.Attempt, g int) {
	levels := []string{"low", "medium", "high", "max"}
	if g >= firstXHigh {
		levels = append(levels, "xhigh")
	}
	if g < firstAlwaysOn || strings.Contains(a.Endpoint.Model, "haiku") {
		levels = append(levels, transport.NoEffort)
	}
	switch level := a.Effort(levels...); level {
	case "":
	case transport.NoEffort:
		params.Thinking.OfDisabled = new(sdk.NewThinkingConfigDisabledParam())
	default:
		params.Thinking.OfAdaptive = &sdk.ThinkingConfigAdaptiveParam{Display: sdk.ThinkingConfigAdaptiveDisplaySummarized}
		params.OutputConfig.Effort = sdk.OutputConfigEffort(level)
	}
}

func setBudget(params *sdk.MessageNewParams, a *transport.Attempt) {
	if inUnsignedTurn(a.Request.Messages) {
		return
	}
	budgets := map[string]int64{"minimal": minBudget, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576}
	level := a.Effort(transport.NoEffort, "minimal", "low", "medium", "high", "xhigh")
	if budget := min(budgets[level], params.MaxTokens-answerReserved); budget >= minBudget {
		params.Thinking = sdk.ThinkingConfigParamOfEnabled(budget)
	}
}

// inUnsignedTurn reports whether the assistant is amid tool calls that it began without this model's thinking.
// Thinking on a budget cannot be turned on until that turn has ended.
func inUnsignedTurn(messages []event.Message) (unsigned bool) {
	for _, m := range slices.Backward(messages) {
		if m.Role != event.Assistant {
			continue
		}
		if len(m.ToolCalls) == 0 {
			break
		}
		unsigned = m.Native == nil
	}
	return unsigned
}
