package markup

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/textutil/lazyregexp"
)

// decision is the outcome of examining a marker.
type decision int

const (
	isText decision = iota
	consumed
	needsLookahead
	needsWholeReply
)

// mention is how a reasoning opener appeared in visible text.
type mention int

const (
	// namedOnly is an opener followed by prose about it, and exampleOpened one followed by an example's content.
	namedOnly mention = iota + 1
	exampleOpened
)

// lookaheadLength is how many bytes after a marker decide whether a sentence continues.
const lookaheadLength = 32

var (
	continuationPattern = lazyregexp.New(`^(?:[.,;:)'"”’|]|\*\*[ .,:]| +[—–(]| +\p{Ll}[\pL']*[ .,:;])`)
	explanationPattern  = lazyregexp.New("^(?:[*_/`]| +-| +\\pL[\\pL']*[ .,:;])")
	placeholderPattern  = lazyregexp.New(`^[^\n]*?[{\[(>:] ?(?:\.\.\.|…) ?[}\])<]`)
	jsonCallNamePattern = lazyregexp.New(`"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"`)
)

func getLookahead(text string) string {
	line, _, _ := strings.Cut(text[:min(len(text), lookaheadLength)], "\n")
	return line
}

// continuesSentence reports whether text reads as the rest of a sentence about what precedes it.
func continuesSentence(text string) bool {
	return continuationPattern().MatchString(getLookahead(text))
}

func isBlank(text string) bool { return strings.TrimLeft(text, whiteSpace) == "" }

// applyMarker decides what m, which matched length bytes of pending at where, means, and consumes it if it is markup.
func (f *Filter) applyMarker(m marker, length int, where position) decision {
	following := f.pending[length:]
	if !f.isFinal && len(following) < lookaheadLength && !strings.Contains(following, "\n") {
		return needsLookahead
	}
	switch m.kind {
	case reasoningStart:
		outcome := f.openReasoning(m, length, where)
		if outcome == isText {
			f.recordMention(m.closer, following)
		}
		return outcome
	case reasoningEnd:
		return f.endImplicitReasoning(m, length, where)
	case callWrapper:
		if continuesSentence(following) || explanationPattern().MatchString(getLookahead(following)) {
			return isText
		}
		return f.extractCalls(m, where)
	case callHead, untaggedCall:
		return f.extractCalls(m, where)
	default:
		return f.dropToken(m, length, where)
	}
}

func (f *Filter) recordMention(closer, following string) {
	if f.mentions == nil {
		f.mentions = map[string]mention{}
	}
	f.mentions[closer] = exampleOpened
	if continuesSentence(following) {
		f.mentions[closer] = namedOnly
	}
}

func (f *Filter) openReasoning(m marker, length int, where position) decision {
	following := f.pending[length:]
	isLeading := f.text.Len() == 0
	isHeader := strings.HasSuffix(m.pattern, "<|message|>")
	switch {
	case isHeader && where != midSentence, isLeading && !isLetter(m.pattern[0]) && !continuesSentence(following):
	case !isLeading && (m.leadingOnly || where == midSentence || f.markdown.followsColon()):
		return isText
	case !f.isFinal:
		return needsWholeReply
	case !f.isReasoningBlock(following, m.closer, isLeading):
		return isText
	}
	f.closer = m.closer
	f.noteReasoning()
	f.skipMarkup(length)
	return consumed
}

// isReasoningBlock reports whether body, the rest of the reply after an ambiguous opener, starts with reasoning.
func (f *Filter) isReasoningBlock(body, closer string, isLeading bool) bool {
	if f.scanBudget < 0 {
		return false
	}
	offset, length := findPattern(closer, body, true)
	f.scanBudget -= offset
	if length == noMatch {
		return f.isTruncated && (isLeading || !continuesSentence(body))
	}
	isInline := continuesSentence(body) && !strings.Contains(body[:offset], "\n") && !strings.ContainsAny(body[:offset], ".!?")
	if isLeading {
		return !isInline || !continuesSentence(body[offset+length:])
	}
	return !continuesSentence(body[offset+length:]) && (!isInline || !strings.HasSuffix(body[:offset], " "))
}

