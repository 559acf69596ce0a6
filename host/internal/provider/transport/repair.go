package transport

import (
	"hash/fnv"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
)

// maxStaleState bounds how many refused signatures a route remembers.
const maxStaleState = 4096

// limits is what a server is known not to take. Attempts share its maps, so they are replaced and never changed.
type limits struct {
	noTools, noVision, plainSchemas bool
	refusedFields                   map[string]bool
	// refusedLevels maps an effort to the one sent in its place, or to "".
	refusedLevels map[string]string
	staleState    map[uint64]bool
}

func (l limits) plus(more limits) limits {
	if len(l.staleState) > maxStaleState {
		l.staleState, more.staleState = nil, nil
	}
	return limits{
		noTools:       l.noTools || more.noTools,
		noVision:      l.noVision || more.noVision,
		plainSchemas:  l.plainSchemas || more.plainSchemas,
		refusedFields: union(l.refusedFields, more.refusedFields),
		refusedLevels: union(l.refusedLevels, more.refusedLevels),
		staleState:    union(l.staleState, more.staleState),
	}
}

func union[K comparable, V any](a, b map[K]V) map[K]V {
	both := make(map[K]V, len(a)+len(b))
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
}

func fingerprint(n *event.Native) uint64 {
	h := fnv.New64a()
	h.Write(n.Data)
	return h.Sum64()
}

// fitting is how one request is reshaped: the route's limits, and repairs that hold for this history only.
type fitting struct {
	limits
	flatHistory, noOlderImages bool
	notes                      []event.Warning
}

func (f *fitting) note(w event.Warning) { f.notes = append(slices.Clip(f.notes), w) }

// repair changes the fitting so that the request avoids what was refused, and reports whether there was a way.
// Local servers refuse with 500 and OpenRouter with 404, so the words decide and not the status.
func (f *fitting) repair(a *Attempt, r *refusal) bool {
	switch r.status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusTooManyRequests:
		return false
	}
	if r.overflows() || r.spent() {
		return false
	}
	return f.dropTools(a, r) || f.dropImages(a, r) || f.dropField(a, r) || f.dropState(a, r) ||
		f.flatten(a, r) || f.simplifySchemas(a, r) || f.changeEffort(a, r)
}

func (f *fitting) dropTools(a *Attempt, r *refusal) bool {
	if len(a.Request.Tools) == 0 || !r.says(
		"not support tools", "not support tool ", "not support function", "support tool use", "tools param requires",
		"tools is not supported", "tools are not supported", "tool use is not supported", "tool calling is not supported",
		"function calling is not", "enable-auto-tool-choice", "unsupported param: tools", "unsupported parameter: tools",
		"argument supplied: tools",
	) {
		return false
	}
	f.noTools = true
	return true
}

func (f *fitting) dropImages(a *Attempt, r *refusal) bool {
	if !HasImages(a.Request.Messages) {
		return false
	}
	switch {
	case r.says("not support image", "support image input", "image input is not", "required for image input", "not support vision",
		"not a multimodal", "not support multimodal", "image_url is only supported", "unknown variant image_url", "content must be a string"):
		f.noVision = true
	case a.olderImages && r.says("image"):
		// One unreadable picture must not block every later turn.
		f.noOlderImages = true
		f.note(a.warning("history_repaired", "refused an earlier image, so those were left out"))
	default:
		return false
	}
	return true
}

func (f *fitting) dropField(a *Attempt, r *refusal) bool {
	for _, words := range a.optional {
		if name := words[0]; r.invalid() && r.says(words...) {
			f.refusedFields = union(f.refusedFields, map[string]bool{name: true})
			f.note(a.warning("field_unsupported", "refused %s, so it is no longer sent", name))
			return true
		}
	}
	return false
}

func (f *fitting) dropState(a *Attempt, r *refusal) bool {
	// A prefix mismatch also says "is missing", of the content before the block.
	requiresState := r.says("must be passed back", "is missing") && !r.says("invalid signature", "different conversation")
	if requiresState ||
		!r.says("signature", "encrypted", "thinking block", "redacted_thinking", "of type reasoning", "id rs_", "reasoning_content", "reasoning_details", ".reasoning", "property reasoning ") {
		return false
	}
	stale := map[uint64]bool{}
	for _, m := range a.Request.Messages {
		if m.Native != nil {
			stale[fingerprint(m.Native)] = true
		}
	}
	if len(stale) == 0 {
		return false
	}
	f.staleState = union(f.staleState, stale)
	f.note(a.warning("history_repaired", "refused its own earlier reasoning, so that was left out"))
	return true
}

func (f *fitting) flatten(a *Attempt, r *refusal) bool {
	hasCalls := slices.ContainsFunc(a.Request.Messages, func(m event.Message) bool { return m.Role == event.Tool })
	if !hasCalls || r.says("tool_use_failed") || !r.says(
		"tool_call", "tool call id", "tool call arguments", "tool_use", "tool_result", "call_id", "function call", "function response",
		"no tool output", "role", "signature", "reasoning_content", "thinking block",
	) {
		return false
	}
	f.flatHistory = true
	f.note(a.warning("history_repaired", "refused the earlier tool calls, so they were retold as text"))
	return true
}

func (f *fitting) simplifySchemas(a *Attempt, r *refusal) bool {
	if len(a.Request.Tools) == 0 || f.plainSchemas || !r.says("schema", "grammar", ".parameters", "function_declarations") {
		return false
	}
	f.plainSchemas = true
	f.note(a.warning("schemas_simplified", "refused a tool's schema, so it is sent simpler ones"))
	return true
}

func (f *fitting) changeEffort(a *Attempt, r *refusal) bool {
	if a.sentLevel == "" || !r.invalid() || !r.says("effort", "reasoning", "think", "output_config") {
		return false
	}
	instead := ""
	if a.sentLevel == a.wantedLevel {
		// A refusal often lists the levels that would do.
		listed := strings.FieldsFunc(r.words, func(c rune) bool { return !isAlphanumeric(c) && c != '_' })
		instead = nearest(a.sentLevel, slices.DeleteFunc(listed, func(word string) bool { return word == a.sentLevel }))
	}
	f.refusedLevels = union(f.refusedLevels, map[string]string{a.wantedLevel: instead})
	if instead == "" {
		f.note(a.warning("effort_unsupported", "does not take the effort %q, so it runs at its default", a.sentLevel))
	} else {
		f.note(a.warning("effort_unsupported", "does not take the effort %q, so it runs at %q", a.sentLevel, instead))
	}
	return true
}

// HasImages reports whether any of the messages holds an image.
func HasImages(messages []event.Message) bool {
	return slices.ContainsFunc(messages, func(m event.Message) bool { return len(m.Images) > 0 })
}
