package turn

import (
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
	"github.com/mono-agent/mono-agent/host/internal/schema"
	"github.com/mono-agent/mono-agent/store"
)

const (
	maxCorrections = 2
	// correctionPrefix starts each correction, so that a resumed run can count them.
	correctionPrefix = "[That answer was not accepted: "
)

// validateReply returns the answer in reply if it matches the request's schema, or else a correction to send to the model.
func (t *turn) validateReply(reply string) (answer, correction string, err error) {
	if len(t.req.Schema) == 0 || (t.req.MayBeQuiet() && prompt.IsQuiet(reply)) {
		return reply, "", nil
	}
	compiled, err := schema.Compile(string(t.req.Schema))
	if err != nil {
		return "", "", err
	}
	answer, mismatch := compiled.Fit(reply)
	if mismatch == "" {
		return answer, "", nil
	}
	correctionCount, err := t.countCorrections()
	switch {
	case err != nil:
		return "", "", err
	case correctionCount >= maxCorrections:
		return "", "", NewFailure(event.SchemaMismatch, "the answer did not fit the schema after %d corrections: %s; simplify the schema or try another model", correctionCount, mismatch)
	}
	// The correction repeats the schema, because compaction may have replaced the request.
	return "", correctionPrefix + mismatch + ". " + schema.Instruction(compiled.JSON) + "]", nil
}

func (t *turn) countCorrections() (count int, _ error) {
	events, err := t.Ledger.Events(store.EventFilter{RunID: t.run.ID})
	for _, recorded := range events {
		if message, ok := recorded.Fact.(event.UserSaid); ok && message.Host && strings.HasPrefix(message.Text, correctionPrefix) {
			count++
		}
	}
	return count, err
}
