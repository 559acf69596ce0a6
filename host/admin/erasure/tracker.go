package erasure

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"maps"
	"slices"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/store"
)

// tracker follows one fact through the ledger's runs, oldest first, and decides the exposure of each.
type tracker struct {
	*matcher
	// requestingRunID is the run that called the Forget tool, if any.
	requestingRunID      string
	introduced           bool
	sourceVisited        bool
	exposedConversations stringSet
	// exposedRuns has the runs above exposureNone, whose subagents, forks and memory runs are exposed too.
	exposedRuns map[string]exposure
}

func newTracker(m *matcher, requestingRunID string) *tracker {
	return &tracker{
		matcher: m, requestingRunID: requestingRunID,
		exposedConversations: stringSet{m.entry.Origin.Conversation: true}, exposedRuns: map[string]exposure{},
	}
}

// visit returns the redactor for run, and whether it changes any event.
func (t *tracker) visit(run store.RawRun) (redactor runRedactor, changes bool) {
	redactor.rule = rule{matcher: t.matcher, exposure: t.getInheritedExposure(run), introduced: t.introduced}
	evidence := t.inspect(run, redactor.rule)
	if evidence.restated && redactor.exposure < exposureRecalled {
		redactor.exposure = exposureRecalled
	}
	if redactor.exposure == exposureRecalled {
		redactor.requestStems = getStems(getRequest(run).Text)
	}
	if run.ID == t.entry.Origin.RunID && !t.sourceVisited {
		t.sourceVisited = true
		redactor.redactsMessages = t.entry.IsSummary() || !evidence.userMatched
	}
	if redactor.exposure > exposureNone {
		t.exposedRuns[run.ID] = redactor.exposure
		t.exposedConversations[run.ConversationID] = !isDerivedRun(run)
	}
	isAffected := evidence.matched || redactor.exposure >= exposureRecalled
	if !isAffected && !t.introduced {
		// A word that was in use before the fact was introduced does not identify it.
		maps.DeleteFunc(t.identifying, func(stem string, _ bool) bool { return evidence.stems[stem] })
	}
	t.introduced = t.introduced || isAffected
	redactor.introduced = t.introduced
	redactor.dropsNative = run.Ended && redactor.exposure >= exposureRecalled
	hasTitle := slices.ContainsFunc(run.Events, func(document store.Document) bool { return document.Type == titledType })
	return redactor, (isAffected || hasTitle) && changesRun(redactor.rewrite, run)
}

// getInheritedExposure returns the exposure that follows from run's position, without reading its text.
func (t *tracker) getInheritedExposure(run store.RawRun) exposure {
	switch {
	case run.ID == t.entry.Origin.RunID, run.ID == t.requestingRunID:
		return exposureSource
	case isDerivedRun(run):
		return t.exposedRuns[run.Source]
	case t.exposedRuns[run.ID] > exposureNone:
		return t.exposedRuns[run.ID]
	case t.exposedConversations[run.ConversationID]:
		return exposureConversation
	case run.Channel == "fork":
		return min(t.exposedRuns[run.Source], exposureConversation)
	case run.Channel == event.Subagent:
		return min(t.exposedRuns[getRequest(run).Parent.RunID], exposureConversation)
	}
	return exposureNone
}

// isDerivedRun reports whether run.Source is the id of the run whose text it has. Its conversation has no history.
func isDerivedRun(run store.RawRun) bool {
	return run.Channel == event.MemoryChannel || run.Channel == event.HealthChannel
}

// evidence is what a run's text shows of a fact.
type evidence struct {
	// restated is true if the run recalled or restated the fact. matched is true if any sentence matches the run's rule,
	// and userMatched if that sentence is in a user's message.
	restated, matched, userMatched bool
	// stems has the stems of the sentences that passed the prefilter.
	stems stringSet
}

func (t *tracker) isRecalledIn(run store.RawRun) bool {
	return slices.ContainsFunc(run.Events, func(document store.Document) bool {
		return document.Type == recalledType && bytes.Contains(document.JSON, []byte(`"id":"`+t.entry.ID+`"`))
	})
}

func (t *tracker) inspect(run store.RawRun, criteria rule) evidence {
	result := evidence{restated: t.isRecalledIn(run), stems: stringSet{}}
	for _, document := range run.Events {
		if !t.mayContainStem(string(document.JSON)) {
			continue
		}
		rewriteStrings(document.JSON, func(pointer jsontext.Pointer, text string) string {
			if isFreeText(pointer, text) {
				result.addText(criteria, text, document.Type == userSaidType && pointer == "/text")
			}
			return text
		})
	}
	return result
}

func (e *evidence) addText(criteria rule, text string, fromUser bool) {
	for sentence := range splitSentences(text) {
		if !criteria.mayContainStem(sentence) {
			continue
		}
		stems := getStems(sentence)
		maps.Copy(e.stems, stems)
		matched := criteria.matches(sentence, stems)
		e.restated = e.restated || matched && criteria.isRestatedBy(sentence, stems)
		e.matched = e.matched || matched
		e.userMatched = e.userMatched || matched && fromUser
	}
}

// getRequest decodes the request of run. Its Parent is never nil.
func getRequest(run store.RawRun) event.Request {
	accepted := event.Accepted{Request: event.Request{Parent: &event.Parent{}}}
	_ = json.Unmarshal(run.Events[0].JSON, &accepted) // a damaged event counts as an empty request
	return accepted.Request
}
