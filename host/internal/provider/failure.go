package provider

import (
	"slices"
	"strings"

	"github.com/mono-agent/mono-agent/host/event"
	"github.com/mono-agent/mono-agent/host/model"
)

// Failure is a chain in which every route failed.
type Failure struct {
	routes []*model.Error
	// acted says that the last was an outside agent that may have acted.
	acted bool
}

func (f *Failure) Error() string {
	reasons := make([]string, len(f.routes))
	for i, failed := range f.routes {
		reasons[i] = failed.Message
	}
	if len(reasons) == 1 {
		return reasons[0]
	}
	return "no model answered.\n- " + strings.Join(reasons, "\n- ")
}

// Kind is the failure kind of the run. Any overflow makes it ContextLimit, since a smaller request may get through.
func (f *Failure) Kind() event.FailureKind {
	all := func(kinds ...model.ErrorKind) bool {
		return !slices.ContainsFunc(f.routes, func(r *model.Error) bool { return !slices.Contains(kinds, r.Kind) })
	}
	switch {
	case f.acted: // no other kind may have the request shortened and sent again, or taken out of the history
		return event.ProviderUnavailable
	case slices.ContainsFunc(f.routes, func(r *model.Error) bool { return r.Kind == model.Overflow }):
		return event.ContextLimit
	case all(unpriced):
		return event.BudgetExceeded
	case all(model.QuotaSpent, model.RateLimited):
		return event.UsageLimit
	case all(model.Unauthorized):
		return event.ProviderAuth
	case all(model.Rejected):
		return event.ProviderRefused
	case len(f.routes) > 1:
		return event.ProvidersExhausted
	}
	return event.ProviderUnavailable
}
