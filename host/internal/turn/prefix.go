package turn

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/internal/prompt"
)

// maxCachedPrefixes limits prefixCache, which grows as conversations load different tools.
const maxCachedPrefixes = 32

// prefix is the part of a model request that is the same for every turn and conversation.
type prefix struct {
	prompt.Prefix
	// key identifies the prefix in the ledger.
	key                      string
	systemTokens, toolTokens int
}

func (p prefix) countTokens() int { return p.systemTokens + p.toolTokens }

type prefixID struct {
	system, loadedNames, variant string
	version                      uint64
	// rewriteCount makes a prefix be stored again after a deletion, which may have removed it.
	rewriteCount int64
}

type prefixCache struct {
	mu      sync.Mutex
	entries map[prefixID]prefix
}

func (t *turn) updatePrefix() (err error) {
	t.prefix, err = t.storePrefix(t.toolset, t.history.Loaded())
	return err
}

// storePrefix returns the prefix for toolset and the deferred tools in loadedNames.
// It stores each prefix at its first use, so that replay can display exactly what a model was sent.
func (t *turn) storePrefix(toolset Toolset, loadedNames []string) (prefix, error) {
	id := prefixID{toolset.System, strings.Join(loadedNames, " "), toolset.Variant, toolset.Version, t.rewriteCount}
	cache := &t.prefixes
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cached, ok := cache.entries[id]; ok {
		return cached, nil
	}
	p := t.buildPrefix(toolset, loadedNames)
	body, err := json.Marshal(p.Prefix)
	if err != nil {
		return p, err
	}
	if p.key, err = t.Ledger.KeepPrefix(body); err != nil {
		return p, NewFailure(event.StorageFailure, "%v", err)
	}
	if cache.entries == nil || len(cache.entries) == maxCachedPrefixes {
		cache.entries = map[prefixID]prefix{}
	}
	cache.entries[id] = p
	return p, nil
}

func (t *turn) buildPrefix(toolset Toolset, loadedNames []string) (p prefix) {
	tools := slices.Clone(toolset.Tools)
	for _, name := range loadedNames {
		if loaded := (Toolset{Deferred: toolset.Deferred}).Find(name); loaded != nil {
			tools = append(tools, loaded)
		}
	}
	for _, offered := range tools {
		spec := offered.Spec()
		spec.Description = t.Redactor.Text(spec.Description)
		spec.Schema = t.Redactor.JSON(spec.Schema)
		p.Tools = append(p.Tools, spec)
	}
	p.System = t.Redactor.Text(toolset.System + toolset.renderServerInstructions())
	p.systemTokens = prompt.Tokens(p.System)
	p.toolTokens = prompt.ToolTokens(p.Tools)
	return p
}
