package answer

import (
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v3/sentences"

	"github.com/mono-agent/mono-agent/host/textutil/lazyregexp"
)

// maxAnnouncementLength is the most characters that a sentence which only announces a call has.
const maxAnnouncementLength = 200

const (
	interjectionPattern = `(?:(?:(?:good|great) question|ok(?:ay)?|sure(?: thing)?|alright|right|great|good|perfect|certainly|of course|got it|` +
		`hmm+|now|first|next|then|so|i can help(?: you)? with that|to answer (?:this|that|your question))\b\PL*)*`
	intentPattern = `(?:let me|let['’]s|i['’]ll|i will|i(?:['’]m| am) going to|i(?:['’]ll)? need to|i should)` +
		`(?: (?:\w+ly|also|first|now|just|then|go(?: ahead and)?))* `
	// actionPattern lists verbs that describe a tool call. With another verb, as in "Let's go with blue", the sentence is content.
	actionPattern = `(?:re-?|double-)?(?:check|look|see|search|find|read|run|execute|fetch|get|grab|pull|open|list|scan|grep|inspect|examine|explore|` +
		`investigate|review|verify|confirm|test|try|start|begin|continue|call|query|load|browse|write|edit|fix|create|update|add|apply|save|store|` +
		`record|note|remember|calculate|compute|analy[sz]e|do (?:it|that|this)|take (?:a|another) (?:\w+ )?look|make a note|use the \w+ tool|help you)\b`
	// translatedPattern matches the start of an announcement in other languages, or the whole sentence where the verb is last.
	translatedPattern = `lass mich|ich (?:schaue|sehe|prüfe|suche)|ich werde .*(?:schauen|sehen|prüfen|suchen)\PL*$|einen moment|` +
		`un (?:moment|instant|attimo)|je (?:vais )?(?:vérifi|cherch|regard|consult)er?\b|laisse[z-]|déjame|deixa|fammi|(?:ora )?controllo\PL*$|` +
		`(?:voy a|vou) (?:verificar|revisar|comprobar|buscar|procurar|mirar|consultar|leer|ler|ver)(?:l[oa]s?)?\b|` +
		`(?:好的，)?(?:让我|我来|我先|我[查看]一下)|(?:сейчас )?(?:я )?(?:проверю|посмотрю|поищу)|` +
		`.{0,20}(?:確認します|調べます|検索します|てみます|お待ちください)ね?\PL*$|.{0,20}(?:확인|검색|찾아)(?:해 ?| )?(?:보|하)겠습니다\PL*$`
)

var (
	// announcementPattern matches a sentence that only acknowledges the request or states the next action.
	announcementPattern = lazyregexp.New(`(?i)^` + interjectionPattern + `(?:$|` + intentPattern + actionPattern + `|` +
		`(?:one (?:moment|sec(?:ond)?)|just a (?:moment|sec(?:ond)?)|hold on|on it|the user (?:wants|asks|asked|is asking))\b|` +
		`i found (?:it|the files?)\PL*$|` +
		`(?:i(?:['’]m| am) )?(?:check|look|search|read|runn|fetch|open|work|writ|sav|try|list|call|start)ing` +
		`(?:\PL*$| (?:the|your|it|that|this|for|at|up|into|on|now|a|an)\b)|` + translatedPattern + `)`)
	// statementPattern matches a fact inside an announcement, as in "I'll note that Paris is the capital".
	statementPattern = lazyregexp.New(`(?i)\b(?:note|remember|record|save|add) that .*\b(?:is|are|was|were|has|have)\b`)
	numberPattern    = lazyregexp.New(`(?:^|[^\w.-])(\d+(?:[.,:]\d+)*)`)
	// quantityPattern matches a number that is a parameter of the call and not a result.
	quantityPattern = lazyregexp.New(`(?i)\b(?:(?:first|last|next|top|lines?) \d+(?:-\d+)?)\b`)
)

// removeAnnouncements returns the sentences of text that carry information.
func removeAnnouncements(text string) string {
	var content strings.Builder
	iterator := sentences.FromString(text)
	for iterator.Next() {
		if sentence := strings.TrimSpace(iterator.Value()); !isAnnouncement(sentence) {
			content.WriteString(iterator.Value())
		}
	}
	return strings.TrimSpace(content.String())
}

func isAnnouncement(sentence string) bool {
	if utf8.RuneCountInString(sentence) > maxAnnouncementLength {
		return false
	}
	if strings.HasSuffix(sentence, ":") || strings.HasSuffix(sentence, "：") {
		return true
	}
	// "I'll note that your train leaves at 9:40" carries the answer.
	hasFact := len(findNumbers(sentence)) > 0 || strings.Contains(sentence, ": ") || statementPattern().MatchString(sentence)
	return !hasFact && announcementPattern().MatchString(sentence)
}

// findNumbers returns the numbers, times and amounts in text, except those that match quantityPattern.
func findNumbers(text string) []string {
	var numbers []string
	for _, match := range numberPattern().FindAllStringSubmatch(quantityPattern().ReplaceAllString(text, ""), -1) {
		numbers = append(numbers, match[1])
	}
	return numbers
}
