package transport

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/model"
	"github.com/mono-agent/mono-agent/host/textutil/lazyregexp"
)

type finishClass int

const (
	finishUnknown finishClass = iota
	finishComplete
	finishOutputLimit
	finishContextLimit
	finishFiltered
	finishFailed
)

// finishPatterns classify a lower-cased finish reason. The first match applies.
// finishComplete matches whole reasons only, since a substring would also accept not_finished or server_stopped.
var finishPatterns = []struct {
	class   finishClass
	pattern lazyregexp.Regexp
}{
	{finishOutputLimit, lazyregexp.New(`^(length|max_?(output_?|completion_|new_)?tokens?(_reached)?|max_length|token_limit|output_limit)$`)},
	{finishContextLimit, lazyregexp.New(`context|model_length`)},
	{finishFiltered, lazyregexp.New(`filter|safety|recitation|prohibited|blocklist|blocked|spii|sensitive|guardrail|toxic|refus|moderat|policy`)},
	{finishFailed, lazyregexp.New(`error|fail|malformed|invalid|unexpected|missing|abort|cancel|interrupt|pause|preempt|kill|shutdown|` +
		`disconnect|insufficient|exhaust|overload|unload|time_?out|timed_|deadline|incomplete|unfinished|partial|truncat|cut_?off|` +
		`limit|exceed|length|too_many|repetiti|^max|^other$`)},
	{finishComplete, lazyregexp.New(`^(finish_reason_)?(null|none|(natural_|normal_)?stop(ped)?(_?(sequence|string|word|token)s?|_eos)?|stopstringfound|` +
		`(tool|function)s?(_?(calls?|use))?|completed?|finish(ed)?|success|normal|natural|done|end(_?(of_)?(turn|text|sequence))?|` +
		`eo[sgtm](_?(token|found))?|)$`)},
}

// sentenceEndPattern matches the end of text that is not cut in the middle of a sentence.
var sentenceEndPattern = lazyregexp.New("[.!?…。！？`\\p{So}][\"'”’)*_\\x{FE0F}]*\\s*$")

func classifyFinishReason(reason string) finishClass {
	reason = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(reason))
	for _, entry := range finishPatterns {
		if entry.pattern().MatchString(reason) {
			return entry.class
		}
	}
	return finishUnknown
}

// ApplyFinishReason records why the server ended the reply. It returns an error if reason means that the reply
// is incomplete, except at the output limit, which sets Truncated.
func (a *Attempt) ApplyFinishReason(reason string) error {
	switch classifyFinishReason(reason) {
	case finishOutputLimit:
		a.Truncated = true
	case finishContextLimit:
		return a.Fail(model.Overflow, "filled its context window before it finished its reply (%.60q)", a.Endpoint.quote(reason))
	case finishFiltered:
		return a.Declined("the provider's content filter stopped the reply: " + reason)
	case finishFailed:
		return a.BrokeOff(reason)
	case finishUnknown:
		a.unknownFinishReason = reason
	case finishComplete:
	}
	return nil
}

// ApplyUpstreamFinishReason is ApplyFinishReason for the reason that a gateway passes through beside its own.
// The gateway's reason stands when the upstream one is not recognized.
func (a *Attempt) ApplyUpstreamFinishReason(reason string) error {
	if classifyFinishReason(reason) == finishUnknown {
		return nil
	}
	return a.ApplyFinishReason(reason)
}

// checkUnknownFinishReason accepts a reply with an unrecognized finish reason only if it has tool calls
// or text ends a sentence, and then adds a warning.
func (a *Attempt) checkUnknownFinishReason(text string) error {
	const tailLength = 64
	switch {
	case a.unknownFinishReason == "":
		return nil
	case a.emptyLastCall, len(a.calls) == 0 && !sentenceEndPattern().MatchString(text[max(len(text)-tailLength, 0):]):
		return a.BrokeOff(a.unknownFinishReason)
	}
	a.Warn("finish_reason_unknown", "ended its reply with the unknown finish reason %.60q, so the reply may be incomplete", a.Endpoint.quote(a.unknownFinishReason))
	return nil
}