func (f *Filter) endImplicitReasoning(m marker, length int, where position) decision {
	following := f.pending[length:]
	opener := f.mentions[m.pattern]
	isAmbiguous := where == midSentence || f.sawReasoning
	if isAmbiguous && !f.isFinal && isBlank(following) {
		return needsWholeReply
	}
	endsReply := isAmbiguous && isBlank(following)
	isMention := opener == exampleOpened
	switch where {
	case midSentence:
		isMention = opener != 0 || endsReply || continuesSentence(following)
	case sentenceEnd:
		isMention = isMention || f.markdown.followsColon() && f.markdown.afterSpace
	case lineStart:
		isMention = isMention || strings.HasPrefix(following, " ") && continuesSentence(following)
	default:
	}
	if isMention || where <= wordEnd && f.isNamedByUser(m) {
		delete(f.mentions, m.pattern)
		return isText
	}
	if !endsReply {
		f.retractText()
	}
	f.skipMarkup(length)
	return consumed
}

// isNamedByUser reports whether UserText contains the closing tag m or its opening tag.
func (f *Filter) isNamedByUser(m marker) bool {
	closer := strings.ReplaceAll(m.pattern, "%s", "")
	isNamed, isCached := f.namedClosers[closer]
	if !isCached {
		isNamed = strings.Contains(f.UserText, closer) || strings.Contains(f.UserText, strings.Replace(closer, "/", "", 1))
		if f.namedClosers == nil {
			f.namedClosers = map[string]bool{}
		}
		f.namedClosers[closer] = isNamed
	}
	return isNamed
}

func (f *Filter) dropToken(m marker, length int, where position) decision {
	isHeader := strings.HasSuffix(m.pattern, "<|message|>")
	isNamed := !isHeader && where != wordEnd && continuesSentence(f.pending[length:])
	switch {
	case m.kind == answerTagStart || m.kind == answerTagEnd:
		opensAnswer := m.kind == answerTagStart && f.sawReasoning && f.text.Len() == 0
		closesAnswer := m.kind == answerTagEnd && f.inAnswerTag
		if !opensAnswer && !closesAnswer {
			return isText
		}
		f.inAnswerTag = opensAnswer
	case isNamed, where == midSentence && f.markdown.afterSpace:
		return isText
	case m.kind == answerStart && !f.sawReasoning:
		f.retractText()
	case m.kind == answerStart && f.text.Len() > 0:
		f.text.WriteString("\n\n")
	}
	f.skipMarkup(length)
	return consumed
}

// extractCalls parses the calls at the start of pending. It waits for the whole reply, since an argument may contain any closer.
func (f *Filter) extractCalls(m marker, where position) decision {
	if !f.isFinal {
		return needsWholeReply
	}
	isTagged := m.kind != untaggedCall
	if f.scanBudget < 0 && (!isTagged || where == midSentence) {
		return isText
	}
	parser := callParser{text: f.pending, tools: f.Tools, isUntagged: !isTagged}
	isValid := f.scanBudget >= 0 && parser.parseCalls()
	f.scanBudget -= max(parser.offset, maxHeadLength)
	if isValid {
		if !f.acceptsCalls(m, where, parser.calls, f.pending[parser.end:]) {
			return isText
		}
		f.result.Calls = append(f.result.Calls, parser.calls...)
		f.skipMarkup(parser.end)
		return consumed
	}
	head := f.pending[:min(len(f.pending), maxHeadLength)]
	if match := jsonCallNamePattern().FindStringSubmatch(head); match != nil {
		parser.lastName = match[1]
	}
	isExample := f.text.Len() > 0 && placeholderPattern().MatchString(head)
	// Where markup is ambiguous, a call to an offered tool is broken if it opens the reply or is cut off by its end.
	opensReply := f.text.Len() == 0 && !m.leadingOnly
	isBrokenCall := (opensReply || parser.offset == len(f.pending)) && resemblesOfferedTool(f.Tools, parser.lastName)
	if isExample || !isBrokenCall && (!isTagged || where == midSentence) {
		return isText
	}
	f.result.HasUnreadableCall = true
	f.pending = ""
	return consumed
}

// acceptsCalls reports whether calls, which are followed by rest, are meant to be run and not quoted.
func (f *Filter) acceptsCalls(m marker, where position, calls []Call, rest string) bool {
	isOffered := len(calls) > 0 && resemblesOfferedTool(f.Tools, calls[0].Name)
	if m.kind != untaggedCall && where != midSentence {
		isExample := !isOffered && where == sentenceEnd && f.markdown.followsColon() && f.markdown.afterSpace
		return !isExample && !continuesSentence(rest)
	}
	if !isOffered {
		return false
	}
	return isBlank(rest) || f.text.Len() == 0 && !m.leadingOnly && strings.HasPrefix(rest, "\n")
}
