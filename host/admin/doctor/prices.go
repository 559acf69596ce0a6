package doctor

import (
	"slices"

	"github.com/mono-agent/mono-agent/host/internal/provider"
	"github.com/mono-agent/mono-agent/host/internal/provider/catalog"
)

// checkCatalog reports the configured models that are deprecated, or that a dollar budget refuses.
// Only a refused primary model is an error, since the agent still answers without the others.
func (e examination) checkCatalog(section *Section) {
	models := catalog.New(e.cfg)
	var checked []string
	for _, ref := range e.cfg.ListModelRefs() {
		route, err := e.cfg.Route(ref)
		if err != nil || slices.Contains(checked, ref) {
			continue
		}
		checked = append(checked, ref)
		if err := provider.CheckPrice(e.cfg, models, route); err != nil && ref == e.cfg.Runtime.Model {
			section.add(Error, "%v", err)
		} else if err != nil {
			section.warn("%v", err)
		}
		if models.Resolve(route).Deprecated {
			section.warn("%s is retired or deprecated; `mono-agent models list --provider %s` shows the current models", ref, route.Provider)
		}
	}
	if err := models.GetLoadError(); err != nil {
		section.warn("%v", err)
	}
}
